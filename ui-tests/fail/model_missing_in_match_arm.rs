use pothook::prelude::*;

#[agent]
fn assistant() {
    match use_delivery().body() {
        "fast" => use_model("openai/gpt-5-mini"),
        "never" => unreachable!(),
        _ => {}
    }
}

fn main() {}
