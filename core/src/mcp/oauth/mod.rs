//! OAuth's client credentials grant, as MCP's authorization extension uses it.

mod discovery;
mod grant;
mod tokens;
mod web;

use std::fmt;

use secrecy::SecretString;

pub(super) use discovery::bearer_parameter;
pub(super) use tokens::{Token, Tokens};

/// An OAuth client, for [`McpConnection::client_credentials`](super::McpConnection::client_credentials).
///
/// By default the MCP server names the authorization server, and so decides where the secret goes.
/// [`issuer`](Self::issuer) or [`token_url`](Self::token_url) takes that choice from it.
#[derive(Clone)]
#[must_use]
pub struct ClientCredentials {
    id: String,
    secret: SecretString,
    scopes: Option<Vec<String>>,
    authority: Authority,
}

/// Who gives out the tokens.
#[derive(Clone)]
enum Authority {
    NamedByServer,
    Issuer(String),
    TokenUrl(String),
}

impl ClientCredentials {
    /// A client that is registered with the authorization server.
    pub fn new(id: impl Into<String>, secret: impl Into<String>) -> Self {
        let (id, secret) = (id.into(), secret.into().into());
        Self { id, secret, scopes: None, authority: Authority::NamedByServer }
    }

    /// Asks for these scopes, and not for those that the MCP server suggests.
    pub fn scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { scopes: Some(scopes.into_iter().map(Into::into).collect()), ..self }
    }

    /// Uses the token endpoint in this authorization server's metadata.
    pub fn issuer(self, url: impl Into<String>) -> Self {
        Self { authority: Authority::Issuer(url.into()), ..self }
    }

    /// Uses this token endpoint, and reads no metadata.
    pub fn token_url(self, url: impl Into<String>) -> Self {
        Self { authority: Authority::TokenUrl(url.into()), ..self }
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        match &self.authority {
            Authority::Issuer(url) | Authority::TokenUrl(url) if web::secure_url(url).is_err() => {
                Err("needs an `issuer` or `token_url` on HTTPS, or on this machine")
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for ClientCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientCredentials").field("id", &self.id).finish_non_exhaustive()
    }
}
