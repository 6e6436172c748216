//! The four event hooks, in the order in which they run.

use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use serde_json::json;

/// File a summary of the conversation.
#[tool]
async fn file_summary(summary: String) {
    println!("tool: filed {summary:?}");
}

#[agent]
fn clerk() -> String {
    use_model("openai/gpt-5-mini");
    use_tool(file_summary());
    let (messages, set_messages) = use_persistent_state("messages", 0);

    use_response_start(|_| {
        println!("use_response_start");
        json!({ "audit": { "opened": true } })
    });
    use_agent_start(async move |cx| {
        println!("use_agent_start: {:?}", cx.delivery().body());
        Ok(set_messages.update(|messages| messages + 1)?)
    });
    use_agent_finish(async |cx| {
        let has_filed = cx.tool_calls().iter().any(|call| call.name() == "file_summary");
        println!("use_agent_finish: {}", if has_filed { "done" } else { "back to work" });
        if !has_filed {
            cx.append(Signal::new("reminder", "File a summary before you finish."))?;
        }
        Ok(())
    });
    use_response_finish(|cx| {
        println!("use_response_finish");
        json!({ "audit": { "tokens": cx.usage().total_tokens } })
    });

    format!("You are a clerk. You have had {messages} messages.")
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.\n");
    let model = ScriptedModel::new("openai");
    model
        .say("We open at nine.")
        .call("file_summary", json!({ "summary": "Asked for hours." }))
        .say("Filed.");

    let reply = model.chat(clerk()).await?.ask("When do you open?").await?;
    println!("\nprompt: {}\nmetadata: {}", model.requests()[0].prompt(), json!(reply.metadata()));
    Ok(())
}
