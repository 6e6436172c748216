use pothook::prelude::*;

pub struct Shop(String);

impl Shop {
    #[agent]
    fn assistant(&self) -> String {
        use_model("openai/gpt-5-mini");
        self.0.clone()
    }
}

fn main() {}
