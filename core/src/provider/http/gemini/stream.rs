//! Reads an answer, to the end of the stream: more can follow a `finishReason`.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::provider::http::classify;
use crate::provider::http::wire::{self, Decoder, Frame, Seal};
use crate::provider::{Output, ProviderError, StopReason};
use crate::usage::Usage;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk {
    error: Option<IgnoredAny>,
    candidates: Option<Vec<Candidate>>,
    usage_metadata: Option<Value>,
    #[serde(default)]
    prompt_feedback: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    content: Option<Parts>,
    finish_reason: Option<String>,
    finish_message: Option<String>,
}

#[derive(Deserialize)]
struct Parts {
    parts: Option<Vec<Part>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    function_call: Option<Call>,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    name: Option<String>,
    #[serde(default)]
    args: Value,
}

const COUNTS: [&str; 4] =
    ["promptTokenCount", "cachedContentTokenCount", "candidatesTokenCount", "thoughtsTokenCount"];

#[derive(Default)]
pub(super) struct Answer {
    counts: [u64; 4],
    ending: Option<Result<StopReason, ProviderError>>,
}

impl Decoder for Answer {
    fn event(&mut self, data: &str, output: &Output) -> Result<Frame, ProviderError> {
        let chunk: Chunk = wire::parse(data)?;
        if chunk.error.is_some() {
            return Err(classify::event(data));
        }
        if let Some(usage) = chunk.usage_metadata {
            self.counts = std::array::from_fn(|index| {
                usage[COUNTS[index]].as_u64().unwrap_or(self.counts[index])
            });
            let [prompt, cached, answer, thoughts] = self.counts;
            output.usage(
                Usage::new(prompt.saturating_sub(cached), answer.saturating_add(thoughts))
                    .cached(cached, 0),
            );
        }
        if let Some(reason) = chunk.prompt_feedback["blockReason"].as_str() {
            self.ending = Some(Ok(StopReason::Refusal(reason.into())));
        }
        let Some(candidate) = chunk.candidates.into_iter().flatten().next() else {
            return Ok(Frame::KeepAlive);
        };
        candidate
            .content
            .and_then(|content| content.parts)
            .into_iter()
            .flatten()
            .for_each(|part| write(part, output));
        if let Some(reason) = candidate
            .finish_reason
            .filter(|reason| !reason.is_empty() && reason != "FINISH_REASON_UNSPECIFIED")
        {
            self.ending = Some(ending(&reason, candidate.finish_message));
        }
        Ok(Frame::Progress)
    }

    fn finish(self: Box<Self>, _: &Output) -> Result<StopReason, ProviderError> {
        self.ending.ok_or_else(wire::cut_short)?
    }
}

fn write(part: Part, output: &Output) {
    match (part.function_call, part.text) {
        (Some(call), _) => output.tool_call(
            call.id.unwrap_or_default(),
            call.name.unwrap_or_default(),
            wire::arguments_text(call.args),
        ),
        (None, text)
            if part.thought_signature.is_none() && text.as_deref().is_none_or(str::is_empty) => {}
        (None, text) if part.thought == Some(true) => output.reasoning(&text.unwrap_or_default()),
        (None, text) => output.text(&text.unwrap_or_default()),
    }
    if let Some(signature) = part.thought_signature {
        Seal::ThoughtSignature(signature).put(output);
    }
}

fn ending(reason: &str, message: Option<String>) -> Result<StopReason, ProviderError> {
    let detail =
        message.map_or_else(|| reason.to_owned(), |message| format!("{reason}: {message}"));
    match reason {
        "STOP" => Ok(StopReason::End),
        "MAX_TOKENS" => Ok(StopReason::OutputLimit),
        "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
        | "IMAGE_SAFETY" => Ok(StopReason::Refusal(detail)),
        _ => Err(ProviderError::transient(format!("the answer ended with {detail}"))),
    }
}
