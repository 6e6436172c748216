//! A tool call that waits for a person.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::ids::{Receipt, SubmissionId};
use crate::base::json::Json;
use crate::base::time::Timestamp;

/// A call that waits for a decision, because its tool [needs approval](crate::Tool::needs_approval) or a
/// [policy](crate::use_tool_policy()) asks for one.
///
/// It serialises, for the page or the queue where people decide. There `expires_at` is in milliseconds since 1970, and
/// `yields` is [`yields_to_messages`](Self::yields_to_messages).
///
/// ```
/// let approval: pothook::Approval = serde_json::from_value(serde_json::json!({
///     "id": "sub_67e5504410b1426f9247bb680e5fe0c8_1_tool0",
///     "submission": "sub_67e5504410b1426f9247bb680e5fe0c8_1",
///     "tool": "refund",
///     "input": { "cents": 9000 },
///     "decision": { "denied_because": "Too much.", "by": "support lead" },
/// }))?;
/// let decision = approval.decision().unwrap();
/// assert_eq!((approval.tool(), decision.reason(), decision.by()), ("refund", Some("Too much."), Some("support lead")));
/// # Ok::<(), serde_json::Error>(())
/// ```
// A letter stores this JSON in the log, so no field can be renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub(crate) id: String,
    pub(crate) submission: SubmissionId,
    pub(crate) tool: String,
    pub(crate) input: Json,
    pub(crate) decision: Option<Decision>,
    #[serde(default)]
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

/// What was decided about an [`Approval`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// `None` where the call was approved. It is required, so that a misspelt field approves nothing.
    #[serde(deserialize_with = "Option::deserialize")]
    pub(crate) denied_because: Option<String>,
    pub(crate) by: Option<String>,
}

impl Approval {
    /// What to give to [`approve`](crate::Conversation::approve) or [`deny`](crate::Conversation::deny).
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

    /// When it is denied, if nobody has decided by then.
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

    /// The validated input, which is exactly what the tool will get.
    pub fn input(&self) -> &Value {
        &self.input
    }

    /// The receipt to [`read`](crate::Conversation::read) the response with, once it is decided.
    pub fn receipt(&self) -> Receipt {
        self.submission.into()
    }

    /// The decision, if one has been made.
    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }
}

impl Decision {
    /// Whether the call may run.
    pub fn is_approved(&self) -> bool {
        self.denied_because.is_none()
    }

    /// The reason for a denial.
    pub fn reason(&self) -> Option<&str> {
        self.denied_because.as_deref()
    }

    /// Who decided, if the caller [said so](crate::Deciding::by).
    pub fn by(&self) -> Option<&str> {
        self.by.as_deref()
    }
}
