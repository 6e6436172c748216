//! A replica that loses the database, or stalls.

use pothook::prelude::*;
use pothook::{Conversation, Entry, ErrorKind};

use super::relay::{Line, Relay};
use crate::http_client::Client;
use crate::support::*;

async fn behind_a_relay(bench: &Bench, agent: Agent) -> (Relay, Runtime, Conversation) {
    let relay = Relay::to(bench.postgres.as_ref().unwrap()).await;
    let runtime = bench.builder().database(&relay.url).agent(agent.clone()).start().await.unwrap();
    let chat = runtime.conversation(agent, "c");
    (relay, runtime, chat)
}

async fn texts(chat: &Conversation) -> Vec<String> {
    chat.history().await.unwrap().entries().iter().map(Entry::text).collect()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn sends_are_refused_during_an_outage_and_work_goes_on_after_it() -> Outcome {
    let bench = Bench::on_postgres().await;
    let (relay, runtime, chat) = behind_a_relay(&bench, counter().max_attempts(1)).await;
    let calling = bench.model.hold();
    bench.model.say("Done.");
    let receipt = chat.dispatch("Go.").await?;
    calling.reached().await;

    relay.set(Line::Down);
    let error = runtime.conversation(counter(), "other").dispatch("Hi.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DatabaseUnavailable);
    assert_has(&error, &["unavailable", "try again"]);
    let refused = Client::open(&runtime, counter()).send("Hi.").await;
    assert_eq!((refused.status, refused.header("retry-after")), (503, "1"));

    relay.set(Line::Open);
    assert_eq!(chat.read(&receipt).await?.text(), "Done.");
    assert_eq!(texts(&chat).await, ["Go.", "Done."]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_answer_was_lost_counts_once() -> Outcome {
    let bench = Bench::on_postgres().await;
    let (relay, _runtime, chat) = behind_a_relay(&bench, counter()).await;
    for (turn, lost) in
        ["created", "admitted", "batch_started", "tool_result", "settled"].into_iter().enumerate()
    {
        bench.batch(&[("act", lost)]).say("Done.");
        relay.set(Line::LosingAnswerTo(lost));
        assert_eq!(chat.ask("Go.").await?.text(), "Done.");
        assert!(relay.is_open(), "no answer to {lost} was lost");
        assert_eq!(bench.last_results().pop(), Some(lost.to_uppercase()));
        assert_eq!(
            (texts(&chat).await.len(), bench.world.effects().len()),
            (2 * turn + 2, turn + 1)
        );
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_stalled_owner_that_wakes_up_writes_nothing() -> Outcome {
    let bench = Bench::on_postgres().await;
    let (relay, stalled, chat) = behind_a_relay(&bench, counter()).await;
    let running = bench.world.hold("once");
    bench.batch(&[("bump", "once")]);
    let second_call = bench.model.hold();
    let receipt = chat.dispatch("Go.").await?;
    running.reached().await;

    relay.set(Line::Stalled);
    running.release();
    let other = bench.chat(counter()).await;
    second_call.reached().await;
    let count = "SELECT count(*) FROM pothook.commits";
    let before = bench.postgres.as_ref().unwrap().number(count).await;
    relay.set(Line::Open);
    assert!(chat.pending_approvals().await?.is_empty(), "the old owner asks the new one");
    stalled.shutdown().await;
    assert_eq!(bench.postgres.as_ref().unwrap().number(count).await, before);

    other.abort().await?;
    assert_eq!(other.read(&receipt).await.unwrap_err().kind(), ErrorKind::Aborted);
    assert_has(&bench.last_results()[0], &["interrupted"]);
    assert_eq!(
        (bench.last_request().prompt(), bench.world.effects()),
        ("count 0", vec!["once".into()])
    );
    Ok(())
}

/// Notes when the call is dropped.
#[tool]
async fn linger(cx: ToolContext) -> Result<(), Failure> {
    struct Witness(std::sync::Arc<World>);
    impl Drop for Witness {
        fn drop(&mut self) {
            self.0.note("cancelled");
        }
    }
    let _witness = Witness(cx.context::<World>()?);
    effect(&cx, "linger").await.map(drop)
}

/// Asks the model aside.
#[tool]
async fn ponder(cx: ToolContext) -> Result<String, Failure> {
    Ok(cx.prompt("Aside.").await?)
}

#[agent]
fn lingering() {
    use_model("test/model");
    use_tool(linger());
    use_tool(ponder());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_owner_that_has_lost_its_lease_cancels_its_tools() -> Outcome {
    let bench = Bench::on_postgres().await;
    let (relay, _stalled, chat) = behind_a_relay(&bench, lingering()).await;
    let running = bench.world.hold("linger");
    bench.model.call("linger", serde_json::json!({})).say("Taken over.");
    let receipt = chat.dispatch("Go.").await?;
    running.reached().await;

    relay.set(Line::Stalled);
    assert_eq!(bench.chat(lingering()).await.read(&receipt).await?.text(), "Taken over.");
    relay.set(Line::Open);
    eventually(async || bench.world.effects() == ["linger", "cancelled"]).await;
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_child_of_a_stalled_owner_writes_nothing_either() -> Outcome {
    let bench = Bench::on_postgres().await;
    let (relay, stalled, chat) = behind_a_relay(&bench, lingering()).await;
    let thinking = pothook::testing::Hold::new();
    bench.model.call("ponder", serde_json::json!({}));
    bench
        .model
        .answer(pothook::testing::Answer::new().hold(&thinking).text("too late"))
        .say("Taken over.");
    let receipt = chat.dispatch("Go.").await?;
    thinking.reached().await;

    relay.set(Line::Stalled);
    thinking.release();
    assert_eq!(bench.chat(lingering()).await.read(&receipt).await?.text(), "Taken over.");
    relay.set(Line::Open);
    stalled.shutdown().await;
    let late = "SELECT count(*) FROM pothook.commits WHERE position('too late' IN records) > 0";
    assert_eq!(bench.postgres.as_ref().unwrap().number(late).await, 0);
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_reader_that_missed_the_news_catches_up() -> Outcome {
    let bench = Bench::on_postgres().await;
    let (relay, _runtime, watcher) = behind_a_relay(&bench, plain()).await;
    let (owner, hold) = (bench.chat(plain()).await, pothook::testing::Hold::new());
    bench.model.answer(pothook::testing::Answer::new().hold(&hold).text("Done."));
    let receipt = owner.dispatch("Go.").await?;
    hold.reached().await;
    let mut events = watcher.stream(&receipt);
    assert!(matches!(events.next().await.unwrap()?, pothook::Event::ModelCall { .. }));

    relay.set(Line::Down);
    hold.release();
    owner.read(&receipt).await?;
    relay.set(Line::Open);
    assert_eq!(events.next().await.unwrap()?, pothook::Event::Text("Done.".into()));
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_first_replica_back_from_an_outage_leaves_the_others_their_work() -> Outcome {
    let bench = Bench::on_postgres().await;
    let database = bench.postgres.as_ref().unwrap();
    let (first, second) = (Relay::to(database).await, Relay::to(database).await);
    let start = |relay: &Relay| {
        bench
            .builder()
            .lease(std::time::Duration::from_secs(4))
            .database(&relay.url)
            .agent(counter())
            .start()
    };
    let (_early, owner) =
        (start(&first).await?, start(&second).await?.conversation(counter(), "c"));
    let running = bench.world.hold("kept");
    bench.batch(&[("act", "kept")]).say("Done.");
    let receipt = owner.dispatch("Go.").await?;
    running.reached().await;

    let live = async || database.number("SELECT count(*) FROM pothook.leases WHERE is_live").await;
    first.set(Line::Down);
    second.set(Line::Down);
    eventually(async || live().await == 0).await;
    first.set(Line::Open);
    eventually(async || live().await == 1).await;
    second.set(Line::Open);
    eventually(async || live().await == 2).await;
    running.release();
    owner.read(&receipt).await?;
    assert_eq!(bench.last_results(), ["KEPT"]);
    Ok(())
}
