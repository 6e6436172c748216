use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(Tool::new("look_up", "Look something up.", async |(), _| Ok(())));
    use_tool(Tool::new("look_up", "Look something up.", async |(), _| Ok(())));
}

fn main() {}
