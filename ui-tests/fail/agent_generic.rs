use pothook::prelude::*;

#[agent]
fn assistant<T: Default + ToString>() -> String {
    use_model("openai/gpt-5-mini");
    T::default().to_string()
}

fn main() {}
