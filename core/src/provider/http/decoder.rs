//! What the protocols share in reading an answer.

use serde::Deserialize;
use serde_json::Value;

use super::classify;
use super::draft::Body;
use crate::provider::{Output, ProviderError, StopReason};

/// A request that is ready to send, and the decoder of its answer.
pub(super) struct Prepared {
    pub(super) path: Vec<String>,
    pub(super) query: Option<(&'static str, &'static str)>,
    pub(super) body: Body,
    pub(super) decoder: Box<dyn Decoder>,
}

pub(super) trait Decoder: Send {
    /// Takes one event's data, which starts like a JSON object.
    fn event(&mut self, data: &str, output: &Output) -> Result<Pulse, ProviderError>;

    /// The server has sent `[DONE]`.
    fn done(&mut self) {}

    /// Gives the answer that an error's body amounts to, if it does.
    fn recover(self: Box<Self>, _error: &str, _: &Output) -> Option<StopReason> {
        None
    }

    fn finish(self: Box<Self>, output: &Output) -> Result<StopReason, ProviderError>;
}

/// What an event says about its stream.
pub(super) enum Pulse {
    Progress,
    /// It says nothing, so it does not hold off the idle timeout.
    KeepAlive,
    Last,
}

pub(super) fn parse<'a, T: Deserialize<'a>>(data: &'a str) -> Result<T, ProviderError> {
    let unreadable =
        |error| ProviderError::transient(format!("an event cannot be read ({error}): {data}"));
    serde_json::from_str(data).map_err(|error| {
        if error.is_eof() {
            cut_short()
        } else {
            classify::if_error(data).unwrap_or_else(|| unreadable(error))
        }
    })
}

pub(super) fn cut_short() -> ProviderError {
    ProviderError::transient("the stream ended before the answer did")
}

pub(super) fn overflowed() -> ProviderError {
    ProviderError::context_overflow("the context window filled up during the answer")
}

/// Arguments as text, from a server that may send them as an object, as null, or not at all.
pub(super) fn arguments_text(arguments: Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Reports a page that has its address under `url` or `uri`. Anything else is passed over.
pub(super) fn cite(page: &Value, output: &Output) {
    if let Some(url) = page["url"].as_str().or(page["uri"].as_str()) {
        output.source(url, page["title"].as_str().unwrap_or_default());
    }
}

/// Reports each page of a list.
pub(super) fn cite_all(pages: &Value, output: &Output) {
    pages.as_array().into_iter().flatten().for_each(|page| cite(page, output));
}
