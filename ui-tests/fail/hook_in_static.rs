use pothook::prelude::*;

pub static ID: String = use_conversation_id();

fn main() {}
