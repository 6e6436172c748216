//! `use_approval_change`.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use pothook::prelude::*;
use pothook::testing::{Clock, render};
use pothook::{Conversation, ErrorKind};
use serde_json::json;

use crate::both_stores::contract;
use crate::outbox::Receiver;
use crate::support::{Bench, Label, Outcome, World, act, assert_has};
use crate::timers::HOUR;
use crate::waits::task;

contract! {
    changes_that_were_not_delivered_outlast_a_crash_and_a_rewind_in_order,
}

#[hook]
fn use_guarded_tools() {
    use_tools((act(), Tool::outside::<Label, u32>("count", "Ask for a number.")));
}

/// Acts.
#[subagent]
fn deputy() {
    use_guarded_tools();
}

#[agent]
fn watched() {
    use_model("test/model");
    use_guarded_tools();
    use_subagent(deputy());
    use_tool_policy(async move |call, _| {
        Ok(match call.input()["label"].as_str() {
            _ if call.name() != "act" => Verdict::allow(),
            Some("brief") => Verdict::ask().expires_after(HOUR),
            Some("polite") => Verdict::ask().yields_to_messages(),
            _ => Verdict::ask(),
        })
    });
    let (has_moved_on, move_on) = use_persistent_state("has_moved_on", false);
    use_tool(Tool::new("move_on", "Change the render.", async move |_: Label, _| {
        Ok(move_on.set(true)?)
    }));
    if !has_moved_on {
        use_approval_change("watch", async move |cx| {
            let (receiver, approval) = (cx.context::<Receiver>()?, cx.approval());
            if receiver.is_down.load(Ordering::Relaxed) {
                return Err("the receiver is down".into());
            }
            let news = match approval.decision() {
                None => "asked".into(),
                Some(decision) => {
                    format!("{} by {:?}", decision.reason().unwrap_or("approved"), decision.by())
                }
            };
            let (label, repeat) = (
                approval.input()["label"].as_str().unwrap(),
                if cx.is_repeat() { " again" } else { "" },
            );
            receiver.received.note(&format!("{}/{label}: {news}{repeat}", cx.messages()[0].body()));
            cx.context::<World>()?.note(cx.idempotency_key());
            Ok(())
        });
    }
}

async fn start(bench: &Bench, clock: &Clock, receiver: &Receiver) -> Conversation {
    let builder = bench.builder().agent(watched()).context(receiver.clone()).clock(clock);
    builder.start().await.unwrap().conversation(watched(), "c")
}

#[tokio::test]
async fn each_way_in_which_a_wait_ends_is_told_once_and_an_outside_call_is_not() -> Outcome {
    let (bench, clock, receiver) = (Bench::new(), Clock::new(), Receiver::default());
    let chat = start(&bench, &clock, &receiver).await;
    bench.batch(&[("act", "yes"), ("act", "no"), ("act", "brief"), ("act", "polite")]).say("Done.");
    let waiting = chat.ask("1").await.unwrap_err();
    chat.approve(waiting.approvals()[0].id()).by("lead").await?;
    chat.deny(waiting.approvals()[1].id(), "too much").await?;
    clock.advance(HOUR).await;
    chat.ask("never mind").await?;

    bench.batch(&[("count", "outside"), ("act", "left")]);
    chat.ask("2").await.unwrap_err();
    chat.abort().await?;
    clock.advance(HOUR).await;
    assert_eq!(
        receiver.received.effects(),
        [
            "1/yes: asked",
            "1/no: asked",
            "1/brief: asked",
            "1/polite: asked",
            "1/yes: approved by Some(\"lead\")",
            "1/no: too much by None",
            "1/brief: nobody answered in time by None",
            "1/polite: a new message came first by None",
            "2/left: asked",
            "2/left: the response has ended by None",
        ]
    );
    let keys: BTreeSet<_> =
        bench.world.effects().into_iter().filter(|effect| effect != "yes").collect();
    assert_eq!(keys.len(), 10);
    Ok(())
}

#[tokio::test]
async fn a_subagents_approval_is_told_even_after_the_state_has_dropped_the_hook() -> Outcome {
    let (bench, clock, receiver) = (Bench::new(), Clock::new(), Receiver::default());
    let chat = start(&bench, &clock, &receiver).await;
    bench.batch(&[("move_on", "x")]).call("task", task("deputy"));
    bench.model.call("act", json!({ "label": "below" })).say("Did it.").say("Done.");
    let approval = chat.ask("1").await.unwrap_err().approvals()[0].clone();
    assert_eq!(approval.subagent_name(), Some("deputy"));
    chat.approve(approval.id()).await?;
    clock.advance(HOUR).await;
    assert_eq!(receiver.received.effects(), ["1/below: asked", "1/below: approved by None"]);
    Ok(())
}

async fn changes_that_were_not_delivered_outlast_a_crash_and_a_rewind_in_order(
    bench: Bench,
) -> Outcome {
    let (clock, receiver) = (Clock::new(), Receiver::default());
    receiver.is_down.store(true, Ordering::Relaxed);
    let chat = start(&bench, &clock, &receiver).await;
    bench.batch(&[("act", "x")]).say("Done.");
    let approval = chat.ask("1").await.unwrap_err().approvals()[0].clone();
    chat.approve(approval.id()).await?;
    chat.read(&approval.receipt()).await?;
    chat.rewind(&approval.receipt()).await?;
    clock.advance(HOUR).await;
    drop(chat);

    receiver.is_down.store(false, Ordering::Relaxed);
    let _chat = start(&bench, &clock, &receiver).await;
    clock.advance(2 * HOUR).await;
    assert_eq!(receiver.received.effects(), ["1/x: asked again", "1/x: approved by None"]);
    Ok(())
}

#[test]
fn it_cannot_share_a_name_with_use_settled() {
    #[agent]
    fn namesakes() {
        use_model("test/model");
        use_settled("notify", async |_| Ok(()));
        use_approval_change("notify", async |_| Ok(()));
    }
    let error = render(namesakes()).run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Render);
    assert_has(&error, &["use_approval_change", "\"notify\""]);
}
