//! One message, and what has come of it.

use super::{Entry, Part};
use crate::base::approval::Approval;
use crate::base::error::Error;
use crate::base::ids::SubmissionId;
use crate::base::pending_call::PendingCall;
use crate::base::preview::Preview;
use crate::base::wait::Awaited;

/// A message, with what the agent has said and done since it took that message up.
///
/// Where a later message joins the response, the rest of the response belongs to that one's exchange.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub(super) message: Entry,
    pub(super) key: Option<String>,
    pub(super) reply: Entry,
    /// Each model call's first part. One that was superseded has none.
    pub(super) call_starts: Vec<usize>,
    pub(super) previews: Vec<Preview>,
    pub(super) have_tools_started: bool,
    /// With the approvals that were decided.
    pub(super) awaited: Awaited,
    pub(super) is_truncated: bool,
    pub(super) outcome: Option<Result<(), Error>>,
}

impl Exchange {
    /// The submission that the message became.
    pub fn submission_id(&self) -> SubmissionId {
        self.message.submission
    }

    /// The user's message, or the signal.
    pub fn message(&self) -> &Entry {
        &self.message
    }

    /// The key that the message was [sent with](crate::Message::idempotency_key).
    pub fn idempotency_key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The agent's side so far. It has no parts while the message is in the queue.
    pub fn reply(&self) -> &Entry {
        &self.reply
    }

    /// The reply's parts: first those from before any model call, and then each model call's.
    ///
    /// Parts are only ever added at the end, except that a model call which breaks off loses all of its own.
    /// So a position in these lists names the same part for as long as that exists.
    pub fn parts_by_model_call(&self) -> impl Iterator<Item = &[Part]> {
        let (parts, starts) = (self.reply.parts(), self.call_starts.iter().copied());
        let ends = starts.clone().chain([parts.len()]);
        [0].into_iter()
            .chain(starts)
            .zip(ends)
            .map(|(start, end)| parts.get(start..end).unwrap_or_default())
    }

    /// All that has been previewed of the last model call's tool calls.
    pub fn previews(&self) -> &[Preview] {
        &self.previews
    }

    /// Whether the last model call's tool calls have started. Until then, policies and waits can hold them up.
    ///
    /// This is for authors of front ends, to tell a call that runs from one that has yet to.
    pub fn have_tools_started(&self) -> bool {
        self.have_tools_started
    }

    /// The calls that wait for a decision, and those that have had one. Who decided is left out.
    pub fn approvals(&self) -> &[Approval] {
        &self.awaited.approvals
    }

    /// The calls that wait for an answer.
    pub fn pending_calls(&self) -> &[PendingCall] {
        &self.awaited.calls
    }

    /// Whether the output limit cut the last answer off.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    /// How the submission settled, once it has. Show clients only an error's [`client_message`](Error::client_message).
    pub fn outcome(&self) -> Option<Result<(), &Error>> {
        self.outcome.as_ref().map(|outcome| outcome.as_ref().copied())
    }
}
