//! A hook asks the model a side question, and gets a typed answer.

use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum Topic {
    Billing,
    Delivery,
    Other,
}

#[agent]
fn triage() -> String {
    use_model("openai/gpt-5-mini");
    let (topic, set_topic) = use_persistent_state("topic", Topic::Other);
    use_agent_start(async move |cx| {
        let topic = cx.prompt_as(format!("What is this about?\n{}", cx.delivery().body())).await?;
        Ok(set_topic.set(topic)?)
    });
    format!("You are the specialist for: {topic:?}")
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.");
    let model = ScriptedModel::new("openai");
    model
        .call("answer", json!({ "value": "Money" }))
        .call("answer", json!({ "value": "Billing" }))
        .say("I will refund one.");

    model.chat(triage()).await?.ask("I was charged twice.").await?;
    let requests = model.requests();
    println!(
        "\nThe side question:\n{}\n\nThen the prompt: {}",
        requests[1].transcript(),
        requests[2].prompt()
    );
    Ok(())
}
