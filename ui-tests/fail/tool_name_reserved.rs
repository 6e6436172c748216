use pothook::prelude::*;

/// Start a task.
#[tool]
fn task() {}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(Tool::new("activate_skill", "Look something up.", async |(), _| Ok(())));
}

fn main() {}
