//! Files and a shell that exist only in memory: `cargo run --example sandbox --features sandbox`.

use pothook::prelude::*;
use pothook::sandbox::MemorySandboxes;
use pothook::testing::ScriptedModel;
use serde_json::json;

#[agent]
fn analyst() {
    use_model("openai/gpt-5-mini");
    use_sandbox(use_context::<MemorySandboxes>().get().of(&use_conversation_id()));
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.\n");
    let model = ScriptedModel::new("openai");
    model
        .call("write", json!({ "path": "orders.txt", "content": "green\nblack\ngreen\n" }))
        .say("Saved.");
    model.call("bash", json!({ "command": "sort orders.txt | uniq -c" })).say("Green sells best.");
    let runtime = Runtime::builder()
        .agent(analyst())
        .provider(model.provider())
        .context(MemorySandboxes::new());
    let chat = runtime.start().await?.conversation(analyst(), "report");

    chat.ask("Save today's orders.").await?;
    chat.ask("What sells best?").await?;
    println!("{}", model.requests()[3].transcript());
    Ok(())
}
