use pothook::prelude::*;

#[agent(name = support, max_attempts = 0, timeout_secs)]
fn assistant() {
    use_model("openai/gpt-5-mini");
}

fn main() {}
