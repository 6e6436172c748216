//! Starts attempts at the outbox's letters, and records what came of them.

use std::sync::Arc;
use std::time::Duration;

use crate::base::error::{Error, ErrorKind};
use crate::conversation::{Letter, LetterEvent, LetterId, OutboxRecord, Record, Standing};
use crate::runtime::Retry;
use crate::runtime::host::Family;
use crate::runtime::outbox::{Attempt, Courier, Post, Report};
use crate::runtime::shared::{Duty, Shared};
use crate::runtime::writer::Writer;
use crate::store::Peers;

/// However long the outage was before them.
const MIN_ATTEMPTS: u32 = 3;
const FIRST_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_hours(1);
/// A replica that lives and has said nothing for this long has lost its attempt.
const LONGEST_SILENCE: Duration = Duration::from_mins(30);

fn posted(letter: &LetterId, event: LetterEvent) -> Record {
    Record::Outbox(OutboxRecord::Posted { letter: letter.clone(), event })
}

/// Each attempt is stored before it starts.
pub(super) fn send_due(writer: &mut Writer, shared: &Arc<Shared>) {
    let (outbox, now) = (&writer.journal.fold().outbox, shared.clock.now());
    let due: Vec<_> = outbox
        .next_in_line()
        .filter(|(due, _)| *due <= now)
        .map(|(_, letter)| letter.clone())
        .collect();
    let may_send =
        !due.is_empty() && shared.duty != Duty::Upkeep && !shared.stopping.is_cancelled();
    let Some(agent) = shared.agents.get(&writer.address().agent).filter(|_| may_send) else {
        return;
    };
    for letter in due {
        writer.journal.stage([posted(
            &letter.id,
            LetterEvent::Attempted(shared.store.peers().map(Peers::replica)),
        )]);
        let courier =
            Courier::new(shared.clone(), Family::of(shared, writer, agent.allowance), letter);
        writer.callers.when_stored(move |stored| drop(stored.map(|()| courier.start())));
    }
}

/// An attempt whose process has died has failed.
pub(super) async fn find_lost(writer: &mut Writer, shared: &Shared) {
    let underway: Vec<_> =
        writer.journal.fold().outbox.underway().map(|(_, letter)| letter.clone()).collect();
    for letter in underway {
        let Standing::Underway { since, replica } = letter.standing else { continue };
        let is_alive = match shared.store.peers().zip(replica) {
            Some((peers, replica)) if replica != peers.replica() => {
                shared.clock.now().since(since) < LONGEST_SILENCE
                    && peers.is_live(replica).await.unwrap_or(true)
            }
            _ => shared.couriers.has(&Attempt {
                uid: writer.journal.uid(),
                letter: letter.id.clone(),
                number: letter.attempts,
            }),
        };
        if !is_alive {
            fail(&letter, "it was interrupted".into(), writer, shared);
        }
    }
}

pub(super) fn post(
    Post { attempt, report }: Post,
    writer: &mut Writer,
    shared: &Shared,
) -> Result<(), Error> {
    let journal = &writer.journal;
    let letter = journal
        .fold()
        .outbox
        .get(&attempt.letter)
        .filter(|_| journal.uid() == attempt.uid)
        .cloned();
    let event = match (report, letter.as_ref().map(|letter| (letter, &letter.standing))) {
        (Report::Delivered, Some(_)) => LetterEvent::Delivered,
        (Report::Failed(cause), Some((letter, Standing::Underway { .. })))
            if letter.attempts == attempt.number =>
        {
            fail(letter, cause, writer, shared);
            return Ok(());
        }
        // It was taken for lost, and another has followed.
        (Report::Delivered | Report::Failed(_), _) => return Ok(()),
        (Report::Resend, Some((_, Standing::Dead { .. }))) => LetterEvent::Resent,
        (Report::Discard, Some((_, Standing::Dead { .. }))) => LetterEvent::Discarded,
        (Report::Resend | Report::Discard, _) => {
            return Err(Error::public(
                ErrorKind::NotFound,
                "that is no dead letter any more: it was sent again, discarded or deleted",
            ));
        }
    };
    writer.journal.stage([posted(&attempt.letter, event)]);
    Ok(())
}

fn fail(letter: &Letter, cause: String, writer: &mut Writer, shared: &Shared) {
    let (now, schedule) = (
        shared.clock.now(),
        Retry::new().max_retries(u32::MAX).first_delay(FIRST_DELAY).max_delay(MAX_DELAY),
    );
    let has_time = letter.attempts < MIN_ATTEMPTS
        || now.since(letter.since) < shared.settings.letter_retry_time;
    let retry_at = schedule
        .delay(letter.attempts.saturating_sub(1), None)
        .filter(|_| has_time)
        .map(|delay| now.plus(delay));
    let (address, callback) = (writer.address(), &letter.id.callback);
    if retry_at.is_some() {
        tracing::warn!(%address, callback, cause, "an outbox callback failed, and will be tried again");
    } else {
        tracing::error!(%address, callback, cause, "an outbox callback has been given up on, and is a dead letter");
    }
    writer.journal.stage([posted(&letter.id, LetterEvent::Failed { cause, retry_at })]);
}
