//! A subagent works in a context of its own, and only its answer comes back.

use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use serde_json::json;

/// Search the archive.
#[tool]
async fn search(query: String) -> String {
    format!("Forty pages about {query}, which say 1908.")
}

/// Looks one thing up in the archive.
#[subagent(model = "openai/gpt-5-mini")]
fn researcher() -> &'static str {
    use_tool(search());
    "Answer in one sentence."
}

#[agent]
fn editor() -> &'static str {
    use_model("openai/gpt-5");
    use_subagent(researcher());
    "You edit a magazine about tea."
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.");
    let model = ScriptedModel::new("openai");
    model.call("task", json!({ "agent": "researcher", "prompt": "When did tea bags appear?" }));
    model.call("search", json!({ "query": "tea bags" })).say("In 1908.");
    model.say("Your date is right.");

    let reply = model.chat(editor()).await?.ask("Check my article.").await?;
    for request in &model.requests()[2..] {
        println!("\n{} read:\n{}", request.model_name(), request.transcript());
    }
    println!("\nTokens, the researcher's included: {}", reply.usage().total_tokens);
    Ok(())
}
