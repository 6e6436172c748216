//! Facts that the model must not choose: the shop comes from the initial data, and the customer
//! from the attributes of a signal that your own code sent.

use std::collections::BTreeMap;

use pothook::prelude::*;
use pothook::testing::ScriptedModel;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Shop {
    name: String,
}

/// Stands for a database pool: each customer's orders, by number.
pub(crate) struct Orders(BTreeMap<(String, u32), &'static str>);

pub(crate) fn orders() -> Orders {
    Orders(BTreeMap::from([(("c-42".into(), 7), "shipped"), (("c-99".into(), 8), "packing")]))
}

/// Look up one of the customer's orders.
#[tool]
async fn order_status(
    /// The order's number.
    #[schemars(range(min = 1))]
    number: u32,
    cx: ToolContext,
) -> Result<&'static str, Failure> {
    let customer = cx
        .delivery()
        .attribute("customerId")
        .ok_or(Failure::message("No customer is signed in."))?;
    let status = cx.context::<Orders>()?.0.get(&(customer.to_owned(), number)).copied();
    status.ok_or(Failure::message("This customer has no such order."))
}

#[agent]
pub(crate) fn support() -> String {
    let shop = use_initial_data::<Shop>();
    use_model("openai/gpt-5-mini");
    use_tool(order_status());
    format!("You answer support tickets for {}.", shop.name)
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model.");
    let model = ScriptedModel::new("openai");
    model.call("order_status", json!({ "number": 7 })).say("Order 7 has shipped.");
    let runtime = Runtime::builder()
        .agent(support())
        .provider(model.provider())
        .context(orders())
        .start()
        .await?;
    let chat = runtime.conversation(support(), "ticket-1");
    let ticket = Signal::new("ticket", "Where is order 7?").attribute("customerId", "c-42");

    if let Err(error) = chat.ask(ticket.clone()).await {
        println!("\nWithout initial data: {error}");
    }

    let reply = chat.initial_data(Shop { name: "Teapot Supply".into() }).ask(ticket).await?;
    println!(
        "\nThe model read:\n{}\n\nIt answered: {}",
        model.requests()[1].transcript(),
        reply.text()
    );
    Ok(())
}
