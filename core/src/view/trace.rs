//! Every model call of a conversation, and what was different about it.

use std::sync::Arc;

use super::CacheBreak;
use crate::agent::render::ToolCallInfo;
use crate::base::approval::{Approval, Decision};
use crate::base::ids::SubmissionId;
use crate::base::pending_call::PendingCall;
use crate::base::usage::Usage;
use crate::conversation::{Call, CallOutcome, Offer, ToolChanges};

/// A conversation's model calls. `Display` prints them as a table.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub(super) calls: Vec<ModelCall>,
}

impl Trace {
    /// The calls, oldest first. A retry is a call of its own.
    pub fn calls(&self) -> &[ModelCall] {
        &self.calls
    }

    pub(crate) fn subagents_mut(&mut self) -> impl Iterator<Item = &mut SubagentTrace> {
        self.calls.iter_mut().flat_map(|call| &mut call.subagents)
    }
}

/// What a subagent did for one `task` call.
#[derive(Clone, Debug)]
pub struct SubagentTrace {
    pub(super) call_id: String,
    pub(super) name: String,
    pub(crate) child: String,
    pub(crate) trace: Trace,
}

impl SubagentTrace {
    /// The id of the `task` call.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The subagent's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its own model calls.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }
}

/// A call of an outside tool, and how its wait ended. It serialises as the call with a `decision`, as an
/// [`Approval`] does.
#[derive(Clone, Debug, serde::Serialize)]
pub struct AnswerTrace {
    #[serde(flatten)]
    pub(super) call: PendingCall,
    pub(super) decision: Option<Decision>,
}

impl AnswerTrace {
    /// The call, as it was while it waited.
    pub fn call(&self) -> &PendingCall {
        &self.call
    }

    /// Who gave the answer, or why there was none. An answered call counts as approved, and one that still waits
    /// has no decision.
    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }
}

/// What a [`ModelCall`] was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallKind {
    /// The agent's next turn, on the submission's model.
    Turn,
    /// The agent's next turn, on a [fallback](crate::Model::fallback).
    Fallback,
    /// A summary of older history. It has no prompt or tools of the agent's.
    Summary,
}

/// One request to a model.
#[derive(Clone, Debug)]
pub struct ModelCall {
    pub(super) submission: SubmissionId,
    /// The submission's place among the conversation's messages, from 1.
    pub(super) message_number: usize,
    pub(super) model: String,
    pub(super) asked: Option<String>,
    /// The model that the submission started on.
    pub(super) chosen: String,
    pub(super) kind: CallKind,
    pub(super) offer: Arc<Offer>,
    pub(super) prompt_changed: bool,
    pub(super) tool_changes: Option<ToolChanges>,
    pub(super) cache_breaks: Vec<CacheBreak>,
    pub(super) has_base: bool,
    /// The input of the last turn that had any counted.
    pub(super) earlier_input: u64,
    pub(super) usage: Usage,
    pub(super) outcome: Option<CallOutcome>,
    pub(super) text: String,
    pub(super) called: Vec<Call>,
    pub(super) approvals: Vec<Approval>,
    pub(super) tool_calls: Vec<ToolCallInfo>,
    pub(super) answers: Vec<AnswerTrace>,
    pub(super) subagents: Vec<SubagentTrace>,
}

impl ModelCall {
    /// The submission that started the response.
    pub fn submission_id(&self) -> SubmissionId {
        self.submission
    }

    /// What the call was for.
    pub fn kind(&self) -> CallKind {
        self.kind
    }

    /// The model that was called, as `provider/model`.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The model that this call's render asked for. Where it differs from the submission's, the
    /// change is waiting for the next message.
    pub fn requested_model(&self) -> &str {
        self.asked.as_deref().unwrap_or(&self.model)
    }

    /// The system prompt.
    pub fn prompt(&self) -> &str {
        &self.offer.prompt
    }

    /// The names of the tools on offer.
    pub fn tool_names(&self) -> Vec<&str> {
        self.offer.tools.iter().map(|tool| tool.0.as_str()).collect()
    }

    /// Whether the prompt differs from that of the call before.
    pub fn prompt_changed(&self) -> bool {
        self.prompt_changed
    }

    /// Whether the tools, their definitions or their order differ from those of the call before.
    pub fn tools_changed(&self) -> bool {
        self.tool_changes.is_some()
    }

    /// Why the request did not start with the whole of the turn before. It is empty where that start
    /// was kept, and for a first call or a summary.
    pub fn cache_breaks(&self) -> &[CacheBreak] {
        &self.cache_breaks
    }

    /// What those breaks cost, by the provider's counts: the input that the turn before had too, and
    /// that did not come from the cache.
    pub fn tokens_read_again(&self) -> u64 {
        let repeated =
            if self.cache_breaks.is_empty() { 0 } else { self.earlier_input.min(self.input()) };
        repeated.saturating_sub(self.usage.cache_read)
    }

    pub(super) fn input(&self) -> u64 {
        self.usage.total_tokens.saturating_sub(self.usage.output)
    }

    /// The tools that the model called, in the order in which their results were stored.
    pub fn tool_calls(&self) -> &[ToolCallInfo] {
        &self.tool_calls
    }

    /// Those of its tool calls that needed approval, with who decided what.
    pub fn approvals(&self) -> &[Approval] {
        &self.approvals
    }

    /// Its calls of outside tools, each with who gave the answer, or why there was none.
    pub fn answers(&self) -> &[AnswerTrace] {
        &self.answers
    }

    /// What the subagents did that it handed tasks to.
    pub fn subagents(&self) -> &[SubagentTrace] {
        &self.subagents
    }

    /// The text that the model wrote.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The call's tokens and cost.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Why the call gave no answer.
    pub fn error(&self) -> Option<&str> {
        self.outcome.as_ref()?.error()
    }
}
