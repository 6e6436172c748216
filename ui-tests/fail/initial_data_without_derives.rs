use pothook::prelude::*;

struct Customer;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_initial_data::<Customer>();
}

fn main() {}
