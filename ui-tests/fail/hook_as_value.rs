use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    let read = use_conversation_id;
    read();
}

fn main() {}
