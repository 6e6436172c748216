use pothook::prelude::*;

pub const ID: String = use_conversation_id();

fn main() {}
