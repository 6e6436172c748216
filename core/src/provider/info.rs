//! Facts about one model.

use super::dialect::{SchemaSubset, SchemaSupport, ToolLimit};
use super::{Channel, InPlace};
use crate::base::model::Thinking;
use crate::base::usage::Rates;

/// What is known about a model. Anything may be left out: without rates its cost is unknown, and
/// without a window its history is compacted only when the provider refuses it.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct ModelInfo {
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) rates: Option<Rates>,
    pub(crate) thinking: Option<ThinkingControl>,
    /// The levels that it has, as bits in the order of `EFFORTS`.
    pub(super) efforts: Option<u8>,
    pub(super) reads_images: Option<bool>,
    pub(super) takes_sampling: Option<bool>,
    pub(super) has_structured_output: Option<bool>,
    /// Only a built-in protocol sets it, since no other rewrites a schema.
    pub(super) answer_schemas: Option<(SchemaSupport, SchemaSubset)>,
    pub(super) has_hour_cache: bool,
    pub(super) in_place: Option<InPlace>,
    /// Only a built-in protocol sets it, since no other can write a base.
    pub(crate) channel: Option<(Channel, ToolLimit)>,
}

/// How a model is told how hard to think.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThinkingControl {
    /// It does not think, so no level is sent.
    Unsupported,
    /// By a named level. This is assumed of a model that nothing is known about.
    Levels,
    /// By a number of tokens, as older Claude and Gemini models are.
    Budget,
}

/// The levels as providers name them, lowest first.
pub(super) const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

impl ModelInfo {
    /// Nothing known.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how many tokens a request and its answer may have together.
    pub fn context_window(self, tokens: u64) -> Self {
        Self { context_window: Some(tokens), ..self }
    }

    /// Sets the longest answer that the model can give.
    pub fn max_output_tokens(self, tokens: u64) -> Self {
        Self { max_output_tokens: Some(tokens), ..self }
    }

    /// Sets its prices.
    pub fn rates(self, rates: Rates) -> Self {
        Self { rates: Some(rates), ..self }
    }

    /// Sets how it takes a thinking level.
    pub fn thinking(self, thinking: ThinkingControl) -> Self {
        Self { thinking: Some(thinking), ..self }
    }

    /// Sets which thinking levels it has. Another becomes the next one up, or else the highest.
    pub fn thinking_levels(self, levels: impl IntoIterator<Item = Thinking>) -> Self {
        let bits = levels.into_iter().fold(0, |bits, level| bits | (1 << level as u8));
        Self { efforts: Some(bits), ..self }
    }

    /// Sets whether it reads images. One that does not gets a note in their place.
    pub fn reads_images(self, reads_images: bool) -> Self {
        Self { reads_images: Some(reads_images), ..self }
    }

    /// Sets whether it can be held to [a schema](super::Request::answer_schema) for its answer. One that
    /// cannot gives a typed answer through a tool. `true` holds beside any tools, though a built-in
    /// protocol still sends only a schema that fits [its subset](super::dialect::SchemaSubset).
    pub fn structured_output(self, has_it: bool) -> Self {
        Self { has_structured_output: Some(has_it), ..self }
    }

    /// Sets which changes of a render it takes in the middle of a conversation. It counts for chat
    /// completions, Responses and Messages.
    pub fn takes_in_place(self, in_place: InPlace) -> Self {
        Self { in_place: Some(in_place), ..self }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            context_window: self.context_window.or(other.context_window),
            max_output_tokens: self.max_output_tokens.or(other.max_output_tokens),
            rates: self.rates.or(other.rates),
            thinking: self.thinking.or(other.thinking),
            efforts: self.efforts.or(other.efforts),
            reads_images: self.reads_images.or(other.reads_images),
            takes_sampling: self.takes_sampling.or(other.takes_sampling),
            has_structured_output: self.has_structured_output.or(other.has_structured_output),
            answer_schemas: self.answer_schemas.or(other.answer_schemas),
            has_hour_cache: self.has_hour_cache || other.has_hour_cache,
            in_place: self.in_place.or(other.in_place),
            channel: self.channel.or(other.channel),
        }
    }

    /// The provider's name for `level`, or for the next one up that the model has, or its highest.
    pub(super) fn effort(&self, level: Thinking) -> &'static str {
        let wanted = level as usize;
        let mut offered = (0..EFFORTS.len())
            .filter(|index| self.efforts.is_none_or(|bits| bits & (1 << index) != 0));
        EFFORTS[offered
            .clone()
            .find(|index| *index >= wanted)
            .or_else(|| offered.next_back())
            .unwrap_or(wanted)]
    }
}
