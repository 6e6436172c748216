//! Databases that format 1 wrote, which every later release must open and go on with.
//!
//! The fixtures are what `write` left when that format was released, and are never written anew.

use pothook::ConversationStatus::{AwaitingApproval, Idle};
use pothook::prelude::*;
use pothook::provider::{ModelInfo, ProviderError, Turn};
use pothook::testing::Answer;
use pothook::{Attachment, Entry, Usage};
use serde_json::json;

use crate::support::*;

const SQLITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.db");
const POSTGRES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.sql");

#[agent]
fn archivist() -> String {
    use_model(
        Model::new("test/model")
            .thinking(Thinking::Low)
            .compaction(Compaction::new().keep_recent_tokens(50))
            .fallback("test/spare"),
    );
    let (count, set_count) = use_persistent_state("count", 0);
    let progress = use_data_writer::<u8>("progress");
    use_tool(act().needs_approval(|_| true));
    use_skill(Skill::new("filing", "Use to file.", "File it."));
    let bump = Tool::new("bump", "Add one.", async move |Label { label }, cx| {
        progress.write(50)?;
        set_count.update(|count| count + 1)?;
        Ok(cx.step("first", |_| effect(&cx, "first")).await? + &effect(&cx, &label).await?)
    });
    use_tool(bump.durable());
    use_agent_finish(async |cx| {
        if cx.delivery().body() == "nudge me" {
            cx.append(Signal::new("nudge", "more"))?;
        }
        Ok(())
    });
    use_agent_start(async |cx| {
        if cx.delivery().body() == "approve me" {
            cx.prompt("Aside.").await?;
        }
        Ok(())
    });
    use_response_finish(|cx| json!({ "tokens": cx.usage().total_tokens }));
    format!("{} has {count}", use_initial_data::<String>())
}

/// The unfinished conversation must not time out, however old the file gets.
async fn start(bench: &Bench) -> Runtime {
    bench.builder().agent(archivist().timeout(std::time::Duration::MAX)).start().await.unwrap()
}

fn picture() -> Message {
    Message::user("look")
        .attach(Attachment::new("image/png", [1, 2, 3]).named("a.png"))
        .idempotency_key("k")
        .traceparent("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
}

async fn write(bench: &Bench) -> Outcome {
    bench.model.model("model", ModelInfo::new().context_window(2000));
    let runtime = start(bench).await;
    let chat = |id| runtime.conversation(archivist(), id).initial_data("지은");

    bench
        .batch(&[("bump", "one"), ("missing", "")])
        .answer(Answer::new().reasoning("Hm.").text("Seen."))
        .say("Half.")
        .say("Whole.");
    chat("settled").ask(picture()).await?;
    chat("settled").ask("nudge me").await?;
    let busy = || ProviderError::transient("busy");
    bench.model.fail(busy()).fail(busy()).fail(busy()).fail(ProviderError::rejected("no"));
    chat("settled").ask(Signal::new("ticket", "fails").attribute("a", "b")).await.unwrap_err();
    let calling = bench.model.hold();
    chat("settled").dispatch("aborted").await?;
    calling.reached().await;
    chat("settled").abort().await?;

    bench
        .model
        .answer(Answer::new().text("Noted.").usage(Usage::new(1900, 5)))
        .say("THE SUMMARY")
        .say("Short.");
    chat("compacted").ask("old words ".repeat(200)).await?;
    chat("compacted").ask("new").await?;

    bench.model.say("An aside.");
    bench.batch(&[("act", "denied"), ("act", "approved")]);
    let waiting = chat("waiting").ask("approve me").await.unwrap_err();
    chat("waiting").deny(waiting.approvals()[0].id(), "No.").by("ana").await?;
    chat("waiting").dispatch("held up").await?;

    let stuck = bench.world.hold("stuck");
    bench.batch(&[("bump", "stuck")]);
    chat("unfinished").dispatch("go").await?;
    stuck.reached().await;
    chat("unfinished").dispatch("queued").await?;
    drop(runtime);

    Ok(())
}

#[tokio::test]
async fn format_1_opens_whole_and_its_conversations_go_on() -> Outcome {
    let bench = Bench::new();
    std::fs::copy(SQLITE, bench.path())?;
    go_on(&bench).await
}

#[tokio::test]
async fn a_migration_that_stops_half_way_leaves_format_1_whole() -> Outcome {
    let bench = Bench::new();
    std::fs::copy(SQLITE, bench.path())?;
    let outside = rusqlite::Connection::open(bench.path())?;
    outside.execute_batch(
        "CREATE TRIGGER stop BEFORE UPDATE ON files BEGIN SELECT RAISE(ABORT, 'half way'); END",
    )?;
    assert_has(&bench.builder().start().await.unwrap_err(), &["half way"]);
    assert_eq!(bench.number("PRAGMA user_version").await, 1);
    outside.execute_batch("DROP TRIGGER stop")?;
    go_on(&bench).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn format_1_on_postgres_opens_whole_and_its_conversations_go_on() -> Outcome {
    let bench = Bench::on_postgres().await;
    let database = bench.postgres.as_ref().unwrap();
    database.execute(&std::fs::read_to_string(POSTGRES)?).await;
    // Its writer's lease is over, whatever this machine's clock says.
    database.execute("UPDATE pothook.replicas SET renewed_at = 'epoch'").await;
    for replica in
        futures_util::future::try_join_all((0..4).map(|_| bench.builder().start())).await?
    {
        replica.shutdown().await;
    }
    go_on(&bench).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_an_older_replica_adds_gets_its_checksums_once_that_is_gone() -> Outcome {
    let bench = Bench::on_postgres().await;
    let database = bench.postgres.as_ref().unwrap();
    database.execute(&std::fs::read_to_string(POSTGRES)?).await;
    // More than two batches, in a conversation that comes before the others.
    database.execute("UPDATE pothook.replicas SET renewed_at = 'infinity';
        INSERT INTO pothook.commits SELECT conversation, more, at, append, format, records
        FROM pothook.commits, generate_series(1000, 3500) AS more WHERE conversation = 1 AND seq = 1").await;
    let _runtime = bench.builder().start().await?;
    let unchecked = async || bench.number("SELECT count(*) - count(checksum) FROM %.commits").await;
    eventually(async || unchecked().await == 0).await;
    database
        .execute(
            "UPDATE pothook.commits SET checksum = NULL WHERE conversation = 1 AND seq = 1;
        DELETE FROM pothook.replicas WHERE renewed_at = 'infinity'",
        )
        .await;
    eventually(async || bench.number("SELECT count(*) FROM %.backfill").await == 0).await;
    assert_eq!(unchecked().await, 0);
    Ok(())
}

#[tokio::test]
async fn the_newest_format_opens_whole_and_its_conversations_go_on() -> Outcome {
    let (written, restored) = (Bench::new(), Bench::new());
    write(&written).await?;
    written.builder().start().await?.backup(restored.path()).await?;
    go_on(&restored).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_dump_of_the_newest_format_on_postgres_opens_whole() -> Outcome {
    let (written, restored) = (Bench::on_postgres().await, Bench::on_postgres().await);
    write(&written).await?;
    let database = restored.postgres.as_ref().unwrap();
    database.execute(&written.postgres.as_ref().unwrap().dump()).await;
    database.execute("UPDATE pothook.replicas SET renewed_at = 'epoch'").await;
    go_on(&restored).await
}

async fn go_on(bench: &Bench) -> Outcome {
    bench.model.say("Resumed.");
    let runtime = start(bench).await;
    assert!(runtime.verify().await?.is_empty());
    let texts = async |id| {
        runtime
            .conversation(archivist(), id)
            .history()
            .await
            .unwrap()
            .entries()
            .iter()
            .map(Entry::text)
            .collect::<Vec<_>>()
    };

    eventually(async || texts("unfinished").await[1] == "Resumed.").await;
    assert_eq!(
        (bench.last_request().prompt().lines().next(), bench.world.effects()),
        (Some("지은 has 1"), vec!["stuck".into()])
    );
    assert_has(&bench.last_request().transcript(), &["result: FIRSTSTUCK\nuser: queued"]);

    let listed = runtime.conversations(archivist()).await?;
    let older = listed.conversations()[1..].iter().map(|each| (each.id(), each.status()));
    assert_eq!(
        older.collect::<Vec<_>>(),
        [("waiting", AwaitingApproval), ("compacted", Idle), ("settled", Idle)]
    );

    let expected = [
        "look",
        "Seen.",
        "Your instructions have changed.",
        "nudge me",
        "Half.\n\nWhole.",
        "more",
        "fails",
        "",
        "the model's provider rejected the request",
        "aborted",
        "",
        "the submission was aborted",
    ];
    assert_eq!(texts("settled").await, expected);
    let settled = runtime.conversation(archivist(), "settled");
    let first = settled.ask(picture()).await?;
    assert_eq!(
        (first.data("progress"), &first.metadata()["tokens"], first.parts().len()),
        (Some(&json!(50)), &json!(30), 5)
    );
    assert_eq!(
        settled.trace().await?.calls().iter().map(|call| &call.model()[5..6]).collect::<String>(),
        "mmmmmmmsm"
    );

    bench.model.say("Again.");
    settled.ask("more").await?;
    let request = bench.last_request();
    assert!(
        matches!(request.turns().next(), Some(Turn::User { attachments, .. }) if attachments[0].data() == [1, 2, 3])
    );
    assert!(request.prompt().starts_with("지은 has 1\n"));

    bench.model.say("Approved.");
    let waiting = runtime.conversation(archivist(), "waiting");
    let approval = waiting.pending_approvals().await?.remove(0);
    waiting.approve(approval.id()).await?;
    assert_eq!(waiting.read(&approval.receipt()).await?.usage().total_tokens, 45);
    assert_has(
        &bench.last_request().transcript(),
        &["not run: No.\nresult: APPROVED\nuser: held up"],
    );

    bench.model.say("Again.");
    runtime.conversation(archivist(), "compacted").ask("more").await?;
    assert_has(
        &bench.last_request().transcript(),
        &["THE SUMMARY\n</signal>\nassistant: Noted.\nuser: new\nassistant: Short.\nuser: more"],
    );

    eventually(async || {
        bench.number("SELECT count(*) - count(checksum) FROM %.commits").await == 0
    })
    .await;
    bench.tamper("commits", "records", "nudge me", "judge me").await;
    assert_eq!(
        runtime
            .verify()
            .await?
            .iter()
            .map(pothook::upkeep::Finding::conversation_id)
            .collect::<Vec<_>>(),
        ["settled"]
    );
    Ok(())
}
