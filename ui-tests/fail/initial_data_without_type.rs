use pothook::prelude::*;

#[agent]
fn assistant() -> String {
    use_model("openai/gpt-5-mini");
    use_initial_data()
}

fn main() {}
