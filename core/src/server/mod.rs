//! Serves an agent over HTTP in Flue's streaming protocol, so that `@flue/sdk` and `@flue/react`
//! work with it unchanged. It needs the feature `server`.
//!
//! ```no_run
//! use pothook::prelude::*;
//! use pothook::server::{Access, AccessRequest, AgentRouter, Denial, Grant};
//! # #[agent] fn support() { use_model("openai/gpt-5-mini"); }
//! # async fn customer_of(_: &str) -> Option<String> { None }
//! # async fn serve(runtime: Runtime) -> Result<(), Box<dyn std::error::Error>> {
//!
//! let access = Access::decide(async |request: AccessRequest| {
//!     let token = request.bearer_token().ok_or(Denial::Unauthenticated)?;
//!     let customer = customer_of(token).await.ok_or(Denial::Unauthenticated)?;
//!     if request.conversation_id() != customer {
//!         return Err(Denial::Forbidden);
//!     }
//!     Ok(Grant::new().initial_data(serde_json::json!({ "customer": customer })))
//! });
//! let app = axum::Router::new().nest("/agents/support", AgentRouter::new(&runtime, support(), access).build()?);
//! pothook::server::serve(tokio::net::TcpListener::bind("127.0.0.1:3000").await?, app, &runtime).await?;
//! # Ok(()) }
//! ```
//!
//! # A route of your own
//!
//! Three calls give it the access rules, limits and errors of the built-in routes. [`AgentRouter::guard`] asks your
//! [`Access`], [`Limits::read_json`] reads the body, and [`Granted::dispatch`] sends the message.
//!
//! ```
//! use axum::extract::{Path, Request, State};
//! use pothook::server::{Action, AgentRouter, Problem};
//!
//! async fn ask(State(router): State<AgentRouter>, Path(id): Path<String>, request: Request) -> Result<String, Problem> {
//!     let (parts, body) = request.into_parts();
//!     let granted = router.guard(&parts, &id, Action::Send).await?;
//!     let body = router.request_limits().read_json(&parts, body).await?;
//!     let question = body["question"].as_str().ok_or_else(|| Problem::invalid("`question` must be text"))?;
//!     let receipt = granted.dispatch(question.into(), None).await?;
//!     Ok(granted.conversation().read(&receipt).await?.text().to_owned())
//! }
//!
//! fn routes(router: AgentRouter) -> Result<axum::Router, pothook::Error> {
//!     let built_in = router.clone().build()?;
//!     Ok(axum::Router::new().nest("/agents/support", built_in).route("/ask/{id}", axum::routing::post(ask)).with_state(router))
//! }
//! ```

mod access;
pub(crate) mod attachment;
mod body;
mod body_size;
mod chunks;
mod guard;
mod history;
mod limits;
mod problem;
mod query;
mod routes;
mod schema_size;
mod send;
mod serve;
pub(crate) mod signals;
mod updates;
mod url;
mod waits;
pub(crate) mod wire;

use std::collections::BTreeSet;
use std::sync::Arc;

#[cfg(feature = "cli")]
pub(crate) use access::bearer_token;
pub use access::{Access, AccessRequest, Action, Denial, Grant};
pub use guard::Granted;
pub use limits::Limits;
pub use problem::Problem;
pub use serve::{Serve, serve};
pub use url::request_url;

use crate::{Agent, Error, Runtime};

/// Builds the routes of one agent, to be mounted anywhere in an axum application.
///
/// It is also what the other protocols are given, so that one agent has one set of rules.
#[derive(Clone, Debug)]
#[must_use]
pub struct AgentRouter {
    runtime: Runtime,
    agent: Agent,
    access: Access,
    limits: Limits,
    openings: BTreeSet<Opening>,
}

/// What a router does only when it is told to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Opening {
    Signals,
    AnswerSchemas,
    Decisions,
    Answers,
    Subagents,
    ClientTools,
}

impl AgentRouter {
    /// There is no default for `access`: decide who may do what, or say that anyone may.
    pub fn new(runtime: &Runtime, agent: Agent, access: Access) -> Self {
        Self {
            runtime: runtime.clone(),
            agent,
            access,
            limits: Limits::new(),
            openings: BTreeSet::new(),
        }
    }

    /// Lets callers send signals. Tools trust a signal's attributes, so turn this on only where
    /// every caller is code of your own.
    pub fn accept_signals(self) -> Self {
        self.open(Opening::Signals)
    }

    /// Lets a send ask for a [typed answer](crate::Message::answer_schema). The model reads the caller's schema,
    /// descriptions and all.
    pub fn accept_answer_schemas(self) -> Self {
        self.open(Opening::AnswerSchemas)
    }

    /// Lets callers list and decide approvals, where `access` grants [`Action::Decide`]. A callback that
    /// never looks at the action would let customers approve their own refunds.
    pub fn accept_decisions(self) -> Self {
        self.open(Opening::Decisions)
    }

    /// Lets callers list and answer the calls of outside tools, where `access` grants [`Action::Answer`].
    pub fn accept_answers(self) -> Self {
        self.open(Opening::Answers)
    }

    /// Lets a front end [offer tools](crate::Message::offer) of its own, and so also [accepts answers](Self::accept_answers).
    /// The model reads their descriptions, so a caller can steer it with them.
    pub fn accept_client_tools(self) -> Self {
        self.open(Opening::ClientTools).accept_answers()
    }

    /// Lets whoever may read a conversation also read what its subagents say and call, at
    /// `/{id}/tasks/{toolCallId}`.
    pub fn show_subagents(self) -> Self {
        self.open(Opening::Subagents)
    }

    fn open(mut self, opening: Opening) -> Self {
        self.openings.insert(opening);
        self
    }

    /// Sets the limits on requests.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The agent that it serves. It fails if that is not registered with the runtime.
    pub fn agent(&self) -> Result<&Agent, Error> {
        self.runtime.check_registered(&self.agent).map(|()| &self.agent)
    }

    /// Its [limits](Self::limits), which read a request's body.
    pub fn request_limits(&self) -> &Limits {
        &self.limits
    }

    /// The routes. It fails if the agent is not registered with the runtime.
    pub fn build<S: Clone + Send + Sync + 'static>(self) -> Result<axum::Router<S>, Error> {
        self.agent()?;
        Ok(routes::router(Arc::new(self)))
    }
}
