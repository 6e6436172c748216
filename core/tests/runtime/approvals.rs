//! Calls that wait for a person.

use std::collections::HashMap;
use std::time::Duration;

use pothook::prelude::*;
use pothook::testing::{Answer, call_tool, render};
use pothook::{Approval, Conversation, ErrorKind, Event};
use serde_json::json;

use crate::http_client::Client;
use crate::support::*;

#[agent]
fn guarded() {
    use_model("test/model");
    use_tool(act().needs_approval(|input| {
        input.label.starts_with("risky")
            || input.label.parse::<u8>().is_ok_and(|divisor| 1 / divisor > 1)
    }));
}

async fn waiting(chat: &Conversation) -> Vec<Approval> {
    let error = chat.ask("Go.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AwaitingApproval);
    error.approvals().to_vec()
}

#[tokio::test]
async fn no_call_of_a_batch_starts_until_all_are_decided_and_each_runs_once_after_restarts()
-> Outcome {
    let bench = Bench::new();
    bench.batch(&[("act", "safe"), ("act", "risky a"), ("act", "risky b")]);
    let approvals = waiting(&bench.chat(guarded().max_attempts(1)).await).await;
    let [first, second] = &approvals[..] else { panic!("{approvals:?}") };
    assert_eq!((first.tool(), first.input()), ("act", &json!({ "label": "risky a" })));

    let chat = bench.chat(guarded().max_attempts(1)).await;
    chat.approve(first.id()).by("ana").await?;
    assert_eq!(
        chat.read(&first.receipt()).await.unwrap_err().approvals(),
        std::slice::from_ref(second)
    );
    let queued = chat.dispatch("Yes, I approve.").await?;
    assert_eq!(chat.read(&queued).await.unwrap_err().approvals(), std::slice::from_ref(second));
    assert_eq!(bench.world.effects(), [""; 0]);
    drop(chat);

    bench.model.say("Done.");
    let chat = bench.chat(guarded().max_attempts(1)).await;
    let (denied, late) = tokio::join!(biased; chat.deny(second.id(), "Too much.").by("ben"), chat.approve(second.id()).by("cy"));
    assert_eq!((denied, late.unwrap_err().kind()), (Ok(()), ErrorKind::Conflict));
    assert_eq!(chat.read(&queued).await?.text(), "Done.");
    assert_eq!(chat.approve(first.id()).await.unwrap_err().kind(), ErrorKind::Conflict);

    assert_eq!(bench.world.effects(), ["safe", "risky a"]);
    assert_has(
        &bench.last_request().transcript(),
        &[
            "result: RISKY A\nerror: the call was denied, and was not run: Too much.\nuser: Yes, I approve.",
        ],
    );
    let trace = chat.trace().await?;
    let decisions = trace.calls()[0]
        .approvals()
        .iter()
        .filter_map(Approval::decision)
        .map(|decision| (decision.is_approved(), decision.by()));
    assert_eq!(decisions.collect::<Vec<_>>(), [(true, Some("ana")), (false, Some("ben"))]);
    Ok(())
}

#[tokio::test]
async fn waiting_uses_up_no_time_and_a_stream_goes_on_after_it() -> Outcome {
    let bench = Bench::new();
    bench.batch(&[("act", "risky")]).say("Done.");
    let chat = bench.chat(guarded().timeout(Duration::from_secs(2))).await;
    let mut events = chat.stream(&chat.dispatch("Go.").await?);
    loop {
        match events.next().await.unwrap()? {
            Event::AwaitingApproval(approvals) => {
                tokio::time::sleep(Duration::from_millis(2100)).await;
                chat.approve(approvals[0].id()).await?;
            }
            Event::Completed(reply) => break assert_eq!(reply.text(), "Done."),
            _ => {}
        }
    }
    Ok(())
}

#[tokio::test]
async fn an_approved_call_that_a_crash_interrupts_is_not_run_again() -> Outcome {
    let bench = Bench::new();
    let running = bench.world.hold("risky");
    bench.batch(&[("act", "risky")]).say("Done.");
    let chat = bench.chat(guarded()).await;
    let approval = waiting(&chat).await.remove(0);
    chat.approve(approval.id()).await?;
    running.reached().await;
    drop(chat);
    bench.chat(guarded()).await.read(&approval.receipt()).await?;
    assert_eq!(bench.world.effects(), ["risky"]);
    Ok(())
}

#[tokio::test]
async fn a_call_whose_tool_is_gone_or_that_was_aborted_never_runs() -> Outcome {
    #[agent(name = "guarded")]
    fn without_it() {
        use_model("test/model");
    }
    let bench = Bench::new();
    bench.batch(&[("act", "risky")]).say("Gone.");
    let approval = waiting(&bench.chat(guarded()).await).await.remove(0);
    let chat = bench.chat(without_it()).await;
    chat.approve(approval.id()).await?;
    chat.read(&approval.receipt()).await?;
    assert_has(&bench.last_results()[0], &["no tool named \"act\""]);
    drop(chat);

    bench.batch(&[("act", "risky")]);
    let chat = bench.chat(guarded()).await;
    let approval = waiting(&chat).await.remove(0);
    assert!(chat.abort().await?);
    assert_eq!(
        (chat.approve(approval.id()).await.unwrap_err().kind(), bench.world.effects()),
        (ErrorKind::Conflict, vec![])
    );
    Ok(())
}

#[tokio::test]
async fn invalid_input_or_a_test_that_panics_is_an_error_and_asks_nobody() -> Outcome {
    let bench = Bench::new();
    bench
        .model
        .answer(
            Answer::new().call("act", json!({ "label": 7 })).call("act", json!({ "label": "0" })),
        )
        .say("Sorry.");
    bench.chat(guarded()).await.ask("Go.").await?;
    assert_has(&bench.last_request().transcript(), &["/label", "`needs_approval` panicked"]);
    assert_eq!(bench.world.effects(), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn http_clients_see_the_pending_call_and_cannot_decide_it() -> Outcome {
    let bench = Bench::new();
    bench.batch(&[("act", "risky")]);
    let runtime = bench.builder().agent(guarded()).start().await?;
    let (chat, client) = (runtime.conversation(guarded(), "c"), Client::open(&runtime, guarded()));
    let approval = waiting(&chat).await.remove(0);

    let parts = client.get("").await.json["messages"][1]["parts"].take();
    assert_eq!(
        (&parts[0]["state"], &parts[1]["data"]),
        (
            &json!("input-available"),
            &json!({ "id": approval.id(), "toolCallId": parts[0]["toolCallId"], "status": "pending" })
        )
    );
    client.post(json!({ "kind": "signal", "type": "decided", "body": "approved", "attributes": { "id": approval.id() } })).await;
    assert_eq!(client.request("POST", "/approve", "application/json", "{}").await.status, 404);
    assert_eq!(chat.pending_approvals().await?, [approval]);
    Ok(())
}

#[tokio::test]
async fn one_test_of_several_is_enough_to_hold_a_call() -> Outcome {
    let tool = act()
        .needs_approval(|input| input.label == "first")
        .erase()
        .needs_approval(|input| input["label"] == "second");
    let rendered = render(plain()).context(World::default()).run()?;
    for (label, is_held) in [("first", true), ("second", true), ("third", false)] {
        let run = rendered.call_tool(tool.clone(), json!({ "label": label })).await?;
        assert_eq!((run.needs_approval, run.output), (is_held, json!(label.to_uppercase())));
    }
    Ok(())
}

#[tokio::test]
async fn nobody_is_shown_a_field_that_the_tool_would_ignore() -> Outcome {
    let bench = Bench::new();
    let call =
        |answer: Answer, label| answer.call("act", json!({ "label": label, "dry_run": true }));
    bench.model.answer(["risky", "safe"].into_iter().fold(Answer::new(), call)).say("Sorry.");
    bench.chat(guarded()).await.ask("Go.").await?;
    assert_has(&bench.last_results()[0], &["invalid input", "\"dry_run\""]);
    assert_eq!(bench.world.effects(), ["safe"]);

    let nested = Tool::new("nested", "Act.", async |_: HashMap<String, Vec<Label>>, _| Ok(()));
    let bare = Tool::new("bare", "Act.", async |(), _| Ok(()));
    for (tool, field) in [(nested.erase(), "\"all.0.dry_run\""), (bare.erase(), "\"all\"")] {
        let input = json!({ "all": [{ "label": "", "dry_run": true }] });
        assert_has(&call_tool(tool.needs_approval(|_| true), input).await.unwrap_err(), &[field]);
    }
    Ok(())
}

#[tokio::test]
async fn an_approval_of_another_conversation_is_not_found() -> Outcome {
    let bench = Bench::new();
    bench.batch(&[("act", "risky")]);
    bench.batch(&[("act", "risky")]);
    let runtime = bench.builder().agent(guarded()).start().await?;
    let [ours, theirs, new] = ["a", "b", "c"].map(|id| runtime.conversation(guarded(), id));
    let (own, foreign) = (waiting(&ours).await, waiting(&theirs).await.remove(0));
    for (chat, id) in [(&ours, foreign.id()), (&ours, "nonsense"), (&new, foreign.id())] {
        assert_eq!(chat.approve(id).await.unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert_eq!(ours.pending_approvals().await?, own);
    Ok(())
}

#[test]
fn json_that_does_not_spell_out_a_decision_approves_nothing() {
    let read = serde_json::from_value::<pothook::Decision>;
    for vague in [json!({}), json!({ "approved": false }), json!({ "deniedBecause": "No." })] {
        assert_has(&read(vague).unwrap_err(), &["denied_because"]);
    }
    assert!(read(json!({ "denied_because": null })).unwrap().is_approved());
}
