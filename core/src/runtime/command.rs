//! What callers ask of a conversation's task.

use tokio::sync::oneshot;

use crate::approval::{Approval, Decision};
use crate::error::Error;
use crate::ids::Receipt;
use crate::json::Json;
use crate::message::Message;

pub(super) type Reply<T> = oneshot::Sender<Result<T, Error>>;

pub(super) enum Command {
    Admit(Box<Admission>, Reply<Receipt>),
    Abort(Reply<bool>),
    Decide(String, Decision, Reply<()>),
    ListApprovals(Reply<Vec<Approval>>),
}

impl Command {
    pub(super) fn refuse(self, error: Error) {
        match self {
            Self::Admit(_, reply) => drop(reply.send(Err(error))),
            Self::Abort(reply) => drop(reply.send(Err(error))),
            Self::Decide(_, _, reply) => drop(reply.send(Err(error))),
            Self::ListApprovals(reply) => drop(reply.send(Err(error))),
        }
    }
}

pub(crate) struct Admission {
    pub(crate) message: Message,
    /// It matters, and so does its problem, only if this message creates the conversation.
    pub(crate) initial_data: Result<Json, String>,
    pub(crate) condition: Condition,
}

#[cfg_attr(not(feature = "server"), expect(dead_code, reason = "conditions come over HTTP"))]
pub(crate) enum Condition {
    Always,
    MustCreate,
    /// The conversation must exist with this uid.
    MustContinue(String),
}

impl From<Message> for Admission {
    fn from(message: Message) -> Self {
        Self { message, initial_data: Ok(Json::default()), condition: Condition::Always }
    }
}
