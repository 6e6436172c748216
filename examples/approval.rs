//! A large refund waits for a person.

use pothook::ErrorKind;
use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use serde_json::json;

/// Refund the customer.
#[tool]
async fn refund(cents: u32) -> String {
    println!("The tool refunds {cents} cents.");
    "Refunded.".into()
}

#[agent]
fn support() {
    use_model("openai/gpt-5-mini");
    use_tool(refund().needs_approval(|input| input.cents > 5000));
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.\n");
    let model = ScriptedModel::new("openai");
    model.call("refund", json!({ "cents": 9000 })).say("Your refund is on its way.");
    let chat = model.chat(support()).await?;

    let receipt = chat.dispatch("Refund my teapot.").await?;
    let reply = loop {
        match chat.read(&receipt).await {
            Err(waiting) if waiting.kind() == ErrorKind::AwaitingApproval => {
                for approval in waiting.approvals() {
                    println!("Approving {} {}", approval.tool(), approval.input());
                    chat.approve(approval.id()).by("shift lead").await?;
                }
            }
            settled => break settled?,
        }
    };
    println!("{}", reply.text());
    Ok(())
}
