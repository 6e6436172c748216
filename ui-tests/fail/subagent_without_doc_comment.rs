use pothook::prelude::*;

#[subagent(model = "mini")]
fn researcher() {}

fn main() {}
