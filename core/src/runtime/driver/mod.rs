//! The task that runs one conversation: ask the fold for the next step, do it, record the result.

mod admission;
mod approvals;
mod child;
mod compaction;
mod hooks;
mod model_call;
mod rendering;
mod supervision;
mod tools;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::task::JoinError;

use child::Child;
pub(super) use child::run_child;
use rendering::Outfit;

use super::command::{Command, Reply};
use super::journal::Journal;
use super::registry::Seat;
use super::shared::Shared;
use crate::agent::{Agent, Allowance};
use crate::conversation::{Outcome, Record, Response, Step, next_step};
use crate::error::{Error, ErrorKind, panic_text};
use crate::ids::{Address, Seq, SubmissionId};

use crate::render::Render;
use crate::time::Timestamp;

/// Runs the conversation until it has nothing to do, or the runtime stops.
pub(super) async fn run(shared: Arc<Shared>, address: Address, mut seat: Seat) {
    let mut delays = delays_after_store_errors();
    // Woken without a command, it was found busy at start-up.
    let mut debt = if seat.mailbox.is_empty() { Debt::AfterCrash } else { Debt::None };
    while !shared.halted.is_cancelled() {
        let outcome =
            AssertUnwindSafe(drive(&shared, &address, &mut seat, &mut debt)).catch_unwind().await;
        let outcome = outcome.unwrap_or_else(|payload| {
            debt = Debt::AfterCrash;
            Err(Error::new(
                ErrorKind::Render,
                format!("the conversation's task panicked: {}", panic_text(&*payload)),
            ))
        });
        if let Err(error) = outcome {
            seat.journal = None;
            if error.kind() != ErrorKind::ShuttingDown {
                tracing::error!(%address, %error, "cannot go on with a conversation");
            }
            let feed = shared.feeds.get(&address);
            let pause = if debt == Debt::None {
                Duration::ZERO
            } else if is_lasting(&error) {
                // Staying keeps the feed, and with it the error for those who wait for the work.
                feed.fail(error.clone());
                Duration::MAX
            } else {
                delays.next().unwrap_or_default()
            };
            shared.stopping.run_until_cancelled(refuse_for(pause, &mut seat.mailbox, &error)).await;
            if debt != Debt::None && !shared.stopping.is_cancelled() {
                continue;
            }
        }
        match shared.registry.leave(&address, seat) {
            Err(kept) if !shared.stopping.is_cancelled() => seat = kept,
            _ => return,
        }
    }
}

fn delays_after_store_errors() -> impl Iterator<Item = Duration> {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay(Duration::from_secs(10))
        .without_max_times()
        .build()
}

fn is_lasting(store_error: &Error) -> bool {
    matches!(store_error.kind(), ErrorKind::DatabaseCorrupt | ErrorKind::DatabaseTooNew)
}

/// Whether the store holds work that this task has yet to finish, and why.
#[derive(Clone, Copy, PartialEq)]
enum Debt {
    None,
    AfterCrash,
    /// Not the submission's fault, so it costs no attempt.
    AfterStoreError,
}

async fn refuse_for(
    pause: Duration,
    mailbox: &mut mpsc::UnboundedReceiver<Command>,
    error: &Error,
) {
    let refuse_all = async {
        while let Some(command) = mailbox.recv().await {
            command.refuse(error.clone());
        }
    };
    let _ = tokio::time::timeout(pause, refuse_all).await;
}

/// An error is one of the store, after which the log is loaded again as after a crash.
async fn drive(
    shared: &Arc<Shared>,
    address: &Address,
    seat: &mut Seat,
    debt: &mut Debt,
) -> Result<(), Error> {
    let journal = match &mut seat.journal {
        Some(journal) => journal,
        empty => empty.insert(Box::new(
            Journal::load(shared.store.clone(), shared.feeds.get(address)).await?,
        )),
    };
    let agent = shared.agents.get(&address.agent);
    let is_resumed = journal.fold().has_work() && agent.is_some();
    if is_resumed && *debt == Debt::AfterStoreError {
        journal.stage(Record::Paused);
    }
    let mut driver = Driver::new(shared, address, agent, journal, &mut seat.mailbox);
    let outcome = driver.work(is_resumed).await;
    *debt = if driver.journal.is_stored_as_busy() { Debt::AfterStoreError } else { Debt::None };
    outcome
}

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
}

/// Why a step did not run to its end.
enum Halt {
    Fail(Error),
    Abort(Reply<bool>),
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
                    while self.journal.fold().is_busy() {
                        self.settle(&Outcome::Aborted);
                    }
                    self.journal.reply_when_stored(reply, Ok(true));
                }
                Err(Halt::Pause) => {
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
            Step::RunStartHooks => self.run_start_hooks().await,
            Step::WaitUntil(time) => self.wait_until(time).await,
            Step::CallModel => self.call_model().await,
            Step::RunTools => self.run_tools().await,
            Step::RunFinishHooks => self.run_finish_hooks().await,
            Step::Complete => self.complete(),
        }
    }

    /// Ends the work that is first in line. State that its step had written is dropped.
    fn settle(&mut self, outcome: &Outcome) {
        self.close_render();
        self.outfit = Outfit::default();
        if let Outcome::Failed(error) = outcome {
            tracing::warn!(address = %self.address, %error, "a submission failed");
        }
        self.journal.stage_all(self.journal.fold().settlement(outcome));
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
