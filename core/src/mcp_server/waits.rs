//! What a conversation waits for, as a caller may read it. It has no wait's id, and MCP has no way to resolve one, so a
//! calling model cannot approve its own calls.

use std::fmt;

use pothook::Error;
use pothook::server::Granted;
use serde_json::Value;

use super::progress::excerpt;

const MAX_INPUT_CHARS: usize = 2000;

pub(super) struct Waits(Vec<Wait>);

struct Wait {
    need: Need,
    call: String,
    yields_to_messages: bool,
}

#[derive(PartialEq)]
enum Need {
    Approval,
    Answer,
}

impl Waits {
    pub(super) async fn of(granted: &Granted) -> Result<Self, Error> {
        let describe = |subagent: Option<&str>, tool: &str, input: &Value| match subagent {
            Some(_) if !granted.shows_subagents() => "a subagent's call".to_owned(),
            _ => format!("the call {tool} {}", excerpt(&input.to_string(), MAX_INPUT_CHARS)),
        };
        let chat = granted.conversation();
        let (approvals, calls) = (chat.pending_approvals().await?, chat.pending_calls().await?);
        let approvals = approvals.iter().map(|approval| Wait {
            need: Need::Approval,
            call: describe(approval.subagent_name(), approval.tool(), approval.input()),
            yields_to_messages: approval.yields_to_messages(),
        });
        let calls = calls.iter().map(|call| Wait {
            need: Need::Answer,
            call: describe(call.subagent_name(), call.tool(), call.input()),
            yields_to_messages: call.yields_to_messages(),
        });
        Ok(Self(approvals.chain(calls).collect()))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn need_approval(&self) -> bool {
        self.0.iter().any(|wait| wait.need == Need::Approval)
    }

    pub(super) fn hold_messages_up(&self) -> bool {
        self.0.iter().any(|wait| !wait.yields_to_messages)
    }
}

impl fmt::Display for Waits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "The agent has not finished. It is waiting for:")?;
        for Wait { need, call, .. } in &self.0 {
            match need {
                Need::Approval => writeln!(f, "- a person's approval of {call}")?,
                Need::Answer => writeln!(f, "- an outside answer to {call}")?,
            }
        }
        f.write_str("You cannot give that through this tool. ")?;
        f.write_str(if self.hold_messages_up() {
            "Once it is given, the agent goes on by itself, and you can ask in the same conversation what came of it."
        } else {
            "A new message in the same conversation ends the wait without it."
        })
    }
}
