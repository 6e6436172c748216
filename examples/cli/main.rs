//! A command line and a browser console from one call. Try `cargo run --example cli -- serve`.
//!
//! It runs on a stand-in model that knows a few phrases. `REAL_MODEL` works as in `modes`.
//! `support` writes its last reply to the file in `TRANSCRIPT`, if that is set.

#[path = "../modes.rs"]
#[expect(dead_code, reason = "only its agent is used")]
mod modes;
mod stand_in;
mod travel;

use std::process::ExitCode;
use std::time::Duration;

use pothook::prelude::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Customer {
    /// As it is on their orders.
    name: String,
    is_vip: Option<bool>,
}

/// Refund the customer.
#[tool]
async fn refund(cents: u32) -> String {
    format!("Refunded {cents} cents.")
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Question {
    #[expect(dead_code, reason = "a person reads it")]
    text: String,
}

/// Finds out where a parcel should go.
#[subagent]
fn courier() {
    use_tool(Tool::outside::<Question, String>("ask_user", "Ask the customer."));
}

/// Helps one customer with refunds and parcels.
#[agent]
fn support() -> String {
    let customer = use_initial_data::<Customer>();
    let limit = if customer.is_vip == Some(true) { 20_000 } else { 5000 };
    use_model(modes::FLASH);
    use_tool(refund().needs_approval(move |input| input.cents > limit));
    use_subagent(courier());
    use_timer("nudge", Timer::idle(Duration::from_hours(24)), Signal::new("nudge", "Follow up."));
    use_settled("transcript", async |cx| {
        let Some(path) = std::env::var_os("TRANSCRIPT") else { return Ok(()) };
        Ok(std::fs::write(path, cx.outcome().map_or("", |reply| reply.text()))?)
    });
    format!("You are helping {}.", customer.name)
}

fn main() -> ExitCode {
    pothook::cli::main(async || {
        let builder =
            Runtime::builder().agent(modes::assistant()).agent(support()).agent(travel::travel());
        let builder = builder.retry_letters_for(Duration::from_secs(1));
        Ok(match std::env::var("REAL_MODEL").unwrap_or_default().as_str() {
            "" => builder.provider(stand_in::StandIn),
            "cloudflare" => builder,
            url => builder.provider(OpenAiCompatible::new("cloudflare", url)),
        })
    })
}
