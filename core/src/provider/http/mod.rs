//! The providers that speak HTTP. Each protocol has a module that writes requests and reads events.

mod chat;
mod classify;
mod endpoint;
mod exchange;
mod gemini;
mod messages;
pub mod protocol;
mod responses;
#[cfg(test)]
mod tests;
mod vendors;
mod wire;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use endpoint::{Endpoint, Key};
use protocol::Protocol;
use vendors::VENDORS;

use super::{ModelInfo, Output, Provider, ProviderError, Request, StopReason};
use crate::error::{Error, ErrorKind};
use crate::failure::Failure;

/// A server that speaks OpenAI's chat completions.
pub type OpenAiCompatible = HttpProvider<protocol::ChatCompletions>;
/// A server that speaks OpenAI's Responses API.
pub type OpenAiResponses = HttpProvider<protocol::Responses>;
/// A server that speaks Anthropic's Messages API.
pub type AnthropicMessages = HttpProvider<protocol::Messages>;
/// A server that speaks Google's Gemini API.
pub type Gemini = HttpProvider<protocol::GenerateContent>;

/// A provider on one of the four protocols. Name it by its alias, such as [`OpenAiCompatible`].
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
            endpoint: Endpoint::new(name.into(), P::WIRE, base_url.into()),
            protocol: PhantomData,
        }
    }

    /// A built-in vendor, with its URL, key variable, quirks and catalog, to change and register.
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
        self.endpoint.base_url = Some(base_url.into());
        self
    }

    /// Sets the key.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.endpoint.key = Key::Fixed(key.into().into());
        self
    }

    /// Asks for the key before each request, for tokens that expire. A failure is retried.
    pub fn api_key_with<F, Fut>(mut self, resolve: F) -> Self
    where
        F: FnOnce() -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<String, Failure>> + Send + 'static,
    {
        self.endpoint.key = Key::Resolved(Arc::new(move || Box::pin(resolve.clone()())));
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

    /// Sets how long to wait for the first event, and between events, by default five minutes.
    /// Keep-alives do not count as events.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.endpoint.idle_timeout = timeout;
        self
    }
}

impl OpenAiCompatible {
    /// Takes a stream that ends without a `finish_reason` for a whole answer. This hides answers
    /// that were really cut, so use it only for a server that never sends one.
    pub fn allow_missing_finish_reason(mut self) -> Self {
        self.endpoint.dialect.sends_finish_reason = false;
        self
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
