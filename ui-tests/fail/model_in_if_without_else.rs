use pothook::prelude::*;

#[agent]
fn assistant() {
    if use_delivery().body() == "urgent" {
        use_model("openai/gpt-5-mini");
    }
}

fn main() {}
