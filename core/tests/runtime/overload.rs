//! More work than a model or the runtime takes. `runtime/pacing/tests.rs` has the providers' kinds of limit.

use std::sync::{Arc, Mutex};

use metrics_util::debugging::{DebugValue, DebuggingRecorder};
use pothook::prelude::*;
use pothook::provider::ProviderError;
use pothook::testing::Answer;
use pothook::{ErrorKind, Event, Retry, RuntimeEventKind, Usage};
use serde_json::json;

use crate::http_client::Client;
use crate::support::{Bench, Outcome, assert_has, eventually, plain};

#[tokio::test]
async fn a_refused_call_waits_for_the_others_and_spends_no_retry() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(plain()).retry(Retry::new().max_retries(1)).start().await?;
    let (first, second) = (runtime.conversation(plain(), "1"), runtime.conversation(plain(), "2"));
    let hold = bench.model.hold();
    for _ in 0..2 {
        bench.model.fail(ProviderError::overloaded("One at a time."));
    }
    bench.model.say("Second.");
    first.dispatch("Hi.").await?;
    hold.reached().await;
    assert_eq!(second.ask("Hi.").await?.text(), "Second.");
    assert_eq!((bench.model.requests().len(), second.trace().await?.calls().len()), (4, 1));
    Ok(())
}

#[tokio::test]
async fn a_wait_is_told_can_be_aborted_and_outlasts_a_shutdown() -> Outcome {
    let (bench, heard) = (Bench::new(), Arc::new(Mutex::new(Vec::new())));
    let builder = bench.builder().agent(plain()).max_concurrent_calls("test/model", 1).subscribe({
        let heard = heard.clone();
        move |event| {
            if let RuntimeEventKind::WaitingInLine { model, .. } = event.kind() {
                heard.lock().unwrap().push(format!("{} {model}", event.conversation_id()));
            }
        }
    });
    // It would fail a submission whose call gave it an error.
    let builder = builder.around_model(async |request, next| {
        next.run(request).await.map_err(|_| Failure::message("Sorry."))
    });
    let runtime = builder.start().await?;
    let [running, aborted, kept] = ["1", "2", "3"].map(|id| runtime.conversation(plain(), id));
    let hold = pothook::testing::Hold::new();
    bench.model.answer(Answer::new().hold(&hold).text("First.")).say("Third.");
    running.dispatch("Hi.").await?;
    hold.reached().await;
    let receipts = [aborted.dispatch("Hi.").await?, kept.dispatch("Hi.").await?];
    let mut events = aborted.stream(&receipts[0]);
    while !matches!(events.next().await.unwrap()?, Event::WaitingInLine { .. }) {}
    eventually(async || heard.lock().unwrap().contains(&"3 test/model".to_owned())).await;
    assert!(aborted.abort().await?);

    let release = async {
        eventually(async || kept.trace().await.unwrap().calls()[0].error().is_some()).await;
        hold.release();
    };
    tokio::join!(runtime.shutdown(), release);
    assert_eq!(bench.model.requests().len(), 1);
    let runtime = bench.builder().agent(plain().max_model_calls(1)).start().await?;
    assert_eq!(runtime.conversation(plain(), "3").read(&receipts[1]).await?.text(), "Third.");
    Ok(())
}

#[tokio::test]
async fn a_wrapper_that_prompts_the_same_model_holds_no_place() -> Outcome {
    #[agent]
    fn checked() {
        use_model("test/model");
        use_around_model(async |request, next| {
            let answer = next.run(request.clone()).await?;
            if request.prompt() == "outer" {
                next.call_context().prompt("Is that right?").await?;
            }
            Ok(answer)
        });
        use_instruction("outer");
    }
    let bench = Bench::new();
    bench.model.say("An answer.").say("Yes.");
    let runtime =
        bench.builder().agent(checked()).max_concurrent_calls("test/model", 1).start().await?;
    assert_eq!(runtime.conversation(checked(), "c").ask("Hi.").await?.text(), "An answer.");
    assert_eq!(bench.model.requests().len(), 2);
    Ok(())
}

#[tokio::test]
async fn a_limit_for_an_unknown_provider_is_refused_at_the_start() {
    let error = Runtime::builder().max_concurrent_calls("gpt-5", 1).start().await.unwrap_err();
    assert_has(&error, &["gpt-5", "unknown"]);
}

#[tokio::test]
async fn past_the_backlog_only_new_work_is_refused() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(plain()).max_backlog(1).start().await?;
    let (busy, other) =
        (runtime.conversation(plain(), "busy"), runtime.conversation(plain(), "other"));
    let hold = pothook::testing::Hold::new();
    bench.model.answer(Answer::new().hold(&hold).text("One.")).say("Two.").say("Three.");
    busy.dispatch("Hi.").await?;
    hold.reached().await;
    assert_eq!(other.dispatch("Hi.").await.unwrap_err().kind(), ErrorKind::QueueFull);
    let refused =
        Client::open(&runtime, plain()).post(json!({ "kind": "user", "body": "Hi." })).await;
    assert_eq!((refused.problem(), refused.header("retry-after")), ((429, "queue_full"), "1"));
    let joined = busy.dispatch("More.").await?;
    hold.release();
    busy.read(&joined).await?;
    assert_eq!(other.ask("Hi.").await?.text(), "Three.");
    Ok(())
}

#[tokio::test]
async fn metrics_count_calls_tokens_commits_and_outcomes() -> Outcome {
    let (bench, recorder) = (Bench::new(), DebuggingRecorder::new());
    let _installed = metrics::set_default_local_recorder(&recorder);
    bench
        .model
        .fail(ProviderError::overloaded("Later."))
        .answer(Answer::new().text("Hi.").usage(Usage::new(7, 3)));
    bench.model.fail(ProviderError::rejected("No."));
    let chat = bench.chat(plain()).await;
    chat.ask("Hi.").await?;
    chat.ask("Hi.").await.unwrap_err();
    let lines =
        recorder.snapshotter().snapshot().into_vec().into_iter().map(|(key, _, _, value)| {
            let labels: Vec<_> = key.key().labels().map(metrics::Label::value).collect();
            let value = match value {
                DebugValue::Counter(count) => count.to_string(),
                DebugValue::Gauge(level) => level.to_string(),
                DebugValue::Histogram(values) => {
                    if values.is_empty() { "none" } else { "some" }.into()
                }
            };
            format!("{} {} = {value}\n", key.key().name(), labels.join(" "))
        });
    assert_has(
        &lines.collect::<String>(),
        &[
            "pothook_submissions_total plain completed = 1\n",
            "pothook_submissions_total plain failed = 1\n",
            "pothook_model_calls_total test/model answered = 1\n",
            "pothook_model_calls_total test/model failed = 2\n",
            "pothook_model_refusals_total test/model = 1\n",
            "pothook_model_calls_under_way test/model = 0\n",
            "pothook_tokens_total test/model input = 7\n",
            "pothook_tokens_total test/model output = 3\n",
            "pothook_commit_seconds  = some\n",
            "pothook_backlog  = 0\n",
        ],
    );
    Ok(())
}
