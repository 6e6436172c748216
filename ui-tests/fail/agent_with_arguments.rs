use pothook::prelude::*;

#[agent]
fn assistant(name: String, age: u8) -> String {
    use_model("openai/gpt-5-mini");
    format!("{name} {age}")
}

fn main() {}
