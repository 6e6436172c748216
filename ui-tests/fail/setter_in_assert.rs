use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    let (_, set_count) = use_persistent_state("count", 0);
    assert!(set_count.set(1).is_ok());
}

fn main() {}
