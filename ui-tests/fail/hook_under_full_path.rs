use pothook::prelude::*;

pub fn helper() -> Message {
    pothook::use_delivery()
}

fn main() {}
