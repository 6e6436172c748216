use pothook::prelude::*;

#[tool]
fn look_up() {}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(look_up());
}

fn main() {}
