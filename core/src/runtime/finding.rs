//! What is wrong with one stored conversation.

use std::fmt;

use crate::base::ids::Address;

/// One thing that is wrong with a stored conversation: damage that [`verify`](crate::Runtime::verify) found, or a
/// way in which [`check`](crate::Runtime::check) found that today's code would fail it. It prints as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub(super) address: Address,
    pub(super) problem: String,
}

impl Finding {
    /// The name of the conversation's agent.
    pub fn agent_name(&self) -> &str {
        &self.address.agent
    }

    /// The conversation's id. A subagent's log goes by the conversation that it worked for.
    pub fn conversation_id(&self) -> &str {
        &self.address.id
    }

    /// What is wrong, in words for people.
    pub fn problem(&self) -> &str {
        &self.problem
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.address, self.problem)
    }
}
