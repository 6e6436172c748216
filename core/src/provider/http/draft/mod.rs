//! A request as one dialect takes it. The protocols only put a draft into their own words.

mod body;
mod effort;
mod files;
mod past;
mod results;
mod stem;
mod tools;

use serde_json::{Value, json};

pub(super) use body::Body;
pub(super) use effort::Effort;
pub(super) use files::placeholder;
pub(super) use past::{Past, PastBlock, Replay, Seals};
pub(super) use results::PastResult;
pub(crate) use stem::StemSlot;
pub(super) use tools::{Choice, Tools};

use super::protocol::Wire;
use crate::base::model::{CacheLifetime, ExtraBody};
use crate::provider::dialect::{CacheMarkers, Dialect};
use crate::provider::{ProviderError, Reconciled, Request};

/// For the protocols that want a schema named.
pub(super) const ANSWER_SCHEMA_NAME: &str = "answer";

pub(super) struct Draft<'a> {
    pub request: &'a Request,
    pub dialect: Dialect,
    /// The model as this server calls it.
    pub model: &'a str,
    /// That of the base, if there is one.
    pub prompt: &'a str,
    pub effort: Option<Effort>,
    pub output_limit: Option<u64>,
    pub tools: Tools<'a>,
    /// In the dialect's subset.
    pub answer_schema: Option<Value>,
    pub history: Replay<'a>,
    providers_fields: &'a ExtraBody,
}

impl<'a> Draft<'a> {
    /// A hint that the model does not take is left out. A demand that it cannot meet is an error.
    pub(super) fn new(
        request: &'a Request,
        reconciled: Option<&'a Reconciled>,
        (wire, dialect): (Wire, Dialect),
        model: &'a str,
        providers_fields: &'a ExtraBody,
        seals: Seals,
    ) -> Result<Self, ProviderError> {
        providers_fields.check().map_err(ProviderError::misconfigured)?;
        if !request.stop_sequences().is_empty() && !dialect.takes_stop_sequences {
            return Err(ProviderError::misconfigured(
                "the model takes no stop sequences on this protocol; remove `Model::stop_sequences`",
            ));
        }
        let (effort, output_limit) = effort::with_output_limit(request, &dialect);
        let tools =
            Tools::new(request, reconciled, &dialect, effort::is_thinking(effort, &dialect))?;
        let prompt = reconciled.map_or(request.prompt(), |reconciled| &reconciled.prompt);
        let start = dialect.binds_thinking.then(|| tools.digest_with(prompt));
        let has_slot = request.stem.is_some() && seals == Seals::WhereValid;
        let style = has_slot.then(|| stem::Style::of(request, wire, &dialect, start)).flatten();
        let stem = style.map(|style| stem::Stem::take(request, reconciled, style));
        let history = Replay::new(request, reconciled, &dialect, start, seals, stem);
        // Only an author's provider that passes its requests on can bring a schema that does not fit.
        let express = |schema| {
            dialect.schema_subset.express(schema).ok_or_else(|| {
            ProviderError::misconfigured(
                "the model cannot be held to the answer's schema; remove `ModelInfo::structured_output`",
            )
        })
        };
        let answer_schema = request.answer_schema().map(express).transpose()?;
        Ok(Self {
            request,
            dialect,
            model,
            prompt,
            effort,
            output_limit,
            tools,
            answer_schema,
            history,
            providers_fields,
        })
    }

    fn takes_sampling(&self) -> bool {
        self.dialect.takes_sampling.holds(effort::is_thinking(self.effort, &self.dialect))
    }

    pub(super) fn temperature(&self) -> Option<f64> {
        self.request.temperature().filter(|_| self.takes_sampling())
    }

    pub(super) fn top_p(&self) -> Option<f64> {
        let has_room = self.dialect.takes_temperature_with_top_p || self.temperature().is_none();
        self.request.top_p().filter(|_| self.takes_sampling() && has_room)
    }

    pub(super) fn cache_key(&self) -> Option<&str> {
        self.request.cache_key().filter(|_| self.dialect.takes_cache_key)
    }

    /// The mark of this type for the end of something to cache, if the server takes any.
    pub(super) fn cache_marker(&self, kind: &str) -> Option<Value> {
        match (self.dialect.cache_markers, self.request.cache_lifetime()) {
            (CacheMarkers::None, _) => None,
            (CacheMarkers::WithLifetime, CacheLifetime::Hour) => {
                Some(json!({ "type": kind, "ttl": "1h" }))
            }
            _ => Some(json!({ "type": kind })),
        }
    }

    /// Leaves the start of its history for the conversation's next request.
    pub(super) fn leave_stem(self, body: &Body) {
        self.history.leave_stem(self.request, body);
    }
}

/// Leaves out an object's fields that are null or empty, which providers refuse.
pub(super) fn without_blanks(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| match value {
            Value::Null => false,
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            Value::Bool(_) | Value::Number(_) => true,
        });
    }
    object
}
