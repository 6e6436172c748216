//! The model that a submission runs on, and its settings.

use serde::{Deserialize, Serialize};

/// What [`use_model`](crate::use_model()) declares. Text such as `"openai/gpt-5-mini"` converts
/// into one with default settings.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Model {
    pub(crate) spec: String,
    pub(crate) thinking: Option<Thinking>,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<u64>,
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
}

/// When and how older history is summarised to fit the context window.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Compaction {
    pub(crate) model: Option<String>,
    pub(crate) reserve_tokens: Option<u64>,
    pub(crate) keep_recent_tokens: Option<u64>,
    pub(crate) trigger: Trigger,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trigger {
    #[default]
    NearTheWindow,
    OverflowOnly,
}

impl Model {
    /// The model named `provider/model`. The model's own name may contain more slashes.
    pub fn new(spec: impl Into<String>) -> Self {
        Self {
            spec: spec.into(),
            thinking: None,
            temperature: None,
            max_output_tokens: None,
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
            *self = Self {
                compaction: next.compaction.or(self.compaction.take()),
                fallbacks: rest.collect(),
                ..next
            };
        }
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

impl Compaction {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The model that writes the summary, by default the conversation's own.
    pub fn model(mut self, spec: impl Into<String>) -> Self {
        self.model = Some(spec.into());
        self
    }

    /// How much of the window to keep free. The default suits the model, and is at most 20,000.
    pub fn reserve_tokens(mut self, tokens: u64) -> Self {
        self.reserve_tokens = Some(tokens);
        self
    }

    /// How much recent history stays word for word, by default 8,000 tokens.
    pub fn keep_recent_tokens(mut self, tokens: u64) -> Self {
        self.keep_recent_tokens = Some(tokens);
        self
    }

    /// Turns the trigger off, so that history is compacted only when the provider refuses it.
    pub fn only_on_overflow(mut self) -> Self {
        self.trigger = Trigger::OverflowOnly;
        self
    }
}
