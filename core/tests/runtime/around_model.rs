//! Wrappers around model calls.

use futures_util::TryStreamExt;
use pothook::prelude::*;
use pothook::provider::{ModelAnswer, ProviderError};
use pothook::testing::{Answer, Hold};
use pothook::{ErrorKind, Event, Usage};
use serde_json::json;

use crate::both_stores::contract;
use crate::support::{Bench, Outcome, World, act, assert_has, counter, plain};

contract! {
    no_client_sees_a_held_answer_even_after_a_crash,
}

#[agent]
fn careful() {
    use_model("test/model");
    use_around_model(async move |request, next| {
        let answer = next.run(request.clone()).await?;
        if answer.text().contains("guarantee") {
            return next.run(request.with_message("Promise nothing.")).await;
        }
        Ok(answer.map_text(|text| text.replace("4111", "****")))
    });
}

async fn no_client_sees_a_held_answer_even_after_a_crash(bench: Bench) -> Outcome {
    let hold = Hold::new();
    bench.model.answer(Answer::new().text("I guarantee").hold(&hold));
    let chat = bench.chat(careful()).await;
    let receipt = chat.dispatch("Will it work?").await?;
    hold.reached().await;
    assert!(!serde_json::to_string(&chat.history().await?)?.contains("guarantee"));
    drop(chat);

    bench.model.answer(Answer::new().text("I guarantee it.").usage(Usage::new(10, 1)));
    bench.model.answer(Answer::new().text("Maybe.").usage(Usage::new(20, 2)));
    let chat = bench.chat(careful()).await;
    let events: Vec<_> = chat.stream(&receipt).try_collect().await?;
    assert!(!serde_json::to_string(&events)?.contains("guarantee"));
    let reply = chat.read(&receipt).await?;
    assert_eq!((reply.text(), reply.usage().total_tokens), ("Maybe.", 33));
    assert_has(&bench.last_request().transcript(), &["Promise nothing."]);

    bench.model.answer(Answer::new().reasoning("It is 4111.").text("Card 41").text("11."));
    let reply = chat.ask("My card?").await?;
    assert_eq!((reply.text(), reply.parts().len()), ("Card ****.", 1));
    assert!(!bench.last_request().transcript().contains("Promise nothing."));
    Ok(())
}

#[tokio::test]
async fn a_providers_error_that_is_passed_on_is_retried_and_a_wrappers_own_fails() -> Outcome {
    let bench = Bench::new();
    bench
        .model
        .fail(ProviderError::transient("busy"))
        .say("Fine.")
        .fail(ProviderError::rejected("no"));
    let chat = bench.chat(careful()).await;
    assert_eq!(chat.ask("Hi.").await?.text(), "Fine.");
    assert_eq!(chat.ask("Hi.").await.unwrap_err().kind(), ErrorKind::ProviderRejected);
    drop(chat);

    bench.model.answer(Answer::new().text("Rude.").usage(Usage::new(5, 1)));
    let strict = bench.builder().agent(plain()).around_model(async |request, next| {
        next.run(request).await?;
        Err(Failure::message("That was withheld."))
    });
    let chat = strict.start().await?.conversation(plain(), "d");
    let error = chat.ask("Hi.").await.unwrap_err();
    assert_eq!((error.kind(), error.client_message()), (ErrorKind::Hook, "That was withheld."));
    assert_eq!(chat.trace().await?.calls()[0].usage().total_tokens, 6);
    Ok(())
}

#[tokio::test]
async fn a_wrapper_can_answer_and_call_tools_without_the_model_and_keep_state() -> Outcome {
    #[agent]
    fn canned() {
        use_model("test/model");
        let (calls, set_calls) = use_persistent_state("calls", 0);
        use_tool(act());
        use_around_model(async move |_, _| {
            set_calls.set(calls + 1)?;
            Ok(if calls == 0 {
                ModelAnswer::new("").with_tool_call("act", json!({ "label": "x" }))
            } else {
                "Canned.".into()
            })
        });
    }
    let bench = Bench::new();
    let chat = bench.chat(canned()).await;
    assert_eq!(chat.ask("Hi.").await?.text(), "Canned.");
    assert_eq!(
        (bench.model.requests().len(), bench.world.effects(), chat.read_state("calls").await?),
        (0, vec!["x".to_owned()], Some(2))
    );
    Ok(())
}

#[tokio::test]
async fn a_changed_request_streams_and_a_tool_that_was_left_out_cannot_run() -> Outcome {
    let (bench, hold) = (Bench::new(), Hold::new());
    bench
        .model
        .answer(
            Answer::new()
                .text("One ")
                .hold(&hold)
                .text("moment.")
                .call("bump", json!({ "label": "ana" })),
        )
        .say("Done.");
    let builder = bench.builder().agent(counter()).around_model(async |request, next| {
        let request =
            request.filter_tools(|name| name != "bump").map_model(|model| model.temperature(0.5));
        next.stream(request.map_text(|text| text.replace("ana", "NAME").replace("count", "n")))
            .await
    });
    let chat = builder.start().await?.conversation(counter(), "c");
    let receipt = chat.dispatch("I am ana.").await?;
    let mut events = chat.stream(&receipt);
    while events.next().await.unwrap()? != Event::Text("One ".into()) {}
    hold.release();
    assert_eq!(chat.read(&receipt).await?.text(), "One moment.\n\nDone.");

    let request = bench.last_request();
    assert_eq!(
        (request.prompt(), request.tool_names(), request.temperature()),
        ("n 0", vec!["act"], Some(0.5))
    );
    assert!(!request.transcript().contains("ana"));
    assert_has(&bench.last_results()[0], &["may not be called now"]);
    assert_eq!(chat.history().await?.entries()[0].text(), "I am ana.");
    Ok(())
}

#[tokio::test]
async fn a_streamed_answer_cannot_be_changed_nor_the_model_swapped() -> Outcome {
    let bench = Bench::new();
    bench.model.say("Shown.");
    let builder = bench.builder().agent(plain()).around_model(async |request, next| {
        if next.call_context().conversation_id() == "swap" {
            return next.run(request.map_model(|_| "test/other".into())).await;
        }
        Ok(next.stream(request).await?.map_text(str::to_uppercase))
    });
    let runtime = builder.start().await?;
    for (id, cause) in [("swap", "only `use_model`"), ("change", "had streamed")] {
        assert_has(
            &runtime.conversation(plain(), id).ask("Hi.").await.unwrap_err(),
            &["`use_around_model` failed", cause],
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_wrapper_covers_summaries_and_prompts_but_not_its_own() -> Outcome {
    #[agent]
    fn layered() {
        use_model("test/model");
        use_around_model(async move |request, next| {
            let cx = next.call_context();
            cx.context::<World>()?.note(&format!(
                "{:?} {}",
                cx.subagent_name(),
                request.is_summary()
            ));
            next.stream(request).await
        });
        use_around_model(async move |request, next| {
            if !request.is_summary() {
                next.call_context().prompt("Is this safe?").await?;
            }
            next.stream(request).await
        });
    }
    let bench = Bench::new();
    bench.model.say("Safe.").say("Hello.").say("They met.");
    let chat = bench.chat(layered()).await;
    assert_eq!(chat.ask("Hi.").await?.text(), "Hello.");
    chat.compact().await?;
    assert_eq!(bench.world.effects(), ["None false", "Some(\"(prompt)\") false", "None true"]);
    Ok(())
}

#[tokio::test]
async fn a_steps_verdict_on_one_answer_is_not_replayed_for_another() -> Outcome {
    #[agent]
    fn moderated() {
        use_model("test/model");
        use_around_model(async move |request, next| {
            let answer = next.run(request).await?;
            let is_fine = next
                .call_context()
                .step("moderate", async |_| Ok(!answer.text().contains("secret")))
                .await?;
            crate::support::effect(next.call_context(), "moderated").await?;
            Ok(if is_fine { answer } else { "Withheld.".into() })
        });
    }
    let bench = Bench::new();
    let hold = bench.world.hold("moderated");
    bench.model.say("Harmless.").say("The secret.");
    let chat = bench.chat(moderated()).await;
    let receipt = chat.dispatch("Tell me.").await?;
    hold.reached().await;
    drop(chat);
    assert_eq!(bench.chat(moderated()).await.read(&receipt).await?.text(), "Withheld.");
    Ok(())
}
