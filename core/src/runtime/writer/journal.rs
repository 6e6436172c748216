//! A log in memory. Records count in the fold at once, and wait here until they are written.

use std::sync::Arc;

use bytes::Bytes;

use crate::agent::render::Plans;
use crate::base::error::Error;
use crate::base::ids::{Seq, Uid};
use crate::base::json::Json;
use crate::base::message::Message;
use crate::base::time::{Timestamp, WallClock};
use crate::conversation::{Agenda, AgendaChange, Commit, Cut, Cuts, Fold, Record, StoredMessage};
use crate::store::{Cached, Found, LogId, Store};

pub(in crate::runtime) struct Journal {
    fold: Fold,
    uid: Uid,
    /// `None` until the conversation is stored.
    pub(super) log: Option<LogId>,
    head: Seq,
    checkpointed: Seq,
    stored_agenda: Agenda,
    pub(super) clock: WallClock,
    /// Then what only the load or a value's size would bring about stays in format 1.
    pub(super) has_older_readers: bool,
    unwritten: Vec<Commit>,
}

impl Journal {
    pub(super) fn empty(clock: WallClock) -> Self {
        let (head, checkpointed) = (Seq::BEFORE_FIRST, Seq::BEFORE_FIRST);
        Self {
            fold: Fold::default(),
            uid: Uid::random(),
            log: None,
            head,
            checkpointed,
            stored_agenda: Agenda::default(),
            clock,
            has_older_readers: false,
            unwritten: Vec::new(),
        }
    }

    pub fn fold(&self) -> &Fold {
        &self.fold
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn uid(&self) -> Uid {
        self.uid
    }

    pub fn head(&self) -> Seq {
        self.head
    }

    pub fn exists(&self) -> bool {
        self.head > Seq::BEFORE_FIRST
    }

    /// Stages a message in a commit of its own, after which its reader starts.
    pub fn admit(&mut self, message: Message, creating_with: Option<Json>) -> Seq {
        let (message, files) = StoredMessage::split(message);
        self.begin_commit(files);
        self.stage(creating_with.map(|initial_data| Record::Created { initial_data }));
        self.stage([Record::Admitted(message)]);
        self.head
    }

    /// Everything staged between two writes, and two admissions, is one commit.
    pub fn stage(&mut self, records: impl IntoIterator<Item = Record>) {
        for record in records {
            let record = if self.has_older_readers {
                record.for_older_readers(self.now())
            } else {
                Some(record.abridged(&self.fold.state))
            };
            let Some(record) = record else { continue };
            if self
                .unwritten
                .last()
                .is_none_or(|commit| matches!(commit.records.last(), Some(Record::Admitted(_))))
            {
                self.begin_commit(Vec::new());
            }
            let watched = self.fold.watched_waits();
            if let Some(commit) = self.unwritten.last_mut() {
                self.fold.apply(&record, commit.seq, commit.at, &commit.files);
                commit.files.extend(record.result_files().iter().map(|file| file.data.clone()));
                // Here, so that no way of beginning or ending a wait can leave its letters out.
                let owed = self.fold.approval_letters(&watched, &record, self.uid);
                commit.records.push(record);
                for record in owed {
                    self.fold.apply(&record, commit.seq, commit.at, &commit.files);
                    commit.records.push(record);
                }
            }
        }
    }

    fn begin_commit(&mut self, files: Vec<Bytes>) {
        self.head = self.head.next();
        self.unwritten.push(Commit { seq: self.head, at: self.now(), records: Vec::new(), files });
    }

    pub(super) fn take_unwritten(&mut self) -> Vec<Arc<Commit>> {
        let share = |mut commit: Commit| {
            // Readers' tails keep it.
            commit.records.shrink_to_fit();
            Arc::new(commit)
        };
        std::mem::take(&mut self.unwritten).into_iter().map(share).collect()
    }

    pub(super) fn checkpoint_if_due(&mut self) -> Option<Cached> {
        if !self.fold.is_worth_a_checkpoint(self.head.0.saturating_sub(self.checkpointed.0)) {
            return None;
        }
        self.checkpointed = self.head;
        Some(Cached::new(self.uid, self.head, self.fold.to_checkpoint()?))
    }

    pub(super) fn take_agenda_changes(&mut self) -> Vec<AgendaChange> {
        let wanted = self.fold.agenda();
        wanted.changes_since(std::mem::replace(&mut self.stored_agenda, wanted))
    }

    /// Folds whatever is stored that it has not seen.
    pub(super) async fn load(&mut self, store: &dyn Store, found: Found) -> Result<(), Error> {
        if !self.exists() {
            (self.fold, self.head) = store.shortcut(found.log, found.head).await?;
            self.checkpointed = self.head;
        }
        store.fold(found.log, &mut self.fold, self.head, found.head, Cuts::default()).await?;
        (self.log, self.uid, self.head) = (Some(found.log), found.log.uid, found.head);
        self.stored_agenda = self.fold.agenda();
        Ok(())
    }

    /// Nothing may be unwritten.
    pub(super) async fn rewind(
        &mut self,
        store: &dyn Store,
        log: LogId,
        cut: Cut,
        plan: impl FnOnce(&Fold) -> Option<Plans>,
    ) -> Result<(), Error> {
        let (mut fold, mut cuts) = (Fold::default(), store.cuts(log).await?);
        cuts.0.push((self.head.next(), cut));
        store.fold(log, &mut fold, Seq::BEFORE_FIRST, self.head, cuts).await?;
        (self.fold, self.checkpointed) = (fold, Seq::BEFORE_FIRST);
        self.stage(self.fold.rewinding(cut, self.now(), plan));
        Ok(())
    }

    /// The message that was admitted with this idempotency key.
    pub async fn admitted_with_key(
        &self,
        store: &dyn Store,
        key: &str,
    ) -> Result<Option<(Seq, Message)>, Error> {
        let has_key = |commit: &&Commit| {
            commit.admitted().is_some_and(|message| message.key.as_deref() == Some(key))
        };
        let message = |commit: &Commit| {
            commit.admitted().map(|message| (commit.seq, message.join(&commit.files)))
        };
        if let Some(commit) = self.unwritten.iter().find(has_key) {
            return Ok(message(commit));
        }
        let Some(log) = self.log else { return Ok(None) };
        let Some(seq) = store.admitted_with_key(log, key).await? else { return Ok(None) };
        let Some(mut commit) = store.read(log, seq.previous(), 1).await?.pop() else {
            return Ok(None);
        };
        commit.files = store.files_of(log, &commit).await?;
        Ok(message(&commit))
    }
}
