//! A compacted conversation, met by a runtime that has just started.

use std::path::Path;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::http::Request;
use criterion::{BenchmarkId, Criterion};
use pothook::server::{Access, AgentRouter};
use pothook::{Receipt, Runtime};
use tower::ServiceExt;

use crate::model::{start, talker};

pub(crate) fn measure(criterion: &mut Criterion) {
    let executor = tokio::runtime::Runtime::new().unwrap();
    let mut group = criterion.benchmark_group("compacted");
    for submissions in [1000, 10_000] {
        let dir = tempfile::tempdir().unwrap();
        let database = dir.path().join("agents.db");
        let last = std::cell::LazyCell::new(|| executor.block_on(grow(&database, submissions)));
        group.bench_function(BenchmarkId::new("open", submissions), |bencher| {
            std::cell::LazyCell::force(&last);
            bencher.iter_custom(|runs| executor.block_on(after_starts(&database, runs, open)));
        });
        group.bench_function(BenchmarkId::new("read at the head", submissions), |bencher| {
            let last = &*last;
            let read = async |runtime: &Runtime| read_at_the_head(runtime, last).await;
            bencher.iter_custom(|runs| executor.block_on(after_starts(&database, runs, read)));
        });
    }
    group.finish();
}

async fn grow(database: &Path, submissions: usize) -> Receipt {
    let chat = start(database).await.conversation(talker(), "long");
    for _ in 1..submissions {
        chat.ask("Go on.").await.unwrap();
    }
    let last = chat.dispatch("Go on.").await.unwrap();
    chat.read(&last).await.unwrap();
    last
}

async fn after_starts(database: &Path, runs: u64, work: impl AsyncFn(&Runtime)) -> Duration {
    let mut total = Duration::ZERO;
    for _ in 0..runs {
        let runtime = start(database).await;
        let started = Instant::now();
        work(&runtime).await;
        total += started.elapsed();
    }
    total
}

/// Folds the log, as a new message would, and writes nothing.
async fn open(runtime: &Runtime) {
    assert!(runtime.conversation(talker(), "long").pending_approvals().await.unwrap().is_empty());
}

/// The last reply in process, then the head's offset and the updates after it over HTTP.
async fn read_at_the_head(runtime: &Runtime, last: &Receipt) {
    assert!(!runtime.conversation(talker(), "long").read(last).await.unwrap().text().is_empty());
    let routes: axum::Router =
        AgentRouter::new(runtime, talker(), Access::open_to_all()).build().unwrap();
    let head =
        routes.clone().oneshot(Request::head("/long").body(Body::empty()).unwrap()).await.unwrap();
    let path = format!(
        "/long?view=updates&offset={}",
        head.headers()["stream-next-offset"].to_str().unwrap()
    );
    let updates = routes.oneshot(Request::get(path).body(Body::empty()).unwrap()).await.unwrap();
    assert!(updates.status().is_success());
    to_bytes(updates.into_body(), usize::MAX).await.unwrap();
}
