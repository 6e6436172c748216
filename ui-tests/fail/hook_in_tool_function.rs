use pothook::prelude::*;

/// Name the conversation.
#[tool]
fn which() -> String {
    use_conversation_id()
}

fn main() {}
