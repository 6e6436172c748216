use pothook::prelude::*;

/// Wait.
#[tool]
fn wait() {}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(wait());
    use_tool(wait().durable());
}

fn main() {}
