//! The parts of the timeline that the example's stand-in model does not bring about.

use serde_json::json;

use super::inspect::timeline;
use crate::Usage;
use crate::prelude::*;
use crate::provider::ModelInfo;
use crate::testing::{Answer, ScriptedModel};

#[agent]
fn plain() {
    use_model(Model::new("test/model").compaction(Compaction::new().keep_recent_tokens(50)));
}

#[tokio::test]
async fn a_compaction_breaks_the_cache_and_a_queued_message_waits() -> Result<(), Failure> {
    let model = ScriptedModel::new("test");
    model.model("model", ModelInfo::new().context_window(2000));
    model.answer(Answer::new().text("Noted.").usage(Usage::new(1900, 5))).say("THE SUMMARY");
    let (calling, chat) = (model.hold(), model.chat(plain()).await?);
    chat.ask("old words ".repeat(200)).await?;
    chat.dispatch("New.").await?;
    calling.reached().await;
    chat.dispatch("Queued.").await?;

    let timeline = timeline(&chat.reader().await?.unwrap()).await?;
    let [.., summary, call, queued] = &timeline["items"].as_array().unwrap()[..] else {
        panic!("{timeline}")
    };
    assert_eq!([&summary["type"], &summary["summary"]], ["compaction", "THE SUMMARY"]);
    assert_eq!(
        (&call["cacheBreaks"], &call["result"]),
        (&json!(["history was compacted"]), &json!("running"))
    );
    assert_eq!([&queued["text"], &queued["role"]], ["Queued.", "waits"]);
    assert_eq!(timeline["usage"]["totalTokens"], 1920);
    Ok(())
}
