//! One server: its address, its secrets and its models.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Url};
use secrecy::{ExposeSecret, SecretString};

use super::protocol::Wire;
use super::vendors::{Dialect, PLAIN, Vendor};
use super::wire::Prepared;
use super::{chat, exchange, gemini, messages, responses};
use crate::credentials::{Resolver, secret_header};

use crate::provider::{ModelInfo, Output, Provider, ProviderError, Request, StopReason, catalog};

const MAX_ERROR_CHARS: usize = 1000;
/// A shorter value is no secret, and replacing it would only garble the text.
const MIN_SECRET_BYTES: usize = 6;

pub(super) struct Endpoint {
    name: String,
    wire: Wire,
    vendor: Option<&'static Vendor>,
    pub(super) base_url: Option<String>,
    pub(super) key: Key,
    pub(super) headers: Vec<(String, SecretString)>,
    pub(super) models: BTreeMap<String, ModelInfo>,
    pub(super) dialect: Dialect,
    pub(super) idle_timeout: Duration,
    /// Built on first use, because loading the system's certificates takes a while.
    client: OnceLock<Result<Client, String>>,
}

pub(super) enum Key {
    FromEnvironment(&'static [&'static str]),
    Fixed(SecretString),
    Resolved(Resolver),
}

impl Endpoint {
    pub(super) fn new(name: String, wire: Wire, base_url: String) -> Self {
        Self {
            name,
            wire,
            vendor: None,
            base_url: Some(base_url),
            key: Key::FromEnvironment(&[]),
            headers: Vec::new(),
            models: BTreeMap::new(),
            dialect: PLAIN,
            idle_timeout: Duration::from_mins(5),
            client: OnceLock::new(),
        }
    }

    pub(super) fn of(vendor: &'static Vendor) -> Self {
        let (key, dialect) = (Key::FromEnvironment(vendor.key_variables), vendor.dialect);
        Self {
            vendor: Some(vendor),
            base_url: None,
            key,
            dialect,
            ..Self::new(vendor.name.into(), vendor.wire, String::new())
        }
    }

    pub(super) fn prepare(&self, request: &Request) -> Prepared {
        match self.wire {
            Wire::ChatCompletions => chat::prepare(request, self.dialect),
            Wire::Responses => responses::prepare(request),
            Wire::Messages => messages::prepare(request),
            Wire::GenerateContent => gemini::prepare(request),
        }
    }

    async fn key(&self) -> Result<Option<SecretString>, ProviderError> {
        let key = match &self.key {
            Key::FromEnvironment([]) => return Ok(None),
            Key::FromEnvironment(names) => names
                .iter()
                .find_map(|name| variable(name))
                .ok_or_else(|| self.needs(&names.join(" or ")))?,
            Key::Fixed(key) => key.expose_secret().into(),
            Key::Resolved(resolve) => resolve().await.map_err(|failure| {
                ProviderError::transient(format!("no key could be had: {failure}"))
            })?,
        };
        Ok(Some(key.trim().into()))
    }

    fn url(&self, prepared: &Prepared) -> Result<Url, ProviderError> {
        let template = self.vendor.map_or("", |vendor| vendor.base_url);
        let base = match (
            &self.base_url,
            template.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?))),
        ) {
            (Some(base), _) => base.clone(),
            (None, None) => template.into(),
            (None, Some((start, (placeholder, end)))) => {
                let (name, default) = placeholder
                    .split_once('=')
                    .map_or((placeholder, None), |(name, default)| (name, Some(default.into())));
                format!(
                    "{start}{}{end}",
                    variable(name).or(default).ok_or_else(|| self.needs(name))?
                )
            }
        };
        // The URL is left out of the error, as it may hold a password.
        let invalid = || {
            ProviderError::misconfigured(format!(
                "the base URL of the provider {:?} must be like https://host/v1",
                self.name
            ))
        };
        let mut url = Url::parse(&base)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(invalid)?;
        url.path_segments_mut().map_err(|()| invalid())?.pop_if_empty().extend(&prepared.path);
        if let Some((name, value)) = prepared.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        Ok(url)
    }

    fn headers(&self, key: Option<&SecretString>) -> Result<HeaderMap, ProviderError> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        let (key_header, prefix) = match self.wire {
            Wire::ChatCompletions | Wire::Responses => ("authorization", "Bearer "),
            Wire::GenerateContent => ("x-goog-api-key", ""),
            Wire::Messages => {
                headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
                ("x-api-key", "")
            }
        };
        let key = key.map(|key| (key_header, format!("{prefix}{}", key.expose_secret())));
        for (name, value) in key.into_iter().chain(
            self.headers.iter().map(|(name, value)| (name.as_str(), value.expose_secret().into())),
        ) {
            let (name, value) =
                secret_header(name, &value).map_err(ProviderError::misconfigured)?;
            headers.insert(name, value);
        }
        Ok(headers)
    }

    fn client(&self) -> Result<&Client, ProviderError> {
        self.client
            .get_or_init(crate::http_client::build)
            .as_ref()
            .map_err(ProviderError::misconfigured)
    }

    fn needs(&self, variables: &str) -> ProviderError {
        ProviderError::misconfigured(format!("set {variables} to use the provider {:?}", self.name))
    }

    /// Servers quote what they were sent, and errors are stored and logged.
    fn without_secrets(
        &self,
        mut error: ProviderError,
        key: Option<&SecretString>,
    ) -> ProviderError {
        let values = key.into_iter().chain(self.headers.iter().map(|(_, value)| value));
        for secret in values
            .filter_map(|value| value.expose_secret().rsplit(' ').next())
            .filter(|secret| secret.len() >= MIN_SECRET_BYTES)
        {
            error.message = error.message.replace(secret, "[redacted]");
        }
        error.message = error.message.chars().take(MAX_ERROR_CHARS).collect();
        error
    }
}

impl Provider for Endpoint {
    fn name(&self) -> &str {
        &self.name
    }

    fn model_info(&self, model: &str) -> ModelInfo {
        let listed = self.vendor.and_then(|vendor| catalog::look_up(vendor.name, model));
        self.models.get(model).cloned().unwrap_or_default().or(listed.unwrap_or_default())
    }

    async fn respond(
        &self,
        request: &Request,
        output: &Output,
    ) -> Result<StopReason, ProviderError> {
        let prepared = self.prepare(request);
        let (url, key) = match (self.url(&prepared), self.key().await) {
            (Err(url), Err(key)) => {
                return Err(ProviderError::misconfigured(format!("{url}, and {key}")));
            }
            (url, key) => (url?, key?),
        };
        let headers = self.headers(key.as_ref())?;
        let post = self.client()?.post(url).headers(headers).body(prepared.body);
        let answer = exchange::run(post, prepared.decoder, self.idle_timeout, output).await;
        answer.map_err(|error| self.without_secrets(error, key.as_ref()))
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
