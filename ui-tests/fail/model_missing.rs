use pothook::prelude::*;

#[agent]
fn assistant() {
    use_instruction("Be brief.");
}

fn main() {}
