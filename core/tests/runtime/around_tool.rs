//! Wrappers around tool calls.

use pothook::prelude::*;
use pothook::{ToolReturn, ToolState};
use serde_json::json;

use crate::both_stores::contract;
use crate::support::{Bench, Label, Outcome, World, act, assert_has, effect, tool_states};

contract! {
    after_a_crash_a_wrapper_runs_again_only_with_a_durable_tool,
}

#[hook]
fn use_brackets(open: &'static str, close: &'static str) {
    use_around_tool(async move |call, next| {
        Ok(next.run(call).await?.map_text(|text| format!("{open}{text}{close}")))
    });
}

#[tokio::test]
async fn wrappers_nest_from_the_runtimes_to_a_subagents_own() -> Outcome {
    /// Helps.
    #[subagent]
    fn helper() {
        use_tool(act());
        use_brackets("{", "}");
    }
    #[agent]
    fn boss() {
        use_model("test/model");
        use_subagent(helper());
        use_brackets("(", ")");
        use_brackets("[", "]");
    }
    let bench = Bench::new();
    bench.model.call("task", json!({ "agent": "helper", "prompt": "Act." }));
    bench.batch(&[("act", "x")]).say("Acted.").say("Done.");
    let builder = bench.builder().agent(boss()).around_tool(async |call, next| {
        Ok(next.run(call).await?.map_text(|text| format!("<{text}>")))
    });
    let reply = builder.start().await?.conversation(boss(), "c").ask("Go.").await?;
    assert_eq!(bench.model.requests()[2].tool_results()[0].text, "<([{X}])>");
    assert_eq!(tool_states(reply.parts()), [ToolState::Output(json!("<([Acted.])>"))]);
    Ok(())
}

/// Its wrapper reads `old>new` as an order to change the label.
#[agent]
fn meddling() {
    use_model("test/model");
    use_tool(act().needs_approval(|input| input.label.starts_with("big")));
    use_tool_policy(async move |call, _| {
        Ok(if call.input()["label"] == "banned" {
            Verdict::deny("Banned.")
        } else {
            Verdict::allow()
        })
    });
    use_around_tool(async move |call, next| {
        let Label { label } = call.input_as()?;
        match label.split_once('>').map(|(_, new)| new) {
            Some("cached") => Ok(ToolReturn::new(json!({ "from": "cache" }))),
            Some("number") => next.run(call.with_input(json!({ "label": 7 }))).await,
            Some("panic") => panic!("oh no"),
            Some(new) => next.run(call.with_input(json!({ "label": new }))).await,
            None => next.run(call).await,
        }
    });
}

#[tokio::test]
async fn a_changed_input_is_validated_and_judged_anew() -> Outcome {
    let bench = Bench::new();
    let labels = ["a>b", "a>cached", "a>number", "a>banned", "a>big", "a>panic"];
    bench.batch(&labels.map(|label| ("act", label))).say("Done.");
    bench.chat(meddling()).await.ask("Go.").await?;
    let results = bench.last_results();
    assert_eq!(results[..2], ["B", r#"{"from":"cache"}"#]);
    for (result, part) in results[2..].iter().zip([
        "/label: 7 is not of type",
        "Banned.",
        "then needed approval",
        "panicked",
    ]) {
        assert_has(result, &[part]);
    }
    assert_eq!(bench.world.effects(), ["b"]);
    Ok(())
}

#[tokio::test]
async fn what_a_person_approved_cannot_be_changed() -> Outcome {
    let bench = Bench::new();
    bench.batch(&[("act", "big>small")]).say("Done.");
    let chat = bench.chat(meddling()).await;
    let approval = chat.ask("Go.").await.unwrap_err().approvals()[0].clone();
    chat.approve(approval.id()).await?;
    chat.read(&approval.receipt()).await?;
    assert_has(&bench.last_results()[0], &["after a person had seen it"]);
    assert_eq!(bench.world.effects(), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn a_second_run_replays_steps_and_keeps_its_key_unless_the_input_differs() -> Outcome {
    /// Fails after its step.
    #[tool]
    async fn flaky(label: String, cx: ToolContext) -> Result<(), Failure> {
        cx.step("charge", async |_| effect(&cx, &label).await).await?;
        Err(Failure::message(cx.idempotency_key()))
    }
    #[agent]
    fn persistent() {
        use_model("test/model");
        use_tool(flaky().durable());
        use_around_tool(async move |call, next| {
            let mut keys = Vec::new();
            for label in ["a", "a", "b"] {
                keys.push(
                    next.run(call.clone().with_input(json!({ "label": label })))
                        .await
                        .unwrap_err()
                        .to_string(),
                );
            }
            Ok(json!([keys[0] == keys[1], keys[0] == keys[2]]).into())
        });
    }
    let bench = Bench::new();
    bench.batch(&[("flaky", "a")]).say("Done.");
    bench.chat(persistent()).await.ask("Go.").await?;
    assert_eq!(
        (bench.world.effects(), bench.last_results()),
        (vec!["a".to_owned(), "b".into()], vec!["[true,false]".to_owned()])
    );
    Ok(())
}

async fn after_a_crash_a_wrapper_runs_again_only_with_a_durable_tool(bench: Bench) -> Outcome {
    #[agent]
    fn audited() {
        use_model("test/model");
        use_tool(act());
        use_tool(
            Tool::new("again", "Act.", async |Label { label }, cx| effect(&cx, &label).await)
                .durable(),
        );
        use_around_tool(async move |call, next| {
            next.call_context().context::<World>()?.note(&format!("wrap {}", call.name()));
            Ok(next.run(call).await?.map_text(|text| text.replace("SECRET", "***")))
        });
    }
    let holds = ["once", "secret"].map(|label| bench.world.hold(label));
    bench.batch(&[("act", "once"), ("again", "secret")]).say("Done.");
    let chat = bench.chat(audited()).await;
    let receipt = chat.dispatch("Go.").await?;
    for hold in holds {
        hold.reached().await;
    }
    drop(chat);

    bench.chat(audited()).await.read(&receipt).await?;
    assert_eq!(bench.world.effects()[4..], ["wrap again", "secret"]);
    assert_has(&bench.last_results().join("|"), &["interrupted", "|***"]);
    let stored = if bench.postgres.is_some() { "encode(records, 'escape')" } else { "records" };
    assert_eq!(
        bench
            .number(&format!(
                "SELECT count(*) FROM %.commits WHERE replace({stored}, 'SECRET', '') != {stored}"
            ))
            .await,
        0
    );
    Ok(())
}
