use pothook::prelude::*;

macro_rules! brief {
    () => {
        use_instruction("Be brief.")
    };
}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    brief!();
}

fn main() {}
