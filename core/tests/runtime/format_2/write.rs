//! What the fixtures' conversations went through.

use std::time::Duration;

use pothook::prelude::*;
use pothook::provider::{ModelInfo, Output, Provider, ProviderError, Request, StopReason, Turn};
use pothook::testing::{Answer, Clock, Hold};
use pothook::{Attachment, ClientTool, Conversation, Rates, Usage};
use serde_json::json;

use super::agents::{DAY, Post, builder, courier, keeper, last_day, scribe, sleeper};
use crate::http_client::Client;
use crate::support::*;
use crate::waits::task;

pub fn picture() -> Message {
    let file = Attachment::new("image/png", [1, 2, 3]).named("a.png");
    Message::user("Look.").attach(file).idempotency_key("picture")
}

/// It writes one call slowly enough for a preview.
struct Slow(Hold);

impl Provider for Slow {
    fn name(&self) -> &'static str {
        "slow"
    }

    async fn respond(
        &self,
        request: &Request,
        output: &Output,
    ) -> Result<StopReason, ProviderError> {
        if matches!(request.turns().next_back(), Some(Turn::ToolResults { .. })) {
            output.text("Shown.");
        } else {
            output.preview("shown", "show", r#"{"city":"#);
            self.0.wait().await;
            output.tool_call("shown", "show", r#"{"city":"Oslo"}"#);
        }
        Ok(StopReason::End)
    }
}

async fn until_stored(chat: &Conversation, text: &str) {
    let stored = async || String::from_utf8(chat.export().await.unwrap()).unwrap();
    eventually(async || stored().await.contains(text)).await;
}

/// It ends in a crash.
pub async fn everything(bench: &Bench) -> Outcome {
    let (clock, slow) = (Clock::at(last_day() - 10 * DAY), Hold::new());
    bench.model.model("model", ModelInfo::new().rates(Rates::per_million(1.0, 2.0)));
    let runtime = builder(bench, &clock, Post::Down).provider(Slow(slow.clone())).start().await?;
    answers(bench, &runtime).await?;
    a_clients_tool(&runtime, &slow).await?;
    ended_waits(bench, &runtime, &clock).await?;
    edits_and_caches(bench, &runtime).await?;
    dead_letters(bench, &runtime, &clock).await?;
    runtime.shutdown().await;
    super::vendors::write(bench, &clock).await?;
    a_shutdown_in_line(bench, &clock).await?;
    unfinished_work(bench).await
}

async fn answers(bench: &Bench, runtime: &Runtime) -> Outcome {
    let chat = runtime.conversation(keeper(), "answers");
    let search =
        Answer::new().reasoning("Hm.").hosted_call("web_search", json!({ "query": "tea" }));
    let found = Answer::new().text("Green.").source("https://tea.example/green", "Tea");
    bench.model.answer(search.stop(StopReason::Paused)).answer(found.usage(Usage::new(20, 3)));
    chat.ask("Use every setting.").await?;

    let calls = Answer::new().call_raw("photo", r#""{\"label\":\"x\"}""#).call_raw("act", "[");
    bench.model.answer(calls);
    bench.batch(&[("stop", "x")]);
    chat.ask(picture()).await?;

    let value = |days| json!({ "value": days });
    bench.model.call("final_answer", value(-1)).call("final_answer", value(2));
    chat.ask_as::<u8>("How many days?").await?;

    bench.model.answer(Answer::new().text("Cut o").stop(StopReason::OutputLimit));
    chat.ask("Go on for long.").await?;
    bench.model.answer(Answer::new().stop(StopReason::Refusal("Not that.".into())));
    chat.ask("Be refused.").await.unwrap_err();

    let chat = runtime.conversation(keeper(), "overflowed");
    bench.model.fail(ProviderError::rejected("no"));
    chat.ask(picture()).await.unwrap_err();
    bench.model.say("Noted.").fail(ProviderError::context_overflow("too long"));
    bench.model.fail(ProviderError::rejected("no summary"));
    chat.ask("Remember this.").await?;
    chat.ask("Overflow.").await.unwrap_err();
    Ok(())
}

async fn a_clients_tool(runtime: &Runtime, slow: &Hold) -> Outcome {
    let chat = runtime.conversation(keeper(), "client");
    let tool = ClientTool::new("show", "Show a city.", json!({ "type": "object" }));
    let receipt = chat.dispatch(Message::user("Show it.").offer(tool).with_previews()).await?;
    until_stored(&chat, "previewed").await;
    slow.release();
    let waiting = chat.read(&receipt).await.unwrap_err();
    chat.answer(waiting.pending_calls()[0].id(), json!({ "zoom": 3 })).await?;
    chat.read(&receipt).await?;
    Ok(())
}

async fn ended_waits(bench: &Bench, runtime: &Runtime, clock: &Clock) -> Outcome {
    let chat = runtime.conversation(keeper(), "decided");
    let asked = ["ask", "ask", "briefly", "politely", "never"].map(|label| ("act", label));
    bench.batch(&[&asked[..], &[("count", "teas"), ("count", "cups")]].concat()).say("Done.");
    let waiting = chat.ask("Ask around.").await.unwrap_err();
    chat.approve(waiting.approvals()[0].id()).by("ana").await?;
    chat.deny(waiting.approvals()[1].id(), "Too much.").by("bo").await?;
    chat.answer(waiting.pending_calls()[0].id(), 3).by("cy").await?;
    chat.decline(waiting.pending_calls()[1].id(), "No idea.").await?;
    clock.advance(2 * DAY).await;
    chat.ask("Never mind.").await?;
    clock.advance(Duration::ZERO).await;
    Ok(())
}

async fn edits_and_caches(bench: &Bench, runtime: &Runtime) -> Outcome {
    let chat = runtime.conversation(scribe(), "book");
    bench.model.say("Begun.").say("Revised.").say("Spoilt.");
    chat.ask("Begin.").await?;
    chat.ask("Revise.").await?;
    chat.rewind(&chat.ask("Spoil.").await?.submission_id().into()).await?;

    let chat = runtime.conversation(scribe(), "long");
    // Enough commits for a checkpoint.
    for _ in 0..22 {
        bench.model.say("Yes.");
        chat.ask("Still there?").await?;
    }
    bench.model.say("THE SUMMARY").say("Short.");
    chat.compact().await?;
    chat.ask("And now?").await?;
    assert_eq!(Client::open(runtime, scribe()).at("long").get("?limit=2").await.status, 200);
    Ok(())
}

async fn dead_letters(bench: &Bench, runtime: &Runtime, clock: &Clock) -> Outcome {
    for id in ["dead", "discarded", "owed"] {
        bench.model.say("First.").say("Second.");
        runtime.conversation(courier(), id).ask("Nudge me.").await?;
    }
    clock.advance(Duration::ZERO).await;
    runtime.conversation(courier(), "dead").fork("fork").await?;
    clock.jump(2 * DAY);
    clock.advance(Duration::from_mins(1)).await;
    let letters = runtime.dead_letters(9).await?;
    letters.iter().find(|it| it.conversation().id() == "discarded").unwrap().discard().await?;
    Ok(())
}

/// One call waits for its turn and gets it, and another is still waiting when the runtime stops.
async fn a_shutdown_in_line(bench: &Bench, clock: &Clock) -> Outcome {
    let start = || builder(bench, clock, Post::Down).max_concurrent_calls("test/model", 1).start();
    let (runtime, holds) = (start().await?, [Hold::new(), Hold::new()]);
    let chats = ["line 1", "line 2", "line 3"].map(|id| runtime.conversation(scribe(), id));
    for hold in &holds {
        bench.model.answer(Answer::new().hold(hold).text("Served."));
    }
    chats[0].dispatch("Hi.").await?;
    holds[0].reached().await;
    chats[1].dispatch("Hi.").await?;
    until_stored(&chats[1], "entered").await;
    let last = chats[2].dispatch("Hi.").await?;
    until_stored(&chats[2], "entered").await;
    holds[0].release();
    until_stored(&chats[1], r#""left""#).await;
    tokio::join!(runtime.shutdown(), async {
        until_stored(&chats[2], "requeue").await;
        holds[1].release();
    });

    bench.model.say("Served.");
    let runtime = start().await?;
    runtime.conversation(scribe(), "line 3").read(&last).await?;
    clock.advance(Duration::ZERO).await;
    runtime.shutdown().await;
    Ok(())
}

async fn unfinished_work(bench: &Bench) -> Outcome {
    let clock = Clock::at(last_day() - Duration::from_hours(1));
    let runtime = builder(bench, &clock, Post::Down).start().await?;
    bench.model.say("Good night.").fail(ProviderError::rejected("no"));
    runtime.conversation(sleeper(), "timers").ask("Sleep.").await?;
    clock.advance(Duration::from_mins(2)).await;

    bench.batch(&[("count", "teas")]);
    runtime.conversation(keeper(), "outside").ask("Count them.").await.unwrap_err();

    let chat = runtime.conversation(keeper(), "nested");
    bench.model.say("Gone.").say("Seen.").call("task", task("deputy"));
    bench.batch(&[("count", "cups")]);
    bench.batch(&[("act", "politely")]);
    chat.rewind(&chat.ask("Rewound.").await?.submission_id().into()).await?;
    chat.ask(picture()).await?;
    let call = chat.ask("Hand it on.").await.unwrap_err().pending_calls()[0].clone();
    chat.answer(call.id(), 5).await?;
    chat.read(&call.receipt()).await.unwrap_err();

    let letters = runtime.dead_letters(9).await?;
    letters.iter().find(|it| it.conversation().id() == "owed").unwrap().resend().await?;
    clock.advance(Duration::ZERO).await;

    let stuck = bench.world.hold("stuck");
    bench.batch(&[("work", "stuck")]).say("Posted.");
    runtime.conversation(keeper(), "running").dispatch("Work.").await?;
    stuck.reached().await;
    runtime.conversation(courier(), "underway").ask("Post it.").await?;
    eventually(async || bench.world.effects().contains(&"posting".into())).await;
    Ok(())
}
