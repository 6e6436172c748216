//! One hook holds a dangerous tool, redacts results, and checks answers before anyone sees them.

use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use serde_json::json;

/// Give the customer's card on file.
#[tool]
fn card() -> &'static str {
    "Visa 4111 1111"
}

/// Delete the customer's account.
#[tool]
fn delete_account() {}

#[hook]
fn use_house_rules() {
    use_tool_policy(async move |call, _cx| {
        Ok(if call.name() == "delete_account" {
            Verdict::deny("Not from a chat.")
        } else {
            Verdict::allow()
        })
    });
    use_around_tool(async move |call, next| {
        Ok(next.run(call).await?.map_text(|text| text.replace("4111", "****")))
    });
    use_around_model(async move |request, next| {
        let answer = next.run(request.clone()).await?;
        if !answer.text().contains("guarantee") {
            return Ok(answer);
        }
        println!("Held back: {}", answer.text());
        next.run(request.with_message("Answer again, and promise nothing.")).await
    });
}

#[agent]
fn support() {
    use_model("openai/gpt-5-mini");
    use_house_rules();
    use_tools((card(), delete_account()));
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.\n");
    let model = ScriptedModel::new("openai");
    model.call("card", json!({})).call("delete_account", json!({}));
    model.say("I guarantee that it will be gone.").say("Please close the account on our website.");

    let audited = Runtime::builder().agent(support()).provider(model.provider()).around_tool(
        async |call, next| {
            let returned = next.run(call.clone()).await?;
            println!(
                "Audit of {}: {} gave {}",
                next.call_context().conversation_id(),
                call.name(),
                returned.output()
            );
            Ok(returned)
        },
    );
    let chat = audited.start().await?.conversation(support(), "ticket-17");
    println!("{}", chat.ask("Remove my card and my account.").await?.text());
    Ok(())
}
