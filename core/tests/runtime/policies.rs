//! Policies, which judge every call before its batch starts.

use pothook::prelude::*;
use pothook::testing::render;
use pothook::{ErrorKind, ToolSource};
use serde_json::json;

use crate::both_stores::contract;
use crate::support::{Bench, Label, Outcome, World, act, assert_has, effect};

contract! {
    a_verdict_is_stored_so_a_restart_asks_no_policy_again,
    a_crash_inside_a_policy_runs_nothing_and_asks_again,
}

#[hook]
fn use_rules_by_label() {
    use_tool_policy(async move |call, cx| {
        let Label { label } = call.input_as()?;
        effect(&cx, &format!("judge {label}")).await?;
        match label.as_str() {
            "ask" | "both" => Ok(Verdict::ask()),
            "deny" => Ok(Verdict::deny("Not that.")),
            "error" => Err("the rules' server is away".into()),
            "panic" => panic!("oh no"),
            _ => Ok(Verdict::allow()),
        }
    });
}

#[agent]
fn guarded() {
    use_model("test/model");
    use_tool(act().needs_approval(|input| input.label == "own"));
    use_rules_by_label();
    use_tool_policy(async move |call, _| {
        Ok(if call.input()["label"] == "both" { Verdict::deny("Never.") } else { Verdict::allow() })
    });
}

#[tokio::test]
async fn the_strictest_verdict_wins_and_a_failing_policy_denies() -> Outcome {
    let bench = Bench::new();
    bench
        .batch(&[
            ("act", "fine"),
            ("act", "deny"),
            ("act", "both"),
            ("act", "error"),
            ("act", "panic"),
        ])
        .say("Done.");
    let reply = bench.chat(guarded()).await.ask("Go.").await?;
    assert_eq!(
        bench.last_results(),
        [
            "FINE",
            "the call was denied, and was not run: Not that.",
            "the call was denied, and was not run: Never.",
            "a policy failed, so the call was not run: the rules' server is away",
            "a policy failed, so the call was not run: panicked: oh no",
        ]
    );
    assert_eq!(
        bench.world.effects(),
        ["judge fine", "judge deny", "judge both", "judge error", "judge panic", "fine"]
    );
    assert!(!serde_json::to_string(&reply)?.contains("server is away"));
    Ok(())
}

#[tokio::test]
async fn no_policy_sees_a_call_that_cannot_run_and_nobody_is_asked_about_a_misleading_one()
-> Outcome {
    let bench = Bench::new();
    let calls = pothook::testing::Answer::new()
        .call("act", json!({ "label": 1 }))
        .call("gone", json!({}))
        .call_raw("act", "{");
    bench.model.answer(calls.call("act", json!({ "label": "ask", "dry_run": true }))).say("Done.");
    bench.chat(guarded()).await.ask("Go.").await?;
    assert_eq!(bench.world.effects(), ["judge ask"]);
    assert_has(&bench.last_results()[3], &["no such fields", "dry_run"]);
    Ok(())
}

async fn a_verdict_is_stored_so_a_restart_asks_no_policy_again(bench: Bench) -> Outcome {
    bench.batch(&[("act", "fine"), ("act", "ask"), ("act", "own")]).say("Done.");
    let chat = bench.chat(guarded()).await;
    let waiting = chat.ask("Go.").await.unwrap_err();
    assert_eq!((waiting.kind(), waiting.approvals().len()), (ErrorKind::AwaitingApproval, 2));
    drop(chat);

    let chat = bench.chat_with_tools_in_order(guarded()).await;
    for approval in waiting.approvals() {
        chat.approve(approval.id()).await?;
    }
    chat.read(&waiting.approvals()[0].receipt()).await?;
    assert_eq!(
        bench.world.effects(),
        ["judge fine", "judge ask", "judge own", "fine", "ask", "own"]
    );
    Ok(())
}

async fn a_crash_inside_a_policy_runs_nothing_and_asks_again(bench: Bench) -> Outcome {
    let hold = bench.world.hold("judge fine");
    bench.batch(&[("act", "fine")]).say("Done.");
    let chat = bench.chat(guarded()).await;
    let receipt = chat.dispatch("Go.").await?;
    hold.reached().await;
    drop(chat);

    bench.chat(guarded()).await.read(&receipt).await?;
    assert_eq!(bench.world.effects(), ["judge fine", "judge fine", "fine"]);
    Ok(())
}

/// Helps.
#[subagent]
fn helper() {
    use_tool(act());
}

#[agent]
fn boss() {
    use_model("test/model");
    use_subagent(helper());
    use_skill(Skill::new("manners", "How to behave.", "Be kind."));
}

#[tokio::test]
async fn a_runtimes_policy_covers_built_in_tools_and_subagents() -> Outcome {
    let bench = Bench::new();
    bench
        .model
        .call("activate_skill", json!({ "name": "manners" }))
        .call("task", json!({ "agent": "helper", "prompt": "Act." }));
    bench.batch(&[("act", "x")]).say("Could not.").say("Done.");
    let audited = bench.builder().agent(boss()).tool_policy(async |call, cx| {
        cx.context::<World>()?.note(&format!(
            "{} {:?} {:?}",
            cx.agent_name(),
            cx.subagent_name(),
            call.source()
        ));
        Ok(if *call.source() == ToolSource::Declared {
            Verdict::deny("No.")
        } else {
            Verdict::allow()
        })
    });
    audited.start().await?.conversation(boss(), "c").ask("Go.").await?;
    assert_eq!(
        bench.world.effects(),
        ["boss None Skills", "boss None Subagents", "boss Some(\"helper\") Declared"]
    );
    Ok(())
}

#[tokio::test]
async fn a_policy_can_count_in_state_and_ask_a_model_without_judging_itself() -> Outcome {
    #[agent]
    fn cautious() -> String {
        use_model("test/model");
        let (judged, set_judged) = use_persistent_state("judged", 0);
        use_tool(act());
        use_tool_policy(async move |_, cx| {
            set_judged.update(|judged| judged + 1)?;
            Ok(if cx.prompt_as("Is it safe?").await? {
                Verdict::allow()
            } else {
                Verdict::deny("Unsafe.")
            })
        });
        format!("judged {judged}")
    }
    let bench = Bench::new();
    bench.batch(&[("act", "x")]).call("answer", json!({ "value": true })).say("Done.");
    bench.chat(cautious()).await.ask("Go.").await?;
    assert_eq!(
        (bench.last_request().prompt(), bench.last_results()),
        ("judged 1", vec!["X".to_owned()])
    );
    Ok(())
}

#[tokio::test]
async fn a_test_render_shows_and_applies_its_rules() -> Outcome {
    let rendered = render(guarded()).context(World::default()).run()?;
    assert_eq!(
        (rendered.policy_count(), rendered.tool_wrapper_count(), rendered.model_wrapper_count()),
        (2, 0, 0)
    );
    assert!(rendered.call("act", json!({ "label": "ask" })).await?.needs_approval);
    assert_has(
        &rendered.call("act", json!({ "label": "deny" })).await.unwrap_err(),
        &["Not that."],
    );
    Ok(())
}

#[tokio::test]
async fn a_tool_that_appears_after_the_verdicts_does_not_run_unjudged() -> Outcome {
    #[agent]
    fn growing() {
        use_model("test/model");
        let (is_in, set_in) = use_persistent_state("in", false);
        use_tool(Tool::new("login", "Log in.", async |_: Label, _| Ok(())));
        use_tools(is_in.then(act));
        use_tool_policy(async move |call, _| {
            set_in.set(true)?;
            Ok(if call.name() == "login" { Verdict::allow() } else { Verdict::deny("No.") })
        });
    }
    let bench = Bench::new();
    bench.batch(&[("login", "x"), ("act", "wipe")]).say("Done.");
    bench.chat(growing()).await.ask("Go.").await?;
    assert_has(&bench.last_results()[1], &["there is no tool named \"act\""]);
    assert_eq!(bench.world.effects(), [""; 0]);
    Ok(())
}
