//! What a step is given, what it returns, and what it refuses.

use futures_util::FutureExt;
use pothook::prelude::*;
use pothook::testing::render;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use crate::support::*;

#[tokio::test]
async fn a_step_refuses_what_would_not_survive_a_crash() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        let (_, set_done) = use_persistent_state("done", false);
        let run = async move |Label { label }, cx: ToolContext| {
            cx.step("step", async |_| Err::<(), _>("flaky".into())).await.unwrap_err();
            // Neither a failed step nor a dropped one uses up its name.
            drop(cx.step::<(), _, _>("step", |_| std::future::pending()).now_or_never());
            cx.step("step", |_| {
                std::future::ready(match label.as_str() {
                    "write" => set_done.set(true).map_err(Failure::from),
                    "end" => cx.end_response().map_err(Failure::from),
                    _ => Ok(()),
                })
            })
            .await?;
            cx.step("step", async |_| Ok(())).await
        };
        use_tool(Tool::new("ordinary", "Step.", run));
        use_tool(Tool::new("durable", "Step.", run).durable());
        use_agent_start(async |cx| {
            cx.step("brief", async |_| Ok(cx.append(Signal::new("briefing", ""))?)).await
        });
    }
    let rendered = render(subject()).run()?;
    for (tool, label, cause) in [
        ("ordinary", "", ".durable()"),
        ("durable", "write", "inside a step"),
        ("durable", "end", "inside a step"),
        ("durable", "", "ran twice"),
    ] {
        assert_has(&rendered.call(tool, json!({ "label": label })).await.unwrap_err(), &[cause]);
    }
    let bench = Bench::new();
    assert_has(&bench.chat(subject()).await.ask("Go.").await.unwrap_err(), &["inside a step"]);
    Ok(())
}

#[tokio::test]
async fn each_step_has_its_own_key_which_a_crash_does_not_change() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        let pay = Tool::new("pay", "Pay.", async |(), cx| {
            cx.step("charge", async |key| effect(&cx, &key).await).await?;
            cx.step("mail\n\u{e9}", async |key| {
                effect(&cx, &key).await?;
                effect(&cx, "sent").await
            })
            .await
        });
        use_tool(pay.durable());
    }
    let bench = Bench::new();
    let sending = bench.world.hold("sent");
    bench.model.call("pay", json!({})).say("Paid.");
    let chat = bench.chat(subject()).await;
    let receipt = chat.dispatch("Go.").await?;
    sending.reached().await;
    drop(chat);
    bench.chat(subject()).await.read(&receipt).await?;

    // Work that one release began, a later one must resume with the same keys.
    let key = |name| {
        let full_name = format!("{}_tool0/{name}", receipt.submission_id());
        Uuid::new_v5(&Uuid::nil(), full_name.as_bytes()).to_string()
    };
    let (charge, mail) = (key("charge"), key("mail\n\u{e9}"));
    assert_eq!(bench.world.effects(), [&charge, &mail, "sent", &mail, "sent"]);
    Ok(())
}

#[hook]
fn use_step(name: &'static str) {
    use_agent_start(async move |cx| {
        let result = cx.step(name, |_| effect(&cx, name)).await?;
        Ok(cx.append(Signal::new(name, result))?)
    });
}

#[tokio::test]
async fn a_hooks_steps_follow_it_to_another_position() -> Outcome {
    #[agent(name = "subject")]
    fn before() {
        use_model("test/model");
        use_step("charge");
        use_step("mail");
    }
    #[agent(name = "subject")]
    fn after() {
        use_model("test/model");
        use_step("audit");
        use_step("mail");
        use_step("charge");
    }
    let bench = Bench::new();
    let mailing = bench.world.hold("mail");
    bench.model.say("Done.");
    let chat = bench.chat(before()).await;
    let receipt = chat.dispatch("Go.").await?;
    mailing.reached().await;
    drop(chat);
    bench.chat(after()).await.read(&receipt).await?;
    assert_eq!(bench.world.effects(), ["charge", "mail", "audit", "mail"]);
    assert_has(&bench.last_request().transcript(), &["AUDIT", "MAIL", "CHARGE"]);
    Ok(())
}

#[tokio::test]
async fn two_hooks_of_one_round_cannot_share_a_steps_name() {
    #[agent]
    fn subject() {
        use_model("test/model");
        use_step("mail");
        use_step("mail");
    }
    let bench = Bench::new();
    assert_has(&bench.chat(subject()).await.ask("Go.").await.unwrap_err(), &["\"mail\" ran twice"]);
    assert_eq!(bench.world.effects(), ["mail"]);
}

#[tokio::test]
async fn a_step_returns_what_a_replay_would() -> Outcome {
    #[derive(Serialize, Deserialize)]
    struct Session {
        #[serde(skip)]
        token: u8,
    }
    let tool = Tool::new("open", "Open.", async |(), cx| {
        Ok(cx.step("open", async |_| Ok(Session { token: 7 })).await?.token)
    });
    assert_eq!(pothook::testing::call_tool(tool.durable(), json!({})).await?, 0);
    Ok(())
}

#[tokio::test]
async fn a_prompt_can_end_its_own_response_inside_a_step() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        use_agent_start(async |cx| {
            let count = cx.step("count", async |_| Ok(cx.prompt_as::<u8>("Count.").await?)).await?;
            effect(&cx, &count.to_string()).await.map(drop)
        });
    }
    let bench = Bench::new();
    bench.model.call("answer", json!({ "value": 3 })).say("Done.");
    assert_eq!(bench.chat(subject()).await.ask("Go.").await?.text(), "Done.");
    assert_eq!(bench.world.effects(), ["3"]);
    Ok(())
}

#[tokio::test]
async fn steps_with_the_same_prompt_keep_their_own_answers_after_a_crash() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        use_agent_start(async |cx| {
            let vote = async || effect(&cx, &cx.prompt("Vote.").await?).await;
            cx.step("first", |_| vote()).await?;
            cx.step("second", |_| vote()).await.map(drop)
        });
    }
    let bench = Bench::new();
    let second = bench.world.hold("No.");
    bench.model.say("Yes.").say("No.").say("Done.");
    let chat = bench.chat(subject()).await;
    let receipt = chat.dispatch("Go.").await?;
    second.reached().await;
    drop(chat);
    bench.chat(subject()).await.read(&receipt).await?;
    assert_eq!(bench.world.effects(), ["Yes.", "No.", "No."]);
    Ok(())
}
