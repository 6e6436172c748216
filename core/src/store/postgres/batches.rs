//! What is asked while one statement is under way shares the next.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use crate::base::error::Error;

const MAX_BATCH: usize = 64;
/// A batch that takes longer, as one that waits for a lock does, holds up no other.
const HEAD_START: Duration = Duration::from_millis(25);
/// The least time between two statements while they have company. The server parses and commits each, however few its rows.
const GATHERING_TIME: Duration = Duration::from_millis(8);

type Caller<A> = oneshot::Sender<Result<A, Error>>;
type Waiting<Q, A> = VecDeque<(Q, Caller<A>)>;

/// `None` while nothing is being sent.
pub(super) struct Batches<Q, A>(Arc<Mutex<Option<Waiting<Q, A>>>>);

impl<Q: Send + 'static, A: Send + 'static> Batches<Q, A> {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    /// `send` gives one outcome for each question, in order. Every caller passes the same one.
    pub(super) async fn ask<F>(
        &self,
        question: Q,
        send: impl Fn(Vec<Q>) -> F + Send + 'static,
    ) -> Result<A, Error>
    where
        F: Future<Output = Vec<Result<A, Error>>> + Send + 'static,
    {
        let (caller, answer) = oneshot::channel();
        let was_idle = {
            let mut waiting = self.0.lock();
            let was_idle = waiting.is_none();
            waiting.get_or_insert_default().push_back((question, caller));
            was_idle
        };
        if was_idle {
            let batches = Self(self.0.clone());
            tokio::spawn(async move {
                while let Some((questions, callers)) = batches.next() {
                    let (started, size) = (Instant::now(), questions.len());
                    let sending = send(questions);
                    let sending = tokio::spawn(async move {
                        for (caller, outcome) in callers.into_iter().zip(sending.await) {
                            let _ = caller.send(outcome);
                        }
                    });
                    let _ = tokio::time::timeout(HEAD_START, sending).await;
                    // A lone caller never waits, nor does a full batch.
                    let waiting = batches.0.lock().as_ref().map_or(0, VecDeque::len);
                    if size + waiting > 1 && waiting < MAX_BATCH {
                        sleep_until(started + GATHERING_TIME).await;
                    }
                }
            });
        }
        answer.await.unwrap_or_else(|_| Err(Error::shutting_down()))
    }

    fn next(&self) -> Option<(Vec<Q>, Vec<Caller<A>>)> {
        let mut waiting = self.0.lock();
        waiting.take_if(|waiting| {
            waiting.retain(|(_, caller)| !caller.is_closed());
            waiting.is_empty()
        });
        let waiting = waiting.as_mut()?;
        Some(waiting.drain(..waiting.len().min(MAX_BATCH)).unzip())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    /// The size of each caller's batch, for callers that come at these milliseconds to a statement that takes two.
    async fn sizes(times: impl IntoIterator<Item = u64>) -> Vec<usize> {
        let batches = Batches::new();
        let send = |questions: Vec<()>| async move {
            sleep(Duration::from_millis(2)).await;
            vec![Ok(questions.len()); questions.len()]
        };
        let ask = async |time| {
            sleep(Duration::from_millis(time)).await;
            batches.ask((), send).await.unwrap()
        };
        join_all(times.into_iter().map(ask)).await
    }

    #[tokio::test(start_paused = true)]
    async fn callers_are_gathered_only_once_they_meet() {
        assert_eq!(sizes([0, 3, 6]).await, [1, 1, 1]);
        assert_eq!(sizes([0, 1, 3, 6, 40]).await, [1, 3, 3, 3, 1]);
    }
}
