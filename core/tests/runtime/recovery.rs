//! Crashes at exact points, limits, and shutdown.

use std::time::Duration;

use pothook::prelude::*;
use pothook::testing::{Answer, Hold};
use pothook::{ErrorKind, Part};
use serde_json::json;

use crate::event_hooks::lifecycle;
use crate::support::*;
use crate::timing::modes;

#[tokio::test]
async fn an_interrupted_call_is_made_again_on_the_submissions_model() -> Outcome {
    let bench = Bench::new();
    bench.model.call("hurry", json!({})).answer(Answer::new().text("Hal").hold(&Hold::new()));
    let chat = bench.chat(modes()).await;
    let receipt = chat.dispatch("Hurry.").await?;
    eventually(async || chat.history().await.unwrap().entries()[1].text() == "Hal").await;
    drop(chat);

    bench.model.say("Whole.");
    assert_eq!(bench.chat(modes()).await.read(&receipt).await?.text(), "Whole.");
    let requests = bench.model.requests();
    assert_eq!(
        (requests[2].model_name(), requests[2].transcript()),
        ("slow", requests[1].transcript())
    );
    Ok(())
}

#[tokio::test]
async fn an_interrupted_tool_is_not_run_again_and_results_agree_with_state() -> Outcome {
    let bench = Bench::new();
    let stuck = bench.world.hold("stuck");
    bench.batch(&[("bump", "kept")]);
    bench.batch(&[("act", "early"), ("bump", "lost"), ("act", "stuck")]).say("Done.");
    let chat = bench.chat_with_tools_in_order(counter()).await;
    let receipt = chat.dispatch("Go.").await?;
    stuck.reached().await;
    drop(chat);

    bench.chat(counter()).await.read(&receipt).await?;
    let results = bench.last_results();
    assert_eq!((bench.last_request().prompt(), results[0].as_str()), ("count 1", "EARLY"));
    assert!(results[1..].iter().all(|result| result.contains("outcome is unknown")), "{results:?}");
    assert_eq!(bench.world.effects(), ["kept", "early", "lost", "stuck"]);
    Ok(())
}

#[agent]
fn provisioning() -> String {
    use_model("test/model");
    let (done, set_done) = use_persistent_state("done", 0);
    let provision = Tool::new("provision", "Provision.", async move |(), cx| {
        cx.context::<World>()?.note(cx.idempotency_key());
        set_done.update(|done| done + 1)?;
        let first = cx.step("first", |_| effect(&cx, "first")).await?;
        Ok(first + &cx.step("second", |_| effect(&cx, "second")).await?)
    });
    use_tool(provision.durable());
    done.to_string()
}

#[tokio::test]
async fn a_durable_tool_runs_again_with_its_steps_replayed_and_the_same_key() -> Outcome {
    let bench = Bench::new();
    let stuck = bench.world.hold("second");
    bench.model.call("provision", json!({})).call("provision", json!({})).say("Done.");
    let chat = bench.chat(provisioning()).await;
    let receipt = chat.dispatch("Go.").await?;
    stuck.reached().await;
    drop(chat);

    bench.chat(provisioning()).await.read(&receipt).await?;
    assert_eq!(
        (
            bench.model.requests()[1].prompt(),
            bench.model.requests()[1].tool_results()[0].text.as_str()
        ),
        ("1", "FIRSTSECOND")
    );
    let effects = bench.world.effects();
    let (key, next_key) = (effects[0].as_str(), effects[5].as_str());
    assert_eq!(effects, [key, "first", "second", key, "second", next_key, "first", "second"]);
    assert_ne!(key, next_key);
    Ok(())
}

#[tokio::test]
async fn event_hooks_run_again_with_their_steps_replayed_and_commit_once() -> Outcome {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        let (runs, set_runs) = use_persistent_state("runs", 0);
        use_agent_start(async move |cx| {
            set_runs.update(|runs| runs + 1)?;
            cx.append(Signal::new("welcomed", cx.step("mail", |_| effect(&cx, "mail")).await?))?;
            effect(&cx, "start").await.map(drop)
        });
        use_agent_finish(async move |cx| {
            if runs == 1 {
                set_runs.update(|runs| runs + 10)?;
                cx.append(Signal::new(
                    "charged",
                    cx.step("charge", |_| effect(&cx, "charge")).await?,
                ))?;
                effect(&cx, "finish").await?;
            }
            Ok(())
        });
        runs.to_string()
    }
    let bench = Bench::new();
    let (starting, finishing) = (bench.world.hold("start"), bench.world.hold("finish"));
    bench.model.say("One.").say("Two.");
    let chat = bench.chat(subject()).await;
    let receipt = chat.dispatch("Go.").await?;
    starting.reached().await;
    drop(chat);
    let chat = bench.chat(subject()).await;
    finishing.reached().await;
    drop(chat);

    bench.chat(subject()).await.read(&receipt).await?;
    assert_eq!(bench.world.effects(), ["mail", "start", "start", "charge", "finish", "finish"]);
    let transcript = bench.last_request().transcript();
    assert_eq!(
        (
            bench.last_request().prompt(),
            transcript.matches("MAIL").count(),
            transcript.matches("CHARGE").count()
        ),
        ("11", 1, 1)
    );
    Ok(())
}

#[tokio::test]
async fn attempts_are_bounded_and_the_next_message_works() -> Outcome {
    let bench = Bench::new();
    let mut receipt = None;
    for _ in 0..3 {
        let calling = bench.model.hold();
        let chat = bench.chat(counter()).await;
        if receipt.is_none() {
            receipt = Some(chat.dispatch("one").await?);
        }
        calling.reached().await;
    }
    let chat = bench.chat(counter()).await;
    assert_eq!(chat.read(&receipt.unwrap()).await.unwrap_err().kind(), ErrorKind::TooManyAttempts);
    bench.model.say("Fine.");
    assert_eq!(chat.ask("two").await?.text(), "Fine.");
    Ok(())
}

#[tokio::test]
async fn time_is_bounded_whatever_hangs() -> Outcome {
    let hurried = |agent: Agent| agent.timeout(Duration::from_millis(700));
    let [tool, hook, model] = [Bench::new(), Bench::new(), Bench::new()];
    tool.world.hold("stuck");
    tool.batch(&[("bump", "stuck")]);
    hook.world.hold("start Go.");
    model.model.hold();
    let ask = async |bench: &Bench, agent| {
        bench.chat(hurried(agent)).await.ask("Go.").await.unwrap_err().kind()
    };
    let kinds = tokio::join!(ask(&tool, counter()), ask(&hook, lifecycle()), ask(&model, plain()));
    assert_eq!(kinds, (ErrorKind::Timeout, ErrorKind::Timeout, ErrorKind::Timeout));

    tool.model.say("Fine.");
    tool.chat(counter()).await.ask("Again.").await?;
    assert_eq!(tool.last_request().prompt(), "count 0");
    assert_has(&tool.last_results()[0], &["interrupted"]);
    Ok(())
}

#[tokio::test]
async fn work_whose_agent_is_gone_waits_for_it_and_can_be_aborted() -> Outcome {
    let bench = Bench::new();
    let calling = bench.model.hold();
    let chat = bench.chat(plain()).await;
    let receipt = chat.dispatch("Go.").await?;
    calling.reached().await;
    drop(chat);

    let orphan = bench.builder().start().await?.conversation(plain(), "c");
    let (read, aborted) = tokio::join!(orphan.read(&receipt), orphan.abort());
    assert_eq!((read.unwrap_err().kind(), aborted?), (ErrorKind::Aborted, true));
    Ok(())
}

#[tokio::test]
async fn shutdown_lets_the_running_step_finish_and_costs_no_attempt() -> Outcome {
    let bench = Bench::new();
    let working = bench.world.hold("work");
    bench.batch(&[("bump", "work")]);
    let agent = counter().max_attempts(1);
    let runtime = bench.builder().agent(agent.clone()).start().await?;
    let chat = runtime.conversation(counter(), "c");
    let receipt = chat.dispatch("Go.").await?;
    working.reached().await;

    let meanwhile = async {
        let refused = chat.dispatch("Too late.").await;
        working.release();
        (refused.unwrap_err().kind(), chat.read(&receipt).await.unwrap_err().kind())
    };
    let ((), kinds) = tokio::join!(biased; runtime.shutdown(), meanwhile);
    assert_eq!(kinds, (ErrorKind::ShuttingDown, ErrorKind::ShuttingDown));

    bench.model.say("Done.");
    bench.chat(agent).await.read(&receipt).await?;
    assert_eq!(
        (bench.last_request().prompt(), bench.last_results()),
        ("count 1", vec!["WORK".into()])
    );
    Ok(())
}

#[tokio::test]
async fn shutdown_gives_up_on_a_step_that_outlasts_the_grace() -> Outcome {
    let bench = Bench::new();
    let stuck = bench.world.hold("stuck");
    bench.batch(&[("act", "stuck")]).say("Done.");
    let runtime =
        bench.builder().agent(counter()).shutdown_grace(Duration::from_millis(10)).start().await?;
    let receipt = runtime.conversation(counter(), "c").dispatch("Go.").await?;
    stuck.reached().await;
    runtime.shutdown().await;

    let reply = bench.chat(counter()).await.read(&receipt).await?;
    assert!(
        matches!(&reply.parts()[0], Part::ToolCall { state: pothook::ToolState::Error(text), .. } if text.contains("interrupted"))
    );
    Ok(())
}

#[tokio::test]
async fn a_running_hook_can_still_dispatch_during_a_shutdown() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        let dispatcher = use_dispatch_message();
        if use_delivery().body() == "Go." {
            use_agent_start(async move |cx| {
                effect(&cx, "start").await?;
                Ok(dispatcher.dispatch("Follow-up.").await.map(drop)?)
            });
        }
    }
    let bench = Bench::new();
    let starting = bench.world.hold("start");
    let runtime = bench.builder().agent(subject()).start().await?;
    let receipt = runtime.conversation(subject(), "c").dispatch("Go.").await?;
    starting.reached().await;
    tokio::join!(biased; runtime.shutdown(), async { starting.release() });

    bench.model.say("Both.");
    bench.chat(subject()).await.read(&receipt).await?;
    assert_eq!(bench.last_request().transcript(), "user: Go.\nuser: Follow-up.");
    Ok(())
}
