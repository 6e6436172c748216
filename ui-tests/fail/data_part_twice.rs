use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_data_writer::<u8>("progress");
    use_data_writer::<String>("progress");
}

fn main() {}
