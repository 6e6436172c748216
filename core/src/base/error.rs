//! The one error type that the runtime hands to its callers.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

use crate::base::approval::Approval;
use crate::base::pending_call::PendingCall;
use crate::base::wait::Awaited;

/// Why a call was refused, or why a submission did not complete.
///
/// The text is written for the author of the agent. Over HTTP, clients get the
/// [`client_message`](Error::client_message) instead.
#[derive(Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    audience: Audience,
    awaited: Option<Box<Awaited>>,
    rivalry: Option<Rivalry>,
}

/// An error in a log, or between replicas. `Error` itself does not serialise, so that its text
/// cannot reach a client by accident.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Error")]
pub(crate) struct StoredError {
    kind: ErrorKind,
    message: String,
    #[serde(default)]
    audience: Audience,
    #[serde(skip)]
    awaited: Option<Box<Awaited>>,
    #[serde(skip)]
    rivalry: Option<Rivalry>,
}

/// How another replica got in the way. The runtime acts on it, so callers never see one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rivalry {
    RunsElsewhere,
    /// Nothing of the write was stored.
    FencedOff,
}

/// The categories of [`Error`]. Each serialises as its name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A message or its initial data was refused. Nothing was stored.
    InvalidInput,
    /// An idempotency key came again with a different message, or a call was decided or answered already.
    Conflict,
    /// A send that may only create a conversation found it there, or a fork or an import did.
    AlreadyExists,
    /// No such conversation, submission, approval or pending call.
    NotFound,
    /// The conversation has as many waiting messages as it may.
    QueueFull,
    /// Something is not set up: an agent, a provider or its key.
    Config,
    /// A render panicked, broke a rule of hooks, or met stored data that does not fit its type.
    Render,
    /// An event hook failed or panicked.
    Hook,
    /// The provider stayed unavailable through every retry.
    ProviderUnavailable,
    /// The provider rejected the request or its key.
    ProviderRejected,
    /// The conversation does not fit the model's context window.
    ContextOverflow,
    /// The model declined to answer.
    Refusal,
    /// The model ended the response without any text, or without the value that was asked for.
    EmptyAnswer,
    /// `use_agent_finish` sent the model back to work too often.
    TooManyContinuations,
    /// The submission was interrupted in each attempt that it was allowed.
    TooManyAttempts,
    /// The response has made as many model calls as it may.
    ModelCallBudget,
    /// The response has used as many tokens as it may.
    TokenBudget,
    /// The response has cost as much as it may, or has a limit on its cost and a model without rates.
    CostBudget,
    /// An MCP server or a sandbox cannot be used.
    Equipment,
    /// The submission has not failed: it rests until the calls in [`Error::approvals`] are decided.
    AwaitingApproval,
    /// The submission ran out of time.
    Timeout,
    /// The submission was aborted.
    Aborted,
    /// The runtime is shutting down, or has.
    ShuttingDown,
    /// Another runtime has the database open.
    DatabaseLocked,
    /// A later version of pothook wrote the database.
    DatabaseTooNew,
    /// The file is damaged, or is not a pothook database.
    DatabaseCorrupt,
    /// The disk is full.
    DatabaseFull,
    /// The database, or the replica that runs the conversation, is away for now. A message may
    /// still have been stored, so send it again with the same idempotency key.
    DatabaseUnavailable,
    /// Any other failure to read or write the database.
    Database,
    /// The submission has not failed: it rests until the calls in [`Error::pending_calls`] are answered.
    AwaitingAnswer,
    /// A tool or hook was about to wait for a conversation that waits for it.
    Deadlock,
    /// The conversation has unsettled work, so it cannot be forked or rewound now.
    Busy,
}

/// Who may read an error's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Audience {
    #[default]
    Author,
    Client,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            audience: Audience::Author,
            awaited: None,
            rivalry: None,
        }
    }

    /// An error whose text tells nothing about the server's insides.
    pub(crate) fn public(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { audience: Audience::Client, ..Self::new(kind, message) }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::public(ErrorKind::InvalidInput, abridged(&message.into()))
    }

    pub(crate) fn shutting_down() -> Self {
        Self::public(ErrorKind::ShuttingDown, "the runtime is shutting down")
    }

    pub(crate) fn busy(verb: &str) -> Self {
        Self::public(
            ErrorKind::Busy,
            format!(
                "the conversation has unsettled work, so it cannot be {verb}; wait for that, or abort it"
            ),
        )
    }

    pub(crate) fn runs_elsewhere() -> Self {
        let error =
            Self::new(ErrorKind::DatabaseUnavailable, "another replica runs the conversation");
        Self { rivalry: Some(Rivalry::RunsElsewhere), ..error }
    }

    pub(crate) fn fenced_off() -> Self {
        Self { rivalry: Some(Rivalry::FencedOff), ..Self::runs_elsewhere() }
    }

    pub(crate) fn rivalry(&self) -> Option<Rivalry> {
        self.rivalry
    }

    pub(crate) fn awaiting(awaited: Awaited) -> Self {
        let (kind, what, tools): (_, _, Vec<_>) = if awaited.approvals.is_empty() {
            (
                ErrorKind::AwaitingAnswer,
                "answer to",
                awaited.calls.iter().map(PendingCall::tool).collect(),
            )
        } else {
            (
                ErrorKind::AwaitingApproval,
                "approval of",
                awaited.approvals.iter().map(Approval::tool).collect(),
            )
        };
        let waiting = Self::public(
            kind,
            format!("the response is waiting for the {what}: {}", tools.join(", ")),
        );
        Self { awaited: Some(Box::new(awaited)), ..waiting }
    }

    /// The calls that wait for a decision, if this is [`ErrorKind::AwaitingApproval`].
    pub fn approvals(&self) -> &[Approval] {
        self.awaited.as_ref().map_or(&[], |awaited| &awaited.approvals)
    }

    /// The calls that wait for an answer, if this is [`ErrorKind::AwaitingAnswer`], or beside approvals.
    pub fn pending_calls(&self) -> &[PendingCall] {
        self.awaited.as_ref().map_or(&[], |awaited| &awaited.calls)
    }

    /// The category to match on.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What may be said about this error to someone outside the server.
    pub fn client_message(&self) -> &str {
        match (self.audience, self.kind) {
            (Audience::Client, _) => &self.message,
            (_, ErrorKind::ProviderUnavailable) => "the model is unavailable",
            (_, ErrorKind::ProviderRejected) => "the model's provider rejected the request",
            (_, ErrorKind::TokenBudget | ErrorKind::CostBudget) => {
                "the response has used up its budget"
            }
            (_, ErrorKind::ContextOverflow) => "the conversation is too long for the model",
            (_, ErrorKind::DatabaseFull | ErrorKind::DatabaseUnavailable | ErrorKind::Database) => {
                "the server's storage is unavailable"
            }
            _ => "an internal error occurred",
        }
    }
}

/// Reads well when `main` returns it.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

/// Runs an author's code, and turns its panic into an error that starts with `subject`.
pub(crate) fn contain<T>(
    kind: ErrorKind,
    subject: &str,
    code: impl FnOnce() -> T,
) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload| match payload.downcast::<Error>() {
        Ok(error) => *error,
        Err(payload) => Error::new(kind, format!("{subject} panicked: {}", panic_text(&*payload))),
    })
}

pub(crate) fn panic_text(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("(no message)")
}

/// An error and its causes on one line.
pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// A refusal quotes what it refuses, which can be as large as a request. The cause is at one of its ends.
pub(crate) fn abridged(text: &str) -> Cow<'_, str> {
    const END_BYTES: usize = 8 << 10;
    if text.len() <= 2 * END_BYTES + '…'.len_utf8() {
        return text.into();
    }
    let (start, end) =
        (text.floor_char_boundary(END_BYTES), text.ceil_char_boundary(text.len() - END_BYTES));
    format!("{}…{}", &text[..start], &text[end..]).into()
}
