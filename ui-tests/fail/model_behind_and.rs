use pothook::prelude::*;

#[agent]
fn assistant() {
    let _ = use_delivery().body() == "urgent" && {
        use_model("openai/gpt-5-mini");
        true
    };
}

fn main() {}
