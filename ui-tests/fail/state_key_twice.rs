use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_persistent_state("count", 0);
    if use_delivery().body() == "urgent" {
        use_persistent_state("count", 1);
    }
}

fn main() {}
