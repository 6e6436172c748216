use pothook::prelude::*;

use pothook::use_instruction as instruct;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    instruct("Be brief.");
}

fn main() {}
