use pothook::prelude::*;

#[agent(retries = 3)]
fn assistant() {
    use_model("openai/gpt-5-mini");
}

#[hook(name = "brevity")]
fn use_brevity() {}

fn main() {}
