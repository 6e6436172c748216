use pothook::prelude::*;

#[agent]
fn assistant() {
    for model in ["openai/gpt-5", "openai/gpt-5-mini"] {
        use_model(model);
    }
}

fn main() {}
