//! `pothook::testing` itself.

use pothook::prelude::*;
use pothook::testing::{ScriptedModel, render};
use serde_json::json;

use crate::support::*;

#[tokio::test]
#[should_panic(expected = "no step for call 1")]
async fn an_unexpected_call_fails_the_test_even_if_its_error_is_ignored() {
    let model = ScriptedModel::new("test");
    let _ = model.chat(plain()).await.unwrap().ask("Hi.").await;
}

#[test]
#[should_panic(expected = "never used")]
fn an_unused_step_fails_the_test() {
    ScriptedModel::new("test").say("Nobody asks.");
}

#[tokio::test]
async fn a_render_takes_every_input_and_a_call_reports_every_effect() -> Outcome {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        let (count, set_count) = use_persistent_state("count", 0);
        let (progress, dispatcher) = (use_data_writer::<u8>("progress"), use_dispatch_message());
        let work = Tool::new("work", "Work.", async move |(), cx| {
            progress.write(cx.step("measure", async |_| Ok(5)).await?)?;
            set_count.set(count + 1)?;
            dispatcher.dispatch("Done.").await?;
            cx.end_response()?;
            Ok(*cx.context::<char>()?)
        });
        use_tool(work.durable());
        format!(
            "{count} {} {} {}",
            use_initial_data::<bool>(),
            use_delivery().body(),
            use_conversation_id()
        )
    }
    let rendered = render(subject())
        .state("count", 1)
        .initial_data(true)
        .delivery("hi")
        .conversation_id("c")
        .context('x')
        .run()?;
    assert_eq!(rendered.prompt(), "1 true hi c");

    let run = rendered.call("work", json!({})).await?;
    assert_eq!((run.output, &run.state["count"], run.ends_response), (json!("x"), &json!(2), true));
    assert_eq!(
        (run.data, run.dispatched),
        (vec![("progress".into(), json!(5))], vec![Message::user("Done.")])
    );
    assert_has(&render(subject()).run().unwrap_err(), &["needs initial data"]);
    Ok(())
}

#[tokio::test]
async fn a_context_reports_errors_that_other_error_types_can_hold()
-> Result<(), Box<dyn std::error::Error>> {
    let tool = Tool::new("look", "Look.", async |(), cx| {
        Ok([cx.context::<char>().unwrap_err().kind(), cx.initial_data::<u8>().unwrap_err().kind()])
    });
    assert_eq!(pothook::testing::call_tool(tool, json!({})).await?, json!(["config", "render"]));
    Ok(())
}

#[test]
fn a_render_shows_its_rules_and_the_callbacks_of_its_outbox() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        use_around_tool(async move |call, next| next.run(call).await);
        use_around_model(async move |request, next| next.run(request).await);
        use_around_model(async move |request, next| next.run(request).await);
        use_settled("notify", async move |_| Ok(()));
        use_approval_change("pager", async move |_| Ok(()));
        use_settled("archive", async move |_| Ok(()));
    }
    let rendered = render(subject()).run()?;
    assert_eq!(
        (rendered.policy_count(), rendered.tool_wrapper_count(), rendered.model_wrapper_count()),
        (0, 1, 2)
    );
    assert_eq!(rendered.settled_names(), ["notify", "archive"]);
    assert_eq!(rendered.approval_change_names(), ["pager"]);
    Ok(())
}
