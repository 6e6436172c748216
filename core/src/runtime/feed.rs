//! Tells a conversation's readers what is durable. A slow reader costs nothing here: it finds its
//! place gone from the short tail, and reads from the store.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::conversation::Commit;
use crate::error::Error;
use crate::ids::{Address, Seq};
use crate::store::LogId;

const TAIL_COMMITS: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Feeds(Arc<Mutex<HashMap<Address, Weak<Feed>>>>);

impl Feeds {
    pub(super) fn get(&self, address: &Address) -> Arc<Feed> {
        let mut feeds = self.0.lock();
        feeds.get(address).and_then(Weak::upgrade).unwrap_or_else(|| {
            let feed = Arc::new(Feed {
                address: address.clone(),
                tail: watch::Sender::default(),
                feeds: self.clone(),
            });
            feeds.insert(address.clone(), Arc::downgrade(&feed));
            feed
        })
    }
}

pub(super) struct Feed {
    pub(super) address: Address,
    tail: watch::Sender<Tail>,
    feeds: Feeds,
}

#[derive(Default)]
struct Tail {
    head: Option<(LogId, Seq)>,
    /// Consecutive commits.
    recent: VecDeque<Arc<Commit>>,
    failure: Option<Error>,
}

impl Feed {
    pub(super) fn head(&self) -> Option<(LogId, Seq)> {
        self.tail.borrow().head
    }

    pub(super) fn publish(&self, log: LogId, head: Seq, commits: &[Arc<Commit>]) {
        self.tail.send_modify(|tail| {
            tail.head = Some((log, tail.head.map_or(head, |(_, known)| known.max(head))));
            for commit in commits {
                if tail.recent.back().is_some_and(|last| last.seq.next() != commit.seq) {
                    tail.recent.clear();
                } else if tail.recent.len() == TAIL_COMMITS {
                    tail.recent.pop_front();
                }
                tail.recent.push_back(commit.clone());
            }
        });
    }

    /// The commits after `after`, if the tail starts early enough and has any.
    pub(super) fn recent(&self, after: Seq) -> Option<Vec<Arc<Commit>>> {
        let recent = &self.tail.borrow().recent;
        let next = recent.iter().position(|commit| commit.seq == after.next())?;
        Some(recent.range(next..).cloned().collect())
    }

    /// Tells readers that no more will come.
    pub(super) fn fail(&self, error: Error) {
        self.tail.send_modify(|tail| tail.failure = Some(error));
    }

    pub(super) async fn passes(&self, seq: Seq) -> Result<(), Error> {
        let has_passed = |tail: &Tail| tail.head.is_some_and(|(_, head)| head > seq);
        let mut changes = self.tail.subscribe();
        let tail = changes.wait_for(|tail| has_passed(tail) || tail.failure.is_some()).await;
        // The sender is `self.tail`, so it cannot be gone.
        tail.ok()
            .and_then(|tail| tail.failure.clone().filter(|_| !has_passed(&tail)))
            .map_or(Ok(()), Err)
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut feeds = self.feeds.0.lock();
        // A new feed may have taken the address since the last handle to this one went.
        if feeds.get(&self.address).is_some_and(|feed| feed.strong_count() == 0) {
            feeds.remove(&self.address);
        }
    }
}
