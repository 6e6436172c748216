//! The token that a connection's requests share, and when it is replaced.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use reqwest::Client;
use secrecy::SecretString;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::discovery::discover;
use super::grant::Grant;
use super::{Authority, ClientCredentials};

/// A token is replaced this long before it expires, or at half its life if that is later.
const MARGIN: Duration = Duration::from_mins(1);

pub(in crate::mcp) struct Tokens {
    pub(in crate::mcp) credentials: ClientCredentials,
    /// Held during a renewal.
    state: Mutex<State>,
    /// How many renewals have ended, so that a request can tell that it has waited for one.
    renewals: AtomicU64,
}

#[derive(Default)]
struct State {
    /// Found once, so that a server cannot later send the secret elsewhere.
    grant: Option<Grant>,
    token: Option<Arc<Token>>,
    last_problem: Option<String>,
}

pub(in crate::mcp) struct Token {
    pub(in crate::mcp) secret: SecretString,
    asked_at: Instant,
    lifetime: Option<Duration>,
}

impl Token {
    fn is_fresh(&self) -> bool {
        let early = |lifetime: Duration| lifetime.saturating_sub(MARGIN).max(lifetime / 2);
        self.lifetime.is_none_or(|lifetime| self.asked_at.elapsed() < early(lifetime))
    }

    fn is_valid(&self) -> bool {
        self.lifetime.is_none_or(|lifetime| self.asked_at.elapsed() < lifetime)
    }
}

impl Tokens {
    pub(in crate::mcp) fn new(credentials: ClientCredentials) -> Self {
        Self { credentials, state: Mutex::default(), renewals: AtomicU64::new(0) }
    }

    /// The token for a first attempt. There is none until the server has said where to get one.
    pub(in crate::mcp) async fn current(
        &self,
        http: &Client,
        server: &str,
    ) -> Result<Option<Arc<Token>>, String> {
        let seen = self.renewals.load(Ordering::Relaxed);
        let mut state = self.state.lock().await;
        if state.grant.is_none() && matches!(self.credentials.authority, Authority::NamedByServer) {
            return Ok(None);
        }
        self.fresh(&mut state, seen, http, server, "").await.map(Some)
    }

    /// The token for a second attempt, after the server has answered `refused` with `challenge`.
    pub(in crate::mcp) async fn replace(
        &self,
        http: &Client,
        server: &str,
        refused: Option<&Arc<Token>>,
        challenge: &str,
    ) -> Result<Arc<Token>, String> {
        let seen = self.renewals.load(Ordering::Relaxed);
        let mut state = self.state.lock().await;
        // Another request may have replaced it already.
        state.token.take_if(|token| refused.is_some_and(|refused| Arc::ptr_eq(token, refused)));
        self.fresh(&mut state, seen, http, server, challenge).await
    }

    async fn fresh(
        &self,
        state: &mut State,
        renewals_seen: u64,
        http: &Client,
        server: &str,
        challenge: &str,
    ) -> Result<Arc<Token>, String> {
        let has_waited = self.renewals.load(Ordering::Relaxed) != renewals_seen;
        let outcome = match (&state.token, &state.last_problem) {
            (Some(token), _) if token.is_fresh() => Ok(token.clone()),
            (_, Some(problem)) if has_waited => Err(problem.clone()),
            (Some(token), None) if has_waited => Ok(token.clone()),
            _ => {
                let outcome = self.renew(state, http, server, challenge).await;
                state.last_problem = outcome.as_ref().err().cloned();
                self.renewals.fetch_add(1, Ordering::Relaxed);
                outcome
            }
        };
        // An early renewal can fail without harm.
        outcome.or_else(|problem| state.token.clone().filter(|old| old.is_valid()).ok_or(problem))
    }

    async fn renew(
        &self,
        state: &mut State,
        http: &Client,
        server: &str,
        challenge: &str,
    ) -> Result<Arc<Token>, String> {
        let grant = match &mut state.grant {
            Some(grant) => grant,
            unknown => unknown.insert(discover(http, server, &self.credentials, challenge).await?),
        };
        let asked_at = Instant::now();
        let issued = grant.ask(http, &self.credentials).await?;
        let token = Token { secret: issued.token, asked_at, lifetime: issued.lifetime };
        Ok(state.token.insert(Arc::new(token)).clone())
    }
}
