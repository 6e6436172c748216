use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    let (_count, _set_count) = use_persistent_state("count");
}

fn main() {}
