use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    let delivery = use_delivery();
    let body = delivery.;
    use_instruction(use_conversation_id());
}

fn main() {}
