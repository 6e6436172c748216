//! When each value takes effect.

use std::sync::{Arc, Mutex};

use pothook::prelude::*;
use pothook::provider::ModelInfo;
use pothook::testing::{Answer, ScriptedModel};
use pothook::{ErrorKind, Event, Rates, Setter, Usage, WriteError};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::support::*;

#[agent]
pub fn modes() -> String {
    let (is_fast, set_fast) = use_persistent_state("fast", false);
    use_model(if is_fast || use_delivery().body().starts_with("/fast") {
        "test/fast"
    } else {
        "test/slow"
    });
    use_tool(Tool::new("hurry", "Go fast.", async move |(), _| Ok(set_fast.set(true)?)));
    if !is_fast {
        use_tool(act());
    }
    format!("fast: {is_fast}")
}

#[tokio::test]
async fn a_change_is_announced_and_traced_and_the_model_waits() -> Outcome {
    let bench = Bench::new();
    bench.model.model("slow", ModelInfo::new().rates(Rates::per_million(2.0, 10.0)));
    bench.model.call("hurry", json!({})).say("Done.").say("Hi.");
    let chat = bench.chat(modes()).await;
    let first = chat.ask("Hurry.").await?;
    chat.ask("Hello.").await?;

    let expected = "user: Hurry.\ncall: hurry {}\nresult: null\n\
        user: <signal type=\"instructions\">\nYour instructions have changed.\n</signal>\n\
        user: <signal type=\"resources\" resource=\"tool\">\nTools removed: act\nTools now available: hurry\n</signal>\n\
        assistant: Done.\nuser: Hello.";
    assert_eq!(bench.last_request().transcript(), expected);

    let trace = chat.trace().await?;
    let call = &trace.calls()[1];
    assert_eq!(
        (call.submission_id(), call.model(), call.requested_model()),
        (first.submission_id(), "test/slow", "test/fast")
    );
    assert_eq!(
        (call.prompt(), call.tool_names(), call.prompt_changed(), call.tools_changed()),
        ("fast: true", vec!["hurry"], true, true)
    );
    let table = "\
call  message  model      changed       in  out  cost      result
1     1        test/slow  -             10  5    0.000070  calls hurry
2     1        test/slow  prompt, -act  10  5    0.000070  answers
               ^ test/fast is waiting for the next message
3     2        test/fast  -             10  5    ?         answers";
    assert_eq!(trace.to_string(), table);
    Ok(())
}

#[tokio::test]
async fn the_delivery_picks_the_model_for_one_submission_without_a_signal() -> Outcome {
    let bench = Bench::new();
    bench.model.say("a").say("b");
    let chat = bench.chat(modes()).await;
    chat.ask("/fast hi").await?;
    chat.ask("hi").await?;
    assert_eq!(
        bench.model.requests().iter().map(|call| call.model_name()).collect::<Vec<_>>(),
        ["fast", "slow"]
    );
    assert!(!bench.last_request().transcript().contains("<signal"));
    Ok(())
}

#[tokio::test]
async fn declarations_keep_their_order_through_custom_hooks() -> Outcome {
    #[hook]
    fn use_named(name: &str) {
        use_tool(Tool::new(name, "A tool.", async |(), _| Ok(())));
        use_instruction(name);
    }
    #[agent]
    fn subject() -> String {
        use_named("c");
        use_model("test/model");
        use_instruction(" ");
        use_named("a");
        use_named("b");
        use_conversation_id()
    }
    let model = ScriptedModel::new("test");
    model.say("ok").chat(subject()).await?.ask("hi").await?;
    assert_eq!(
        (model.requests()[0].prompt(), model.requests()[0].tool_names()),
        ("test\n\nc\n\na\n\nb", vec!["c", "a", "b"])
    );
    Ok(())
}

#[derive(Serialize, JsonSchema)]
struct Progress {
    #[schemars(range(max = 100))]
    percent: u8,
}

#[tokio::test]
async fn a_data_part_is_validated_reaches_clients_at_once_and_never_the_model() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        let progress = use_data_writer::<Progress>("progress");
        use_tool(Tool::new("work", "Work.", async move |(), cx| {
            progress.write(Progress { percent: 37 })?;
            effect(&cx, "work").await?;
            progress.write(Progress { percent: 99 })?;
            Ok(progress.write(Progress { percent: 101 }).map_err(|error| error.to_string()).err())
        }));
    }
    let bench = Bench::new();
    let working = bench.world.hold("work");
    bench.model.call("work", json!({})).say("Done.");
    let chat = bench.chat(subject()).await;
    let receipt = chat.dispatch("Go.").await?;

    let mut events = chat.stream(&receipt);
    while !matches!(events.next().await.unwrap()?, Event::Data { value, .. } if value["percent"] == 37)
    {
    }
    working.release();
    assert_eq!(chat.read(&receipt).await?.data("progress"), Some(&json!({ "percent": 99 })));
    assert_has(&bench.last_results()[0], &["\"progress\"", "/percent", "maximum of 100"]);
    assert!(!bench.last_request().transcript().contains("37"));
    Ok(())
}

#[tokio::test]
async fn updaters_in_parallel_tools_compose_and_results_keep_call_order() -> Outcome {
    let bench = Bench::new();
    let (first, last) = (bench.world.hold("a"), bench.world.hold("c"));
    bench.batch(&[("bump", "a"), ("bump", "b"), ("bump", "c")]).say("Done.");
    let chat = bench.chat(counter()).await;
    let receipt = chat.dispatch("Go.").await?;
    last.reached().await;
    last.release();
    first.release();
    chat.read(&receipt).await?;
    assert_eq!(
        (bench.last_request().prompt(), bench.last_results()),
        ("count 3", vec!["A".into(), "B".into(), "C".into()])
    );
    Ok(())
}

#[tokio::test]
async fn a_setter_refuses_during_a_render_after_its_batch_and_what_cannot_be_read_back() -> Outcome
{
    type Seen = Mutex<Vec<(Setter<f64>, Result<(), WriteError>)>>;
    fn write(setter: Setter<f64>) -> Result<(), WriteError> {
        setter.set(9.0)
    }
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        let (level, set_level) = use_persistent_state("level", 1.0);
        use_context::<Arc<Seen>>().get().lock().unwrap().push((set_level, write(set_level)));
        use_tool(Tool::new("spoil", "Store NaN.", async move |(), _| Ok(set_level.set(f64::NAN)?)));
        level.to_string()
    }
    let (bench, seen) = (Bench::new(), Arc::new(Seen::default()));
    bench.model.call("spoil", json!({})).say("Done.");
    let runtime = bench.builder().agent(subject()).context(seen.clone()).start().await?;
    runtime.conversation(subject(), "c").ask("Go.").await?;

    assert_has(&bench.last_results()[0], &["\"level\"", "does not read back"]);
    assert_eq!(bench.last_request().prompt(), "1");
    let seen = seen.lock().unwrap();
    assert!(seen.len() >= 2);
    for (setter, in_render) in seen.iter() {
        assert_eq!(
            (in_render, write(*setter)),
            (&Err(WriteError::DuringRender), Err(WriteError::Expired))
        );
    }
    Ok(())
}

#[tokio::test]
async fn stored_state_that_no_longer_fits_fails_by_its_key_and_is_kept() -> Outcome {
    #[agent(name = "counter")]
    fn changed() {
        use_model("test/model");
        use_persistent_state("count", String::new());
    }
    let bench = Bench::new();
    bench.batch(&[("bump", "a")]).say("Done.").say("Still here.");
    bench.chat(counter()).await.ask("Go.").await?;

    let error = bench.chat(changed()).await.ask("Again.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Render);
    assert_has(&error, &["\"count\"", "String", "timing.rs"]);

    bench.chat(counter()).await.ask("Back.").await?;
    assert_eq!(bench.last_request().prompt(), "count 1");
    Ok(())
}

#[tokio::test]
async fn a_stream_yields_typed_events_and_ends_with_the_reply() -> Outcome {
    let bench = Bench::new();
    bench.model.answer(
        Answer::new().reasoning("Hm.").text("One moment.").call("act", json!({ "label": "x" })),
    );
    bench.model.answer(Answer::new().text("Done.").usage(Usage::new(20, 1).cached(3, 4)));
    let chat = bench.chat(counter()).await;
    let mut events = chat.stream(&chat.dispatch("Go.").await?);
    let mut seen = Vec::new();
    while let Some(event) = events.next().await {
        seen.push(match event? {
            Event::ToolCall { name, input, .. } => format!("{name} {input}"),
            Event::ToolResult { state, .. } => format!("{state:?}"),
            Event::Completed(reply) => format!(
                "{:?} {:?} {}",
                reply.text(),
                reply.final_text(),
                reply.usage().total_tokens
            ),
            other => format!("{other:?}"),
        });
    }
    let expected = [
        r#"ModelCall { model: "test/model" }"#,
        r#"Reasoning("Hm.")"#,
        r#"Text("One moment.")"#,
        r#"act {"label":"x"}"#,
        r#"Output(String("X"))"#,
        r#"ModelCall { model: "test/model" }"#,
        r#"Text("Done.")"#,
        r#""One moment.\n\nDone." "Done." 43"#,
    ];
    assert_eq!(seen, expected);
    assert!(events.next().await.is_none());
    Ok(())
}
