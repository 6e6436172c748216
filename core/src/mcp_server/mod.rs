//! Offers agents as the tools of a Model Context Protocol server, so that editors and other agents can call them.
//! It needs the feature `mcp-server`.
//!
//! ```no_run
//! use pothook::mcp_server::McpServer;
//! use pothook::prelude::*;
//! use pothook::server::{Access, AgentRouter};
//!
//! /// Answers questions about our refund rules.
//! #[agent]
//! fn support() {
//!     use_model("openai/gpt-5-mini");
//! }
//!
//! # async fn serve(runtime: Runtime) -> Result<(), Box<dyn std::error::Error>> {
//! let mcp = McpServer::new().agent(AgentRouter::new(&runtime, support(), Access::open_to_all()));
//! let app = axum::Router::new().nest("/mcp", mcp.build()?);
//! pothook::server::serve(tokio::net::TcpListener::bind("127.0.0.1:3000").await?, app, &runtime).await?;
//! # Ok(()) }
//! ```

mod call;
mod definition;
mod handler;
mod http;
mod open_calls;
mod origin;
mod outcome;
mod progress;
mod stdio;
mod toolbox;
mod waits;

use std::io;

use pothook::Error;
use pothook::server::AgentRouter;
use tokio::io::{AsyncRead, AsyncWrite};

use origin::Origins;
use toolbox::Toolbox;

/// Builds an MCP server in which each agent is a tool of its name.
///
/// A tool takes `message`, and optionally `conversationId` and `initialData`. It gives the reply's text and the
/// conversation's id.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct McpServer {
    routers: Vec<AgentRouter>,
    origins: Origins,
}

impl McpServer {
    /// A server without tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the router's agent, in place of any other of that name. The router's access rules and limits apply.
    ///
    /// Callers read the agent's [description](pothook::Agent::description), and never its prompt.
    pub fn agent(mut self, router: AgentRouter) -> Self {
        self.routers.push(router);
        self
    }

    /// Lets in the web pages of one origin, such as `https://app.example`. Other pages get 403.
    /// Editors and other programs send no `Origin`, and need nothing.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.allow(origin.into());
        self
    }

    /// The route for streamable HTTP, to be nested at a path such as `/mcp`. It fails if an agent is not registered
    /// with its runtime.
    pub fn build<S: Clone + Send + Sync + 'static>(self) -> Result<axum::Router<S>, Error> {
        Ok(http::router(Toolbox::new(self.routers)?, self.origins))
    }

    /// Serves the one client that has started this process, until `input` ends. Work that is under way then is not
    /// aborted. It fails if an agent is not registered with its runtime.
    ///
    /// Give it Tokio's stdin and stdout, and let nothing else write to stdout. An access callback sees a request
    /// without headers.
    pub async fn serve_stdio(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        stdio::serve(Toolbox::new(self.routers).map_err(io::Error::other)?, input, output).await
    }
}
