use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    if use_delivery().body() == "urgent" {
        use_model("openai/gpt-5");
    }
}

fn main() {}
