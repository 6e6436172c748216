//! What callers ask of a conversation's task, in this process or from another replica.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::approval::{Approval, Decision};
use crate::conversation::StoredMessage;
use crate::error::Error;
use crate::ids::Receipt;
use crate::json::Json;
use crate::message::Message;
use crate::store::{Parcel, RequestId};

pub(super) enum Reply<T> {
    Here(oneshot::Sender<Result<T, Error>>),
    Elsewhere(RequestId),
}

/// Small, because every running conversation has a mailbox with room for 32.
pub(super) enum Command {
    Admit(Arc<Admission>, Reply<Receipt>),
    Abort(Reply<bool>),
    Delete(Reply<bool>),
    Decide(Box<(String, Decision)>, Reply<()>),
    ListApprovals(Reply<Vec<Approval>>),
    /// Other replicas have left commands in the store.
    CollectRequests,
    /// Stop if another replica has taken the conversation.
    CheckTenure,
}

pub(crate) struct Admission {
    pub(crate) message: Message,
    /// It matters, and so does its problem, only if this message creates the conversation.
    pub(crate) initial_data: Result<Json, String>,
    pub(crate) condition: Condition,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Condition {
    Always,
    MustCreate,
    /// The conversation must exist with this uid.
    MustContinue(String),
}

/// A command in a parcel. Replicas of two releases can meet, so only ever add to it.
#[derive(Serialize, Deserialize)]
enum Packed {
    Admit { message: StoredMessage, initial_data: Result<Json, String>, condition: Condition },
    Abort,
    Delete,
    Decide { id: String, decision: Decision },
    ListApprovals,
}

impl From<Message> for Admission {
    fn from(message: Message) -> Self {
        Self { message, initial_data: Ok(Json::default()), condition: Condition::Always }
    }
}

impl<T> Reply<T> {
    /// Another replica's request stays in the store, for whoever runs the conversation next.
    pub(super) fn refuse(self, error: Error) {
        if let Self::Here(caller) = self {
            let _ = caller.send(Err(error));
        }
    }
}

impl Command {
    pub(super) fn refuse(self, error: Error) {
        match self {
            Self::Admit(_, reply) => reply.refuse(error),
            Self::Abort(reply) | Self::Delete(reply) => reply.refuse(error),
            Self::Decide(_, reply) => reply.refuse(error),
            Self::ListApprovals(reply) => reply.refuse(error),
            Self::CollectRequests | Self::CheckTenure => {}
        }
    }

    pub(super) fn pack(self) -> Option<Parcel> {
        let mut files = Vec::new();
        let packed = match self {
            Self::Admit(admission, _) => {
                let message;
                (message, files) = StoredMessage::split(admission.message.clone());
                Packed::Admit {
                    message,
                    initial_data: admission.initial_data.clone(),
                    condition: admission.condition.clone(),
                }
            }
            Self::Abort(_) => Packed::Abort,
            Self::Delete(_) => Packed::Delete,
            Self::Decide(decided, _) => Packed::Decide { id: decided.0, decision: decided.1 },
            Self::ListApprovals(_) => Packed::ListApprovals,
            Self::CollectRequests | Self::CheckTenure => return None,
        };
        Some(Parcel { body: serde_json::to_vec(&packed).ok()?, files })
    }

    pub(super) fn unpack(request: RequestId, parcel: &Parcel) -> serde_json::Result<Self> {
        Ok(match serde_json::from_slice(&parcel.body)? {
            Packed::Admit { message, initial_data, condition } => {
                let admission =
                    Admission { message: message.join(&parcel.files), initial_data, condition };
                Self::Admit(Arc::new(admission), Reply::Elsewhere(request))
            }
            Packed::Abort => Self::Abort(Reply::Elsewhere(request)),
            Packed::Delete => Self::Delete(Reply::Elsewhere(request)),
            Packed::Decide { id, decision } => {
                Self::Decide(Box::new((id, decision)), Reply::Elsewhere(request))
            }
            Packed::ListApprovals => Self::ListApprovals(Reply::Elsewhere(request)),
        })
    }
}
