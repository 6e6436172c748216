use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    ["a", "b"].into_iter().for_each(|text| use_instruction(text));
}

fn main() {}
