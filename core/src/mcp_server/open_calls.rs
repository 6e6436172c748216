//! The calls that have no result yet, so that `notifications/cancelled` can find its own.
//! Nothing else is remembered between requests.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::http::request::Parts;
use parking_lot::Mutex;
use pothook::server::Problem;
use rmcp::model::RequestId;
use tokio::sync::mpsc;
use uuid::Uuid;

const MAX_OPEN_CALLS: usize = 10_000;

#[derive(Clone, Default)]
pub(super) struct OpenCalls(Arc<Mutex<HashMap<CallId, mpsc::Sender<Parts>>>>);

/// Each client numbers its own requests, so only the pair is unique.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CallId {
    pub(super) client: Uuid,
    pub(super) request: RequestId,
}

/// It is listed until it is dropped.
pub(super) struct OpenCall {
    id: CallId,
    among: OpenCalls,
    cancellations: mpsc::Receiver<Parts>,
}

impl OpenCalls {
    pub(super) fn open(&self, id: CallId) -> Result<OpenCall, Problem> {
        let mut calls = self.0.lock();
        if calls.contains_key(&id) {
            return Err(Problem::invalid("a call with this request id is still running"));
        }
        if calls.len() >= MAX_OPEN_CALLS {
            let why =
                format!("the server is running {MAX_OPEN_CALLS} calls already; try again soon");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", why));
        }
        let (sender, cancellations) = mpsc::channel(1);
        calls.insert(id.clone(), sender);
        Ok(OpenCall { id, among: self.clone(), cancellations })
    }

    /// A call that has ended, or runs on another replica, is not found, which the protocol allows.
    pub(super) fn cancel(&self, id: &CallId, by: Parts) {
        if let Some(call) = self.0.lock().get(id) {
            let _ = call.try_send(by);
        }
    }
}

impl OpenCall {
    /// The next request to cancel it, which has yet to be allowed.
    pub(super) async fn cancellation(&mut self) -> Option<Parts> {
        self.cancellations.recv().await
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.among.0.lock().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_list_refuses_calls_until_one_ends() {
        let calls = OpenCalls::default();
        let open = || calls.open(CallId { client: Uuid::new_v4(), request: RequestId::Number(1) });
        let mut running: Vec<_> = (0..MAX_OPEN_CALLS).map(|_| open().unwrap()).collect();
        assert_eq!(open().err().unwrap().status(), StatusCode::TOO_MANY_REQUESTS);
        running.pop();
        assert!(open().is_ok());
    }
}
