//! A model that will not stop is stopped by its budget.

use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use serde_json::json;

/// Check whether the kettle has boiled.
#[tool]
async fn check() -> &'static str {
    "Not yet."
}

#[agent]
fn watcher() {
    use_model("openai/gpt-5-mini");
    use_tool(check());
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.\n");
    let model = ScriptedModel::new("openai");
    model.call("check", json!({})).call("check", json!({})).call("check", json!({}));

    let chat = model.chat(watcher().max_model_calls(3).max_total_tokens(10_000)).await?;
    if let Err(error) = chat.ask("Watch the kettle.").await {
        println!("{error:?}\n\n{}", chat.trace().await?);
    }
    Ok(())
}
