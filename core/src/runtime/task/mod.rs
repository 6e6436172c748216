//! A conversation's task: loads the log, drives it, and starts over after an error of the store.

mod admission;
mod child;
mod commands;
mod driver;
mod letters;
mod rewind;
mod settling;
mod spans;
mod supervisor;
mod unreadable;
mod waits;

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::FutureExt;

pub(super) use child::run_child;
pub(super) use rewind::find_cut;
use supervisor::Supervisor;

use super::command::Command;
use super::registry::{Handover, Mailbox};
use super::shared::Shared;
use super::writer::{Heir, Writer};
use crate::base::error::{Error, ErrorKind, Rivalry, panic_text};
use crate::base::ids::Address;
use crate::conversation::Record;

/// Whether the store holds work that this task has yet to finish, and why.
#[derive(Clone, Copy, PartialEq)]
enum Debt {
    None,
    AfterCrash,
    /// Not the submission's fault, so it costs no attempt.
    AfterStoreError,
}

/// Runs the conversation until it has nothing to do, or the runtime stops.
pub(super) async fn run(shared: Arc<Shared>, address: Address, mut handover: Handover) {
    let (mut delays, mut debt) = (delays_after_store_errors(), Debt::None);
    while !shared.halted.is_cancelled() {
        let outcome = AssertUnwindSafe(load_and_drive(&shared, &address, &mut handover, &mut debt))
            .catch_unwind()
            .await;
        let outcome = outcome.unwrap_or_else(|payload| {
            debt = Debt::AfterCrash;
            Err(Error::new(
                ErrorKind::Render,
                format!("the conversation's task panicked: {}", panic_text(&*payload)),
            ))
        });
        if let Err(error) = outcome {
            if let Some(mut writer) = handover.writer.take() {
                writer.callers.tell(&Err(error.clone()));
            }
            let setback = Setback { shared: &shared, address: &address, error };
            debt = Box::pin(setback.sit_out(debt, &mut handover.mailbox, &mut delays)).await;
            if debt != Debt::None && !shared.stopping.is_cancelled() {
                continue;
            }
        }
        match shared.registry.leave(&address, handover) {
            Err(kept) if !shared.stopping.is_cancelled() => handover = kept,
            _ => return,
        }
    }
}

/// An error is one of the store, after which the log is loaded again as after a crash.
async fn load_and_drive(
    shared: &Arc<Shared>,
    address: &Address,
    handover: &mut Handover,
    debt: &mut Debt,
) -> Result<(), Error> {
    let is_current = handover.writer.is_some() && shared.store.peers().is_none();
    let empty = || {
        Box::new(Writer::empty(
            shared.store.clone(),
            shared.feeds.get(address),
            shared.clock.clone(),
        ))
    };
    let writer = handover.writer.get_or_insert_with(empty);
    if !is_current {
        Box::pin(writer.catch_up()).await?;
    }
    let agent = shared.agents.get(&address.agent);
    writer.ownership.heir = if agent.is_some() { Heir::ThisRuntime } else { Heir::AnotherRuntime };
    writer.notifier.subscribe(&shared.subscribers, writer.journal.fold());
    let outcome = async {
        if writer.journal.fold().has_work() && agent.is_some() {
            // Stored before any author's code runs, so that even a render that kills the process is counted.
            writer.journal.stage(
                (*debt == Debt::AfterStoreError)
                    .then_some(Record::Paused)
                    .into_iter()
                    .chain([Record::Resumed]),
            );
            writer.flush().await?;
        }
        let allowance = agent.map(|agent| agent.allowance).unwrap_or_default();
        driver::drive(
            Supervisor { shared, writer, mailbox: &mut handover.mailbox, allowance, child: None },
            agent,
        )
        .await
    }
    .await;
    *debt = if writer.ownership.has_stored_work { Debt::AfterStoreError } else { Debt::None };
    outcome
}

struct Setback<'a> {
    shared: &'a Shared,
    address: &'a Address,
    error: Error,
}

impl Setback<'_> {
    /// Refuses commands until it is time to try again, and returns what is owed then.
    async fn sit_out(
        &self,
        mut debt: Debt,
        mailbox: &mut Mailbox,
        delays: &mut impl Iterator<Item = Duration>,
    ) -> Debt {
        let Self { shared, address, error } = self;
        if error.rivalry().is_none() && error.kind() != ErrorKind::ShuttingDown {
            tracing::error!(%address, %error, "cannot go on with a conversation");
        }
        let newer_replicas =
            shared.store.peers().filter(|_| error.kind() == ErrorKind::DatabaseTooNew);
        if let Some(peers) = newer_replicas {
            // If this fails, the conversation is found to be ours again.
            let _ = peers.leave_to_newer(address).await;
        }
        while let Ok(command) = mailbox.try_recv() {
            if self.refuse(command, &mut debt).await {
                return Debt::None;
            }
        }
        if newer_replicas.is_some() || error.rivalry() == Some(Rivalry::RunsElsewhere) {
            return Debt::None;
        } else if debt == Debt::None || error.rivalry().is_some() {
            return debt;
        }
        // Staying keeps the feed, and with it the error for those who wait for the work.
        let feed = shared.feeds.get(address);
        let pause = if is_lasting(error) {
            feed.fail(error.clone());
            Duration::MAX
        } else {
            delays.next().unwrap_or_default()
        };
        let mut is_over = pin!(shared.stopping.run_until_cancelled(tokio::time::sleep(pause)));
        loop {
            tokio::select! {
                Ok(command) = mailbox.recv() => if self.refuse(command, &mut debt).await { return Debt::None },
                _ = &mut is_over => return debt,
            }
        }
    }

    /// Returns whether the conversation is gone now.
    async fn refuse(&self, command: Command, debt: &mut Debt) -> bool {
        match command {
            Command::Resume if *debt == Debt::None => *debt = Debt::AfterCrash,
            command if is_lasting(&self.error) => {
                return unreadable::answer(self.shared, self.address, command, &self.error).await;
            }
            command => command.refuse(self.error.clone()),
        }
        false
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
