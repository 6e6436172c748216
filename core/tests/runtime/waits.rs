//! Outside calls, and what all waits can do: expire, yield, surface from subagents and be listed.

use std::time::{Duration, SystemTime};

use pothook::prelude::*;
use pothook::testing::Answer;
use pothook::{ConversationStatus, ErrorKind, Event, PendingCall};
use serde_json::json;

use crate::both_stores::contract;
use crate::support::{Bench, Label, Outcome, act, assert_has, eventually};

contract! {
    an_outside_call_takes_the_first_valid_answer_after_a_restart,
    a_wait_expires_by_itself_even_after_a_restart,
    a_wait_that_yields_lets_the_next_message_through,
    a_subagents_waits_surface_on_the_root_and_survive_a_restart,
    the_inbox_lists_what_waits_across_agents_in_pages,
}

const SOON: Duration = Duration::from_millis(300);

#[hook]
fn use_desk() {
    let count = |name| Tool::outside::<Label, u32>(name, "Ask for a number.");
    use_tools((
        count("count"),
        count("hurry").expires_after(SOON),
        count("polite").yields_to_messages(),
    ));
    use_tool(count("vetted").needs_approval(|_| true));
    use_tools((act(), count("hour").expires_after(Duration::from_hours(1))));
    use_tool_policy(async move |call, _| {
        Ok(match call.input()["label"].as_str() {
            Some("ask") => Verdict::ask(),
            Some("ask briefly") => Verdict::ask().expires_after(SOON),
            Some("ask politely") => Verdict::ask().yields_to_messages(),
            _ => Verdict::allow(),
        })
    });
}

#[agent]
pub fn desk() {
    use_model("test/model");
    use_desk();
}

/// Counts.
#[subagent]
fn clerk() {
    use_desk();
}

/// Hands on.
#[subagent]
fn manager() {
    use_subagent(clerk());
}

#[agent(max_attempts = 1)]
pub fn director() {
    use_model("test/model");
    use_subagent(manager());
    use_subagent(clerk());
    use_tool(act());
}

pub fn task(agent: &str) -> serde_json::Value {
    json!({ "agent": agent, "prompt": "Do it." })
}

async fn an_outside_call_takes_the_first_valid_answer_after_a_restart(bench: Bench) -> Outcome {
    bench.batch(&[("count", "teas"), ("count", "cups"), ("act", "beside")]).say("Done.");
    let chat = bench.chat(desk()).await;
    let waiting = chat.ask("Go.").await.unwrap_err();
    assert_eq!(waiting.kind(), ErrorKind::AwaitingAnswer);
    let [teas, cups] = waiting.pending_calls() else { panic!("{waiting:?}") };
    assert_eq!(
        (teas.tool(), teas.input(), &teas.answer_schema()["type"]),
        ("count", &json!({ "label": "teas" }), &json!("integer"))
    );
    assert_eq!(&serde_json::from_value::<PendingCall>(json!(teas))?, teas);
    drop(chat);

    let chat = bench.chat(desk()).await;
    let head = bench.number("SELECT count(*) FROM %.commits").await;
    let refusals = [
        (chat.answer(teas.id(), "three"), ErrorKind::InvalidInput, "is not of type \"integer\""),
        (chat.answer(teas.id(), 1_u64 << 32), ErrorKind::InvalidInput, "maximum"),
        (chat.answer("nope", 3), ErrorKind::NotFound, "no pending call \"nope\""),
        (chat.approve(teas.id()), ErrorKind::InvalidInput, "waits for an answer"),
    ];
    for (attempt, kind, cause) in refusals {
        let error = attempt.await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert_has(&error, &[cause]);
    }
    assert_eq!(bench.number("SELECT count(*) FROM %.commits").await, head);
    assert_eq!((chat.pending_calls().await?.len(), bench.world.effects().len()), (2, 0));

    chat.answer(teas.id(), 3).by("ana").await?;
    assert_eq!(chat.answer(teas.id(), 4).await.unwrap_err().kind(), ErrorKind::Conflict);
    chat.decline(cups.id(), "No idea.").await?;
    chat.read(&teas.receipt()).await?;
    assert_eq!(bench.last_results(), ["3", "the call got no answer: No idea.", "BESIDE"]);
    let trace = chat.trace().await?;
    let answered = &trace.calls()[0].answers()[0];
    assert_eq!((answered.call().id(), answered.decision().unwrap().by()), (teas.id(), Some("ana")));
    let shown = json!(answered);
    assert_eq!((&shown["id"], &shown["decision"]["by"]), (&json!(teas.id()), &json!("ana")));
    Ok(())
}

#[tokio::test]
async fn an_outside_call_is_validated_and_approved_before_anyone_is_asked_for_its_answer() -> Outcome
{
    let bench = Bench::new();
    bench
        .model
        .answer(Answer::new().call("count", json!({})).call("vetted", json!({ "label": "x" })))
        .say("Done.");
    let chat = bench.chat(desk()).await;
    let receipt = chat.dispatch("Go.").await?;
    let (mut events, mut seen) = (chat.stream(&receipt), Vec::new());
    while let Some(event) = events.next().await {
        match event? {
            Event::ToolCall { id, .. } => seen.push(id),
            Event::AwaitingApproval(approvals) => {
                assert_eq!(
                    (approvals[0].call_id(), chat.pending_calls().await?.len()),
                    (&*seen[1], 0)
                );
                assert_has(
                    &chat.answer(approvals[0].id(), 1).await.unwrap_err(),
                    &["waits for a decision"],
                );
                chat.approve(approvals[0].id()).await?;
            }
            Event::AwaitingAnswer(calls) => chat.answer(calls[0].id(), 7).await?,
            _ => {}
        }
    }
    assert_has(&bench.last_results().join("|"), &["\"label\" is a required property|7"]);
    Ok(())
}

#[tokio::test]
async fn an_answer_goes_through_the_wrappers_and_one_that_only_its_type_refuses_is_the_models_error()
-> Outcome {
    #[agent]
    fn network() {
        use_model("test/model");
        use_tool(Tool::outside::<Label, String>("card", "Ask."));
        use_tool(Tool::outside::<Label, std::net::SocketAddr>("address", "Ask."));
        use_around_tool(async move |call, next| {
            Ok(next.run(call).await?.map_text(|text| text.replace("4111", "****")))
        });
    }
    let bench = Bench::new();
    bench.batch(&[("card", "x"), ("address", "y")]).say("Done.");
    let chat = bench.chat(network()).await;
    let waiting = chat.ask("Go.").await.unwrap_err();
    for call in waiting.pending_calls() {
        chat.answer(call.id(), "4111 1").await?;
    }
    let reply = chat.read(&waiting.pending_calls()[0].receipt()).await?;
    assert_has(&bench.last_results().join("|"), &["**** 1|the answer was not valid"]);
    assert!(!serde_json::to_string(&reply)?.contains("4111"));
    Ok(())
}

async fn a_wait_expires_by_itself_even_after_a_restart(bench: Bench) -> Outcome {
    bench.batch(&[("hurry", "x"), ("act", "ask briefly")]).say("Too late.");
    let (chat, before) = (bench.chat(desk()).await, SystemTime::now());
    let receipt = chat.dispatch("Go.").await?;
    eventually(async || {
        !chat.trace().await.unwrap().calls().iter().all(|call| call.approvals().is_empty())
    })
    .await;
    let approval = chat.trace().await?.calls()[0].approvals()[0].clone();
    assert!(approval.expires_at() > Some(before));
    drop(chat);

    let chat = bench.chat(desk()).await;
    eventually(async || bench.model.requests().len() == 2).await;
    assert_eq!(chat.read(&receipt).await?.text(), "Too late.");
    assert_eq!(
        bench.last_results(),
        [
            "the call got no answer: nobody answered in time",
            "the call got no approval, and was not run: nobody answered in time"
        ]
    );
    assert_eq!(chat.approve(approval.id()).await.unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(
        (bench.world.effects().len(), bench.number("SELECT count(*) FROM %.agendas").await),
        (0, 0)
    );
    assert_has(&serde_json::to_string(&chat.history().await?)?, &[r#""status":"expired""#]);
    Ok(())
}

async fn a_wait_that_yields_lets_the_next_message_through(bench: Bench) -> Outcome {
    bench.batch(&[("polite", "x"), ("act", "ask politely")]).say("Cancelled.");
    let chat = bench.chat(desk()).await;
    assert!(chat.ask("Go.").await.unwrap_err().approvals()[0].yields_to_messages());
    assert_eq!(chat.ask("Cancel that.").await?.text(), "Cancelled.");
    assert_has(
        &bench.last_request().transcript(),
        &["was not run: a new message came first", "Cancel that."],
    );

    let hold = pothook::testing::Hold::new();
    bench
        .model
        .answer(Answer::new().hold(&hold).call("polite", json!({ "label": "x" })))
        .say("Cancelled again.");
    chat.dispatch("Go.").await?;
    hold.reached().await;
    let early = chat.dispatch("No, stop.").await?;
    hold.release();
    assert_eq!(chat.read(&early).await?.text(), "Cancelled again.");

    bench.batch(&[("act", "ask")]);
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::AwaitingApproval);
    assert_eq!(chat.ask("Cancel that.").await.unwrap_err().kind(), ErrorKind::AwaitingApproval);
    assert_eq!(bench.world.effects(), [""; 0]);
    Ok(())
}

async fn a_subagents_waits_surface_on_the_root_and_survive_a_restart(bench: Bench) -> Outcome {
    bench
        .model
        .answer(
            Answer::new().call("task", task("manager")).call("act", json!({ "label": "beside" })),
        )
        .call("task", task("clerk"));
    bench.batch(&[("act", "ask"), ("count", "teas")]).say("Counted.").say("Managed.").say("Done.");
    let chat = bench.chat_with_tools_in_order(director()).await;
    let waiting = chat.ask("Go.").await.unwrap_err();
    let (approval, call) = (&waiting.approvals()[0], &waiting.pending_calls()[0]);
    assert_eq!(
        (approval.tool(), approval.subagent_name(), call.tool(), call.subagent_name()),
        ("act", Some("clerk"), "count", Some("clerk"))
    );
    assert_eq!(bench.world.effects(), ["beside"]);
    chat.approve(approval.id()).by("ana").await?;
    drop(chat);

    let chat = bench.chat(director()).await;
    assert_eq!(chat.answer(call.id(), "x").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    chat.answer(call.id(), 5).await?;
    assert_eq!(chat.read(&call.receipt()).await?.text(), "Done.");
    let results: Vec<_> =
        bench.model.requests()[3].tool_results().iter().map(|result| result.text.clone()).collect();
    assert_eq!(
        [results, bench.last_results(), bench.world.effects()],
        [["ASK", "5"], ["Managed.", "BESIDE"], ["beside", "ask"]]
    );
    assert_eq!(chat.trace().await?.calls()[0].approvals()[0].decision().unwrap().by(), Some("ana"));
    Ok(())
}

#[tokio::test]
async fn a_subagents_wait_expires_and_is_denied_like_any_other() -> Outcome {
    let bench = Bench::new();
    bench.model.call("task", task("clerk"));
    bench.batch(&[("hurry", "x"), ("act", "ask")]).say("Nothing.").say("Done.");
    let chat = bench.chat(director()).await;
    let approval = chat.ask("Go.").await.unwrap_err().approvals()[0].clone();
    chat.deny(approval.id(), "No.").await?;
    eventually(async || bench.model.requests().len() == 4).await;
    assert_has(
        &bench.model.requests()[2].transcript(),
        &["nobody answered in time", "denied, and was not run: No."],
    );
    Ok(())
}

async fn the_inbox_lists_what_waits_across_agents_in_pages(bench: Bench) -> Outcome {
    let runtime = bench.builder().agent(desk()).agent(director()).start().await?;
    bench.batch(&[("count", "a")]).say("Idle.").call("task", task("clerk"));
    bench.batch(&[("act", "ask")]);
    bench.batch(&[("act", "ask"), ("count", "d")]);
    for (agent, id) in [(desk(), "a"), (desk(), "b"), (director(), "c"), (desk(), "d")] {
        drop(runtime.conversation(agent, id).ask("Go.").await);
    }
    let describe = |page: &pothook::upkeep::InboxPage| -> Vec<_> {
        let describe = |entry: &pothook::upkeep::InboxEntry| {
            format!(
                "{} {} {} {}",
                entry.conversation().agent_name(),
                entry.conversation().id(),
                entry.approvals().len(),
                entry.pending_calls().len()
            )
        };
        page.entries().iter().map(describe).collect()
    };
    let first = runtime.inbox().limit(2).await?;
    let second = runtime.inbox().limit(2).after(first.next()).await?;
    assert_eq!(
        [describe(&first), describe(&second)].concat(),
        ["desk d 1 1", "director c 1 0", "desk a 0 1"]
    );
    assert_eq!(
        (second.next(), describe(&runtime.inbox().agent(director()).await?).len()),
        (None, 1)
    );
    assert_eq!(
        runtime
            .conversations(desk())
            .status(ConversationStatus::AwaitingApproval)
            .await?
            .conversations()
            .len(),
        2
    );

    first.entries()[0].conversation().abort().await?;
    first.entries()[1].conversation().delete().await?;
    assert_eq!(describe(&runtime.inbox().await?), ["desk a 0 1"]);
    Ok(())
}

#[tokio::test]
async fn a_yield_ends_whatever_keeps_the_model_from_the_message() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(desk()).agent(director()).start().await?;
    let (polite, cancel) = (json!({ "label": "x" }), "Cancel that.");

    bench.model.call("task", task("clerk")).call("polite", polite.clone()).say("Cancelled.");
    let chat = runtime.conversation(director(), "in a subagent");
    let call = chat.ask("Go.").await.unwrap_err().pending_calls()[0].clone();
    assert_eq!(chat.ask(cancel).await?.text(), "Cancelled.");
    assert_has(&bench.last_request().transcript(), &["the subagent was stopped", cancel]);
    assert_eq!(call.task_call_id(), Some(&*bench.last_request().tool_results()[0].call_id));

    bench.model.call("polite", polite.clone()).say("Cancelled.");
    let chat = runtime.conversation(desk(), "typed");
    let waiting = chat.ask_as::<u8>("Go.").await.unwrap_err();
    assert_eq!(chat.ask(cancel).await?.text(), "Cancelled.");
    assert_has(
        &chat.read(&waiting.pending_calls()[0].receipt()).await.unwrap_err(),
        &["came before the value"],
    );

    bench.model.call("polite", polite).say("A summary.").say("Cancelled.");
    let chat = runtime.conversation(desk(), "behind a compaction");
    chat.ask("Go.").await.unwrap_err();
    assert_eq!(chat.compact().await.unwrap_err().kind(), ErrorKind::AwaitingAnswer);
    assert_eq!(chat.ask(cancel).await?.text(), "Cancelled.");
    Ok(())
}

#[tokio::test]
async fn a_task_that_a_wrapper_words_anew_resumes_and_its_wait_is_timed_from_when_it_surfaces()
-> Outcome {
    let (bench, clock) = (Bench::new(), pothook::testing::Clock::new());
    let hold = bench.world.hold("slow");
    bench
        .model
        .answer(Answer::new().call("task", task("clerk")).call("act", json!({ "label": "slow" })));
    bench.batch(&[("hour", "x")]).say("Five.").say("Done.");
    let builder = bench
        .builder()
        .agent(director())
        .clock(&clock)
        .max_parallel_tools(1)
        .around_tool(async |call, next| {
            let stamped =
                json!({ "agent": "clerk", "prompt": format!("It is {:?}.", SystemTime::now()) });
            next.run(if call.name() == "task" { call.with_input(stamped) } else { call }).await
        });
    let chat = builder.start().await?.conversation(director(), "c");
    let receipt = chat.dispatch("Go.").await?;
    hold.reached().await;
    clock.jump(Duration::from_mins(40));
    hold.release();
    let call = chat.read(&receipt).await.unwrap_err().pending_calls()[0].clone();
    clock.advance(Duration::from_mins(40)).await;
    chat.answer(call.id(), 5.0).await?;
    assert_eq!(
        (chat.read(&receipt).await?.text(), &*bench.model.requests()[2].tool_results()[0].text),
        ("Done.", "5")
    );
    Ok(())
}
