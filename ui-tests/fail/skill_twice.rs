use pothook::prelude::*;

#[agent]
fn assistant() {
    use_model("openai/gpt-5-mini");
    use_skill(Skill::new("refunds", "For refunds.", "Refund."));
    use_skill(Skill::new("refunds", "For returns.", "Return."));
}

fn main() {}
