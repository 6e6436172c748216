//! What callers ask of a conversation's task, in this process or from another replica.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::outbox::Post;
use crate::base::approval::Decision;
use crate::base::error::Error;
use crate::base::ids::{Receipt, SubmissionId};
use crate::base::json::Json;
use crate::base::message::{Demand, Message};
use crate::base::time::Timestamp;
use crate::base::wait::{Manner, Pending, Resolution};
use crate::conversation::StoredMessage;
use crate::store::{Parcel, RequestId};

/// Who waits for a command's answer.
pub(super) enum Caller<T> {
    Here(oneshot::Sender<Result<T, Error>>),
    Elsewhere(RequestId),
}

pub(super) enum Command {
    Admit(Arc<Admission>, Caller<Receipt>),
    Abort(Caller<bool>),
    Delete(Deletion, Caller<bool>),
    /// With the wait's id.
    Resolve(Box<(String, Resolution)>, Caller<()>),
    ListWaits(Caller<Vec<Pending>>),
    /// The value is in a list, since it can be null.
    ReadState(Arc<str>, Caller<Vec<Json>>),
    /// Its alarm is due.
    Ring(Caller<()>),
    Post(Box<Post>, Caller<()>),
    Rewind(Box<SubmissionId>, Caller<()>),
    /// The store holds unfinished work, which the task must not leave without.
    Resume,
    /// Other replicas have left commands in the store.
    CollectRequests,
    /// Stop if another replica has taken the conversation.
    CheckOwnership,
}

#[derive(Clone, Copy)]
pub(super) enum Deletion {
    Always,
    IfIdleSince(Timestamp),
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
    Admit {
        message: StoredMessage,
        initial_data: Result<Json, String>,
        condition: Condition,
    },
    Abort,
    Delete,
    Decide {
        id: String,
        decision: Decision,
    },
    ListApprovals,
    DeleteIfIdleSince(Timestamp),
    Resolve {
        id: String,
        resolution: Resolution,
    },
    ReadState(Arc<str>),
    Ring,
    Post(Post),
    Rewind(SubmissionId),
    /// A release that knows no demands or clients must not take one for a plain message.
    AdmitWithDemand(Box<Packed>),
}

impl From<Message> for Admission {
    fn from(message: Message) -> Self {
        Self { message, initial_data: Ok(Json::default()), condition: Condition::Always }
    }
}

impl<T> Caller<T> {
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
            Self::Admit(_, caller) => caller.refuse(error),
            Self::Abort(caller) | Self::Delete(_, caller) => caller.refuse(error),
            Self::Resolve(_, caller)
            | Self::Ring(caller)
            | Self::Post(_, caller)
            | Self::Rewind(_, caller) => caller.refuse(error),
            Self::ListWaits(caller) => caller.refuse(error),
            Self::ReadState(_, caller) => caller.refuse(error),
            Self::Resume | Self::CollectRequests | Self::CheckOwnership => {}
        }
    }

    pub(super) fn pack(self) -> Option<Parcel> {
        let mut files = Vec::new();
        let packed = match self {
            Self::Admit(admission, _) => {
                let message;
                (message, files) = StoredMessage::split(admission.message.clone());
                let packed = Packed::Admit {
                    message,
                    initial_data: admission.initial_data.clone(),
                    condition: admission.condition.clone(),
                };
                if admission.message.demand == Demand::Reply && admission.message.client.is_none() {
                    packed
                } else {
                    Packed::AdmitWithDemand(Box::new(packed))
                }
            }
            Self::Abort(_) => Packed::Abort,
            Self::Delete(Deletion::Always, _) => Packed::Delete,
            Self::Delete(Deletion::IfIdleSince(time), _) => Packed::DeleteIfIdleSince(time),
            Self::Resolve(resolved, _) => match *resolved {
                (id, Resolution { decision, manner: Manner::Decided }) => {
                    Packed::Decide { id, decision }
                }
                (id, resolution) => Packed::Resolve { id, resolution },
            },
            Self::ListWaits(_) => Packed::ListApprovals,
            Self::ReadState(key, _) => Packed::ReadState(key),
            Self::Ring(_) => Packed::Ring,
            Self::Post(post, _) => Packed::Post(*post),
            Self::Rewind(target, _) => Packed::Rewind(*target),
            Self::Resume | Self::CollectRequests | Self::CheckOwnership => return None,
        };
        Some(Parcel { body: serde_json::to_vec(&packed).ok()?, files })
    }

    pub(super) fn unpack(request: RequestId, parcel: &Parcel) -> serde_json::Result<Self> {
        Ok(Self::of_packed(serde_json::from_slice(&parcel.body)?, request, parcel))
    }

    fn of_packed(packed: Packed, request: RequestId, parcel: &Parcel) -> Self {
        match packed {
            Packed::AdmitWithDemand(inner) => Self::of_packed(*inner, request, parcel),
            Packed::Admit { message, initial_data, condition } => {
                let admission =
                    Admission { message: message.join(&parcel.files), initial_data, condition };
                Self::Admit(Arc::new(admission), Caller::Elsewhere(request))
            }
            Packed::Abort => Self::Abort(Caller::Elsewhere(request)),
            Packed::Delete => Self::Delete(Deletion::Always, Caller::Elsewhere(request)),
            Packed::DeleteIfIdleSince(time) => {
                Self::Delete(Deletion::IfIdleSince(time), Caller::Elsewhere(request))
            }
            Packed::Decide { id, decision } => Self::Resolve(
                Box::new((id, Resolution { decision, manner: Manner::Decided })),
                Caller::Elsewhere(request),
            ),
            Packed::Resolve { id, resolution } => {
                Self::Resolve(Box::new((id, resolution)), Caller::Elsewhere(request))
            }
            Packed::ListApprovals => Self::ListWaits(Caller::Elsewhere(request)),
            Packed::ReadState(key) => Self::ReadState(key, Caller::Elsewhere(request)),
            Packed::Post(post) => Self::Post(Box::new(post), Caller::Elsewhere(request)),
            Packed::Rewind(target) => Self::Rewind(Box::new(target), Caller::Elsewhere(request)),
            Packed::Ring => Self::Ring(Caller::Elsewhere(request)),
        }
    }
}
