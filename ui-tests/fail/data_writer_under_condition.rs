use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    if use_delivery().body() == "urgent" {
        use_data_writer::<u8>("progress");
    }
}

fn main() {}
