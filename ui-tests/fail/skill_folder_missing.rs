use pothook::prelude::*;

pub fn skill() -> Skill {
    include_skill!("skills/absent")
}

fn main() {}
