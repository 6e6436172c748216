//! Reads an answer. Every field is optional, because some server leaves each one out.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::calls::{CallDelta, Calls};
use crate::provider::http::classify;
use crate::provider::http::vendors::Dialect;
use crate::provider::http::wire::{self, Decoder, Frame, Seal};
use crate::provider::{Output, ProviderError, StopReason};
use crate::usage::Usage;

#[derive(Deserialize)]
struct Chunk {
    error: Option<IgnoredAny>,
    /// Only an error in its flat form has one.
    message: Option<IgnoredAny>,
    usage: Option<Tokens>,
    choices: Option<Vec<Choice>>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Delta {
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
    reasoning: Option<String>,
    reasoning_content: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize, Default)]
struct Tokens {
    #[serde(rename = "prompt_tokens")]
    prompt: Option<u64>,
    #[serde(rename = "completion_tokens")]
    completion: Option<u64>,
    #[serde(rename = "total_tokens")]
    total: Option<u64>,
    #[serde(rename = "prompt_cache_hit_tokens")]
    cache_hit: Option<u64>,
    #[serde(rename = "prompt_tokens_details")]
    details: Option<CacheDetails>,
}

#[derive(Deserialize, Default, Clone, Copy)]
struct CacheDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

pub(super) struct Answer {
    dialect: Dialect,
    calls: Calls,
    tokens: Tokens,
    details: Vec<Value>,
    refusal: String,
    finish_reason: Option<String>,
}

impl Answer {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            calls: Calls::default(),
            tokens: Tokens::default(),
            details: Vec::new(),
            refusal: String::new(),
            finish_reason: None,
        }
    }

    /// Counts are running totals, so the latest of each wins.
    fn count(&mut self, new: &Tokens, output: &Output) {
        let (old, details) = (&self.tokens, new.details.unwrap_or_default());
        let read = details.cached_tokens.or(new.cache_hit).or(old.cache_hit);
        let written = details
            .cache_write_tokens
            .or(old.details.and_then(|details| details.cache_write_tokens));
        let (prompt, completion, total) =
            (new.prompt.or(old.prompt), new.completion.or(old.completion), new.total.or(old.total));
        self.tokens = Tokens {
            prompt,
            completion,
            total,
            cache_hit: read,
            details: Some(CacheDetails { cached_tokens: read, cache_write_tokens: written }),
        };
        if prompt.or(completion).is_some() {
            let [prompt, completion, total, read, written] =
                [prompt, completion, total, read, written].map(Option::unwrap_or_default);
            // Some servers count thinking in the total alone.
            let generated = completion.max(total.saturating_sub(prompt));
            output.usage(
                Usage::new(prompt.saturating_sub(read).saturating_sub(written), generated)
                    .cached(read, written),
            );
        }
    }

    /// Returns whether it held anything.
    fn delta(&mut self, delta: Delta, output: &Output) -> bool {
        let reasoning = [delta.reasoning_content, delta.reasoning]
            .into_iter()
            .flatten()
            .find(|text| !text.is_empty());
        let (details, calls) =
            (delta.reasoning_details.unwrap_or_default(), delta.tool_calls.unwrap_or_default());
        let refusal = delta.refusal.unwrap_or_default();
        let has_more =
            reasoning.is_some() || !details.is_empty() || !calls.is_empty() || !refusal.is_empty();
        if let Some(text) = reasoning {
            output.reasoning(&text);
        }
        self.refusal += &refusal;
        for detail in details {
            self.detail(detail);
        }
        for call in calls {
            self.calls.add(call);
        }
        content(&delta.content, &|text| output.text(text), output) || has_more
    }

    /// A signature covers a block's whole text, so its fragments are joined again.
    fn detail(&mut self, detail: Value) {
        let continues = |open: &&mut Value| {
            open["type"] == detail["type"]
                && open["index"] == detail["index"]
                && detail["type"] != "reasoning.encrypted"
        };
        let (Some(Value::Object(open)), Value::Object(more)) =
            (self.details.last_mut().filter(continues), &detail)
        else {
            return self.details.push(detail);
        };
        for (key, value) in more.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match (open.get_mut(key), value) {
                (Some(Value::String(text)), Value::String(more))
                    if key == "text" || key == "summary" =>
                {
                    text.push_str(more)
                }
                _ => drop(open.insert(key.clone(), value.clone())),
            }
        }
    }
}

/// Writes a string, or Mistral's list of text and thinking parts. Returns whether there was any.
fn content(value: &Value, write: &dyn Fn(&str), output: &Output) -> bool {
    match value {
        Value::String(text) if !text.is_empty() => {
            write(text);
            true
        }
        Value::Array(parts) => parts.iter().fold(false, |any, part| {
            any | content(&part["thinking"], &|text| output.reasoning(text), output)
                | content(&part["text"], write, output)
        }),
        _ => false,
    }
}

impl Decoder for Answer {
    fn event(&mut self, data: &str, output: &Output) -> Result<Frame, ProviderError> {
        let chunk: Chunk = wire::parse(data)?;
        let choice = chunk.choices.into_iter().flatten().next();
        if chunk.error.is_some()
            || choice.as_ref().map_or(chunk.message.is_some(), |choice| choice.error.is_some())
        {
            return Err(classify::event(data));
        }
        if let Some(tokens) = &chunk.usage {
            self.count(tokens, output);
        }
        let Some(choice) = choice else { return Ok(Frame::KeepAlive) };
        let has_content = choice.delta.is_some_and(|delta| self.delta(delta, output));
        let finish_reason = choice.finish_reason.filter(|reason| !reason.is_empty());
        let frame =
            if has_content || finish_reason.is_some() { Frame::Progress } else { Frame::KeepAlive };
        self.finish_reason = finish_reason.or(self.finish_reason.take());
        Ok(frame)
    }

    fn finish(self: Box<Self>, output: &Output) -> Result<StopReason, ProviderError> {
        let stop = match self.finish_reason.as_deref() {
            None if self.dialect.sends_finish_reason => return Err(wire::cut_short()),
            Some("model_length" | "model_context_window_exceeded") => {
                return Err(wire::overflowed());
            }
            Some(reason @ ("error" | "network_error" | "insufficient_system_resource")) => {
                return Err(ProviderError::transient(format!("the answer ended with {reason:?}")));
            }
            _ if !self.refusal.is_empty() => StopReason::Refusal(self.refusal),
            Some(reason @ ("content_filter" | "sensitive")) => StopReason::Refusal(reason.into()),
            Some("length" | "max_tokens") => StopReason::OutputLimit,
            _ => StopReason::End,
        };
        if !self.details.is_empty() {
            output.reasoning("");
            Seal::ReasoningDetails(self.details).put(output);
        }
        self.calls.finish(output);
        Ok(stop)
    }
}
