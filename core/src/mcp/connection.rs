//! How to reach one server.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;

use super::http::Bearer;
use super::oauth::{ClientCredentials, Tokens};
use super::session::Session;
use crate::agent::tool::check_name;
use crate::base::failure::Failure;

/// How to reach one MCP server, for [`use_mcp_connection`](crate::use_mcp_connection()).
///
/// Clones share one session. So a connection that is made in the render lasts for one response, and
/// one that comes from a context lasts as long as the runtime, for all conversations together.
///
/// Its async methods connect when they need to, and fail with
/// [`ErrorKind::Equipment`](crate::ErrorKind::Equipment).
#[derive(Clone)]
#[must_use]
pub struct McpConnection {
    pub(super) name: String,
    pub(super) address: Address,
    pub(super) headers: Vec<(String, SecretString)>,
    pub(super) variables: Vec<(String, SecretString)>,
    pub(super) bearer: Option<Bearer>,
    pub(super) allowed: Option<Vec<String>>,
    pub(super) offers_resources: bool,
    pub(super) timeout: Duration,
    pub(super) is_optional: bool,
    pub(super) session: Arc<Session>,
}

#[derive(Clone)]
pub(super) enum Address {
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
            headers: Vec::new(),
            variables: Vec::new(),
            bearer: None,
            allowed: None,
            offers_resources: false,
            timeout,
            is_optional: false,
            session,
        }
    }

    /// Offers only these of the server's tools, in this order. One that it lacks is an error.
    pub fn tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { allowed: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Also offers the tools `mcp__NAME__list_resources` and `mcp__NAME__read_resource`. A server
    /// without resources is then an error.
    pub fn resources(self) -> Self {
        Self { offers_resources: true, ..self }
    }

    /// Asks for a bearer token before each HTTP request.
    pub fn token_with<F, Fut>(self, resolve: F) -> Self
    where
        F: FnOnce() -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<String, Failure>> + Send + 'static,
    {
        let bearer = Bearer::Resolved(Arc::new(move || Box::pin(resolve.clone()())));
        Self { bearer: Some(bearer), ..self }.with_own_session()
    }

    /// Gets bearer tokens with OAuth's client credentials grant, in place of
    /// [`token_with`](Self::token_with). Clones share one token, which is replaced before it
    /// expires and when the server refuses it.
    ///
    /// ```
    /// # use pothook::mcp::ClientCredentials;
    /// # use pothook::McpConnection;
    /// # let secret = "";
    /// let client = ClientCredentials::new("support-agent", secret).issuer("https://login.example");
    /// let tracker = McpConnection::http("tracker", "https://tracker.example/mcp").client_credentials(client);
    /// ```
    pub fn client_credentials(self, credentials: ClientCredentials) -> Self {
        let bearer = Bearer::ClientCredentials(Arc::new(Tokens::new(credentials)));
        Self { bearer: Some(bearer), ..self }.with_own_session()
    }

    /// Adds a header to each request of a server on HTTP.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into().into()));
        self.with_own_session()
    }

    /// Sets an environment variable of a server on stdio.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into().into()));
        self.with_own_session()
    }

    /// Other credentials must never ride on a session that a clone has opened.
    fn with_own_session(self) -> Self {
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

    pub(super) fn check(&self) -> Result<(), &'static str> {
        let name = &self.name;
        if name.is_empty()
            || name.len() > 32
            || name.contains("__")
            || check_name(&format!("_{name}")).is_err()
        {
            return Err("must be 1 to 32 ASCII letters, digits, `-` or single `_`");
        }
        let sets_authorization =
            self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        match (&self.address, &self.bearer) {
            (Address::Url(_), _) if !self.variables.is_empty() => {
                Err("is on HTTP, so it takes `header` and not `env`")
            }
            (Address::Url(_), Some(Bearer::ClientCredentials(_))) if sets_authorization => {
                Err("takes either `client_credentials` or an `Authorization` header")
            }
            (Address::Url(_), Some(Bearer::ClientCredentials(tokens))) => {
                tokens.credentials.check()
            }
            (Address::Command { .. }, Some(Bearer::ClientCredentials(_))) => {
                Err("is on stdio, so it takes `env` and not `client_credentials`")
            }
            (Address::Command { .. }, bearer) if !self.headers.is_empty() || bearer.is_some() => {
                Err("is on stdio, so it takes `env` and not `header` or `token_with`")
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for McpConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpConnection").field("name", &self.name).finish_non_exhaustive()
    }
}
