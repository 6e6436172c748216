//! A tool call that someone outside is to answer.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::answer_schema::AnswerSchema;
use crate::base::ids::{Receipt, SubmissionId};
use crate::base::json::Json;
use crate::base::time::Timestamp;

/// A call of an [outside tool](crate::Tool::outside) that waits for its answer. It serialises, as an
/// [`Approval`](crate::Approval) does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingCall {
    pub(crate) id: String,
    pub(crate) submission: SubmissionId,
    pub(crate) tool: String,
    pub(crate) input: Json,
    pub(crate) answer_schema: AnswerSchema,
    pub(crate) call_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) subagent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) task_call_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) expires_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) yields: bool,
}

impl PendingCall {
    /// What to give to [`answer`](crate::Conversation::answer) or [`decline`](crate::Conversation::decline).
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id that the model and clients know the tool call by.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// For a subagent's call, whose id is of its own log: the id of the root's `task` call that it is inside.
    pub fn task_call_id(&self) -> Option<&str> {
        self.task_call_id.as_deref()
    }

    /// The subagent that made the call, if one did.
    pub fn subagent_name(&self) -> Option<&str> {
        self.subagent.as_deref()
    }

    /// When the model is told that no answer came.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires_at.map(Timestamp::to_system_time)
    }

    /// Whether a new message would end its wait.
    pub fn yields_to_messages(&self) -> bool {
        self.yields
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The validated input.
    pub fn input(&self) -> &Value {
        &self.input
    }

    /// The JSON Schema that the answer must fit, from which a page can draw a form.
    pub fn answer_schema(&self) -> &Value {
        self.answer_schema.json()
    }

    /// The receipt to [`read`](crate::Conversation::read) the response with, once it is answered.
    pub fn receipt(&self) -> Receipt {
        self.submission.into()
    }
}
