//! What the four protocols share.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::ser::{SerializeMap, Serializer};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::classify;
use crate::digest::Digest;
use crate::message::Attachment;
use crate::model::Thinking;
use crate::provider::{Block, Output, ProviderError, Request, StopReason};

/// A request that is ready to send, and the decoder of its answer.
pub(super) struct Prepared {
    pub(super) path: Vec<String>,
    pub(super) query: Option<(&'static str, &'static str)>,
    pub(super) body: Vec<u8>,
    pub(super) decoder: Box<dyn Decoder>,
}

pub(super) trait Decoder: Send {
    /// Takes one event's data, which starts like a JSON object.
    fn event(&mut self, data: &str, output: &Output) -> Result<Frame, ProviderError>;

    fn finish(self: Box<Self>, output: &Output) -> Result<StopReason, ProviderError>;
}

pub(super) enum Frame {
    Progress,
    /// It says nothing, so it does not hold off the idle timeout.
    KeepAlive,
    Last,
}

pub(super) fn parse<'a, T: Deserialize<'a>>(data: &'a str) -> Result<T, ProviderError> {
    let unreadable =
        |error| ProviderError::transient(format!("an event cannot be read ({error}): {data}"));
    serde_json::from_str(data)
        .map_err(|error| classify::if_error(data).unwrap_or_else(|| unreadable(error)))
}

pub(super) fn cut_short() -> ProviderError {
    ProviderError::transient("the stream ended before the answer did")
}

pub(super) fn overflowed() -> ProviderError {
    ProviderError::context_overflow("the context window filled up during the answer")
}

/// Leaves out settings that are null or empty, which providers refuse, and puts the history last,
/// so that one request starts with the bytes of the one before.
pub(super) fn body(settings: &Value, history_key: &str, history: &impl Serialize) -> Vec<u8> {
    let is_set = |value: &Value| {
        !value.is_null() && value != "" && value.as_array().is_none_or(|items| !items.is_empty())
    };
    let mut bytes = Vec::new();
    let mut serializer = serde_json::Serializer::new(&mut bytes);
    let written = serializer.serialize_map(None).and_then(|mut map| {
        let mut settings =
            settings.as_object().into_iter().flatten().filter(|(_, value)| is_set(value));
        settings.try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.serialize_entry(history_key, history)?;
        map.end()
    });
    debug_assert!(written.is_ok(), "JSON with string keys always serialises");
    bytes
}

/// What a provider wants back with a block. It is stored, so variants can only be added.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Seal {
    Signature(String),
    Redacted(String),
    ThoughtSignature(String),
    ReasoningDetails(Vec<Value>),
    ExtraContent(Value),
    ReasoningItem { id: String, encrypted: Option<String>, summary: Vec<Value> },
    Item { id: Option<String>, phase: Option<String> },
}

impl Seal {
    pub(super) fn put(&self, output: &Output) {
        if let Ok(token) = serde_json::to_string(self) {
            output.seal(token);
        }
    }

    /// Only the model that made a seal can check it.
    pub(super) fn of(block: &Block, made_by: &str, request: &Request) -> Option<Self> {
        serde_json::from_str(block.seal.as_deref().filter(|_| made_by == request.model_spec())?)
            .ok()
    }
}

/// The tool-call ids that a provider takes.
#[derive(Clone, Copy)]
pub(super) enum IdRule {
    AtMost(usize),
    WordOfAtMost(usize),
    NineAlphanumerics,
}

impl IdRule {
    /// The id itself where it fits, and otherwise one derived from it alone.
    pub(super) fn fit(self, id: &str) -> Cow<'_, str> {
        const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
        let fits = match self {
            Self::AtMost(length) => id.len() <= length,
            Self::WordOfAtMost(length) => {
                id.len() <= length
                    && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
            }
            Self::NineAlphanumerics => {
                id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
            }
        };
        if fits {
            return id.into();
        }
        let quotients =
            std::iter::successors(Some(Digest::of(&[id.as_bytes()]).0), |rest| Some(rest / 62));
        quotients.take(9).map(|rest| char::from(DIGITS[(rest % 62) as usize])).collect()
    }
}

pub(super) enum UserPart<'a> {
    Text(Cow<'a, str>),
    Image(&'a Attachment),
    Pdf(&'a Attachment),
}

/// A user's turn without empty text, and with a note for each file that the model cannot read.
pub(super) fn user_parts<'a>(
    text: &'a str,
    attachments: &'a [Attachment],
    request: &Request,
    takes_pdfs: bool,
) -> Vec<UserPart<'a>> {
    let part = |file: &'a Attachment| match (file.is_pdf(), takes_pdfs, request.info.reads_images) {
        (true, true, _) => UserPart::Pdf(file),
        (false, _, None | Some(true)) => UserPart::Image(file),
        _ => UserPart::Text(
            format!(
                "[An attachment of type {} was left out: you cannot read it.]",
                file.media_type()
            )
            .into(),
        ),
    };
    let text = (!text.trim().is_empty()).then(|| UserPart::Text(text.into()));
    text.into_iter().chain(attachments.iter().map(part)).collect()
}

pub(super) fn base64(file: &Attachment) -> String {
    STANDARD.encode(file.data())
}

pub(super) fn data_url(file: &Attachment) -> String {
    format!("data:{};base64,{}", file.media_type(), base64(file))
}

pub(super) fn pdf_name(file: &Attachment) -> &str {
    file.filename().unwrap_or("document.pdf")
}

/// For protocols that have no way to mark a result as an error.
pub(super) fn result_text(result: &crate::provider::ToolResult) -> Cow<'_, str> {
    if result.is_error {
        format!("Error: {}", result.text).into()
    } else {
        result.text.as_str().into()
    }
}

/// For models that take a number of tokens instead of a level.
pub(super) fn thinking_budget(level: Thinking) -> u64 {
    match level {
        Thinking::Off => 0,
        Thinking::Minimal => 1024,
        Thinking::Low => 2048,
        Thinking::Medium => 8192,
        Thinking::High => 16_384,
        Thinking::XHigh => 24_576,
    }
}

/// Arguments as text, from a server that may send them as an object, as null, or not at all.
pub(super) fn arguments_text(arguments: Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}
