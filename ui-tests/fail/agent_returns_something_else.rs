use pothook::prelude::*;

#[agent]
fn assistant() -> Result<String, Failure> {
    use_model("openai/gpt-5-mini");
    Ok(String::new())
}

fn main() {}
