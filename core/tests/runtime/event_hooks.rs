//! The four event hooks.

use pothook::prelude::*;
use pothook::provider::ModelInfo;
use pothook::testing::Answer;
use pothook::{ErrorKind, Rates, Usage};
use serde_json::json;

use crate::support::*;

/// What it does depends on words in the delivery.
#[agent]
pub fn lifecycle() -> String {
    use_model("test/model");
    use_tool(act());
    let world = use_context::<World>();
    let (starts, set_starts) = use_persistent_state("starts", 0);
    let delivery = use_delivery().body().to_owned();

    use_response_finish(move |cx| {
        world.get().note("response finish");
        json!({ "trace": { "finished": cx.metadata()["trace"]["started"], "starts": starts }, "usage": cx.usage() })
    });
    use_agent_finish(async |cx| {
        effect(
            &cx,
            &format!(
                "finish after {} calls, {} tokens",
                cx.tool_calls().len(),
                cx.usage().total_tokens
            ),
        )
        .await?;
        match cx.delivery().body() {
            "again" => cx.append(Signal::new("nudge", "once more"))?,
            "for ever" => cx.append(Signal::new("nudge", "for ever"))?,
            "spoof" => cx.append(Signal::new("resources", ""))?,
            _ => {}
        }
        Ok(())
    });
    use_agent_start(async move |cx| {
        set_starts.update(|starts| starts + 1)?;
        effect(&cx, &format!("start {}", cx.delivery().body())).await?;
        match cx.delivery().body() {
            "fail" => Err("the pool is down".into()),
            "refuse" => Err(Failure::message("Not today.")),
            "panic" => panic!("in the hook"),
            "brief" => Ok(cx.append(Signal::new("briefing", "be kind"))?),
            _ => Ok(()),
        }
    });
    use_response_start(move |_| {
        world.get().note("response start");
        if delivery == "number" { json!(7) } else { json!({ "trace": { "started": true } }) }
    });
    format!("starts {starts}")
}

#[tokio::test]
async fn they_run_in_order_and_metadata_merges_deeply_with_usage_and_cost() -> Outcome {
    let bench = Bench::new();
    bench.model.model(
        "model",
        ModelInfo::new().rates(Rates::per_million(2.0, 10.0).cache_read(0.5).cache_write(4.0)),
    );
    bench.model.answer(
        Answer::new()
            .text("Hi.")
            .usage(Usage::new(1_000_000, 2_000_000).cached(4_000_000, 500_000)),
    );
    let reply = bench.chat(lifecycle()).await.ask("one").await?;

    assert_eq!(
        bench.world.effects(),
        ["response start", "start one", "finish after 0 calls, 7500000 tokens", "response finish"]
    );
    assert_eq!(bench.last_request().prompt(), "starts 1");
    let cost =
        json!({ "input": 2.0, "output": 20.0, "cacheRead": 2.0, "cacheWrite": 2.0, "total": 26.0 });
    let usage = json!({ "input": 1_000_000, "output": 2_000_000, "cacheRead": 4_000_000, "cacheWrite": 500_000, "totalTokens": 7_500_000, "cost": cost });
    assert_eq!(
        json!(reply.metadata()),
        json!({ "trace": { "started": true, "finished": true, "starts": 1 }, "usage": usage })
    );
    Ok(())
}

#[tokio::test]
async fn a_failing_hook_fails_its_submission_and_leaves_no_trace_in_state_or_context() -> Outcome {
    let bench = Bench::new();
    let chat = bench.chat(lifecycle()).await;
    let cases = [
        ("fail", "`use_agent_start` failed: the pool is down", "an internal error occurred"),
        ("panic", "panicked: in the hook", "an internal error occurred"),
        ("refuse", "Not today.", "Not today."),
        ("number", "`use_response_start` returned cannot be merged", "an internal error occurred"),
    ];
    for (message, for_author, for_clients) in cases {
        let error = chat.ask(message).await.unwrap_err();
        assert_eq!((error.kind(), error.client_message()), (ErrorKind::Hook, for_clients));
        assert_has(&error, &[for_author]);
    }
    bench.model.say("Fine.");
    chat.ask("brief").await?;
    assert_eq!(bench.last_request().prompt(), "starts 1");
    assert_eq!(
        bench.last_request().transcript(),
        "user: brief\nuser: <signal type=\"briefing\">\nbe kind\n</signal>"
    );

    bench.model.say("Fine.");
    assert_has(&chat.ask("spoof").await.unwrap_err(), &["\"resources\" is reserved"]);
    Ok(())
}

#[tokio::test]
async fn append_sends_the_model_back_to_work_in_the_same_response() -> Outcome {
    let bench = Bench::new();
    bench.model.say("Half.");
    bench.batch(&[("act", "work")]).say("Whole.");
    assert_eq!(bench.chat(lifecycle()).await.ask("again").await?.text(), "Half.\n\nWhole.");
    let expected = [
        "response start",
        "start again",
        "finish after 0 calls, 15 tokens",
        "work",
        "finish after 1 calls, 45 tokens",
        "response finish",
    ];
    assert_eq!(bench.world.effects(), expected);
    Ok(())
}

#[tokio::test]
async fn a_response_is_continued_32_times_and_no_more() {
    let bench = Bench::new();
    for _ in 0..33 {
        bench.model.say("Done?");
    }
    assert_eq!(
        bench.chat(lifecycle()).await.ask("for ever").await.unwrap_err().kind(),
        ErrorKind::TooManyContinuations
    );
}

#[tokio::test]
async fn messages_join_at_a_turn_boundary_and_during_the_finish_hook() -> Outcome {
    let bench = Bench::new();
    let (working, finishing) =
        (bench.world.hold("work"), bench.world.hold("finish after 1 calls, 30 tokens"));
    bench.batch(&[("act", "work")]).say("Both.").say("And the third.");
    let chat = bench.chat(lifecycle()).await;
    let first = chat.dispatch("one").await?;
    working.reached().await;
    let second = chat.dispatch("two").await?;
    working.release();
    finishing.reached().await;
    let third = chat.dispatch("three").await?;
    finishing.release();

    for receipt in [first, second, third] {
        let reply = chat.read(&receipt).await?;
        assert_eq!(
            (reply.submission_id(), reply.text()),
            (receipt.submission_id(), "Both.\n\nAnd the third.")
        );
    }
    assert_has(&bench.model.requests()[1].transcript(), &["result: WORK\nuser: two"]);
    let effects: Vec<_> =
        bench.world.effects().into_iter().filter(|effect| !effect.starts_with("finish")).collect();
    assert_eq!(
        effects,
        ["response start", "start one", "work", "start two", "start three", "response finish"]
    );
    Ok(())
}

#[tokio::test]
async fn a_dispatched_message_joins_the_response_or_starts_one_later() -> Outcome {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        let dispatcher = use_dispatch_message();
        use_tool(Tool::new("remind", "Remind.", async move |(), cx| {
            dispatcher.dispatch(Signal::new("now", "first")).await?;
            tokio::spawn(async move {
                effect(&cx, "timer").await.unwrap();
                dispatcher.dispatch("later").await.unwrap();
            });
            Ok(())
        }));
        use_delivery().body().to_owned()
    }
    let bench = Bench::new();
    let timer = bench.world.hold("timer");
    bench.model.call("remind", json!({})).say("Set.").say("Woken.");
    let chat = bench.chat(subject()).await;
    assert_eq!(chat.ask("Go.").await?.text(), "Set.");
    timer.release();
    eventually(async || {
        chat.history().await.unwrap().entries().iter().any(|entry| entry.text() == "Woken.")
    })
    .await;
    assert_eq!(
        bench.model.requests().iter().map(|call| call.prompt()).collect::<Vec<_>>(),
        ["Go.", "first", "later"]
    );
    Ok(())
}
