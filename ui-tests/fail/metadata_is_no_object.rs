use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_response_finish(|cx| cx.usage().total_tokens);
}

fn main() {}
