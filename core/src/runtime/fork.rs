//! Forks and rewinds.

use futures_util::future::BoxFuture;

use super::Conversation;
use super::archive::Archive;
use super::command::Command;
use super::task::find_cut;
use crate::base::error::Error;
use crate::base::ids::{Receipt, SubmissionId, Uid};
use crate::conversation::{Commit, Cuts, Fold, OutboxRecord, Record};

/// A request for a copy of a conversation. Await it for the copy's handle.
#[derive(Debug)]
#[must_use = "nothing is copied until this is awaited"]
pub struct Fork {
    source: Conversation,
    id: String,
    before: Option<SubmissionId>,
}

impl Conversation {
    /// Copies it to the new conversation `id` of the same agent, with its state, timers, subagents and
    /// attachments. The copy owes no `use_settled` callback of its source's, and outlives its deletion.
    ///
    /// It gives [`Busy`](crate::ErrorKind::Busy) while there is unsettled work, and
    /// [`AlreadyExists`](crate::ErrorKind::AlreadyExists) if the id is taken. The copy passes through memory, so one of more
    /// than 1 GiB, counted as its [export](Self::export) would be, gets [`InvalidInput`](crate::ErrorKind::InvalidInput).
    ///
    /// ```no_run
    /// # async fn example(chat: pothook::Conversation, receipt: pothook::Receipt) -> Result<(), pothook::Error> {
    /// let copy = chat.fork("what-if").before(&receipt).await?;
    /// copy.ask("What about mint?").await?;
    /// # Ok(()) }
    /// ```
    pub fn fork(&self, id: impl Into<String>) -> Fork {
        Fork { source: self.clone(), id: id.into(), before: None }
    }

    /// Takes it back to just before that message. The history, the model's context, state and timers go
    /// back, and clients that follow it get a reset. Effects that happened stay happened.
    ///
    /// It gives [`Busy`](crate::ErrorKind::Busy) while there is unsettled work. The log keeps what was
    /// rewound, so this is no way to erase anything.
    pub async fn rewind(&self, receipt: &Receipt) -> Result<(), Error> {
        self.command(|caller| Command::Rewind(Box::new(receipt.submission_id), caller)).await
    }
}

impl Fork {
    /// Copies only what came before that message.
    pub fn before(self, receipt: &Receipt) -> Self {
        Self { before: Some(receipt.submission_id), ..self }
    }

    async fn copy(self) -> Result<Conversation, Error> {
        let Self { source, id, before } = self;
        let reader = source.reader().await?.ok_or_else(|| source.missing())?;
        if reader.fold().await?.is_busy() {
            return Err(Error::busy("forked"));
        }
        let (head, now) = (reader.first_head(), source.runtime.shared().clock.now());
        let cut = match before {
            Some(target) => Some(find_cut(reader.store(), reader.log(), head, target).await?),
            None => None,
        };
        let last = cut.map_or(head, |cut| cut.commit);
        let mut copy = Archive::read(&source.address, &reader, last).await?;
        copy.prune();
        (copy.address.id, copy.root.uid) = (id.into(), Uid::random());

        // The last commit can hold the start of the message's response, which a rewind voids.
        let mut cuts = Cuts::among(&copy.root.commits);
        cuts.0.extend(cut.map(|cut| (last.next(), cut)));
        let plan = |fold: &Fold| source.runtime.shared().plans_of(&copy.address, fold);
        let mut records =
            cut.map(|cut| copy.root.fold(&cuts).rewinding(cut, now, plan)).unwrap_or_default();
        // These never settle in the copy, so a repeat must count as new.
        let is_dropped = |commit: &&mut Commit| cut.is_some_and(|cut| commit.seq >= cut.submission);
        for commit in copy.root.commits.iter_mut().filter(is_dropped) {
            if let Some(Record::Admitted(message)) = commit.records.last_mut() {
                message.key = None;
            }
        }
        let owes = |record: &Record| matches!(record, Record::Outbox(_));
        records.extend(
            copy.root
                .commits
                .iter()
                .flat_map(|commit| &commit.records)
                .any(owes)
                .then_some(Record::Outbox(OutboxRecord::Emptied)),
        );
        copy.root.commits.extend((!records.is_empty()).then(|| Commit {
            seq: last.next(),
            at: now,
            records,
            files: Vec::new(),
        }));
        copy.store(&source.runtime).await
    }
}

impl IntoFuture for Fork {
    type Output = Result<Conversation, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.copy())
    }
}
