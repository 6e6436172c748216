//! What a conversation and the children of its running step tell each other.

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::error::Error;

#[derive(Default)]
pub(crate) struct Children {
    refusal: Mutex<Option<Error>>,
    paused: watch::Sender<usize>,
}

impl Children {
    /// No further child may start.
    pub(crate) fn refuse_with(&self, error: Error) {
        *self.refusal.lock() = Some(error);
    }

    pub(crate) fn may_start(&self) -> Result<(), Error> {
        self.refusal.lock().clone().map_or(Ok(()), Err)
    }

    /// Leaves a child's call open, for the next runtime to resume.
    pub(crate) async fn pause<T>(&self) -> T {
        self.paused.send_modify(|count| *count += 1);
        std::future::pending().await
    }

    pub(crate) async fn have_paused(&self, count: usize) {
        // It fails only without a sender, and `self` is one.
        let _ = self.paused.subscribe().wait_for(|paused| *paused >= count).await;
    }
}
