//! Where logs are kept.

mod agendas;
mod append;
mod cache;
mod checksum;
mod codec;
#[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "only PostgreSQL has peers"))]
mod peers;
#[cfg(feature = "postgres")]
mod postgres;
mod reading;
mod sqlite;

use std::path::Path;

use bytes::Bytes;
use futures_util::future::BoxFuture;

pub(crate) use agendas::{Agendas, AgentNames, Claim};
pub(crate) use append::{Append, Fence, RootFence, Work};
pub(crate) use cache::{Bookmark, Cached};
pub(crate) use codec::damaged;
pub(crate) use peers::{Answer, Notice, Parcel, Peers, Replica, RequestId};
#[cfg(feature = "postgres")]
pub(crate) use postgres::{Postgres, PostgresSettings};
pub(crate) use sqlite::{Location, Sqlite};

use crate::base::error::Error;
use crate::base::ids::{Address, Seq, Uid};
use crate::base::time::Timestamp;
use crate::conversation::{Commit, ConversationStatus, Cuts};

/// So that a reader's page stays small, however large the messages are.
const PAGE_BYTES: usize = 1 << 20;

pub(crate) type Pending<T> = BoxFuture<'static, Result<T, Error>>;

/// A stored conversation's identity. A row's number is never used again, and later ones are higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LogId {
    pub(crate) row: i64,
    pub(crate) uid: Uid,
}

#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub(crate) log: LogId,
    pub(crate) head: Seq,
    pub(crate) fence: Fence,
    pub(crate) owner: Owner,
}

/// Who holds the lease on a conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "a file has one owner"))]
pub(crate) enum Owner {
    Nobody,
    ThisReplica,
    AnotherReplica,
}

pub(crate) struct Listed {
    pub(crate) row: i64,
    pub(crate) id: String,
    pub(crate) status: ConversationStatus,
    pub(crate) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,
}

/// A conversation, and when it last began or ended work or a wait.
#[cfg(feature = "cli")]
pub(crate) struct Active {
    pub(crate) log: LogId,
    pub(crate) id: String,
    pub(crate) status: ConversationStatus,
    pub(crate) at: Timestamp,
}

pub(crate) trait Store: Send + Sync {
    fn find(&self, address: &Address) -> Pending<Option<Found>>;

    /// Resolves once all of it is durable. No part is stored without the others.
    fn append(&self, append: Append) -> Pending<LogId>;

    /// Creates a conversation and then its children, all or none. It is `false` if the address is taken.
    fn create_family(&self, logs: Vec<Append>) -> Pending<bool>;

    /// A log's rewinds.
    fn cuts(&self, log: LogId) -> Pending<Cuts>;

    /// The commits after `after`, without their files: at least one if there is any, and at most `limit` or about `PAGE_BYTES`.
    fn read(&self, log: LogId, after: Seq, limit: usize) -> Pending<Vec<Commit>>;

    fn checkpoint(&self, log: LogId) -> Pending<Option<Cached>>;

    /// All of a log's, in order.
    fn bookmarks(&self, log: LogId) -> Pending<Vec<Cached>>;

    /// The last one that has no more than `position` messages before it.
    #[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only the routes read pages"))]
    fn bookmark_before(&self, log: LogId, position: usize) -> Pending<Option<Cached>>;

    /// Replaces any that are there, and does nothing once the log is deleted.
    #[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only the routes read pages"))]
    fn add_bookmarks(&self, log: LogId, bookmarks: Vec<Bookmark>) -> Pending<()>;

    /// The attachments that were stored with `commit`.
    fn files(&self, log: LogId, commit: Seq) -> Pending<Vec<Bytes>>;

    /// The commit that admitted a message with this idempotency key.
    fn admitted_with_key(&self, log: LogId, key: &str) -> Pending<Option<Seq>>;

    /// An agent's conversations with a row below `before`, newest first.
    fn list(
        &self,
        agent: &str,
        status: Option<ConversationStatus>,
        before: i64,
        limit: usize,
    ) -> Pending<Vec<Listed>>;

    /// An agent's conversations, the latest first. It scans them, since an index would cost every submission.
    #[cfg(feature = "cli")]
    fn last_active(&self, agent: &str, limit: usize) -> Pending<Vec<Active>>;

    /// The logs with a row above `after`, children's too, in order and each with its head.
    fn logs(&self, after: i64, limit: usize) -> Pending<Vec<(Address, LogId, Seq)>>;

    /// Writes a whole copy of the database to a new file, while it is in use.
    fn backup(&self, to: &Path) -> Pending<()>;

    /// Removes a conversation with all that belongs to it, its children too.
    fn delete(
        &self,
        address: &Address,
        log: LogId,
        fence: Fence,
        answer: Option<Answer>,
    ) -> Pending<()>;

    /// The conversations with unsettled work that are this runtime's to run.
    fn busy(&self) -> Pending<Vec<Address>>;

    fn agendas(&self) -> &dyn Agendas;

    /// `None` where no other runtime can use the database, so what is in memory is never stale.
    fn peers(&self) -> Option<&dyn Peers> {
        None
    }

    /// Lets go of the database, after the writes under way. It need not be awaited, and never blocks.
    fn close(&self) -> Pending<()>;
}

/// In the query's text, because a partial index is not used for a parameter.
fn status_condition(status: Option<ConversationStatus>) -> String {
    status.map(|status| format!("AND status = '{}'", status.name())).unwrap_or_default()
}

fn integer(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
