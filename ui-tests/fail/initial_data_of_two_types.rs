use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_initial_data::<String>();
    use_initial_data::<u32>();
}

#[agent(initial_data = bool)]
fn other() {
    use_model("openai/gpt-5-mini");
    use_initial_data::<u8>();
}

fn main() {}
