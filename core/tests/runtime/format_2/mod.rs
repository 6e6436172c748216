//! Databases and an export that format 2 wrote, which every later release must open and go on with.
//!
//! The fixtures are what `write` left when that format was released, and are never written anew.
//! `conversation/tests/census.rs` checks that they hold every kind of record.

mod agents;
mod go_on;
mod vendors;
mod write;

use std::time::Duration;

use pothook::testing::Clock;
use tokio::time::timeout;

use crate::both_stores::contract;
use crate::support::*;

contract! {
    an_export_of_format_2_is_imported_whole_and_goes_on,
    what_this_release_writes_goes_on_in_the_same_way,
}

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
/// Work that is not taken up again would otherwise hang its test.
const PATIENCE: Duration = Duration::from_mins(3);

#[tokio::test]
async fn format_2_opens_whole_and_its_conversations_go_on() -> Outcome {
    let bench = Bench::new();
    std::fs::copy(format!("{FIXTURES}/format-2.db"), bench.path())?;
    timeout(PATIENCE, Box::pin(go_on::with_everything(&bench))).await?
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn format_2_on_postgres_opens_whole_and_its_conversations_go_on() -> Outcome {
    let bench = Bench::on_postgres().await;
    let dump = std::fs::read_to_string(format!("{FIXTURES}/format-2.sql"))?;
    bench.postgres.as_ref().unwrap().execute(&dump).await;
    timeout(PATIENCE, Box::pin(go_on::with_everything(&bench))).await?
}

async fn an_export_of_format_2_is_imported_whole_and_goes_on(bench: Bench) -> Outcome {
    let clock = Clock::at(agents::last_day());
    let runtime = agents::builder(&bench, &clock, agents::Post::Up).start().await?;
    let chat = runtime.import(std::fs::read(format!("{FIXTURES}/format-2.jsonl"))?).await?;
    assert!(runtime.verify().await?.is_empty());
    assert_has(&go_on::expected(), &[&(go_on::describe(&chat).await + "\n")]);
    go_on::with_the_nested_approval(&bench, &chat).await
}

async fn what_this_release_writes_goes_on_in_the_same_way(bench: Bench) -> Outcome {
    timeout(PATIENCE, Box::pin(write::everything(&bench))).await??;
    timeout(PATIENCE, Box::pin(go_on::with_everything(&bench))).await?
}
