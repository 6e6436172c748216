//! A conversation's task: loads the log, drives it, and starts over after an error of the store.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::FutureExt;
use tokio::sync::mpsc;

use super::{Driver, unreadable};
use crate::conversation::Record;
use crate::error::{Error, ErrorKind, Rivalry, panic_text};
use crate::ids::Address;
use crate::runtime::command::Command;
use crate::runtime::journal::{Journal, Role};
use crate::runtime::registry::Seat;
use crate::runtime::shared::Shared;

/// Runs the conversation until it has nothing to do, or the runtime stops.
pub(in crate::runtime) async fn run(shared: Arc<Shared>, address: Address, mut seat: Seat) {
    let mut delays = delays_after_store_errors();
    // Woken without a command, it was found busy.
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
            if let Some(mut journal) = seat.journal.take() {
                journal.abandon(&error);
            }
            if error.rivalry() == Some(Rivalry::RunsElsewhere) {
                debt = Debt::None;
            } else if error.rivalry().is_none() && error.kind() != ErrorKind::ShuttingDown {
                tracing::error!(%address, %error, "cannot go on with a conversation");
            }
            let feed = shared.feeds.get(&address);
            let pause = if debt == Debt::None || error.rivalry().is_some() {
                Duration::ZERO
            } else if is_lasting(&error) {
                // Staying keeps the feed, and with it the error for those who wait for the work.
                feed.fail(error.clone());
                Duration::MAX
            } else {
                delays.next().unwrap_or_default()
            };
            Box::pin(refuse_for(pause, &shared, &address, &mut seat.mailbox, &error)).await;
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

pub(super) fn delays_after_store_errors() -> impl Iterator<Item = Duration> {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay(Duration::from_secs(10))
        .without_max_times()
        .build()
}

pub(super) fn is_lasting(store_error: &Error) -> bool {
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

/// Takes the commands that are waiting, and those that come during the pause.
async fn refuse_for(
    pause: Duration,
    shared: &Shared,
    address: &Address,
    mailbox: &mut mpsc::UnboundedReceiver<Command>,
    error: &Error,
) {
    let mut is_over = pin!(shared.stopping.run_until_cancelled(tokio::time::sleep(pause)));
    loop {
        let command = match mailbox.try_recv() {
            Ok(command) => command,
            Err(_) if pause.is_zero() => return,
            Err(_) => tokio::select! {
                Some(command) = mailbox.recv() => command,
                _ = &mut is_over => return,
            },
        };
        if !is_lasting(error) {
            command.refuse(error.clone());
        } else if unreadable::answer(shared, address, command, error).await {
            return;
        }
    }
}

/// An error is one of the store, after which the log is loaded again as after a crash.
async fn drive(
    shared: &Arc<Shared>,
    address: &Address,
    seat: &mut Seat,
    debt: &mut Debt,
) -> Result<(), Error> {
    let is_current = seat.journal.is_some() && shared.store.peers().is_none();
    let empty = || Box::new(Journal::empty(shared.store.clone(), shared.feeds.get(address)));
    let journal = seat.journal.get_or_insert_with(empty);
    if !is_current {
        journal.catch_up().await?;
    }
    let agent = shared.agents.get(&address.agent);
    journal.take_role(if agent.is_some() { Role::Runs } else { Role::HandsOver });
    journal.report_to(&shared.subscribers);
    let is_resumed = journal.fold().has_work() && agent.is_some();
    if is_resumed && *debt == Debt::AfterStoreError {
        journal.stage(Record::Paused);
    }
    let mut driver = Driver::new(shared, address, agent, journal, &mut seat.mailbox);
    let outcome = driver.work(is_resumed).await;
    *debt = if driver.journal.is_stored_as_busy() { Debt::AfterStoreError } else { Debt::None };
    outcome
}
