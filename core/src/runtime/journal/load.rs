//! What a journal reads from the store.

use bytes::Bytes;

use super::{Journal, Tenure};
use crate::conversation::{Commit, Fold, Outcome};
use crate::error::{Error, ErrorKind};
use crate::ids::{Seq, SubmissionId};
use crate::message::Message;
use crate::store::{Found, LogId, Owner, Store};
use crate::view::Reply;

const PAGE: usize = 512;

impl Journal {
    /// Folds whatever is stored that it has not seen, unless another replica runs the conversation.
    pub(in crate::runtime) async fn catch_up(&mut self) -> Result<(), Error> {
        let found = self.store.find(&self.feed.address).await?;
        if found.is_some_and(|found| found.owner == Owner::AnotherReplica) {
            return Err(Error::runs_elsewhere());
        }
        if self.exists()
            && found.is_none_or(|found| Some(found.log) != self.log || found.head < self.head)
        {
            *self = Self::empty(self.store.clone(), self.feed.clone());
        }
        let Some(found) = found else { return Ok(()) };
        let folded = self.fold_through(found).await;
        // Commits are missing from a log that has just been deleted, too.
        if folded.as_ref().is_err_and(|error| error.kind() == ErrorKind::DatabaseCorrupt)
            && self.store.find(&self.feed.address).await?.is_none_or(|now| now.log != found.log)
        {
            return Err(Error::fenced_off());
        }
        folded
    }

    async fn fold_through(&mut self, found: Found) -> Result<(), Error> {
        if !self.exists()
            && let Some(checkpoint) = self.store.checkpoint(found.log).await?
            && checkpoint.seq <= found.head
            && let Some(fold) = Fold::from_checkpoint(&checkpoint.fold)
        {
            (self.fold, self.head, self.checkpointed) = (fold, checkpoint.seq, checkpoint.seq);
        }
        while self.head < found.head {
            for mut commit in page(&*self.store, found.log, self.head, found.head).await? {
                commit.files = files_of(&*self.store, found.log, &commit).await?;
                self.fold.apply_commit(&commit);
                self.head = commit.seq;
            }
        }
        self.feed.publish(found.log, self.head, &[]);
        (self.log, self.uid, self.is_stored_as_busy) =
            (Some(found.log), found.log.uid, self.fold.has_work());
        self.tenure = if found.owner == Owner::ThisReplica {
            Tenure::Held(found.fence)
        } else {
            Tenure::Vacant(found.fence)
        };
        Ok(())
    }

    /// Fails if another replica has taken the conversation. It changes nothing.
    pub(in crate::runtime) async fn check_tenure(&mut self) -> Result<(), Error> {
        match self.store.find(&self.feed.address).await {
            Ok(found)
                if found.map(|found| (found.log, found.fence))
                    != self.log.map(|log| (log, self.tenure.fence())) =>
            {
                Err(Error::fenced_off())
            }
            // An outage is no reason to stop: the next write is fenced anyway.
            _ => Ok(()),
        }
    }

    /// A settled submission's response, and its error if it did not complete.
    pub(in crate::runtime) async fn reply(
        &mut self,
        submission: Seq,
        response: Seq,
    ) -> Result<(Reply, Option<Error>), Error> {
        let mut reply = Reply::builder(SubmissionId { uid: self.uid, seq: submission }, response);
        let (mut after, mut error) = (response.previous(), None);
        while let Some(log) = self.log.filter(|_| after < self.head) {
            for commit in page(&*self.store, log, after, self.head).await? {
                reply.apply(&commit);
                error = error.or(commit.outcome_of(submission).and_then(Outcome::error));
                after = commit.seq;
            }
        }
        Ok((reply.finish(), error))
    }

    /// The message that was admitted with this idempotency key.
    pub(in crate::runtime) async fn admitted_with_key(
        &mut self,
        key: &str,
    ) -> Result<Option<(Seq, Message)>, Error> {
        let has_key = |commit: &&Commit| {
            commit.admitted().is_some_and(|message| message.key.as_deref() == Some(key))
        };
        let message = |commit: &Commit| {
            commit.admitted().map(|message| (commit.seq, message.join(&commit.files)))
        };
        if let Some(commit) = self.unflushed.iter().find(has_key) {
            return Ok(message(commit));
        }
        let Some(log) = self.log else { return Ok(None) };
        let Some(seq) = self.store.admitted_with_key(log, key).await? else { return Ok(None) };
        let Some(mut commit) = self.store.read(log, seq.previous(), 1).await?.pop() else {
            return Ok(None);
        };
        commit.files = files_of(&*self.store, log, &commit).await?;
        Ok(message(&commit))
    }
}

/// The next commits in `after + 1 ..= through`, at least one.
async fn page(
    store: &dyn Store,
    log: LogId,
    after: Seq,
    through: Seq,
) -> Result<Vec<Commit>, Error> {
    let wanted = usize::try_from(through.0.saturating_sub(after.0)).unwrap_or(PAGE);
    let page = store.read(log, after, wanted.min(PAGE)).await?;
    if page.is_empty() {
        return Err(missing(&format!("commit {}", after.next().0)));
    }
    Ok(page)
}

async fn files_of(store: &dyn Store, log: LogId, commit: &Commit) -> Result<Vec<Bytes>, Error> {
    let expected = commit.admitted().map_or(0, |message| message.files.len());
    let files = if expected == 0 { Vec::new() } else { store.files(log, commit.seq).await? };
    if files.len() != expected {
        return Err(missing(&format!("an attachment of commit {}", commit.seq.0)));
    }
    Ok(files)
}

fn missing(what: &str) -> Error {
    Error::new(ErrorKind::DatabaseCorrupt, format!("the database is damaged: {what} is missing"))
}
