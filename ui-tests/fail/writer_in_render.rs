use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    let progress = use_data_writer::<u8>("progress");
    progress.write(1);
}

fn main() {}
