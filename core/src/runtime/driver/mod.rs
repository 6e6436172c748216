//! The loop that runs one conversation: ask the fold for the next step, do it, record the result.

mod admission;
mod approvals;
mod child;
mod compaction;
mod hooks;
mod model_call;
mod rendering;
mod supervision;
mod task;
mod tools;
mod unreadable;

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinError;
use tracing::Span;

use child::Child;
pub(super) use child::run_child;
use rendering::Outfit;
pub(super) use task::run;

use super::command::{Command, Reply};
use super::journal::{Journal, Role};
use super::shared::Shared;
use super::telemetry;
use crate::agent::{Agent, Allowance};
use crate::conversation::{Outcome, Record, Response, Step, next_step};
use crate::error::{Error, ErrorKind};
use crate::ids::{Address, Seq, SubmissionId};
use crate::render::Render;
use crate::time::Timestamp;

struct Driver<'a> {
    shared: &'a Arc<Shared>,
    address: &'a Address,
    /// `None` for work that an agent which is no longer registered has left.
    agent: Option<&'a Agent>,
    journal: &'a mut Journal,
    mailbox: &'a mut mpsc::UnboundedReceiver<Command>,
    /// The latest render, for as long as nothing that it read has changed.
    render: Option<Render>,
    outfit: Outfit,
    /// `None` in a root conversation.
    child: Option<Child>,
    /// One for each submission of the response. Its steps are children of the first.
    spans: Vec<Span>,
}

/// Why a step did not run to its end.
enum Halt {
    Fail(Error),
    Abort(Reply<bool>),
    Delete(Reply<bool>),
    /// The runtime is stopping, and no step is under way.
    Pause,
    /// The runtime has stopped waiting for the step.
    Quit,
    Store(Error),
}

impl From<JoinError> for Halt {
    /// Panics are caught inside the tasks, except in a destructor. Only a stopping Tokio cancels one.
    fn from(error: JoinError) -> Self {
        if error.is_panic() {
            Self::Fail(Error::new(ErrorKind::Hook, error.to_string()))
        } else {
            Self::Quit
        }
    }
}

impl<'a> Driver<'a> {
    fn new(
        shared: &'a Arc<Shared>,
        address: &'a Address,
        agent: Option<&'a Agent>,
        journal: &'a mut Journal,
        mailbox: &'a mut mpsc::UnboundedReceiver<Command>,
    ) -> Self {
        Self {
            shared,
            address,
            agent,
            journal,
            mailbox,
            render: None,
            outfit: Outfit::default(),
            child: None,
            spans: Vec::new(),
        }
    }

    async fn work(&mut self, is_resumed: bool) -> Result<(), Error> {
        if is_resumed {
            // Stored before any author's code runs, so that even a render that kills the process is counted.
            self.journal.stage(Record::Resumed);
            self.journal.flush().await?;
        }
        loop {
            match self.step().await {
                Ok(()) => {}
                Err(Halt::Fail(error)) => self.settle(&Outcome::Failed(error)),
                Err(Halt::Abort(reply)) => {
                    self.abort_all();
                    self.journal.reply_when_stored(reply, Ok(true));
                }
                Err(Halt::Delete(reply)) => {
                    self.abort_all();
                    self.journal.delete(reply).await?;
                }
                Err(Halt::Pause) => {
                    if self.child.is_none() {
                        self.journal.take_role(Role::HandsOver);
                    }
                    self.journal.stage(Record::Paused);
                    return self.journal.flush().await;
                }
                Err(Halt::Quit) => return Ok(()),
                Err(Halt::Store(error)) => return Err(error),
            }
            if !self.journal.fold().has_work() {
                return self.journal.flush().await;
            }
        }
    }

    async fn step(&mut self) -> Result<(), Halt> {
        self.obey_waiting_commands().await?;
        if self.agent.is_none() && self.shared.store.peers().is_some() {
            // Some other replica may have the agent, and knows its limits.
            self.flush().await?;
            return Err(Halt::Quit);
        }
        self.open_spans();
        match next_step(self.journal.fold(), self.allowance(), Timestamp::now()) {
            Step::Rest => Ok(()),
            Step::Fail(error) => Err(Halt::Fail(error)),
            _ if self.agent.is_none() => self.await_agent().await,
            Step::Open(id, message) => self.open(id, message),
            Step::Record(record) => {
                self.render = None;
                self.journal.stage(record);
                Ok(())
            }
            // Boxed steps take no room in a response that waits for its model.
            Step::RunStartHooks => Box::pin(self.run_start_hooks()).await,
            Step::WaitUntil(time) => self.wait_until(time).await,
            Step::CallModel => self.call_model().await,
            Step::RunTools => Box::pin(self.run_tools()).await,
            Step::RunFinishHooks => Box::pin(self.run_finish_hooks()).await,
            Step::Complete => self.complete(),
        }
    }

    fn abort_all(&mut self) {
        while self.journal.fold().is_busy() {
            self.settle(&Outcome::Aborted);
        }
    }

    /// Ends the work that is first in line. State that its step had written is dropped.
    fn settle(&mut self, outcome: &Outcome) {
        self.close_render();
        self.outfit = Outfit::default();
        telemetry::count(&self.span(), self.usage());
        self.spans.drain(..).for_each(|span| telemetry::settled(&span, outcome));
        if let Outcome::Failed(error) = outcome {
            tracing::warn!(target: "pothook::settlement", address = %self.address, %error, "a submission failed");
        }
        self.journal.stage_all(self.journal.fold().settlement(outcome));
    }

    /// For the submissions that have joined the response, or that an earlier task began.
    fn open_spans(&mut self) {
        let Some(response) = &self.journal.fold().response else { return };
        for (submission, traceparent) in
            response.submissions.iter().zip(&response.traceparents).skip(self.spans.len())
        {
            self.spans.push(self.new_span(*submission, traceparent.as_deref()));
        }
    }

    fn new_span(&self, submission: Seq, traceparent: Option<&str>) -> Span {
        let agent = self.agent.map_or(&self.address.agent, |agent| &agent.name);
        self.shared.telemetry.submission(
            agent,
            self.conversation_id(),
            self.submission_id(submission),
            traceparent,
        )
    }

    fn span(&self) -> Span {
        self.spans.first().cloned().unwrap_or_else(Span::none)
    }

    /// A child goes by its root's.
    fn conversation_id(&self) -> &str {
        self.child.as_ref().map_or(&self.address.id, |child| &child.family.root.address.id)
    }

    fn allowance(&self) -> Allowance {
        self.agent.map(|agent| agent.allowance).unwrap_or_default()
    }

    fn response(&self) -> Result<&Response, Halt> {
        let missing = || {
            Halt::Store(Error::new(
                ErrorKind::DatabaseCorrupt,
                "the log has a step without a response",
            ))
        };
        self.journal.fold().response.as_ref().ok_or_else(missing)
    }

    /// The start of the idempotency keys of everything done for `submission`.
    fn submission_id(&self, submission: Seq) -> SubmissionId {
        SubmissionId { uid: self.journal.uid(), seq: submission }
    }

    /// A tool call's idempotency key, which is also the id of its approval.
    fn call_key(&self, response: &Response, index_in_batch: usize) -> String {
        format!(
            "{}_tool{}",
            self.submission_id(response.id),
            response.so_far.tool_calls.len() + index_in_batch
        )
    }
}
