use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_agent_start(async |_| {
        use_instruction("Be brief.");
        Ok(())
    });
    use_response_finish(|_| drop(use_delivery()));
}

fn main() {}
