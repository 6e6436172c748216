//! Reads an answer. Every field is optional, because some server leaves each one out.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::calls::{CallDelta, Calls};
use super::tokens::Tokens;
use crate::provider::dialect::Dialect;
use crate::provider::http::classify;
use crate::provider::http::decoder::{self, Decoder, Pulse};
use crate::provider::http::seal::Seal;
use crate::provider::{Output, ProviderError, StopReason};

/// The large parts are boxed, since each token comes in a chunk of its own.
#[derive(Deserialize)]
struct Chunk {
    error: Option<IgnoredAny>,
    /// Only an error in its flat form has one.
    message: Option<IgnoredAny>,
    usage: Option<Box<Tokens>>,
    choices: Option<Vec<Choice>>,
    x_groq: Option<GroqExtras>,
}

#[derive(Deserialize, Default)]
struct GroqExtras {
    usage: Option<Box<Tokens>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    index: Option<i64>,
    usage: Option<Box<Tokens>>,
    delta: Option<Box<Delta>>,
    finish_reason: Option<String>,
    /// `OpenRouter` says `stop` for some that are none.
    #[serde(default)]
    native_finish_reason: Value,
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
    annotations: Option<Vec<Value>>,
    executed_tools: Option<Vec<Value>>,
}

/// What can end a stream well, short of a finish reason.
#[derive(Clone, Copy, Default, PartialEq)]
enum Fallback {
    #[default]
    DoneMarker,
    Silence,
}

#[derive(Default)]
pub(super) struct Answer {
    fallback: Fallback,
    calls: Calls,
    tokens: Tokens,
    details: Vec<Value>,
    /// The indexes of the calls that the server has run itself.
    hosted_calls: Vec<Value>,
    refusal: String,
    finish_reason: Option<String>,
    has_content: bool,
    has_text: bool,
}

impl Answer {
    pub(super) fn new(dialect: &Dialect) -> Self {
        let fallback =
            if dialect.sends_finish_reason { Fallback::DoneMarker } else { Fallback::Silence };
        Self { fallback, ..Self::default() }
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
        let hosted = delta.executed_tools.unwrap_or_default();
        let has_more = reasoning.is_some()
            || !hosted.is_empty()
            || !details.is_empty()
            || !calls.is_empty()
            || !refusal.is_empty();
        if let Some(text) = reasoning {
            output.reasoning(&text);
        }
        self.refusal += &refusal;
        for detail in details {
            self.detail(detail);
        }
        for call in calls {
            self.calls.add(call, output);
        }
        for call in &hosted {
            self.hosted_call(call, output);
        }
        for annotation in delta.annotations.iter().flatten() {
            decoder::cite(&annotation["url_citation"], output);
        }
        let has_text = content(&delta.content, &|text| output.text(text), output);
        self.has_text |= has_text;
        has_text || has_more
    }

    /// Groq sends each twice, the second time with its results.
    fn hosted_call(&mut self, call: &Value, output: &Output) {
        if !self.hosted_calls.contains(&call["index"]) {
            self.hosted_calls.push(call["index"].clone());
            let name = call["name"].as_str().or(call["type"].as_str()).unwrap_or_default();
            output.hosted_call(name, decoder::arguments_text(call["arguments"].clone()));
        }
        decoder::cite_all(&call["search_results"]["results"], output);
        decoder::cite_all(&call["browser_results"], output);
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
            let has_thinking = content(&part["thinking"], &|text| output.reasoning(text), output);
            if let Some(signature) = part["signature"].as_str().filter(|text| !text.is_empty()) {
                Seal::Signature(signature.into()).put_alone(output);
            }
            any | has_thinking | content(&part["text"], write, output)
        }),
        _ => false,
    }
}

/// Of the server or of the model, but not of the request.
fn is_a_failure(finish_reason: &str) -> bool {
    let reason = finish_reason.to_lowercase();
    ["error", "abort", "insufficient_system_resource", "malformed", "unexpected_tool_call"]
        .iter()
        .any(|sign| reason.contains(sign))
}

impl Decoder for Answer {
    fn event(&mut self, data: &str, output: &Output) -> Result<Pulse, ProviderError> {
        let chunk: Chunk = decoder::parse(data)?;
        // A request for several answers gets them interleaved, and only the first is ours.
        let choice =
            chunk.choices.into_iter().flatten().find(|choice| choice.index.unwrap_or(0) == 0);
        let groq = chunk.x_groq.unwrap_or_default();
        let tokens = chunk
            .usage
            .as_ref()
            .or(groq.usage.as_ref())
            .or_else(|| choice.as_ref()?.usage.as_ref());
        if let Some(usage) = tokens.and_then(|tokens| self.tokens.update(tokens)) {
            output.usage(usage);
        }
        if chunk.error.or(groq.error).is_some()
            || choice.as_ref().map_or(chunk.message.is_some(), |choice| choice.error.is_some())
        {
            return Err(classify::event(data));
        }
        let Some(choice) = choice else { return Ok(Pulse::KeepAlive) };
        let has_content = choice.delta.is_some_and(|delta| self.delta(*delta, output));
        self.has_content |= has_content;
        let native = choice.native_finish_reason.as_str().filter(|reason| is_a_failure(reason));
        let finish_reason =
            native.map(Into::into).or(choice.finish_reason).filter(|reason| !reason.is_empty());
        let pulse =
            if has_content || finish_reason.is_some() { Pulse::Progress } else { Pulse::KeepAlive };
        self.finish_reason = finish_reason.or(self.finish_reason.take());
        Ok(pulse)
    }

    fn done(&mut self) {
        if self.has_content {
            self.fallback = Fallback::Silence;
        }
    }

    fn recover(self: Box<Self>, error: &str, output: &Output) -> Option<StopReason> {
        // OpenRouter follows an answer that reached its limit with an error that says so.
        if self.finish_reason.as_deref() == Some("length") {
            return self.finish(output).ok();
        }
        // Groq refuses a call that breaks its schema. As a call, it gets an error that the model can read.
        let error: Value = serde_json::from_str(error).ok()?;
        let error = Some(&error["error"]).filter(|error| error["code"] == "tool_use_failed")?;
        let call: Value = serde_json::from_str(error["failed_generation"].as_str()?).ok()?;
        output.tool_call(
            "",
            call["name"].as_str()?,
            decoder::arguments_text(call.get("arguments")?.clone()),
        );
        Some(StopReason::End)
    }

    fn finish(self: Box<Self>, output: &Output) -> Result<StopReason, ProviderError> {
        let stop = match self.finish_reason.as_deref() {
            None if self.fallback == Fallback::DoneMarker => return Err(decoder::cut_short()),
            Some("model_length" | "model_context_window_exceeded") => {
                return Err(decoder::overflowed());
            }
            Some(reason)
                if is_a_failure(reason)
                    || reason == "tool_calls" && self.calls.is_empty() && !self.has_text =>
            {
                return Err(ProviderError::transient(format!("the answer ended with {reason:?}")));
            }
            _ if !self.refusal.is_empty() => StopReason::Refusal(self.refusal),
            Some(reason @ ("content_filter" | "sensitive")) => StopReason::Refusal(reason.into()),
            Some("length" | "max_tokens") => StopReason::OutputLimit,
            _ => StopReason::End,
        };
        if !self.details.is_empty() {
            Seal::ReasoningDetails(self.details).put_alone(output);
        }
        self.calls.finish(output);
        Ok(stop)
    }
}
