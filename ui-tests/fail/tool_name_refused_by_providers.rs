use pothook::prelude::*;

/// Look something up.
#[tool(name = "look.up")]
fn look_up() {}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(Tool::new("look up", "Look something up.", async |(), _| Ok(())));
}

fn main() {}
