use pothook::prelude::*;

pub struct Helper;

impl Helper {
    pub fn declare(&self) {
        use_instruction("Be brief.");
    }
}

fn main() {}
