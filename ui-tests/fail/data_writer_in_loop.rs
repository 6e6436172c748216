use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    for name in ["a", "b"] {
        use_data_writer::<u8>(name);
    }
}

fn main() {}
