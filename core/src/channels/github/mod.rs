//! GitHub's webhooks inwards, and comments on issues and pull requests outwards.

mod api;
mod app;
mod comments;
mod events;
pub(super) mod hook;
mod issue;
mod mentions;
mod parts;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::secrets::Secrets;
use super::{Intake, SetupError, setup};
use api::Api;
use app::App;
use comments::{Account, Author};

/// GitHub waits for ten seconds, which include the way here and back.
const ANSWER_TIME: Duration = Duration::from_secs(9);

/// A webhook's secret, and the account or app that comments. Clones share its rate limits.
#[derive(Clone)]
#[must_use]
pub struct GitHub {
    secrets: Secrets,
    api: Api,
    author: Author,
}

impl GitHub {
    /// Comments as the account `login`, whose access token this is. All that this account does is ignored.
    pub fn from_token(webhook_secret: &str, login: &str, token: &str) -> Result<Self, SetupError> {
        if login.trim().is_empty() {
            return Err(SetupError::new("the login of the token's account cannot be empty"));
        }
        let account = Account { login: login.trim().into(), token: setup::bearer(token)? };
        Self::new(webhook_secret, Author::Account(account))
    }

    /// Comments as a GitHub App, in each repository where that is installed. `private_key` is the text of its PEM file.
    pub fn from_app(
        webhook_secret: &str,
        client_id: &str,
        private_key: &str,
    ) -> Result<Self, SetupError> {
        Self::new(webhook_secret, Author::App(Arc::new(App::new(client_id, private_key)?)))
    }

    fn new(webhook_secret: &str, author: Author) -> Result<Self, SetupError> {
        Self { secrets: Secrets::default(), api: Api::new()?, author }.also_accept(webhook_secret)
    }

    /// Accepts another webhook secret too, while one replaces the other.
    pub fn also_accept(self, webhook_secret: &str) -> Result<Self, SetupError> {
        Ok(Self { secrets: self.secrets.with(webhook_secret.as_bytes())?, ..self })
    }

    /// Replaces `https://api.github.com`, as with `https://HOST/api/v3` for GitHub Enterprise Server.
    pub fn base_url(mut self, url: &str) -> Result<Self, SetupError> {
        self.api.base = setup::web_url(url)?;
        Ok(self)
    }

    /// The route for the webhook's payload URL.
    pub fn router<S: Clone + Send + Sync + 'static>(&self, intake: Intake) -> axum::Router<S> {
        let github = self.clone();
        intake.route(ANSWER_TIME, async move |intake, request| {
            let signature = request.header("x-hub-signature-256")?.strip_prefix("sha256=");
            let signature = signature.and_then(|digits| hex::decode(digits).ok());
            github.secrets.verify(&[&request.body], signature.as_slice())?;
            let event = request.header("x-github-event")?;
            events::receive(&intake, event, request.json_or_form()?, github.author.login()).await
        })
    }
}

impl fmt::Debug for GitHub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GitHub").field("login", &self.author.login()).finish_non_exhaustive()
    }
}
