//! Today's agent over a recorded conversation.

use pothook::prelude::*;
use pothook::testing::{ScriptedModel, replay};
use serde_json::json;

use crate::support::{Bench, Label, Outcome, act, assert_has};

/// Names what a deploy has changed.
struct Deploy(&'static str);

/// Helps.
#[subagent]
fn helper() -> &'static str {
    if use_context::<Deploy>().get().0 == "subagent" { "Help more." } else { "Help." }
}

#[agent]
fn shop() -> String {
    let deploy = use_context::<Deploy>().get().0;
    let (count, set_count) = use_persistent_state("count", 0);
    let model =
        Model::new(if deploy == "model" && count > 0 { "test/other" } else { "test/model" });
    use_model(if deploy == "settings" { model.temperature(0.5) } else { model });
    let description = if deploy == "tools" { "Add 1." } else { "Add one." };
    use_tool(Tool::new(
        "bump",
        description,
        async move |_: Label, _| Ok(set_count.set(count + 1)?),
    ));
    use_tools((deploy != "tools").then(act));
    use_subagent(helper());
    assert!(deploy != "state" || count == 0, "the count is too high");
    let closing = if deploy == "prompt" && count > 0 { "Be brief." } else { "Be kind." };
    format!("The count is {count}.\n{closing}\nThey said {}", use_delivery().body())
}

async fn recorded() -> Vec<u8> {
    let bench = Bench::new();
    let chat = bench
        .builder()
        .agent(shop())
        .context(Deploy(""))
        .start()
        .await
        .unwrap()
        .conversation(shop(), "c");
    bench.model.say("Gone.");
    chat.rewind(&chat.ask("Rewound.").await.unwrap().submission_id().into()).await.unwrap();
    bench
        .batch(&[("bump", "x"), ("act", "y")])
        .call("task", json!({ "agent": "helper", "prompt": "Help." }));
    bench.model.say("Helped.").say("Done.").call("final_answer", json!({ "value": 1 }));
    chat.ask("Go.").await.unwrap();
    chat.ask_as::<u8>("How many?").await.unwrap();
    chat.export().await.unwrap()
}

#[tokio::test]
async fn it_reports_the_first_call_that_differs_as_a_diff() -> Outcome {
    let export = recorded().await;
    let same = replay(shop(), &export).context(Deploy("")).await?;
    same.assert_unchanged();
    assert_eq!(same.to_string(), "All 5 calls have the recorded model, prompt and tools.");

    let cases = [
        ("prompt", "2", " The count is 1.\n-Be kind.\n+Be brief.\n They said Go."),
        ("model", "4", "model:\n-test/model\n+test/other"),
        ("settings", "1", "+  \"temperature\": 0.5"),
        (
            "tools",
            "1",
            "tools:\n-act\n~bump has another description or schema, which is now:\nAdd 1.",
        ),
        ("subagent", "2.1", "-Help.\n+Help more."),
        ("state", "2", "could not render"),
    ];
    for (deploy, call, diff) in cases {
        let replayed = replay(shop(), &export).context(Deploy(deploy)).await?;
        assert_eq!(replayed.first_difference().unwrap().call_number(), call, "{replayed}");
        assert_has(&replayed, &[diff]);
        assert!(std::panic::catch_unwind(|| replayed.assert_unchanged()).is_err());
    }
    assert_has(&replay(shop(), "nonsense").await.unwrap_err(), &["no export"]);
    Ok(())
}

#[tokio::test]
async fn a_live_model_gets_the_recorded_turns_and_its_departures_are_listed() -> Outcome {
    let model = ScriptedModel::new("new");
    model
        .call("bump", json!({ "label": "x" }))
        .call("task", json!({ "prompt": "Help.", "agent": "helper" }));
    model.say("Helped.").say("Finished.").call("final_answer", json!({ "value": 1 }));
    let replayed = replay(shop(), recorded().await)
        .context(Deploy("prompt"))
        .provider(model.provider())
        .live_on("new/model")
        .await?;

    let found: Vec<_> = replayed
        .departures()
        .iter()
        .map(|departure| (departure.call_number(), departure.is_only_in_wording()))
        .collect();
    assert_eq!(found, [("1", false), ("3", true)]);
    assert_has(&replayed, &["-calls act {\"label\":\"y\"}", "-Done.\n+Finished."]);
    let requests = model.requests();
    assert_has(
        &format!("{} {}", requests[1].prompt(), requests[1].transcript()),
        &["Be brief.", "result: Y"],
    );
    assert_eq!(requests[4].tool_names().last(), Some(&"final_answer"));
    Ok(())
}

#[cfg(feature = "sandbox")]
#[tokio::test]
async fn what_a_sandbox_added_is_no_difference() -> Outcome {
    #[agent]
    fn worker() -> &'static str {
        use_model("test/model");
        use_sandbox(pothook::sandbox::MemorySandbox::new());
        use_subagent(helper());
        use_context::<Deploy>().get().0
    }
    let bench = Bench::new();
    bench
        .model
        .call("task", json!({ "agent": "helper", "prompt": "Help." }))
        .say("Helped.")
        .say("Done.");
    let chat = bench
        .builder()
        .agent(worker())
        .context(Deploy("Work."))
        .start()
        .await?
        .conversation(worker(), "c");
    chat.ask("Go.").await?;
    replay(worker(), chat.export().await?).context(Deploy("Work.")).await?.assert_unchanged();
    assert_has(
        &replay(worker(), chat.export().await?).context(Deploy("Rest.")).await?,
        &["-Work.\n+Rest."],
    );
    Ok(())
}
