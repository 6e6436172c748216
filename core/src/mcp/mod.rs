//! Tools from Model Context Protocol servers.

mod http;
mod session;
mod tools;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use pothook_macros::built_in_hook as hook;
use secrecy::SecretString;

use crate::credentials::Resolver;
use crate::failure::Failure;
use crate::hooks::use_frame;
use crate::tool::check_name;
use session::Session;

/// How to reach one MCP server, for [`use_mcp_connection`](crate::use_mcp_connection()).
///
/// Clones share one session. So a connection that is made in the render lasts for one response, and
/// one that comes from a context lasts as long as the runtime, for all conversations together.
#[derive(Clone)]
#[must_use]
pub struct McpConnection {
    name: String,
    address: Address,
    /// HTTP headers, or environment variables.
    settings: Vec<(String, SecretString)>,
    token: Option<Resolver>,
    allowed: Option<Vec<String>>,
    timeout: Duration,
    is_optional: bool,
    session: Arc<Session>,
}

#[derive(Clone)]
enum Address {
    Url(String),
    Command { program: String, arguments: Vec<String> },
}

impl McpConnection {
    /// A server on streamable HTTP. Its tools are named `mcp__NAME__TOOL`.
    pub fn http(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(name.into(), Address::Url(url.into()))
    }

    /// A server that is started as a child process. It inherits only `PATH`, `HOME`, and the
    /// variables for the locale, the time zone and the temporary and system folders.
    pub fn stdio(
        name: impl Into<String>,
        program: impl Into<String>,
        arguments: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self::new(
            name.into(),
            Address::Command {
                program: program.into(),
                arguments: arguments.into_iter().map(Into::into).collect(),
            },
        )
    }

    fn new(name: String, address: Address) -> Self {
        let (timeout, session) = (Duration::from_mins(1), Arc::default());
        Self {
            name,
            address,
            settings: Vec::new(),
            token: None,
            allowed: None,
            timeout,
            is_optional: false,
            session,
        }
    }

    /// Offers only these of the server's tools, in this order. One that it lacks is an error.
    pub fn tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allowed: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Asks for a bearer token before each HTTP request.
    pub fn token_with<F, Fut>(self, resolve: F) -> Self
    where
        F: FnOnce() -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<String, Failure>> + Send + 'static,
    {
        Self {
            token: Some(Arc::new(move || Box::pin(resolve.clone()()))),
            session: Arc::default(),
            ..self
        }
    }

    /// Adds a header to each request of a server on HTTP.
    pub fn header(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.setting(name.into(), value.into())
    }

    /// Sets an environment variable of a server on stdio.
    pub fn env(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.setting(name.into(), value.into())
    }

    /// Other credentials must never ride on a session that a clone has opened.
    fn setting(mut self, name: String, value: String) -> Self {
        self.settings.push((name, value.into()));
        Self { session: Arc::default(), ..self }
    }

    /// Sets how long connecting, and each call, may take, by default a minute.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Goes on without the server when it cannot be reached, and tells the model so.
    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }
}

impl fmt::Debug for McpConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpConnection").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Offers an MCP server's tools, from the next submission on. The server is asked for them before
/// the response's first model call.
///
/// ```
/// # use pothook::prelude::*;
/// #[hook]
/// fn use_issue_tracker() {
///     let tracker = McpConnection::http("tracker", "https://tracker.example/mcp");
///     use_mcp_connection(tracker.tools(["search", "create_issue"]).token_with(async || Ok(std::env::var("TRACKER_TOKEN")?)));
/// }
/// ```
#[hook]
#[track_caller]
pub fn use_mcp_connection(connection: McpConnection) {
    let (name, place) = (connection.name.clone(), Location::caller());
    use_frame().with(|declared| {
        declared.only_in_root("use_mcp_connection", place);
        if name.is_empty() || name.len() > 32 || name.contains("__") || check_name(&format!("_{name}")).is_err() {
            declared.problems.push(format!("`use_mcp_connection` at {place}: {name:?} must be 1 to 32 ASCII letters, digits, `-` or single `_`"));
        }
        match declared.connections.iter().find(|(other, ..)| *other == name) {
            Some(&(_, _, first)) => declared.declared_twice("use_mcp_connection", format_args!("the server {name:?}"), first, place),
            None => declared.connections.push((name, Box::new(|| Box::pin(tools::open(connection))), place)),
        }
    });
}
