use pothook::prelude::*;

#[agent]
fn assistant() -> &'static str {
    if use_delivery().body() == "urgent" {
        return "Hurry.";
    }
    use_model("openai/gpt-5-mini");
    "Take your time."
}

fn main() {}
