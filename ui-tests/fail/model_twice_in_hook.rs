use pothook::prelude::*;

#[hook]
fn use_models() {
    use_model("openai/gpt-5-mini");
    use_model("openai/gpt-5");
}

fn main() {}
