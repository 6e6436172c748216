//! A picture of a conversation that keeps up with its log.

use std::fmt;

use futures_util::future::{BoxFuture, select_all};
use serde_json::Value;

use super::feed::deleted;
use super::{Conversation, Reader};
use crate::base::error::Error;
use crate::base::ids::{Seq, SubmissionId};
use crate::view::{Exchange, Exchanges, Task};

const PAGE: usize = 128;

/// A conversation as it stood at one moment, which [`changed`](Self::changed) moves on.
///
/// It is for code that draws a whole conversation. Nothing can slip in between its past and what follows, and a
/// rewind or a repeated model call simply gives another picture. It holds all the messages in memory.
///
/// ```no_run
/// # async fn show(chat: pothook::Conversation) -> Result<(), pothook::Error> {
/// chat.dispatch("Hello.").await?;
/// let mut watch = chat.watch().await?;
/// loop {
///     for exchange in watch.exchanges() {
///         println!("> {}\n{}", exchange.message().text(), exchange.reply().text());
///     }
///     watch.changed().await?;
/// }
/// # }
/// ```
pub struct Watch {
    chat: Conversation,
    /// `None` before the first message.
    root: Option<Picture>,
}

/// Of one log.
struct Picture {
    reader: Reader,
    after: Seq,
    exchanges: Exchanges,
    subagents: Vec<(Task, Picture)>,
}

impl Conversation {
    /// Reads the whole conversation, to follow it from there. One that has had no message has no exchanges.
    pub async fn watch(&self) -> Result<Watch, Error> {
        let mut watch = Watch { chat: self.clone(), root: None };
        watch.catch_up().await?;
        Ok(watch)
    }
}

impl Watch {
    /// Every message with what has come of it, oldest first.
    pub fn exchanges(&self) -> &[Exchange] {
        self.root.as_ref().map_or(&[], |root| &root.exchanges.all)
    }

    /// That of one submission, unless it has been rewound.
    pub fn exchange(&self, submission: SubmissionId) -> Option<&Exchange> {
        self.root.as_ref()?.exchanges.get(submission)
    }

    /// The name and the work of the subagent that a `task` call runs, also in a subagent's own exchange.
    /// Those of the exchanges that had settled before the watch began are left out.
    pub fn subagent(&self, exchange: &Exchange, call_id: &str) -> Option<(&str, &Exchange)> {
        self.root.as_ref()?.subagent(exchange.submission_id(), call_id)
    }

    /// A [persistent state](crate::use_persistent_state()), once a setter has written it. It is not meant for clients.
    pub fn state(&self, key: &str) -> Option<&Value> {
        Some(self.root.as_ref()?.exchanges.state.get(key)?)
    }

    /// The messages that [rewinds](Conversation::rewind) have taken back, without their replies.
    ///
    /// This is for authors of front ends whose clients post their whole history, to tell a late repeat from something new.
    pub fn rewound(&self) -> &[Exchange] {
        self.root.as_ref().map_or(&[], |root| &root.exchanges.rewound)
    }

    /// Takes in whatever has been stored by now, and waits for nothing more.
    pub async fn catch_up(&mut self) -> Result<(), Error> {
        // Opening a reader asks the store, which knows what other replicas have just written.
        let reader = self.chat.reader().await?;
        match (&mut self.root, reader) {
            (Some(root), _) => root.catch_up().await,
            (None, Some(reader)) => {
                self.root = Some(Picture::of(reader).await?);
                Ok(())
            }
            (None, None) => Ok(()),
        }
    }

    /// Waits until more is stored, and takes it in. It gives [`NotFound`](crate::ErrorKind::NotFound) for a
    /// conversation that has been deleted, or that has had no message.
    pub async fn changed(&mut self) -> Result<(), Error> {
        let Some(root) = &mut self.root else {
            self.catch_up().await?;
            return self.root.as_ref().map(drop).ok_or_else(|| self.chat.missing());
        };
        let waiting = self.chat.runtime.shared().begin_waiting_for(&self.chat.address)?;
        root.grows().await?;
        drop(waiting);
        root.catch_up().await
    }
}

impl Picture {
    async fn of(reader: Reader) -> Result<Self, Error> {
        let (exchanges, subagents) = (Exchanges::default(), Vec::new());
        let mut picture = Self { reader, after: Seq::BEFORE_FIRST, exchanges, subagents };
        picture.draw_anew().await?;
        picture.catch_up().await?;
        Ok(picture)
    }

    async fn draw_anew(&mut self) -> Result<(), Error> {
        let (mut fresh, uid, head) = (Exchanges::default(), self.reader.uid(), self.reader.head());
        let cuts = self.reader.cuts(head).await?;
        self.reader
            .replay(Seq::BEFORE_FIRST, head, |commit| {
                if cuts.leave(commit) < commit.records.len() {
                    fresh.note_voided(uid, commit);
                }
                fresh.apply(uid, &cuts.apply(commit));
            })
            .await?;
        let mut tasks = std::mem::take(&mut fresh.tasks);
        tasks.retain(|task| fresh.get(task.submission).is_some_and(|it| it.outcome().is_none()));
        fresh.tasks = tasks;
        self.exchanges = fresh;
        (self.after, self.subagents) = (head, Vec::new());
        Ok(())
    }

    fn catch_up(&mut self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async {
            let head = self.reader.head();
            while self.after < head {
                let page = self.reader.page(self.after, PAGE).await?;
                if page.iter().any(|commit| commit.cut().is_some()) {
                    self.draw_anew().await?;
                    continue;
                }
                self.after = page.last().ok_or_else(deleted)?.seq;
                for commit in &page {
                    self.exchanges.apply(self.reader.uid(), commit);
                }
            }
            self.follow_new_tasks().await?;
            for (task, child) in &mut self.subagents {
                if child.is_at_work() {
                    // Another replica's children grow without a word to this one.
                    drop(self.reader.child(&task.child).await?);
                    child.catch_up().await?;
                }
            }
            Ok(())
        })
    }

    /// A task leaves the list only once it is followed, so that a dropped future loses none.
    async fn follow_new_tasks(&mut self) -> Result<(), Error> {
        while let Some(task) = self.exchanges.tasks.last() {
            let is_new = self.subagents.iter().all(|(known, _)| known.child != task.child);
            let child = match self.reader.child(&task.child).await?.filter(|_| is_new) {
                Some(reader) => Some(Self::of(reader).await?),
                None => None,
            };
            self.subagents.extend(self.exchanges.tasks.pop().zip(child));
        }
        Ok(())
    }

    fn is_at_work(&self) -> bool {
        self.exchanges.all.last().is_none_or(|exchange| exchange.outcome().is_none())
    }

    fn grows(&self) -> BoxFuture<'_, Result<(), Error>> {
        let own: BoxFuture<'_, _> = Box::pin(self.reader.passes(self.after));
        let working =
            self.subagents.iter().map(|(_, child)| child).filter(|child| child.is_at_work());
        let first = select_all([own].into_iter().chain(working.map(Self::grows)));
        Box::pin(async { first.await.0 })
    }

    fn subagent(&self, submission: SubmissionId, call: &str) -> Option<(&str, &Exchange)> {
        self.subagents.iter().rev().find_map(|(task, child)| {
            if task.submission == submission && task.link.call == call {
                Some((task.link.subagent.as_str(), child.exchanges.all.first()?))
            } else {
                child.subagent(submission, call)
            }
        })
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").field("chat", &self.chat).finish_non_exhaustive()
    }
}
