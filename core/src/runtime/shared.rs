//! What all the conversations of a runtime have in common.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::cache_watch::CacheWatch;

use super::Retry;
use super::alarms::Ringer;
use super::backlog::Backlog;
use super::deadlock::WaitsFor;
use super::feed::Feeds;
use super::outbox::Couriers;
use super::pacing::Lines;
use super::registry::Registry;
use super::telemetry::Telemetry;
use super::writer::Subscriber;
use crate::agent::Agent;
use crate::base::error::{Error, ErrorKind};

use crate::agent::render::Contexts;
use crate::agent::rule::Rule;
use crate::base::time::WallClock;
use crate::provider::Providers;
use crate::store::{AgentNames, Store};

pub(super) struct Shared {
    pub(super) agents: BTreeMap<Arc<str>, Agent>,
    pub(super) providers: Providers,
    pub(super) lines: Lines,
    pub(super) backlog: Backlog,
    pub(super) contexts: Contexts,
    pub(super) rules: Vec<Rule>,
    pub(super) waits_for: WaitsFor,
    pub(super) clock: WallClock,
    pub(super) ringer: Ringer,
    pub(super) couriers: Couriers,
    pub(super) settings: Settings,
    pub(super) store: Arc<dyn Store>,
    pub(super) registry: Registry,
    pub(super) feeds: Feeds,
    pub(super) cache_watch: CacheWatch,
    pub(super) telemetry: Telemetry,
    pub(super) subscribers: Arc<[Subscriber]>,
    pub(super) duty: Duty,
    pub(super) executor: tokio::runtime::Handle,
    pub(super) tasks: TaskTracker,
    /// No new step starts.
    pub(super) stopping: CancellationToken,
    /// Running steps are cancelled too.
    pub(super) halted: CancellationToken,
}

/// How much of its database's work a runtime takes on.
#[derive(Clone, Copy, Default, PartialEq)]
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only a command does less than all"))]
pub(crate) enum Duty {
    #[default]
    AllWork,
    /// Unfinished work is resumed only in a conversation that is given a command.
    WhatIsAsked,
    /// The same, but no `use_settled` callback runs, and a file must be there already.
    Upkeep,
    /// Nothing is migrated, and a file is opened beside its owner.
    Reading,
}

#[derive(Debug)]
pub(super) struct Settings {
    pub(super) max_backlog: usize,
    pub(super) max_queued: usize,
    pub(super) max_queued_bytes: usize,
    pub(super) max_parallel_tools: NonZeroUsize,
    pub(super) retry: Retry,
    pub(super) shutdown_grace: Duration,
    pub(super) letter_retry_time: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_backlog: 10_000,
            max_queued: 1000,
            max_queued_bytes: 64 << 20,
            max_parallel_tools: NonZeroUsize::new(16).unwrap_or(NonZeroUsize::MIN),
            retry: Retry::new(),
            shutdown_grace: Duration::from_secs(20),
            letter_retry_time: Duration::from_hours(24),
        }
    }
}

impl Shared {
    /// Whether it starts work that no caller has asked it for.
    pub(super) fn takes_up_work(&self) -> bool {
        self.duty == Duty::AllWork && !self.stopping.is_cancelled()
    }

    pub(super) fn agent_names(&self) -> AgentNames {
        self.agents.keys().cloned().collect()
    }

    pub(super) fn agent(&self, name: &str) -> Result<&Agent, Error> {
        self.agents.get(name).ok_or_else(|| {
            Error::new(ErrorKind::Config, format!("the agent {name:?} is not registered; give it to `Runtime::builder().agent(..)`"))
        })
    }
}
