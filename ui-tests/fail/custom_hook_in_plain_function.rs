use pothook::prelude::*;

#[hook]
fn use_brevity() {
    use_instruction("Be brief.");
}

pub fn helper() {
    use_brevity();
}

fn main() {}
