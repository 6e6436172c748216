use pothook::prelude::*;

#[agent(name = "one", name = "two")]
fn assistant() {
    use_model("openai/gpt-5-mini");
}

fn main() {}
