//! A skill costs one line of the prompt until the model activates it.

use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use serde_json::json;

#[agent]
fn support() -> &'static str {
    use_model("openai/gpt-5-mini");
    use_skill(include_skill!("skills/refunds"));
    use_skill(Skill::new(
        "apologies",
        "Use when we made a mistake.",
        "Say sorry once, then fix it.",
    ));
    "You answer support tickets."
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.");
    let model = ScriptedModel::new("openai");
    model.call("activate_skill", json!({ "name": "refunds" }));
    model
        .call("read_skill_resource", json!({ "name": "refunds", "path": "policy.md" }))
        .say("Not once it is open.");

    model.chat(support()).await?.ask("Can I return this tea?").await?;
    let last = &model.requests()[2];
    println!("\n{}\n\n{}", last.prompt(), last.transcript());
    Ok(())
}
