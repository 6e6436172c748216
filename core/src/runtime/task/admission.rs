//! Takes a message into the queue, or says why not.

use crate::base::error::{Error, ErrorKind};
use crate::base::ids::{Receipt, Seq, SubmissionId};
use crate::base::message::Message;
use crate::conversation::Record;
use crate::runtime::command::{Admission, Condition};
use crate::runtime::shared::Shared;
use crate::runtime::writer::{Journal, Writer};

pub(super) async fn admit(
    Admission { message, initial_data, condition }: &Admission,
    writer: &mut Writer,
    shared: &Shared,
) -> Result<Receipt, Error> {
    let agent = writer.address().agent.clone();
    let journal = &mut writer.journal;
    let (exists, uid) = (journal.exists(), journal.uid());
    if matches!(condition, Condition::MustContinue(wanted) if !exists || *wanted != uid.to_string())
    {
        return Err(Error::public(
            ErrorKind::NotFound,
            "there is no conversation with that uid at this address",
        ));
    }
    // Before the other checks, so that a retry of a send that succeeded never fails.
    if let Some(earlier) = earlier_copy(message, journal, shared).await? {
        return Ok(Receipt {
            submission_id: SubmissionId { uid, seq: earlier },
            deduplicated: true,
        });
    }
    if exists && matches!(condition, Condition::MustCreate) {
        return Err(Error::public(ErrorKind::AlreadyExists, "the conversation exists already"));
    }
    let limit = shared.settings.max_queued;
    if journal.fold().queue.len() >= limit {
        return Err(Error::public(
            ErrorKind::QueueFull,
            format!("the conversation has {limit} messages waiting already"),
        ));
    }
    let (limit, waiting) = (shared.settings.max_queued_bytes, &journal.fold().queue);
    let bytes = message.bytes_within(limit)?;
    if waiting.iter().map(|queued| queued.message.bytes()).sum::<usize>() + bytes > limit {
        return Err(Error::public(
            ErrorKind::QueueFull,
            format!("the conversation's waiting messages may have {limit} bytes together"),
        ));
    }
    let creating_with = if exists {
        None
    } else {
        let data = initial_data.clone().map_err(|problem| {
            Error::invalid(format!("the initial data cannot be stored: {problem}"))
        })?;
        shared.agent(&agent)?.check_initial_data(&data)?;
        Some(data)
    };
    if !journal.fold().is_busy() && writer.share.is_none() {
        writer.share = Some(shared.backlog.add_within(shared.settings.max_backlog)?);
    }
    let submission = journal.admit(message.clone(), creating_with);
    if journal.fold().is_waiting() {
        journal.stage([Record::StillAwaiting]);
    }
    Ok(SubmissionId { uid, seq: submission }.into())
}

async fn earlier_copy(
    message: &Message,
    journal: &Journal,
    shared: &Shared,
) -> Result<Option<Seq>, Error> {
    let Some(key) = &message.idempotency_key else { return Ok(None) };
    match journal.admitted_with_key(&*shared.store, key).await? {
        Some((_, earlier)) if !message.repeats(&earlier) => Err(Error::public(
            ErrorKind::Conflict,
            format!("the idempotency key {key:?} was used for a different message"),
        )),
        found => Ok(found.map(|(submission, _)| submission)),
    }
}
