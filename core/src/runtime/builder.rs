//! Describes a runtime, and starts it.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::alarms::Ringer;
use super::backlog::Backlog;
use super::cache_watch::CacheWatch;
use super::command::Command;
use super::deadlock::WaitsFor;
use super::feed::Feeds;
use super::outbox::Couriers;
use super::pacing::Lines;
use super::registry::Registry;
use super::routing::AsReplica;
use super::shared::{Duty, Settings, Shared};
use super::telemetry::{SpanContent, Telemetry};
use super::writer::Subscriber;
use super::{Clock, Handles, Holder, Retry, Runtime, alarms};
use crate::agent::Agent;
use crate::agent::render::{CallContext, Contexts};
use crate::agent::rule::{NextModel, NextTool, Rule, ToolRequest, ToolReturn, Verdict, callback};
use crate::base::error::{Error, ErrorKind};
use crate::base::failure::Failure;
use crate::provider::{ModelAnswer, Provider, Providers, Request};
use crate::store::{Location, Sqlite, Store};
use crate::view::RuntimeEvent;

/// The agents, providers, database and limits of a [`Runtime`].
#[derive(Default)]
#[must_use]
pub struct RuntimeBuilder {
    pub(crate) agents: Vec<Agent>,
    providers: Providers,
    lines: Lines,
    contexts: Contexts,
    rules: Vec<Rule>,
    clock: Option<Clock>,
    pub(crate) database: Option<PathBuf>,
    pub(crate) duty: Duty,
    telemetry: Telemetry,
    subscribers: Vec<Subscriber>,
    settings: Settings,
    #[cfg(feature = "postgres")]
    postgres: crate::store::PostgresSettings,
}

impl RuntimeBuilder {
    /// Registers an agent, so that it takes messages and its unfinished work is resumed.
    pub fn agent(mut self, agent: Agent) -> Self {
        self.agents.push(agent);
        self
    }

    /// Registers a provider under its name, in place of any other of that name.
    pub fn provider(mut self, provider: impl Provider) -> Self {
        self.providers.register(provider);
        self
    }

    /// Shares a value, such as a pool or a client, with every agent. There is one for each type.
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.contexts.insert(value);
        self
    }

    /// Gives every agent a policy, as [`use_tool_policy`](crate::use_tool_policy()) does, ahead of its own.
    pub fn tool_policy<F, Fut>(mut self, policy: F) -> Self
    where
        F: FnOnce(ToolRequest, CallContext) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<Verdict, Failure>> + Send + 'static,
    {
        self.rules.push(Rule::Policy(callback(policy)));
        self
    }

    /// Gives every agent a wrapper, as [`use_around_tool`](crate::use_around_tool()) does, ahead of its own.
    pub fn around_tool<F, Fut>(mut self, wrapper: F) -> Self
    where
        F: FnOnce(ToolRequest, NextTool) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<ToolReturn, Failure>> + Send + 'static,
    {
        self.rules.push(Rule::AroundTool(callback(wrapper)));
        self
    }

    /// Gives every agent a wrapper, as [`use_around_model`](crate::use_around_model()) does, ahead of its own.
    pub fn around_model<F, Fut>(mut self, wrapper: F) -> Self
    where
        F: FnOnce(Request, NextModel) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<ModelAnswer, Failure>> + Send + 'static,
    {
        self.rules.push(Rule::AroundModel(callback(wrapper)));
        self
    }

    /// Keeps conversations in this SQLite file, which is created if it is not there, or with the
    /// feature `postgres` at this `postgres://` URL. Without either they are kept in memory.
    pub fn database(mut self, path_or_url: impl AsRef<Path>) -> Self {
        self.database = Some(path_or_url.as_ref().into());
        self
    }

    /// Sets how long a replica may be silent before others take its work, by default 8 seconds and
    /// at least 0.2. They notice within an eighth of that.
    #[cfg(feature = "postgres")]
    pub fn lease(mut self, lease: Duration) -> Self {
        self.postgres.lease = lease.clamp(Duration::from_millis(200), Duration::from_hours(24));
        self
    }

    /// Sets the size of the PostgreSQL pool, by default 10. One more connection holds the lease.
    #[cfg(feature = "postgres")]
    pub fn max_database_connections(mut self, connections: usize) -> Self {
        self.postgres.connections = connections.clamp(1, 10_000);
        self
    }

    /// Sets how many calls to `model`, as `provider/model`, this runtime makes at a time. The rest wait in line.
    /// Without it, and below it, the limit follows the provider's refusals.
    pub fn max_concurrent_calls(mut self, model: impl Into<String>, calls: usize) -> Self {
        self.lines
            .ceilings
            .insert(model.into(), NonZeroUsize::new(calls).unwrap_or(NonZeroUsize::MIN));
        self
    }

    /// Sets in how many conversations this runtime may have work, by default 10,000. Past that, a message that would
    /// start work in another gets [`QueueFull`](ErrorKind::QueueFull).
    pub fn max_backlog(mut self, conversations: usize) -> Self {
        self.settings.max_backlog = conversations.max(1);
        self
    }

    /// Sets how many messages may wait in one conversation, by default 1,000.
    pub fn max_queued_messages(mut self, messages: usize) -> Self {
        self.settings.max_queued = messages.max(1);
        self
    }

    /// Sets how large the waiting messages of one conversation may be together, by default 64 MiB.
    pub fn max_queued_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_queued_bytes = bytes;
        self
    }

    /// Sets how many tools of one batch run at a time, by default 16.
    pub fn max_parallel_tools(mut self, tools: usize) -> Self {
        self.settings.max_parallel_tools = NonZeroUsize::new(tools).unwrap_or(NonZeroUsize::MIN);
        self
    }

    /// Sets how failed model calls are retried.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.settings.retry = retry;
        self
    }

    /// Sets how long [`Runtime::shutdown`] waits for running steps, by default 20 seconds.
    pub fn shutdown_grace(mut self, grace: Duration) -> Self {
        self.settings.shutdown_grace = grace;
        self
    }

    /// Sets how long a callback of [`use_settled`](crate::use_settled()) or
    /// [`use_approval_change`](crate::use_approval_change()) is retried before it is a
    /// [dead letter](crate::upkeep::DeadLetter), by default a day. It gets three attempts in any case.
    pub fn retry_letters_for(mut self, time: Duration) -> Self {
        self.settings.letter_retry_time = time;
        self
    }

    /// Runs on a clock that a test moves.
    pub fn clock(mut self, clock: &Clock) -> Self {
        self.clock = Some(clock.clone());
        self
    }

    /// Calls `subscriber` with each event of the conversations that this runtime runs, once the
    /// event is durable. It runs inside the conversation's task, so hand slow work to a channel.
    ///
    /// A crash can lose an event, and never repeats one. Subagents have no events of their own.
    ///
    /// ```
    /// use pothook::{Runtime, RuntimeEventKind};
    ///
    /// let builder = Runtime::builder().subscribe(|event| {
    ///     if let RuntimeEventKind::Settled(Ok(reply)) = event.kind() {
    ///         println!("{} used {} tokens", event.conversation_id(), reply.usage().total_tokens);
    ///     }
    /// });
    /// ```
    pub fn subscribe(mut self, subscriber: impl Fn(&RuntimeEvent) + Send + Sync + 'static) -> Self {
        self.subscribers.push(Box::new(subscriber));
        self
    }

    /// Puts prompts, messages, and the input and output of tools into spans.
    pub fn record_content_in_spans(mut self) -> Self {
        self.telemetry.content = SpanContent::Recorded;
        self
    }

    /// Calls `link` with the new span of each submission that has a
    /// [`traceparent`](crate::Message::traceparent), and that header, to set the span's parent in
    /// your version of OpenTelemetry. The example `otlp` shows how.
    pub fn link_traces(
        mut self,
        link: impl Fn(&tracing::Span, &str) + Send + Sync + 'static,
    ) -> Self {
        self.telemetry.link = Some(Box::new(link));
        self
    }

    /// Opens the database, and resumes all its unfinished work on the current Tokio runtime.
    pub async fn start(mut self) -> Result<Runtime, Error> {
        let database = self.database.take();
        let store: Arc<dyn Store> = match database
            .as_ref()
            .map(|path| path.to_string_lossy())
            .as_deref()
        {
            #[cfg(feature = "postgres")]
            Some(url) if is_postgres(url) && self.duty == Duty::Reading => {
                Arc::new(crate::store::Postgres::open_to_read(url, self.postgres).await?)
            }
            #[cfg(feature = "postgres")]
            Some(url) if is_postgres(url) => {
                Arc::new(crate::store::Postgres::open(url, self.postgres).await?)
            }
            Some(url) if is_no_path(url) => {
                let problem = if is_postgres(url) {
                    "a PostgreSQL database needs pothook's feature `postgres`"
                } else {
                    "the database must be the path of a SQLite file, or a postgres:// URL; name none to keep conversations in memory"
                };
                return Err(Error::new(ErrorKind::Config, problem));
            }
            _ => Arc::new(
                Sqlite::open(match database {
                    None => Location::Memory,
                    Some(path) if self.duty == Duty::Reading => Location::ReadOnlyFile(path),
                    Some(path) if self.duty == Duty::Upkeep => Location::ExistingFile(path),
                    Some(path) => Location::File(path),
                })
                .await?,
            ),
        };
        self.start_on(store).await
    }

    #[cfg(feature = "cli")]
    pub(crate) fn max_message_bytes(&self) -> usize {
        self.settings.max_queued_bytes
    }

    pub(crate) async fn start_on(self, store: Arc<dyn Store>) -> Result<Runtime, Error> {
        let misconfigured = |text: String| Error::new(ErrorKind::Config, text);
        let executor = tokio::runtime::Handle::try_current()
            .map_err(|error| misconfigured(error.to_string()))?;
        let mut agents = BTreeMap::new();
        for agent in self.agents {
            if let Some(Agent { name, .. }) = agents.insert(agent.name.clone(), agent) {
                return Err(misconfigured(format!(
                    "two agents are named {name:?}; rename one with `#[agent(name = \"..\")]`"
                )));
            }
        }
        let providers = self.providers.with_built_ins();
        self.lines.ceilings.keys().try_for_each(|model| providers.resolve(model).map(drop))?;
        let runtime = Runtime(Arc::new(Handles(
            Arc::new(Shared {
                agents,
                providers,
                lines: self.lines,
                backlog: Backlog::default(),
                contexts: self.contexts,
                rules: self.rules,
                waits_for: WaitsFor::default(),
                clock: self.clock.as_ref().map(|clock| clock.wall.clone()).unwrap_or_default(),
                ringer: Ringer::default(),
                couriers: Couriers::new(),
                settings: self.settings,
                store,
                registry: Registry::new(),
                feeds: Feeds::default(),
                cache_watch: CacheWatch::default(),
                telemetry: self.telemetry,
                subscribers: self.subscribers.into(),
                duty: self.duty,
                executor,
                tasks: TaskTracker::new(),
                stopping: CancellationToken::new(),
                halted: CancellationToken::new(),
            }),
            Holder::Application,
        )));
        let shared = runtime.shared();
        self.clock.inspect(|clock| clock.attach(shared));
        if shared.duty == Duty::AllWork {
            shared
                .store
                .busy()
                .await?
                .iter()
                .for_each(|address| shared.wake(address, Command::Resume));
            shared.executor.spawn(
                shared.stopping.clone().run_until_cancelled_owned(alarms::keep(shared.clone())),
            );
        }
        if let Some(peers) = shared.store.peers().filter(|_| shared.duty != Duty::Reading) {
            let attending = peers.attend(Arc::new(AsReplica(shared.clone())));
            shared.executor.spawn(shared.halted.clone().run_until_cancelled_owned(attending));
        }
        Ok(runtime)
    }
}

/// Other libraries take these, and here each would become a file with an odd name.
fn is_no_path(text: &str) -> bool {
    matches!(text, "" | ":memory:")
        || text.contains("://")
        || text.starts_with("sqlite:")
        || text.starts_with("file:")
}

fn is_postgres(url: &str) -> bool {
    url.starts_with("postgres://") || url.starts_with("postgresql://")
}

impl fmt::Debug for RuntimeBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuntimeBuilder")
            .field("agents", &self.agents)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
