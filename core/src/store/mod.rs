//! Where logs are kept.

mod codec;
mod sqlite;

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;

pub(crate) use sqlite::Sqlite;

use crate::conversation::Commit;
use crate::error::Error;
use crate::ids::{Address, Seq, Uid};

/// So that a reader's page stays small, however large the messages are.
const PAGE_BYTES: usize = 1 << 20;

pub(crate) type Pending<T> = BoxFuture<'static, Result<T, Error>>;

/// A stored conversation's identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LogId {
    pub(crate) row: i64,
    pub(crate) uid: Uid,
}

pub(crate) enum Target {
    New(Address, Uid),
    Existing(LogId),
}

pub(crate) struct Append {
    pub(crate) target: Target,
    pub(crate) commits: Vec<Arc<Commit>>,
    /// Whether the conversation now has unsettled work, if that has changed.
    pub(crate) becomes_busy: Option<bool>,
}

pub(crate) trait Store: Send + Sync {
    /// The conversation at `address`, and its last commit.
    fn find(&self, address: &Address) -> Pending<Option<(LogId, Seq)>>;

    /// Resolves once all the commits are durable. None is stored without the others.
    fn append(&self, append: Append) -> Pending<LogId>;

    /// The commits after `after`, without their files: up to `limit`, or about `PAGE_BYTES`.
    fn read(&self, log: LogId, after: Seq, limit: usize) -> Pending<Vec<Commit>>;

    /// The attachments of the message that `commit` admitted.
    fn files(&self, log: LogId, commit: Seq) -> Pending<Vec<Bytes>>;

    /// The commit that admitted a message with this idempotency key.
    fn admitted_with_key(&self, log: LogId, key: &str) -> Pending<Option<Seq>>;

    /// The conversations with unsettled work.
    fn busy(&self) -> Pending<Vec<Address>>;

    /// Finishes the writes under way, and lets go of the database.
    fn close(&self);
}
