//! Tools that a message's sender offers.

use std::panic::{RefUnwindSafe, UnwindSafe};

use pothook::prelude::*;
use pothook::testing::Answer;
use pothook::{ClientTool, ErrorKind, ToolSource};
use serde_json::{Value, json};

use crate::both_stores::contract;
use crate::support::{Bench, Outcome, act, assert_has};

contract! { a_clients_tool_is_validated_judged_and_answered_after_a_restart, }

#[agent]
fn host() {
    use_model("test/model");
    use_tool(act());
    use_agent_start(async |cx| Ok(cx.append(Signal::new("note", "The page is open."))?));
    use_tool_policy(async |call, _| {
        let is_refused = *call.source() == ToolSource::Client && call.input()["city"] == "Rome";
        Ok(if is_refused { Verdict::deny("Not there.") } else { Verdict::allow() })
    });
}

fn tool(name: &str) -> ClientTool {
    let input = json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] });
    ClientTool::new(name, "Of the page.", input)
}

async fn a_clients_tool_is_validated_judged_and_answered_after_a_restart(bench: Bench) -> Outcome {
    let inputs = [json!({}), json!({ "city": "Rome" }), json!({ "city": "Oslo" })];
    let batch = inputs.into_iter().fold(Answer::new(), |batch, input| batch.call("show", input));
    bench.model.answer(batch.call("act", json!({ "label": "ours" }))).say("Shown.").say("Bye.");
    let message = Message::user("Show it.").offer(tool("show")).offer(tool("act"));
    let waiting = bench.chat(host()).await.ask(message).await.unwrap_err();
    let [call] = waiting.pending_calls() else { panic!("{waiting}") };
    assert_eq!(call.input()["city"], "Oslo");

    let chat = bench.chat(host()).await;
    chat.answer(call.id(), json!({ "zoom": 3 })).await?;
    assert_eq!(chat.read(&call.receipt()).await?.text(), "Shown.");
    let results = bench.last_results();
    assert_has(&results[0], &["invalid input", "city"]);
    assert_has(&results[1], &["Not there."]);
    assert_eq!(
        (results[2].as_str(), bench.world.effects()),
        (r#"{"zoom":3}"#, vec!["ours".into()])
    );

    chat.ask("Thanks.").await?;
    assert_eq!(bench.last_request().tool_names(), ["act"]);
    Ok(())
}

#[tokio::test]
async fn a_message_with_an_unusable_tool_is_refused_with_the_cause() {
    let bench = Bench::new();
    let chat = bench.chat(host()).await;
    let with_input = |input: Value| vec![ClientTool::new("show", "", input)];
    let refusals = [
        (vec![tool("show map")], "a name has 1 to 64"),
        (vec![tool("task")], "reserved"),
        (vec![tool("show"), tool("show")], "two tools named"),
        (with_input(json!({ "type": "string" })), "not a plain JSON object"),
        (with_input(json!({ "description": "x".repeat(300_000) })), "256 KiB"),
        ((0..101).map(|number| tool(&format!("show{number}"))).collect(), "100 tools"),
    ];
    for (tools, cause) in refusals {
        let message = tools.into_iter().fold(Message::user("Go."), Message::offer);
        let error = chat.dispatch(message).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_has(&error, &[cause]);
    }
}

#[test]
fn what_holds_a_clients_tool_can_cross_a_caught_panic() {
    fn is_unwind_safe<T: UnwindSafe + RefUnwindSafe>() {}
    is_unwind_safe::<pothook::ClientTool>();
    is_unwind_safe::<pothook::Message>();
    is_unwind_safe::<pothook::testing::ToolRun>();
}
