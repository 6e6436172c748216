use pothook::prelude::*;

/// Greet someone.
#[tool]
fn greet(name: &str, (x, y): (u8, u8)) -> String {
    format!("{name} {x} {y}")
}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_tool(greet());
}

fn main() {}
