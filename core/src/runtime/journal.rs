//! The writing end of one log. Records count in the fold at once, and reach the store at the next
//! flush, which comes before anything is acknowledged, shown or done.

use std::sync::Arc;

use bytes::Bytes;

use super::command::Reply;
use super::feed::Feed;
use crate::conversation::{Commit, Fold, Record, StoredMessage};
use crate::error::{Error, ErrorKind};
use crate::ids::{Seq, Uid};
use crate::json::Json;
use crate::message::Message;
use crate::store::{Append, LogId, Store, Target};
use crate::time::Timestamp;

const LOAD_PAGE: usize = 512;

type Waiter = Box<dyn FnOnce(Result<(), Error>) + Send>;

pub(super) struct Journal {
    store: Arc<dyn Store>,
    feed: Arc<Feed>,
    fold: Fold,
    uid: Uid,
    /// `None` until the conversation is stored.
    log: Option<LogId>,
    head: Seq,
    is_stored_as_busy: bool,
    /// A child is resumed by its parent, never by itself.
    is_child: bool,
    unflushed: Vec<Commit>,
    waiters: Vec<Waiter>,
}

impl Journal {
    pub(super) async fn load(store: Arc<dyn Store>, feed: Arc<Feed>) -> Result<Self, Error> {
        let found = store.find(&feed.address).await?;
        let (mut fold, mut head) = (Fold::default(), Seq::BEFORE_FIRST);
        if let Some((log, stored_head)) = found {
            while head < stored_head {
                let page = store.read(log, head, LOAD_PAGE).await?;
                head = page.last().map_or(stored_head, |last| last.seq);
                for mut commit in page {
                    commit.files = files_of(&*store, log, &commit).await?;
                    fold.apply_commit(&commit);
                }
            }
            feed.publish(log, head, &[]);
        }
        let log = found.map(|(log, _)| log);
        let uid = log.map_or_else(Uid::random, |log| log.uid);
        Ok(Self {
            is_stored_as_busy: fold.has_work(),
            is_child: false,
            store,
            feed,
            fold,
            uid,
            log,
            head,
            unflushed: Vec::new(),
            waiters: Vec::new(),
        })
    }

    pub(super) fn of_a_child(self) -> Self {
        Self { is_child: true, is_stored_as_busy: false, ..self }
    }

    pub(super) async fn stored_commits(&mut self) -> Result<Vec<Commit>, Error> {
        let (mut commits, mut after) = (Vec::new(), Seq::BEFORE_FIRST);
        while let Some(log) = self.log.filter(|_| after < self.head) {
            let page = self.store.read(log, after, LOAD_PAGE).await?;
            after = page.last().map_or(self.head, |last| last.seq);
            commits.extend(page);
        }
        Ok(commits)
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
    pub(super) fn reply_when_stored<T: Send + 'static>(
        &mut self,
        reply: Reply<T>,
        answer: Result<T, Error>,
    ) {
        self.when_stored(move |stored| drop(reply.send(stored.and(answer))));
    }

    pub(super) fn when_stored(&mut self, waiter: impl FnOnce(Result<(), Error>) + Send + 'static) {
        self.waiters.push(Box::new(waiter));
    }

    /// After an error the fold is ahead of the store, and the journal must be loaded again.
    pub(super) async fn flush(&mut self) -> Result<(), Error> {
        let stored = if self.unflushed.is_empty() { Ok(()) } else { self.write().await };
        self.waiters.drain(..).for_each(|waiter| waiter(stored.clone()));
        stored
    }

    async fn write(&mut self) -> Result<(), Error> {
        let commits: Vec<_> = self.unflushed.drain(..).map(Arc::new).collect();
        let is_busy = self.fold.has_work() && !self.is_child;
        let append = Append {
            target: self
                .log
                .map_or_else(|| Target::New(self.feed.address.clone(), self.uid), Target::Existing),
            commits: commits.clone(),
            becomes_busy: (is_busy != self.is_stored_as_busy).then_some(is_busy),
        };
        let log = self.store.append(append).await?;
        (self.log, self.is_stored_as_busy) = (Some(log), is_busy);
        self.feed.publish(log, self.head, &commits);
        Ok(())
    }

    /// The message that was admitted with this idempotency key.
    pub(super) async fn admitted_with_key(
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

async fn files_of(store: &dyn Store, log: LogId, commit: &Commit) -> Result<Vec<Bytes>, Error> {
    let expected = commit.admitted().map_or(0, |message| message.files.len());
    let files = if expected == 0 { Vec::new() } else { store.files(log, commit.seq).await? };
    if files.len() != expected {
        let text =
            format!("the database is damaged: an attachment of commit {} is missing", commit.seq.0);
        return Err(Error::new(ErrorKind::DatabaseCorrupt, text));
    }
    Ok(files)
}
