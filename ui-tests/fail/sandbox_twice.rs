use pothook::prelude::*;

#[hook]
fn use_sandbox(_: &str) {}

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_sandbox("one");
    if use_delivery().body() == "urgent" {
        use_sandbox("two");
    }
}

fn main() {}
