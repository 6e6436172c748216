//! The writing end of one log. Records count in the fold at once, and reach the store at the next
//! flush, which comes before anything is acknowledged, shown or done.

mod load;
mod subscribers;

use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;

use super::command::Reply;
use super::feed::Feed;
use crate::conversation::{Commit, ConversationStatus, Fold, Record, StoredMessage};
use crate::error::{Error, ErrorKind};
use crate::ids::{Seq, Uid};
use crate::json::Json;
use crate::message::Message;
use crate::store::{Answer, Append, Checkpoint, Fence, LogId, RequestId, RootLease, Store, Work};
use crate::time::Timestamp;

pub(super) use subscribers::Subscriber;

type Waiter = Box<dyn FnOnce(Result<(), Error>) + Send>;

pub(super) struct Journal {
    store: Arc<dyn Store>,
    feed: Arc<Feed>,
    fold: Fold,
    uid: Uid,
    /// `None` until the conversation is stored.
    log: Option<LogId>,
    head: Seq,
    checkpointed: Seq,
    is_stored_as_busy: bool,
    tenure: Tenure,
    role: Role,
    unflushed: Vec<Commit>,
    waiters: Vec<Waiter>,
    answers: Vec<Answer>,
    audience: Option<Box<subscribers::Audience>>,
}

/// The stored fence, and whether the conversation is ours already or the next write takes it.
#[derive(Clone, Copy)]
enum Tenure {
    Vacant(Fence),
    Held(Fence),
}

pub(super) enum Role {
    Runs,
    /// Whatever work is left after a write is for another runtime.
    HandsOver,
    /// A child is resumed by its parent, never by itself.
    Child(RootLease),
}

impl Journal {
    pub(super) fn empty(store: Arc<dyn Store>, feed: Arc<Feed>) -> Self {
        Self {
            store,
            feed,
            fold: Fold::default(),
            uid: Uid::random(),
            log: None,
            head: Seq::BEFORE_FIRST,
            checkpointed: Seq::BEFORE_FIRST,
            is_stored_as_busy: false,
            tenure: Tenure::Vacant(Fence::default()),
            role: Role::Runs,
            unflushed: Vec::new(),
            waiters: Vec::new(),
            answers: Vec::new(),
            audience: None,
        }
    }

    pub(super) fn take_role(&mut self, role: Role) {
        self.role = role;
    }

    pub(super) fn fold(&self) -> &Fold {
        &self.fold
    }

    pub(super) fn uid(&self) -> Uid {
        self.uid
    }

    pub(super) fn head(&self) -> Seq {
        self.head
    }

    pub(super) fn exists(&self) -> bool {
        self.head > Seq::BEFORE_FIRST
    }

    pub(super) fn is_stored_as_busy(&self) -> bool {
        self.is_stored_as_busy
    }

    /// The lease as it is after the next flush.
    pub(super) fn lease(&self) -> RootLease {
        RootLease {
            address: self.feed.address.clone(),
            uid: self.uid,
            fence: self.tenure.next_fence(),
        }
    }

    /// Stages a message in a commit of its own, after which its reader starts.
    pub(super) fn admit(&mut self, message: Message, creating_with: Option<Json>) -> Seq {
        let (message, files) = StoredMessage::split(message);
        self.begin_commit(files);
        self.stage_all(creating_with.map(|initial_data| Record::Created { initial_data }));
        self.stage(Record::Admitted(message));
        self.head
    }

    /// Everything staged between two flushes, and two admissions, is one commit.
    pub(super) fn stage(&mut self, record: Record) {
        if self
            .unflushed
            .last()
            .is_none_or(|commit| matches!(commit.records.last(), Some(Record::Admitted(_))))
        {
            self.begin_commit(Vec::new());
        }
        if let Some(commit) = self.unflushed.last_mut() {
            self.fold.apply(&record, commit.seq, commit.at, &commit.files);
            commit.records.push(record);
        }
    }

    pub(super) fn stage_all(&mut self, records: impl IntoIterator<Item = Record>) {
        records.into_iter().for_each(|record| self.stage(record));
    }

    fn begin_commit(&mut self, files: Vec<Bytes>) {
        self.head = self.head.next();
        self.unflushed.push(Commit {
            seq: self.head,
            at: Timestamp::now(),
            records: Vec::new(),
            files,
        });
    }

    /// Answers a caller once all that is staged is durable.
    pub(super) fn reply_when_stored<T: Serialize + Send + 'static>(
        &mut self,
        reply: Reply<T>,
        answer: Result<T, Error>,
    ) {
        match reply {
            Reply::Here(caller) => {
                self.when_stored(move |stored| drop(caller.send(stored.and(answer))))
            }
            Reply::Elsewhere(request) => self.answers.push(Answer::new(request, answer)),
        }
    }

    /// The requests that are obeyed, which the store does not know yet.
    pub(super) fn answered_requests(&self) -> Vec<RequestId> {
        self.answers.iter().map(|answer| answer.request).collect()
    }

    pub(super) fn when_stored(&mut self, waiter: impl FnOnce(Result<(), Error>) + Send + 'static) {
        self.waiters.push(Box::new(waiter));
    }

    /// After an error the fold is ahead of the store, and the journal must be dropped.
    pub(super) async fn flush(&mut self) -> Result<(), Error> {
        let answers = std::mem::take(&mut self.answers);
        let stored = match self.store.peers() {
            _ if !self.unflushed.is_empty() => self.write(answers).await,
            Some(peers) if !answers.is_empty() => {
                peers.answer(&self.feed.address, self.tenure.fence(), answers).await
            }
            _ => Ok(()),
        };
        self.waiters.drain(..).for_each(|waiter| waiter(stored.clone()));
        stored
    }

    async fn write(&mut self, answers: Vec<Answer>) -> Result<(), Error> {
        let commits: Vec<_> = self.unflushed.drain(..).map(Arc::new).collect();
        let (work, root) = match &self.role {
            Role::Child(root) => (Work::None, Some(root.clone())),
            _ if self.fold.awaits_approval() => (Work::AwaitsApproval, None),
            _ if !self.fold.is_busy() => (Work::None, None),
            Role::Runs => (Work::Ours, None),
            Role::HandsOver => (Work::ForAnotherReplica, None),
        };
        let next_fence = self.tenure.next_fence();
        let append = Append {
            address: self.feed.address.clone(),
            uid: self.uid,
            log: self.log,
            fence: self.tenure.fence(),
            next_fence,
            root,
            commits: commits.clone(),
            work,
            checkpoint: self.checkpoint_if_due(),
            answers,
        };
        let log = self.store.append(append).await.inspect_err(|error| {
            // It may have been stored all the same.
            self.is_stored_as_busy |=
                work == Work::Ours && error.kind() == ErrorKind::DatabaseUnavailable;
        })?;
        (self.log, self.is_stored_as_busy) =
            (Some(log), work.status() == ConversationStatus::Running);
        self.tenure =
            if work == Work::Ours { Tenure::Held(next_fence) } else { Tenure::Vacant(next_fence) };
        if self.audience.is_some() {
            Box::pin(self.report(&commits)).await;
        }
        self.feed.publish(log, self.head, &commits);
        Ok(())
    }

    fn checkpoint_if_due(&mut self) -> Option<Checkpoint> {
        if !self.fold.is_worth_a_checkpoint(self.head.0.saturating_sub(self.checkpointed.0)) {
            return None;
        }
        self.checkpointed = self.head;
        Some(Checkpoint { seq: self.head, fold: self.fold.to_checkpoint()? })
    }

    /// Leaves the journal as that of a conversation which never was.
    pub(super) async fn delete(&mut self, reply: Reply<bool>) -> Result<(), Error> {
        let answer = match reply {
            Reply::Elsewhere(request) => Some(Answer::new(request, Ok(true))),
            Reply::Here(_) => None,
        };
        let deleted = async {
            self.flush().await?;
            let Some(log) = self.log else { return Ok(false) };
            self.store.delete(&self.feed.address, log, self.tenure.fence(), answer).await?;
            self.feed.end(log);
            *self = Self::empty(self.store.clone(), self.feed.clone());
            Ok(true)
        };
        let deleted: Result<_, Error> = deleted.await;
        match (reply, &deleted) {
            (Reply::Here(caller), _) => drop(caller.send(deleted.clone())),
            (reply, Ok(false)) => self.reply_when_stored(reply, Ok(false)),
            _ => {}
        }
        deleted.map(drop)
    }

    /// Tells those who wait for a flush that there will be none.
    pub(super) fn abandon(&mut self, cause: &Error) {
        self.waiters.drain(..).for_each(|waiter| waiter(Err(cause.clone())));
    }
}

impl Tenure {
    fn fence(self) -> Fence {
        let (Self::Vacant(fence) | Self::Held(fence)) = self;
        fence
    }

    fn next_fence(self) -> Fence {
        match self {
            Self::Vacant(fence) => Fence(fence.0.saturating_add(1)),
            Self::Held(fence) => fence,
        }
    }
}
