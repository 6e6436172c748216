use pothook::prelude::*;

#[agent]
pub struct Assistant;

pub fn caller() -> Assistant {
    Assistant
}

fn main() {}
