//! New code against what is stored.

use pothook::prelude::*;
use serde_json::json;

use crate::both_stores::contract;
use crate::support::{Bench, Label, Outcome, act, assert_has, plain};

contract! {
    it_lists_what_no_longer_fits_and_writes_nothing,
}

/// Helps.
#[subagent(name = "helper")]
fn old_helper() {
    use_tool(act().needs_approval(|_| true));
}

/// Helps.
#[subagent(name = "helper")]
fn new_helper() {}

#[agent(name = "shop")]
fn before() {
    use_model("test/model");
    let (_, set_note) = use_persistent_state("note", String::new());
    use_tool(Tool::new("note", "Note.", async move |Label { label }, _| Ok(set_note.set(label)?)));
    use_tools(["lost", "kept"].map(|name| Tool::outside::<Label, u8>(name, "Ask.")));
    use_subagent(old_helper());
}

#[agent(name = "shop")]
fn after() {
    use_model("test/model");
    let _ = (use_persistent_state("note", 0), use_initial_data::<Option<u8>>());
    use_tool(Tool::outside::<Label, u8>("kept", "Ask."));
    use_subagent(new_helper());
}

async fn it_lists_what_no_longer_fits_and_writes_nothing(bench: Bench) -> Outcome {
    let old = bench.builder().agent(before()).agent(plain()).start().await?;
    bench.model.say("Fine.").say("Fine.");
    bench.batch(&[("note", "text")]).say("Noted.");
    bench.batch(&[("lost", "x")]);
    bench.batch(&[("kept", "x")]).call("task", json!({ "agent": "helper", "prompt": "Act." }));
    bench.batch(&[("act", "x")]).say("Fine.");
    for id in ["fine", "data", "state", "lost", "kept", "nested"] {
        drop(
            old.conversation(before(), id)
                .initial_data((id == "data").then_some("text"))
                .ask("Go.")
                .await,
        );
    }
    old.conversation(plain(), "orphan").ask("Go.").await?;
    assert_eq!(old.check().await?, []);
    old.shutdown().await;

    let rows = bench.rows().await;
    let misfits = bench.builder().agent(after()).start().await?.check().await?;
    assert_eq!(
        misfits.iter().map(pothook::upkeep::Finding::conversation_id).collect::<Vec<_>>(),
        ["data", "state", "lost", "nested", "orphan"]
    );
    let causes = [
        "initial data no longer fits",
        "\"note\"",
        "lost its tool \"lost\"",
        "in the subagent \"helper\", a waiting call has lost its tool \"act\"",
        "is not registered",
    ];
    for (misfit, cause) in misfits.iter().zip(causes) {
        assert_has(misfit, &[cause]);
    }
    assert_eq!(bench.rows().await, rows);
    Ok(())
}
