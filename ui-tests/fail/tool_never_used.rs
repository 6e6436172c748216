use pothook::prelude::*;

/// Wait.
#[tool]
#[deny(dead_code)]
fn wait() {}

fn main() {}
