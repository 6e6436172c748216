use pothook::prelude::*;

#[agent]
fn assistant() {
    fn nested() {
        use_instruction("Be brief.");
    }
    use_model("openai/gpt-5-mini");
    nested();
}

fn main() {}
