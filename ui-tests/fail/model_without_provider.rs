use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("gpt-5-mini");
}

#[agent]
fn thinker() {
    use_model(Model::new("gpt-5").thinking(Thinking::High));
}

fn main() {}
