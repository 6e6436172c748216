//! The model that a submission runs on, and its settings.

mod compaction;
mod extra_body;
mod tool_choice;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use compaction::Compaction;
pub(crate) use compaction::Trigger;
pub(crate) use extra_body::ExtraBody;
pub use tool_choice::ToolChoice;

/// What [`use_model`](crate::use_model()) declares. Text such as `"openai/gpt-5-mini"` converts
/// into one with default settings.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Model {
    pub(crate) spec: String,
    pub(crate) thinking: Option<Thinking>,
    pub(crate) temperature: Option<f64>,
    pub(crate) top_p: Option<f64>,
    pub(crate) seed: Option<u32>,
    pub(crate) stop_sequences: Vec<String>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) tool_choice: ToolChoice,
    pub(crate) cache_lifetime: CacheLifetime,
    pub(crate) extra_body: ExtraBody,
    pub(crate) reconciles: bool,
    pub(crate) compaction: Option<Compaction>,
    /// In order, and none has fallbacks of its own.
    pub(crate) fallbacks: Vec<Model>,
}

/// How hard a model thinks before it answers. Each level serialises as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Thinking {
    /// Not at all, where the model allows that.
    Off,
    /// As little as the model can.
    Minimal,
    /// Briefly.
    Low,
    /// A balance of time and quality.
    Medium,
    /// At length.
    High,
    /// More than `High`, where the model has such a level.
    XHigh,
    /// As much as the model can.
    Max,
}

/// How long a provider is asked to keep a request in its prompt cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheLifetime {
    /// The provider's own, which for Claude is five minutes.
    #[default]
    Usual,
    /// An hour, where the model offers that. On Claude, a write then costs twice as much as input.
    Hour,
}

impl Model {
    /// The model named `provider/model`. The model's own name may contain more slashes.
    pub fn new(spec: impl Into<String>) -> Self {
        Self {
            spec: spec.into(),
            thinking: None,
            temperature: None,
            top_p: None,
            seed: None,
            stop_sequences: Vec::new(),
            max_output_tokens: None,
            tool_choice: ToolChoice::Auto,
            cache_lifetime: CacheLifetime::Usual,
            extra_body: ExtraBody::default(),
            reconciles: true,
            compaction: None,
            fallbacks: Vec::new(),
        }
    }

    /// Sets the thinking level. Without one, the provider's default applies.
    pub fn thinking(mut self, level: Thinking) -> Self {
        self.thinking = Some(level);
        self
    }

    /// Sets the sampling temperature.
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.temperature = Some(temperature);
        self
    }

    /// Samples only from the likeliest tokens, whose probabilities add up to `top_p`.
    pub fn top_p(mut self, top_p: f64) -> Self {
        self.top_p = Some(top_p);
        self
    }

    /// Asks for the same sampling each time, which no provider promises.
    pub fn seed(mut self, seed: u32) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Ends an answer before any of these texts. A model that cannot do that fails the submission.
    pub fn stop_sequences(mut self, texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.stop_sequences = texts.into_iter().map(Into::into).collect();
        self
    }

    /// Says which tools the model must or may call.
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.tool_choice = choice;
        self
    }

    /// Sets how long the prompt cache is to last.
    pub fn cache_lifetime(mut self, lifetime: CacheLifetime) -> Self {
        self.cache_lifetime = lifetime;
        self
    }

    /// Sends the whole current prompt and tools each time, also to a model that takes
    /// [changes in place](crate::provider::InPlace). It can then read nothing that a render has
    /// withdrawn, and each change costs the prompt cache. It holds for the fallbacks too.
    pub fn without_reconciliation(mut self) -> Self {
        self.reconciles = false;
        self
    }

    /// Merges a JSON object into each request's body, after everything else. Objects merge, `null`
    /// removes a field, and any other value replaces one. It cannot touch the model, the prompt, the
    /// messages, the tools or `stream`. It is stored with the response, so keep secrets out of it.
    pub fn extra_body(mut self, fields: Value) -> Self {
        self.extra_body.push(fields);
        self
    }

    /// Limits the length of each answer, thinking included.
    pub fn max_output_tokens(mut self, tokens: u64) -> Self {
        self.max_output_tokens = Some(tokens);
        self
    }

    /// Sets how history is compacted.
    pub fn compaction(mut self, compaction: Compaction) -> Self {
        self.compaction = Some(compaction);
        self
    }

    /// Names a model to go on with, for the rest of the submission, when this one's
    /// [retries](crate::Retry) are spent. Several are tried in order. A fallback has its own
    /// settings, except that it inherits the compaction.
    pub fn fallback(mut self, model: impl Into<Self>) -> Self {
        let mut model = model.into();
        let further = std::mem::take(&mut model.fallbacks);
        self.fallbacks.extend([model].into_iter().chain(further));
        self
    }

    pub(crate) fn fall_back(&mut self) {
        let mut rest = std::mem::take(&mut self.fallbacks).into_iter();
        if let Some(next) = rest.next() {
            // A limit on the tools may be a safeguard, so it must not lapse unnoticed.
            let tool_choice = match (std::mem::take(&mut self.tool_choice), next.tool_choice) {
                (only @ ToolChoice::Only { .. }, ToolChoice::Auto) => only,
                (_, own) => own,
            };
            *self = Self {
                tool_choice,
                reconciles: self.reconciles && next.reconciles,
                compaction: next.compaction.or(self.compaction.take()),
                fallbacks: rest.collect(),
                ..next
            };
        }
    }

    /// For a subagent or prompt, whose tools are not those that the choice was made among.
    pub(crate) fn inherited(mut self) -> Self {
        self.fallbacks = self.fallbacks.into_iter().map(Self::inherited).collect();
        Self { tool_choice: ToolChoice::Auto, ..self }
    }

    /// The model's name, as `provider/model`.
    pub fn spec(&self) -> &str {
        &self.spec
    }

    /// Every model that a submission on this one may come to call.
    pub(crate) fn specs(&self) -> impl Iterator<Item = &str> {
        [self].into_iter().chain(&self.fallbacks).flat_map(|model| {
            let summariser =
                model.compaction.as_ref().and_then(|compaction| compaction.model.as_deref());
            [model.spec()].into_iter().chain(summariser)
        })
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if let Some(spec) = self.specs().find(|spec| split_spec(spec).is_none()) {
            return Err(format!("{spec:?} is not of the form \"provider/model\""));
        }
        if self.temperature.is_some_and(|temperature| !temperature.is_finite() || temperature < 0.0)
        {
            return Err("the temperature must be a number that is not negative".into());
        }
        if self.top_p.is_some_and(|top_p| !(0.0..=1.0).contains(&top_p)) {
            return Err("`top_p` must be from 0 to 1".into());
        }
        if self.stop_sequences.iter().any(String::is_empty) {
            return Err("a stop sequence is empty".into());
        }
        self.extra_body.check()?;
        if self.max_output_tokens == Some(0) {
            return Err("the output limit must be above zero".into());
        }
        self.fallbacks.iter().try_for_each(Self::check)
    }
}

/// The provider's name and the model's.
pub(crate) fn split_spec(spec: &str) -> Option<(&str, &str)> {
    spec.split_once('/').filter(|(provider, model)| !provider.is_empty() && !model.is_empty())
}

impl From<&str> for Model {
    fn from(spec: &str) -> Self {
        Self::new(spec)
    }
}

impl From<&String> for Model {
    fn from(spec: &String) -> Self {
        Self::new(spec)
    }
}

impl From<String> for Model {
    fn from(spec: String) -> Self {
        Self::new(spec)
    }
}
