//! A ticket nudges a silent customer, escalates what stays open, and closes itself. Its week takes milliseconds.

use std::sync::Mutex;
use std::time::Duration;

use pothook::prelude::*;
use pothook::testing::{Clock, ScriptedModel};
use serde_json::json;

const DAY: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Stage {
    Open,
    Escalated,
    Closed,
}

/// Stands for a mail service, which takes each idempotency key once.
#[derive(Default)]
struct Mailer {
    sent: Mutex<Vec<String>>,
}

impl Mailer {
    fn send(&self, key: &str, text: &str) -> Result<(), Failure> {
        let mut sent = self.sent.lock().map_err(|_| "the mailer has panicked")?;
        if !sent.iter().any(|earlier| earlier == key) {
            sent.push(key.to_owned());
            println!("  mail: {text}");
        }
        Ok(())
    }
}

#[agent]
fn ticket() -> String {
    use_model("openai/gpt-5-mini");
    let (stage, set_stage) = use_persistent_state("stage", Stage::Open);
    let move_to = |next, name, description| {
        Tool::new(name, description, async move |(), _| Ok(set_stage.set(next)?))
    };
    if stage == Stage::Open {
        use_tool(move_to(Stage::Escalated, "escalate", "Hand the ticket to an engineer."));
        use_timer("nudge", Timer::idle(DAY), Signal::new("nudge", "Ask whether it is solved."));
        use_timer("escalate", Timer::after(3 * DAY), Signal::new("overdue", "Escalate it."));
    }
    if stage != Stage::Closed {
        use_tool(move_to(Stage::Closed, "close", "Close the ticket."));
        use_timer("close", Timer::idle(7 * DAY), Signal::new("stale", "Close it."));
    }
    use_settled("mail", async move |cx| {
        let text = cx.outcome().map_or("We will get back to you.", |reply| reply.text());
        cx.context::<Mailer>()?.send(cx.idempotency_key(), text)
    });
    format!("You look after a support ticket, which is {stage:?}.")
}

#[tokio::main]
pub(crate) async fn main() -> Result<(), pothook::Error> {
    println!("This runs on a scripted model, and a clock that is moved.\n");
    let (model, clock) = (ScriptedModel::new("openai"), Clock::new());
    model.say("Please restart the router.").say("Did the restart help?");
    model.call("escalate", json!({})).say("An engineer is looking into it.");
    model.call("close", json!({})).say("We have closed your ticket. Reply to open another.");
    let builder = Runtime::builder().agent(ticket()).context(Mailer::default());
    let runtime = builder.provider(model.provider()).clock(&clock).start().await?;
    let chat = runtime.conversation(ticket(), "ticket-17");

    println!("day 0");
    chat.ask("My connection drops.").await?;
    clock.advance(Duration::ZERO).await;
    for day in 1..=8 {
        let timers = chat.timers().await?;
        let names: Vec<_> = timers.iter().map(pothook::upkeep::DueTimer::name).collect();
        println!("day {day}, waiting: {names:?}");
        clock.advance(DAY).await;
    }
    println!("\nThe ticket is {:?}.", chat.read_state("stage").await?.unwrap_or(Stage::Open));
    Ok(())
}
