use pothook::prelude::*;

pub fn helper() {
    use_model("openai/gpt-5-mini");
}

fn main() {}
