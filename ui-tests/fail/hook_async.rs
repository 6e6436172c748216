use pothook::prelude::*;

#[hook]
async fn use_brevity() {
    use_instruction("Be brief.");
}

fn main() {}
