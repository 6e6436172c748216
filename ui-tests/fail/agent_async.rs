use pothook::prelude::*;

#[agent]
async fn assistant() -> String {
    use_model("openai/gpt-5-mini");
    std::future::ready(String::new()).await
}

pub fn caller() -> Agent {
    assistant()
}

fn main() {}
