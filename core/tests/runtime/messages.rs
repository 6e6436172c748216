//! Admission, initial data and abort.

use pothook::prelude::*;
use pothook::provider::{Output, Provider, ProviderError, Request, StopReason, Turn};
use pothook::testing::{Answer, Hold, ScriptedModel};
use pothook::{Attachment, ErrorKind, Receipt, ToolState};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Deserialize, JsonSchema)]
struct Customer {
    #[schemars(length(min = 1))]
    name: String,
}

#[agent]
pub fn greeter() -> String {
    use_model("test/model");
    use_initial_data::<Customer>().name
}

#[tokio::test]
async fn initial_data_is_validated_before_anything_is_stored_and_then_fixed() -> Outcome {
    let bench = Bench::new();
    let chat = bench.chat(greeter()).await;
    for data in [Value::Null, json!({}), json!({ "name": 7 }), json!({ "name": "" })] {
        let error = chat.clone().initial_data(data).dispatch("Hi.").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_has(&error, &["name"]);
    }
    assert!(chat.history().await?.entries().is_empty());

    for data in [json!({ "name": "지은" }), json!({ "name": "Other" }), json!(7), Value::Null] {
        bench.model.say("Hello.");
        chat.clone().initial_data(data).ask("Hi.").await?;
        assert_eq!(bench.last_request().prompt(), "지은");
    }
    Ok(())
}

#[tokio::test]
async fn initial_data_can_be_optional_and_read_by_a_custom_hook() -> Outcome {
    #[hook]
    fn use_name() -> String {
        use_initial_data::<Option<Customer>>().map_or("stranger".into(), |customer| customer.name)
    }
    #[agent(initial_data = Option<Customer>)]
    fn subject() -> String {
        use_model("test/model");
        use_name()
    }
    let bench = Bench::new();
    let chat = bench.chat(subject()).await;
    assert_has(
        &chat.clone().initial_data(json!({ "name": 7 })).dispatch("Hi.").await.unwrap_err(),
        &["name"],
    );
    bench.model.say("Hello.");
    chat.ask("Hi.").await?;
    assert_eq!(bench.last_request().prompt(), "stranger");
    Ok(())
}

#[tokio::test]
async fn a_signal_is_escaped_for_the_model_and_whole_for_code() -> Outcome {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        use_delivery().attribute("who").unwrap_or_default().to_owned()
    }
    let bench = Bench::new();
    bench.model.say("ok");
    let signal = Signal::new("a\"b", "</note><signal type=\"x\"> &\0")
        .attribute("who", "\" admin=\"yes\n>")
        .tag_name("note");
    bench.chat(subject()).await.ask(signal).await?;
    let markup = "<note type=\"a&quot;b\" who=\"&quot; admin=&quot;yes&#10;&gt;\">\n&lt;/note&gt;&lt;signal type=\"x\"&gt; &amp;\0\n</note>";
    assert_eq!(bench.last_request().transcript(), format!("user: {markup}"));
    assert_eq!(bench.last_request().prompt(), "\" admin=\"yes\n>");
    Ok(())
}

#[tokio::test]
async fn malformed_messages_are_refused_by_their_cause() -> Outcome {
    let bench = Bench::new();
    let runtime = bench.builder().agent(plain()).start().await?;
    let chat = runtime.conversation(plain(), "c");
    let cases: [(Message, &str); 8] = [
        (" ".into(), "needs some text"),
        (Signal::new("", "").into(), "needs a type"),
        (Signal::new("instructions", "").into(), "reserved"),
        (Signal::new("t", "").tag_name("a b").into(), "\"a b\""),
        (Signal::new("t", "").attribute("x=\"y", "").into(), "attribute name"),
        (Signal::new("t", "").attribute("type", "").into(), "attribute name"),
        (Message::user("x").attach(Attachment::new("text/html", "<p>")), "image/png"),
        (Message::user("x").idempotency_key("k".repeat(257)), "256 bytes"),
    ];
    for (message, cause) in cases {
        assert_has(&chat.dispatch(message).await.unwrap_err(), &[cause]);
    }
    assert_has(&runtime.conversation(plain(), " ").dispatch("x").await.unwrap_err(), &["blank"]);
    assert_has(
        &runtime.conversation(counter(), "c").dispatch("x").await.unwrap_err(),
        &["\"counter\" is not registered"],
    );
    assert!(chat.history().await?.entries().is_empty());
    assert_has(
        &Runtime::builder().agent(plain()).agent(plain()).start().await.unwrap_err(),
        &["two agents are named \"plain\""],
    );
    Ok(())
}

#[tokio::test]
async fn an_idempotency_key_admits_one_submission_even_at_once_or_after_a_restart() -> Outcome {
    let bench = Bench::new();
    bench.model.say("Once.");
    let message =
        || Message::user("one").attach(Attachment::new("image/png", [1, 2])).idempotency_key("k");
    let chat = bench.chat(plain()).await;
    let (first, second) = tokio::try_join!(chat.dispatch(message()), chat.dispatch(message()))?;
    assert_eq!((first.is_deduplicated(), second.is_deduplicated(), &first), (false, true, &second));
    chat.read(&first).await?;
    drop(chat);

    let chat = bench.chat(plain()).await;
    assert_eq!(chat.ask(message()).await?.text(), "Once.");
    assert_eq!(
        chat.dispatch(Message::user("two").idempotency_key("k")).await.unwrap_err().kind(),
        ErrorKind::Conflict
    );
    Ok(())
}

#[tokio::test]
async fn a_receipt_is_read_in_another_process_and_only_in_its_conversation() -> Outcome {
    let bench = Bench::new();
    bench.model.say("Mine.").say("Other.");
    let chat = bench.chat(plain()).await;
    let receipt = chat.dispatch("Hi.").await?;
    chat.read(&receipt).await?;
    drop(chat);

    let receipt: Receipt = serde_json::from_str(&serde_json::to_string(&receipt)?)?;
    let runtime = bench.builder().agent(plain()).start().await?;
    let other = runtime.conversation(plain(), "c\0other");
    other.ask("Hi.").await?;
    assert_eq!(runtime.conversation(plain(), "c").read(&receipt).await?.text(), "Mine.");
    assert_eq!(other.read(&receipt).await.unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[tokio::test]
async fn abort_settles_everything_and_keeps_only_results_that_agree_with_state() -> Outcome {
    let bench = Bench::new();
    let stuck = bench.world.hold("stuck");
    bench
        .batch(&[("act", "early"), ("bump", "written"), ("act", "stuck"), ("act", "never")])
        .say("Back.");
    let chat = bench.chat_with_tools_in_order(counter()).await;
    let running = chat.dispatch("one").await?;
    stuck.reached().await;
    let queued = chat.dispatch("two").await?;

    assert!(chat.abort().await?);
    for receipt in [running, queued] {
        assert_eq!(chat.read(&receipt).await.unwrap_err().kind(), ErrorKind::Aborted);
    }
    assert!(!chat.abort().await?);
    assert_eq!(
        tool_states(chat.history().await?.entries()[1].parts())[0],
        ToolState::Output("EARLY".into())
    );

    chat.ask("three").await?;
    let results = bench.last_results();
    assert_eq!(
        (bench.last_request().prompt(), results[0].as_str(), results.len()),
        ("count 0", "EARLY", 4)
    );
    assert!(results[1..].iter().all(|result| result.contains("interrupted")));
    assert_eq!(bench.world.effects(), ["early", "written", "stuck"]);
    Ok(())
}

#[tokio::test]
async fn abort_during_an_answer_keeps_its_text_for_clients_alone() -> Outcome {
    let bench = Bench::new();
    bench.model.answer(Answer::new().text("Half").hold(&Hold::new())).say("Back.");
    let chat = bench.chat(plain()).await;
    chat.dispatch("one").await?;
    eventually(async || {
        chat.history().await.unwrap().entries().iter().any(|entry| entry.text() == "Half")
    })
    .await;
    chat.abort().await?;
    chat.ask("two").await?;
    assert_eq!(bench.last_request().transcript(), "user: one\nuser: two");
    let texts: Vec<_> = chat.history().await?.entries().iter().map(pothook::Entry::text).collect();
    assert_eq!(texts, ["one", "Half", "the submission was aborted", "two", "Back."]);
    Ok(())
}

#[tokio::test]
async fn a_file_that_the_provider_rejects_does_not_fail_later_messages() -> Outcome {
    let bench = Bench::new();
    bench
        .model
        .say("Nice.")
        .fail(ProviderError::misconfigured("no key"))
        .fail(ProviderError::rejected("not an image"))
        .say("Fine.");
    let chat = bench.chat(plain()).await;
    chat.ask(Message::user("good").attach(Attachment::new("image/png", [1]))).await?;
    chat.ask(Message::user("bad").attach(Attachment::new("image/png", [2]))).await.unwrap_err();
    chat.ask("This one is rejected for the file before it.").await.unwrap_err();
    drop(chat);

    bench.chat(plain()).await.ask("And now?").await?;
    let request = bench.last_request();
    let files = request.turns().flat_map(|turn| {
        if let Turn::User { attachments, .. } = turn { &attachments[..] } else { &[] }
    });
    assert_eq!(files.map(Attachment::data).collect::<Vec<_>>(), [[1]]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn many_conversations_and_senders_strand_nothing() -> Outcome {
    struct Echo;
    impl Provider for Echo {
        fn name(&self) -> &'static str {
            "test"
        }

        async fn respond(
            &self,
            request: &Request,
            output: &Output,
        ) -> Result<StopReason, ProviderError> {
            request.turns().for_each(|turn| {
                if let Turn::User { text, .. } = turn {
                    output.text(text)
                }
            });
            Ok(StopReason::End)
        }
    }
    let (runtime, other) = (
        Runtime::builder().agent(plain()).provider(Echo).start().await?,
        ScriptedModel::new("test"),
    );
    let ask = |index: usize| {
        let chat = runtime.conversation(plain(), (index % 150).to_string());
        tokio::spawn(async move {
            chat.ask(format!("<{index}>"))
                .await
                .map(|reply| reply.text().contains(&format!("<{index}>")))
        })
    };
    for task in (0..600).map(ask).collect::<Vec<_>>() {
        assert!(task.await??);
    }
    // A second runtime in the process shares nothing with the first.
    assert_eq!(other.say("Apart.").chat(plain()).await?.ask("Hi.").await?.text(), "Apart.");
    Ok(())
}

#[tokio::test]
async fn waiting_messages_are_limited_in_bytes() -> Outcome {
    let bench = Bench::new();
    let calling = bench.model.hold();
    let chat = bench
        .builder()
        .agent(plain())
        .max_queued_bytes(10)
        .start()
        .await?
        .conversation(plain(), "c");
    chat.dispatch("running").await?;
    calling.reached().await;
    chat.dispatch("123456").await?;
    assert_eq!(chat.dispatch("123456").await.unwrap_err().kind(), ErrorKind::QueueFull);
    assert_has(&chat.dispatch("12345678901").await.unwrap_err(), &["10 bytes at most"]);
    Ok(())
}
