//! Runs conversations: one task for each that has work, and handles for those who call them.

mod alarms;
pub(crate) mod archive;
mod backlog;
mod builder;
mod cache_watch;
mod check;
mod command;
mod deadlock;
pub(crate) mod dry_render;
mod events;
mod feed;
mod finding;
mod fork;
mod handle;
mod host;
mod inbox;
#[cfg(feature = "cli")]
mod inspection;
mod listing;
mod metrics;
pub(crate) mod outbox;
mod pacing;
#[cfg(feature = "server")]
pub(crate) mod pages;
mod reader;
mod registry;
mod retention;
mod retry;
mod routing;
mod shared;
mod steps;
mod subagents;
mod task;
mod telemetry;
mod test_clock;
mod timers;
mod verify;
mod waiting;
mod watch;
mod writer;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use builder::RuntimeBuilder;
pub(crate) use command::Admission;
#[cfg(feature = "server")]
pub(crate) use command::Condition;
pub use events::Events;
pub use finding::Finding;
pub use fork::Fork;
pub use handle::Conversation;
pub use inbox::{InboxEntry, InboxListing, InboxPage};
pub use listing::{ConversationInfo, ConversationPage, Listing, PageToken};
pub use outbox::{ApprovalContext, DeadLetter, SettledContext};
pub(crate) use reader::Reader;
pub use retry::Retry;
#[cfg(feature = "cli")]
pub(crate) use shared::Duty;
use shared::Shared;
pub use test_clock::Clock;
pub use timers::DueTimer;
pub use waiting::Deciding;
pub use watch::Watch;

use crate::agent::Agent;
use crate::base::error::Error;
use crate::base::ids::Address;

/// Runs agents on one database. Clones share it, and two runtimes share nothing.
///
/// Dropping the last clone, and the last [`Conversation`], stops all work as a crash would, and the
/// database closes a moment later. Prefer [`shutdown`](Self::shutdown).
#[derive(Clone)]
pub struct Runtime(Arc<Handles>);

/// Conversations' tasks hold `Shared` too, so only this can tell when callers have let go.
struct Handles(Arc<Shared>, Holder);

#[derive(PartialEq)]
enum Holder {
    Application,
    /// A tool or hook, which does not keep the runtime running.
    Conversation,
}

impl Drop for Handles {
    fn drop(&mut self) {
        if self.1 == Holder::Application {
            self.0.stopping.cancel();
            self.0.halted.cancel();
            drop(self.0.store.close());
        }
    }
}

impl Runtime {
    /// Starts to describe a runtime.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    /// A handle to the conversation `id` of `agent`. The id is any text that is not blank, up to 512
    /// bytes, and the conversation exists from its first message on.
    ///
    /// Only the name of `agent` counts here. Its limits are those that it was registered with.
    pub fn conversation(&self, agent: Agent, id: impl Into<String>) -> Conversation {
        Conversation::new(self.clone(), Address { agent: agent.name, id: id.into().into() })
    }

    /// Lists the conversations of `agent`.
    ///
    /// ```no_run
    /// # async fn example(runtime: pothook::Runtime, agent: pothook::Agent) -> Result<(), pothook::Error> {
    /// let first = runtime.conversations(agent.clone()).limit(20).await?;
    /// if let Some(token) = first.next() {
    ///     let second = runtime.conversations(agent).limit(20).after(token).await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn conversations(&self, agent: Agent) -> Listing {
        Listing::new(self.clone(), agent.name)
    }

    /// Lists every approval and outside call that waits, across all conversations of all agents.
    ///
    /// ```no_run
    /// # async fn example(runtime: pothook::Runtime) -> Result<(), pothook::Error> {
    /// for entry in runtime.inbox().limit(20).await?.entries() {
    ///     for approval in entry.approvals() {
    ///         println!("{} wants {} {}", entry.conversation().id(), approval.tool(), approval.input());
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    pub fn inbox(&self) -> InboxListing {
        InboxListing::new(self.clone())
    }

    /// Deletes each conversation of `agent` that has no unsettled work, timer or letter, and in which nothing has been
    /// stored for `idle_for`. Returns how many there were. Each goes in a transaction of its own.
    pub async fn delete_idle(&self, agent: Agent, idle_for: Duration) -> Result<u64, Error> {
        retention::delete_idle(self, agent, idle_for).await
    }

    /// Writes a copy of a SQLite database to a new file, while work goes on. To restore it, start a
    /// runtime on the copy. PostgreSQL has `pg_dump` for this.
    pub async fn backup(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.shared().store.backup(path.as_ref()).await
    }

    /// Reads everything that is stored, of every agent, and lists what is damaged.
    pub async fn verify(&self) -> Result<Vec<Finding>, Error> {
        verify::verify(&*self.shared().store).await
    }

    /// Refuses new messages, lets the tools, hooks and model calls under way finish, and closes the
    /// database. Another replica, or the next runtime, goes on from there.
    ///
    /// What is still running after the [grace period](RuntimeBuilder::shutdown_grace) is cancelled,
    /// and recovered as after a crash. Readers that are still waiting get an error.
    pub async fn shutdown(&self) {
        let shared = self.shared().clone();
        shared.stopping.cancel();
        shared.tasks.close();
        let _ = tokio::time::timeout(shared.settings.shutdown_grace, shared.tasks.wait()).await;
        shared.halted.cancel();
        shared.tasks.wait().await;
        if let Some(peers) = shared.store.peers() {
            // If the database is away, the lease runs out instead.
            let _ = peers.resign().await;
        }
        let _ = shared.store.close().await;
    }

    #[cfg(feature = "server")]
    pub(crate) fn check_registered(&self, agent: &Agent) -> Result<(), Error> {
        self.shared().agent(agent.name()).map(drop)
    }

    /// Whether it takes messages, and its database answers.
    #[cfg(feature = "server")]
    pub(crate) async fn check_ready(&self) -> Result<(), Error> {
        self.check_open()?;
        self.shared().store.find(&Address { agent: "".into(), id: "".into() }).await.map(drop)
    }

    #[cfg(feature = "server")]
    pub(crate) fn shutdown_grace(&self) -> Duration {
        self.shared().settings.shutdown_grace
    }

    fn borrowing(shared: Arc<Shared>) -> Self {
        Self(Arc::new(Handles(shared, Holder::Conversation)))
    }

    /// A running tool or hook may still dispatch during a shutdown.
    fn check_open(&self) -> Result<(), Error> {
        let end = if self.0.1 == Holder::Application {
            &self.shared().stopping
        } else {
            &self.shared().halted
        };
        if end.is_cancelled() { Err(Error::shutting_down()) } else { Ok(()) }
    }

    fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime")
            .field("agents", &self.shared().agents.keys())
            .finish_non_exhaustive()
    }
}
