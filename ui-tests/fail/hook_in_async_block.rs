use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    let _later = async { use_delivery() };
}

fn main() {}
