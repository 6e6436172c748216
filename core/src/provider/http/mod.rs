//! The providers that speak HTTP. Each protocol has a module that writes requests and reads events.

mod account;
mod arguments;
#[cfg(feature = "bedrock")]
mod aws_events;
mod chat;
mod classify;
mod converse;
mod decoder;
mod dialects;
mod draft;
mod endpoint;
mod exchange;
mod gemini;
mod messages;
mod parts;
pub mod protocol;
mod recipe;
mod report;
mod responses;
mod seal;
#[cfg(test)]
mod tests;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use account::{Account, Key};
use dialects::VENDORS;
pub(crate) use dialects::conventional_name;
pub(crate) use draft::StemSlot;
use endpoint::Endpoint;
use protocol::Protocol;
use serde_json::Value;

use super::dialect::Dialect;
use super::{ModelInfo, Output, Provider, ProviderError, Request, StopReason};
use crate::base::error::{Error, ErrorKind};
use crate::base::failure::Failure;

/// A server that speaks OpenAI's chat completions.
pub type OpenAiCompatible = HttpProvider<protocol::ChatCompletions>;
/// A server that speaks OpenAI's Responses API.
pub type OpenAiResponses = HttpProvider<protocol::Responses>;
/// A server that speaks Anthropic's Messages API.
pub type AnthropicMessages = HttpProvider<protocol::Messages>;
/// A server that speaks Google's Gemini API.
pub type Gemini = HttpProvider<protocol::GenerateContent>;
/// A server that speaks Amazon Bedrock's Converse API. It needs the feature `bedrock`.
#[cfg(feature = "bedrock")]
pub type BedrockConverse = HttpProvider<protocol::Converse>;

/// A provider on one of the built-in protocols. Name it by its alias, such as [`OpenAiCompatible`].
///
/// ```
/// use pothook::provider::{ModelInfo, OpenAiCompatible};
/// use pothook::{Rates, Runtime};
///
/// let local = OpenAiCompatible::new("local", "http://127.0.0.1:8080/v1")
///     .model("qwen", ModelInfo::new().context_window(32_000).rates(Rates::per_million(0.1, 0.4)));
/// let groq = OpenAiCompatible::built_in("groq")?.header("x-team", "search");
/// let builder = Runtime::builder().provider(local).provider(groq);
/// # Ok::<(), pothook::Error>(())
/// ```
#[must_use]
pub struct HttpProvider<P> {
    endpoint: Endpoint,
    protocol: PhantomData<fn() -> P>,
}

impl<P: Protocol> HttpProvider<P> {
    /// The provider `name` at `base_url`, which includes the API's version, as in
    /// `https://api.example.com/v1`. It sends no key until it is given one.
    pub fn new(name: impl Into<String>, base_url: impl Into<String>) -> Self {
        Self {
            endpoint: Endpoint::new(P::WIRE, Account::new(name.into(), Some(base_url.into()))),
            protocol: PhantomData,
        }
    }

    /// A built-in vendor, with its URL, key variable, dialects and catalog, to change and register.
    pub fn built_in(name: &str) -> Result<Self, Error> {
        let mut on_protocol = VENDORS.iter().filter(|vendor| vendor.wire == P::WIRE);
        let names: Vec<_> = on_protocol.clone().map(|vendor| vendor.name).collect();
        let vendor = on_protocol.find(|vendor| vendor.name == name).ok_or_else(|| {
            Error::new(
                ErrorKind::Config,
                format!(
                    "{name:?} is not built in on this protocol; these are: {}",
                    names.join(", ")
                ),
            )
        })?;
        Ok(Self { endpoint: Endpoint::of(vendor), protocol: PhantomData })
    }

    /// Sends requests somewhere else, such as to a gateway.
    pub fn base_url(mut self, base_url: impl Into<String>) -> Self {
        self.endpoint.account.base_url = Some(base_url.into());
        self
    }

    /// Sets the key.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.endpoint.account.key = Key::Fixed(key.into().into());
        self
    }

    /// Asks for the key before each request, for tokens that expire. A failure is retried. Azure and
    /// Vertex get it as a bearer token.
    pub fn api_key_with<F, Fut>(mut self, resolve: F) -> Self
    where
        F: FnOnce() -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<String, Failure>> + Send + 'static,
    {
        self.endpoint.account.key = Key::Resolved(Arc::new(move || Box::pin(resolve.clone()())));
        self
    }

    /// Adds a header to each request. Its value is treated as a secret.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.endpoint.headers.push((name.into(), value.into().into()));
        self
    }

    /// Says what is known about a model. What `info` sets takes the place of the catalog's value.
    pub fn model(mut self, name: impl Into<String>, info: ModelInfo) -> Self {
        self.endpoint.models.insert(name.into(), info);
        self
    }

    /// Corrects what is assumed of the server. The function gets each model's name, without the
    /// provider's, and the dialect that it would have otherwise.
    ///
    /// ```
    /// use pothook::provider::OpenAiCompatible;
    /// use pothook::provider::dialect::{ThinkingEcho, When};
    ///
    /// let vllm = OpenAiCompatible::new("vllm", "http://127.0.0.1:8000/v1").dialect(|model, dialect| {
    ///     dialect.thinking_echo = ThinkingEcho::Reasoning;
    ///     if model == "judge" {
    ///         dialect.takes_sampling = When::Never;
    ///     }
    /// });
    /// ```
    pub fn dialect(mut self, correct: impl Fn(&str, &mut Dialect) + Send + Sync + 'static) -> Self {
        self.endpoint.corrections.push(Box::new(correct));
        self
    }

    /// Merges a JSON object into each request's body, as [`Model::extra_body`](crate::Model::extra_body)
    /// does, and before that.
    pub fn extra_body(mut self, fields: Value) -> Self {
        self.endpoint.extra_body.push(fields);
        self
    }

    /// Sets how long to wait for the first event, and between events, by default five minutes.
    /// Keep-alives do not count as events.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.endpoint.idle_timeout = timeout;
        self
    }
}

impl OpenAiCompatible {
    /// Takes a stream that ends with neither a `finish_reason` nor `[DONE]` for a whole answer. This
    /// hides answers that were really cut, so use it only for a server that sends neither.
    pub fn allow_missing_finish_reason(self) -> Self {
        self.dialect(|_, dialect| dialect.sends_finish_reason = false)
    }
}

impl<P: Protocol> Provider for HttpProvider<P> {
    fn name(&self) -> &str {
        self.endpoint.name()
    }

    fn model_info(&self, model: &str) -> ModelInfo {
        self.endpoint.model_info(model)
    }

    fn respond(
        &self,
        request: &Request,
        output: &Output,
    ) -> impl Future<Output = Result<StopReason, ProviderError>> + Send {
        self.endpoint.respond(request, output)
    }
}

impl<P> fmt::Debug for HttpProvider<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpProvider").field("name", &self.endpoint.name()).finish_non_exhaustive()
    }
}

/// Where a vendor has two rows, the first comes first.
pub(super) fn built_in_endpoints() -> impl Iterator<Item = impl Provider> {
    VENDORS.iter().map(Endpoint::of)
}
