use pothook::prelude::*;

fn use_brevity() {
    use_instruction("Be brief.");
}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_brevity();
}

fn main() {}
