use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(Tool::new("count", "Count.", async |(), _| Ok(use_persistent_state("count", 0).0)));
}

fn main() {}
