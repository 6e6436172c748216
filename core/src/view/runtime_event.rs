//! What the runtime tells its subscribers.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use super::Reply;
use crate::agent::render::ToolCallInfo;
use crate::base::approval::Approval;
use crate::base::error::Error;
use crate::base::ids::{Address, Seq, SubmissionId, Uid};
use crate::base::message::Demand;
use crate::base::pending_call::PendingCall;
use crate::base::time::Timestamp;
use crate::base::usage::Usage;
use crate::base::wait::Pending;
use crate::conversation::{
    Call, CallOutcome, Fold, LetterEvent, OutboxRecord, Phase, Piece, Record, Summary,
};
use crate::provider::LineNews;

/// Something that has happened in a conversation and is durable, for a
/// [subscriber](crate::RuntimeBuilder::subscribe). Its texts are the author's, and not for clients.
#[derive(Clone, Debug)]
pub struct RuntimeEvent {
    pub(crate) address: Address,
    pub(crate) submission: SubmissionId,
    pub(crate) at: Timestamp,
    pub(crate) kind: RuntimeEventKind,
}

/// What a [`RuntimeEvent`] says.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum RuntimeEventKind {
    /// A message was stored.
    Accepted,
    /// It started a response, or joined the one under way.
    Started,
    /// A runtime took up its work after a crash, a shutdown or an outage.
    Resumed,
    /// A call of the agent's model has ended.
    #[non_exhaustive]
    ModelCallEnded {
        /// As `provider/model`.
        model: String,
        /// Its tokens and cost.
        usage: Usage,
        /// Why it gave no answer.
        error: Option<String>,
    },
    /// A call that summarises older history has ended.
    #[non_exhaustive]
    SummaryEnded {
        /// As `provider/model`.
        model: String,
        /// Its tokens and cost.
        usage: Usage,
        /// Why it gave no summary.
        error: Option<String>,
    },
    /// A tool call has its result.
    #[non_exhaustive]
    ToolResult {
        /// Its name, and its error if it failed.
        call: ToolCallInfo,
        /// How long it ran.
        duration: Duration,
    },
    /// A tool call waits for a decision.
    AwaitingApproval(Approval),
    /// The submission is over. This is what [`read`](crate::Conversation::read) gives for it.
    Settled(Result<Reply, Error>),
    /// A call of an outside tool waits for its answer.
    AwaitingAnswer(PendingCall),
    /// A timer's submissions keep failing, so its next firing is put off.
    #[non_exhaustive]
    TimerHeldBack {
        /// The name that was given to `use_timer`.
        name: String,
        /// How many have failed in a row.
        failures: u32,
        /// When it fires next.
        due_at: SystemTime,
    },
    /// An attempt at a letter has failed: a callback of [`use_settled`](crate::use_settled()) or of
    /// [`use_approval_change`](crate::use_approval_change()).
    #[non_exhaustive]
    LetterFailed {
        /// The name that was given to the hook.
        name: String,
        /// Why.
        error: String,
        /// Whether that was its last, which makes it a [dead letter](crate::upkeep::DeadLetter).
        is_dead_letter: bool,
    },
    /// A model call has waited a second for its turn, and waits on.
    #[non_exhaustive]
    WaitingInLine {
        /// As `provider/model`.
        model: String,
        /// The calls that wait before it.
        ahead: usize,
    },
}

impl RuntimeEvent {
    /// The agent's name.
    pub fn agent(&self) -> &str {
        &self.address.agent
    }

    /// The conversation's id.
    pub fn conversation_id(&self) -> &str {
        &self.address.id
    }

    /// The submission that it concerns. Calls belong to the one that started their response.
    pub fn submission_id(&self) -> SubmissionId {
        self.submission
    }

    /// When it was recorded.
    pub fn time(&self) -> SystemTime {
        self.at.to_system_time()
    }

    /// What happened.
    pub fn kind(&self) -> &RuntimeEventKind {
        &self.kind
    }
}

/// Remembers what later records take for granted.
#[derive(Default)]
pub(crate) struct Narrator {
    first_in_line: Seq,
    model: String,
    calls: HashMap<String, Call>,
}

impl Narrator {
    pub(crate) fn starting_at(fold: &Fold) -> Self {
        let Some(response) = &fold.response else {
            return Self {
                first_in_line: fold.queue.front().map(|first| first.id).unwrap_or_default(),
                ..Self::default()
            };
        };
        let mut narrator = Self { first_in_line: response.id, ..Self::default() };
        match &response.phase {
            Phase::Calling { model, .. } => narrator.model.clone_from(model),
            Phase::Tools(batch) => narrator.expect(batch.open_calls().map(|(_, slot)| &slot.call)),
            _ => {}
        }
        narrator
    }

    fn expect<'a>(&mut self, calls: impl Iterator<Item = &'a Call>) {
        self.calls.extend(calls.map(|call| (call.id.clone(), call.clone())));
    }

    /// A completed submission is left to the caller, since its reply has to be read.
    pub(crate) fn tell(
        &mut self,
        uid: Uid,
        seq: Seq,
        record: &Record,
    ) -> Option<(Seq, RuntimeEventKind)> {
        let kind = match record {
            Record::Admitted(message) if message.demand == Demand::Compaction => return None,
            Record::Admitted(_) => return Some((seq, RuntimeEventKind::Accepted)),
            Record::Joined { submission, .. } => {
                return Some((*submission, RuntimeEventKind::Started));
            }
            Record::Settled { submission, outcome, .. } => {
                return Some((*submission, RuntimeEventKind::Settled(Err(outcome.error()?))));
            }
            Record::Opened { response, .. } => {
                self.first_in_line = *response;
                RuntimeEventKind::Started
            }
            Record::Line(LineNews::Entered { ahead }) => {
                RuntimeEventKind::WaitingInLine { model: self.model.clone(), ahead: *ahead }
            }
            Record::Resumed => RuntimeEventKind::Resumed,
            Record::Timer(_) => held_back(record)?,
            Record::Outbox(OutboxRecord::Posted {
                letter,
                event: LetterEvent::Failed { cause, retry_at },
            }) => {
                let (name, error) = (letter.callback.clone(), cause.clone());
                return Some((
                    letter.submission,
                    RuntimeEventKind::LetterFailed {
                        name,
                        error,
                        is_dead_letter: retry_at.is_none(),
                    },
                ));
            }
            Record::Called { model, .. } => {
                self.model.clone_from(model);
                return None;
            }
            Record::Output { pieces, .. } => {
                self.expect(pieces.iter().filter_map(Piece::call));
                return None;
            }
            Record::CallEnded { outcome, usage, .. } => RuntimeEventKind::ModelCallEnded {
                model: self.model.clone(),
                usage: *usage,
                error: CallOutcome::error(outcome).map(Into::into),
            },
            Record::Summarised { response, model, summary, usage } => {
                let error = if let Summary::Failed { cause } = summary {
                    Some(cause.clone())
                } else {
                    None
                };
                return Some((
                    *response,
                    RuntimeEventKind::SummaryEnded { model: model.clone(), usage: *usage, error },
                ));
            }
            Record::ToolResult { call, outcome, millis, .. } => RuntimeEventKind::ToolResult {
                call: ToolCallInfo::new(&self.calls.remove(call)?, outcome),
                duration: Duration::from_millis(*millis),
            },
            Record::Awaited { response, id, call, terms } => match self
                .calls
                .get(call)?
                .waiting(id, terms)
                .pending(SubmissionId { uid, seq: *response })
            {
                Pending::Approval(approval) => RuntimeEventKind::AwaitingApproval(approval),
                Pending::Call(call) => RuntimeEventKind::AwaitingAnswer(call),
            },
            Record::Created { .. }
            | Record::Introduced
            | Record::Line(LineNews::Left)
            | Record::Signal { .. }
            | Record::State { .. }
            | Record::Data { .. }
            | Record::Metadata { .. }
            | Record::Step { .. }
            | Record::StateEdited { .. }
            | Record::Sources { .. }
            | Record::Compacted { .. }
            | Record::ChildUsage { .. }
            | Record::Resolved { .. }
            | Record::StillAwaiting
            | Record::Previewed(_)
            | Record::Screened
            | Record::Valued { .. }
            | Record::Outbox(_)
            | Record::Rewound(_)
            | Record::BatchStarted
            | Record::FinishStarted
            | Record::FinishEnded
            | Record::Paused => return None,
        };
        Some((self.first_in_line, kind))
    }
}

fn held_back(timer: &Record) -> Option<RuntimeEventKind> {
    let (name, failures, due) = timer.backoff()?;
    Some(RuntimeEventKind::TimerHeldBack {
        name: name.into(),
        failures,
        due_at: due.to_system_time(),
    })
}
