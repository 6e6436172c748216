//! One whole answer, in the hands of a model wrapper.

use serde_json::Value;

use super::{Fragment, StopReason, ToolCall};
use crate::base::usage::Usage;
use crate::base::web_source::WebSource;

/// What one model call gave, or what a [wrapper](crate::use_around_model()) gives in its place.
/// Text converts into one.
#[derive(Clone, Debug)]
pub struct ModelAnswer {
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) sources: Vec<WebSource>,
    pub(crate) stop: StopReason,
    pub(crate) usage: Usage,
}

impl ModelAnswer {
    /// An answer that no model gave. With empty text it needs a [call](Self::with_tool_call).
    pub fn new(text: impl Into<String>) -> Self {
        let text = Some(text.into()).filter(|text| !text.is_empty());
        Self {
            fragments: text.map(Fragment::Text).into_iter().collect(),
            sources: Vec::new(),
            stop: StopReason::End,
            usage: Usage::default(),
        }
    }

    /// Adds a tool call, which is validated and judged as the model's are.
    #[must_use]
    #[expect(clippy::needless_pass_by_value, reason = "takes `json!(..)` as it is")]
    pub fn with_tool_call(mut self, name: impl Into<String>, input: Value) -> Self {
        let call = ToolCall { id: String::new(), name: name.into(), arguments: input.to_string() };
        self.fragments.push(Fragment::Call(call));
        self
    }

    /// All its text.
    pub fn text(&self) -> String {
        let texts = self.fragments.iter().filter_map(|fragment| match fragment {
            Fragment::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// What the model shows of its thinking, which clients would see too.
    pub fn reasoning(&self) -> String {
        let thoughts = self.fragments.iter().filter_map(|fragment| match fragment {
            Fragment::Reasoning(text) => Some(text.as_str()),
            _ => None,
        });
        thoughts.collect()
    }

    /// The calls that the runtime is to run, before any validation.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.fragments.iter().filter_map(|fragment| match fragment {
            Fragment::Call(call) => Some(call),
            _ => None,
        })
    }

    /// Why it ended.
    pub fn stop_reason(&self) -> &StopReason {
        &self.stop
    }

    /// The tokens and cost of the call that gave it. They count whatever the wrapper returns.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Changes each block of its text. Reasoning that `change` would alter is dropped, since a
    /// provider takes back only what it has signed.
    #[must_use]
    pub fn map_text(mut self, mut change: impl FnMut(&str) -> String) -> Self {
        let mut is_dropping = false;
        self.fragments.retain_mut(|fragment| {
            is_dropping = match fragment {
                Fragment::Text(text) if !text.is_empty() => {
                    *text = change(text);
                    false
                }
                Fragment::Reasoning(text) => !text.is_empty() && change(text) != *text,
                Fragment::Seal(_) => is_dropping,
                Fragment::Text(_) | Fragment::Call(_) | Fragment::HostedCall { .. } => false,
            };
            !is_dropping
        });
        self
    }
}

impl From<&str> for ModelAnswer {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for ModelAnswer {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}
