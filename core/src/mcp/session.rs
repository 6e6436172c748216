//! A session with a server, which is made again when it has broken.

use std::sync::Arc;

use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::{Address, McpConnection, http};
use crate::error::with_causes;
use crate::process::command_without_secrets;

pub(super) type Client = Arc<RunningService<RoleClient, ()>>;

#[derive(Default)]
pub(super) struct Session(Mutex<Option<Client>>);

impl McpConnection {
    pub(super) async fn client(&self) -> Result<Client, String> {
        let mut session = self.session.0.lock().await;
        match &*session {
            Some(client) if !client.is_transport_closed() => Ok(client.clone()),
            _ => Ok(session.insert(Arc::new(self.connect().await?)).clone()),
        }
    }

    /// Makes the next request connect again, unless another has done that already.
    pub(super) async fn discard(&self, broken: &Client) {
        self.session.0.lock().await.take_if(|client| Arc::ptr_eq(client, broken));
    }

    async fn connect(&self) -> Result<RunningService<RoleClient, ()>, String> {
        let connected = match &self.address {
            Address::Url(url) => ().serve(http::transport(url, self)?).await,
            Address::Command { program, arguments } => {
                let mut command = command_without_secrets(program);
                command
                    .args(arguments)
                    .envs(self.variables.iter().map(|(name, value)| (name, value.expose_secret())));
                ().serve(
                    TokioChildProcess::new(command)
                        .map_err(|error| format!("{program:?} cannot be started: {error}"))?,
                )
                .await
            }
        };
        connected.map_err(|error| self.describe(&error))
    }

    /// A URL can hold a key, and these texts reach the model and the log.
    pub(super) fn describe(&self, error: &(dyn std::error::Error + 'static)) -> String {
        let url = if let Address::Url(url) = &self.address {
            reqwest::Url::parse(url).ok()
        } else {
            None
        };
        url.map_or_else(
            || with_causes(error),
            |url| with_causes(error).replace(url.as_str(), &url.origin().ascii_serialization()),
        )
    }
}
