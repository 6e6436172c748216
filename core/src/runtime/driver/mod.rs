//! The task that runs one conversation: ask the fold for the next step, do it, record the result.

mod admission;
mod compaction;
mod hooks;
mod model_call;
mod supervision;
mod tools;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::FutureExt;
use tokio::sync::mpsc;

use super::command::{Command, Reply};
use super::journal::Journal;
use super::registry::Seat;
use super::shared::Shared;
use crate::agent::{Agent, Allowance};
use crate::conversation::{Outcome, Record, Response, Step, next_step};
use crate::error::{Error, ErrorKind, panic_text};
use crate::ids::{Address, Seq, SubmissionId};
use crate::message::Message;
use crate::render::{Dispatch, Environment, Place, Render};
use crate::time::Timestamp;

/// Runs the conversation until it has nothing to do, or the runtime stops.
pub(super) async fn run(shared: Arc<Shared>, address: Address, mut seat: Seat) {
    let mut delays = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay(Duration::from_secs(2))
        .without_max_times()
        .build();
    // Woken without a command, it was found busy at start-up.
    let mut owes_work = seat.mailbox.is_empty();
    while !shared.halted.is_cancelled() {
        let outcome = AssertUnwindSafe(drive(&shared, &address, &mut seat, &mut owes_work))
            .catch_unwind()
            .await;
        let outcome = outcome.unwrap_or_else(|payload| {
            owes_work = false;
            Err(Error::new(
                ErrorKind::Render,
                format!("the conversation's task panicked: {}", panic_text(&*payload)),
            ))
        });
        if let Err(error) = outcome {
            seat.journal = None;
            let is_permanent =
                matches!(error.kind(), ErrorKind::DatabaseCorrupt | ErrorKind::DatabaseTooNew);
            let will_retry = owes_work && !is_permanent;
            if error.kind() != ErrorKind::ShuttingDown {
                tracing::error!(%address, %error, will_retry, "cannot go on with a conversation");
            }
            let pause = if will_retry { delays.next().unwrap_or_default() } else { Duration::ZERO };
            refuse_for(pause, &mut seat.mailbox, &error).await;
            if will_retry && !shared.stopping.is_cancelled() {
                continue;
            }
        }
        if shared.stopping.is_cancelled() {
            return;
        }
        match shared.registry.leave(&address, seat) {
            Ok(()) => return,
            Err(kept) => seat = kept,
        }
    }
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
    owes_work: &mut bool,
) -> Result<(), Error> {
    let journal = match &mut seat.journal {
        Some(journal) => journal,
        empty => empty.insert(Box::new(
            Journal::load(shared.store.clone(), shared.feeds.get(address)).await?,
        )),
    };
    let agent = shared.agents.get(&address.agent);
    let mut driver = Driver {
        shared,
        address,
        agent,
        journal,
        mailbox: &mut seat.mailbox,
        render: None,
        data_parts: None,
    };
    let outcome = driver.work().await;
    *owes_work = driver.journal.is_stored_as_busy();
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
    /// The data parts of this response's last render.
    data_parts: Option<Vec<(String, Place)>>,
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

impl Driver<'_> {
    async fn work(&mut self) -> Result<(), Error> {
        if self.journal.fold().is_busy() && self.agent.is_some() {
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
            if !self.journal.fold().is_busy() {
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
        self.data_parts = None;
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

    fn render_for(&mut self, delivery: Arc<Message>) -> Result<&mut Render, Halt> {
        self.render = None;
        let agent = self.shared.agent(&self.address.agent).map_err(Halt::Fail)?;
        let fold = self.journal.fold();
        let environment = Environment {
            conversation_id: self.address.id.clone(),
            initial_data: fold.initial_data.clone(),
            delivery,
            contexts: self.shared.contexts.clone(),
            dispatch: self.dispatch(),
        };
        let mut render = Render::of(agent, environment, fold.state.clone()).map_err(Halt::Fail)?;
        if let Some(earlier) = &self.data_parts {
            render.check_data_parts(agent, earlier).map_err(Halt::Fail)?;
        }
        self.data_parts = Some(std::mem::take(&mut render.data_parts));
        Ok(self.render.insert(render))
    }

    fn current_render(&mut self) -> Result<&mut Render, Halt> {
        match self.render.take() {
            Some(render) => Ok(self.render.insert(render)),
            None => self.render_for(self.response()?.delivery.clone()),
        }
    }

    fn dispatch(&self) -> Dispatch {
        // Weak, so that a dispatcher that an author keeps does not keep the runtime.
        let (shared, address) = (Arc::downgrade(self.shared), self.address.clone());
        Arc::new(move |message| {
            let (shared, address) = (shared.upgrade(), address.clone());
            Box::pin(async move {
                shared.ok_or_else(Error::shutting_down)?.admit(&address, message.into()).await
            })
        })
    }
}
