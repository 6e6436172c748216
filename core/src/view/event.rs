//! One submission's progress, as typed events.

use serde::Serialize;
use serde_json::Value;

use super::update::{TextKind, Update, project};
use super::{Reply, ToolState};
use crate::agent::render::TaskLink;
use crate::base::approval::Approval;
use crate::base::error::Error;
use crate::base::ids::{Seq, SubmissionId};
use crate::base::pending_call::PendingCall;
use crate::base::preview::Preview;
use crate::base::web_source::WebSource;
use crate::conversation::{Commit, Record};
use crate::provider::LineNews;

/// Something that happened in answer to a submission. It serialises as its `type` and `data`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A model call begins.
    #[non_exhaustive]
    ModelCall {
        /// As `provider/model`.
        model: String,
    },
    /// More text.
    Text(String),
    /// More of the model's thinking.
    Reasoning(String),
    /// The call broke off and will be made again. Drop the text since the last `ModelCall`.
    Superseded,
    /// The model calls a tool.
    #[non_exhaustive]
    ToolCall {
        /// The call's id, which its result has too.
        id: String,
        /// The tool's name.
        name: String,
        /// As the model gave it, before validation.
        input: Value,
    },
    /// A tool call has its result.
    #[non_exhaustive]
    ToolResult {
        /// The call's id.
        id: String,
        /// Its output or its error.
        #[serde(flatten)]
        state: ToolState,
    },
    /// A data part was written.
    #[non_exhaustive]
    Data {
        /// The name given to [`use_data_writer`](crate::use_data_writer()).
        name: String,
        /// It replaces the part's earlier value.
        value: Value,
    },
    /// The answer that has just ended draws on this page.
    Source(WebSource),
    /// An object was merged into the response's metadata.
    Metadata(Value),
    /// The response rests until these calls are decided. The stream goes on after that.
    AwaitingApproval(Vec<Approval>),
    /// The submission has completed. This is the last event.
    Completed(Reply),
    /// The response rests until these calls are answered. The stream goes on after that.
    AwaitingAnswer(Vec<PendingCall>),
    /// Something that a subagent did, if the stream [asks for it](crate::Events::with_subagents). It
    /// comes between its `task` call and that call's result.
    #[non_exhaustive]
    Subagent {
        /// The id of the `task` call.
        call_id: String,
        /// The subagent's name.
        name: String,
        /// A model call, text, a tool call or result, or an event of its own subagent.
        event: Box<Event>,
    },
    /// More of a call's input, if the message [asks for it](crate::Message::with_previews).
    Preview(Preview),
    /// The model call has waited a second for its turn, since the model has more calls than it takes, and waits on.
    #[non_exhaustive]
    WaitingInLine {
        /// The calls that wait before it.
        ahead: usize,
    },
}

/// What a follower finds in a log.
pub(crate) enum Sighting {
    Event(Event),
    Delegated { call: String, subagent: String, child: String },
}

pub(crate) enum Progress {
    Unsettled,
    Completed { response: Seq },
    Failed(Error),
}

/// Picks out of the log what concerns one submission.
pub(crate) struct Follower {
    submission: SubmissionId,
    has_left_queue: bool,
    /// Whether a wait has come up since this was last cleared.
    pub(crate) may_be_awaiting: bool,
}

impl Follower {
    pub(crate) fn new(submission: SubmissionId) -> Self {
        Self { submission, has_left_queue: false, may_be_awaiting: false }
    }

    pub(crate) fn apply(&mut self, commit: &Commit, mut emit: impl FnMut(Sighting)) -> Progress {
        let SubmissionId { uid, seq: ours } = self.submission;
        for (index, record) in commit.records.iter().enumerate() {
            match record {
                Record::Opened { response: submission, .. } | Record::Joined { submission, .. } => {
                    self.has_left_queue |= *submission == ours;
                }
                Record::Settled { submission, response, outcome } if *submission == ours => {
                    return outcome.error().map_or(
                        Progress::Completed { response: response.unwrap_or(ours) },
                        Progress::Failed,
                    );
                }
                Record::Awaited { .. } | Record::Resolved { .. } | Record::StillAwaiting => {
                    self.may_be_awaiting = true
                }
                Record::ChildUsage { child, task: Some(TaskLink { call, subagent }), .. }
                    if self.has_left_queue =>
                {
                    emit(Sighting::Delegated {
                        call: call.clone(),
                        subagent: subagent.clone(),
                        child: child.clone(),
                    });
                }
                Record::Line(LineNews::Entered { ahead }) if self.has_left_queue => {
                    emit(Sighting::Event(Event::WaitingInLine { ahead: *ahead }))
                }
                Record::Previewed(previews) if self.has_left_queue => previews
                    .iter()
                    .cloned()
                    .map(Event::Preview)
                    .map(Sighting::Event)
                    .for_each(&mut emit),
                Record::Created { .. }
                | Record::Previewed(_)
                | Record::Admitted(_)
                | Record::Introduced
                | Record::Signal { .. }
                | Record::State { .. }
                | Record::Data { .. }
                | Record::Metadata { .. }
                | Record::Step { .. }
                | Record::Line(_)
                | Record::StateEdited { .. }
                | Record::Called { .. }
                | Record::Output { .. }
                | Record::CallEnded { .. }
                | Record::Sources { .. }
                | Record::Summarised { .. }
                | Record::Compacted { .. }
                | Record::ChildUsage { .. }
                | Record::Screened
                | Record::Valued { .. }
                | Record::Timer(_)
                | Record::Outbox(_)
                | Record::Rewound(_)
                | Record::BatchStarted
                | Record::ToolResult { .. }
                | Record::FinishStarted
                | Record::FinishEnded
                | Record::Paused
                | Record::Resumed
                | Record::Settled { .. } => {
                    if self.has_left_queue {
                        project(uid, commit, index, &mut |update| {
                            event(update).map(Sighting::Event).into_iter().for_each(&mut emit)
                        });
                    }
                }
            }
        }
        Progress::Unsettled
    }
}

fn event(update: Update<'_>) -> Option<Event> {
    Some(match update {
        Update::Delta { kind: TextKind::Text, text, .. } => Event::Text(text.into()),
        Update::Delta { kind: TextKind::Reasoning, text, .. } => Event::Reasoning(text.into()),
        Update::Called { model, .. } => Event::ModelCall { model: model.into() },
        Update::Superseded => Event::Superseded,
        Update::ToolCalled { id, name, input, .. } => {
            Event::ToolCall { id: id.into(), name: name.into(), input: input.clone() }
        }
        Update::ToolEnded { id, state, .. } => Event::ToolResult { id: id.into(), state },
        Update::Data { name, value, .. } => {
            Event::Data { name: name.into(), value: value.into_owned() }
        }
        Update::Source { source, .. } => Event::Source(source.clone()),
        Update::Metadata { value, .. } => Event::Metadata(value.clone()),
        Update::Created
        | Update::Rewound
        | Update::Value { .. }
        | Update::Appended(_)
        | Update::Opened { .. }
        | Update::Completed { .. }
        | Update::Settled(_) => return None,
    })
}
