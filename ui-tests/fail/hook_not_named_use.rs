use pothook::prelude::*;

#[hook]
fn brevity() {
    use_instruction("Be brief.");
}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    brevity();
}

fn main() {}
