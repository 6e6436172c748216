//! Reads an answer. Its blocks come one after another.

use serde::Deserialize;
use serde_json::Value;

use crate::provider::http::classify;
use crate::provider::http::wire::{self, Decoder, Frame, Seal};
use crate::provider::{Output, ProviderError, StopReason};
use crate::usage::Usage;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: Start,
    },
    ContentBlockStart {
        content_block: BlockStart,
    },
    ContentBlockDelta {
        delta: BlockDelta,
    },
    ContentBlockStop,
    MessageDelta {
        delta: Ending,
        usage: Option<Tokens>,
    },
    MessageStop,
    Error,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Start {
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum BlockStart {
    Text {
        text: Option<String>,
    },
    Thinking {
        thinking: Option<String>,
        signature: Option<String>,
    },
    RedactedThinking {
        data: String,
    },
    ToolUse {
        id: Option<String>,
        name: String,
        input: Option<Value>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum BlockDelta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: String },
    #[serde(other)]
    Other,
}

#[derive(Deserialize, Default)]
struct Ending {
    stop_reason: Option<String>,
    #[serde(default)]
    stop_details: Value,
}

#[derive(Deserialize, Default)]
struct Tokens {
    #[serde(rename = "input_tokens")]
    input: Option<u64>,
    #[serde(rename = "output_tokens")]
    output: Option<u64>,
    #[serde(rename = "cache_read_input_tokens")]
    read: Option<u64>,
    #[serde(rename = "cache_creation_input_tokens")]
    written: Option<u64>,
}

#[derive(Default)]
enum Open {
    #[default]
    Nothing,
    Thinking {
        signature: String,
    },
    Call {
        id: String,
        name: String,
        initial: Option<Value>,
        arguments: String,
    },
}

#[derive(Default)]
pub(super) struct Answer {
    open: Open,
    tokens: Tokens,
    ending: Ending,
    has_stopped: bool,
}

impl Answer {
    fn count(&mut self, new: Option<Tokens>, output: &Output) {
        let (Some(new), old) = (new, &self.tokens) else { return };
        self.tokens = Tokens {
            input: new.input.or(old.input),
            output: new.output.or(old.output),
            read: new.read.or(old.read),
            written: new.written.or(old.written),
        };
        let Tokens { input, output: generated, read, written } = self.tokens;
        let [input, generated, read, written] =
            [input, generated, read, written].map(Option::unwrap_or_default);
        output.usage(Usage::new(input, generated).cached(read, written));
    }

    fn start_block(&mut self, block: BlockStart, output: &Output) {
        self.end_block(output);
        match block {
            BlockStart::Text { text: Some(text) } if !text.is_empty() => output.text(&text),
            BlockStart::Thinking { thinking, signature } => {
                thinking
                    .iter()
                    .filter(|text| !text.is_empty())
                    .for_each(|text| output.reasoning(text));
                self.open = Open::Thinking { signature: signature.unwrap_or_default() };
            }
            BlockStart::RedactedThinking { data } => {
                output.reasoning("");
                Seal::Redacted(data).put(output);
            }
            BlockStart::ToolUse { id, name, input } => {
                let initial =
                    input.filter(|input| input.as_object().is_none_or(|fields| !fields.is_empty()));
                self.open = Open::Call {
                    id: id.unwrap_or_default(),
                    name,
                    initial,
                    arguments: String::new(),
                };
            }
            BlockStart::Text { .. } | BlockStart::Other => {}
        }
    }

    fn end_block(&mut self, output: &Output) {
        match std::mem::take(&mut self.open) {
            // A signed block counts even when its text is empty. An unsigned one is closed all the
            // same, or its text would end up under the next block's signature.
            Open::Thinking { signature } => {
                output.reasoning("");
                if signature.is_empty() {
                    output.seal("")
                } else {
                    Seal::Signature(signature).put(output)
                }
            }
            Open::Call { id, name, initial, arguments } if arguments.is_empty() => {
                output.tool_call(id, name, wire::arguments_text(initial.unwrap_or_default()));
            }
            Open::Call { id, name, arguments, .. } => output.tool_call(id, name, arguments),
            Open::Nothing => {}
        }
    }
}

impl Decoder for Answer {
    fn event(&mut self, data: &str, output: &Output) -> Result<Frame, ProviderError> {
        match wire::parse(data)? {
            Event::MessageStart { message } => self.count(message.usage, output),
            Event::ContentBlockStart { content_block } => self.start_block(content_block, output),
            Event::ContentBlockDelta { delta } => match (delta, &mut self.open) {
                (BlockDelta::Text { text }, _) => output.text(&text),
                (BlockDelta::Thinking { thinking }, _) => output.reasoning(&thinking),
                (BlockDelta::Signature { signature: more }, Open::Thinking { signature: text })
                | (BlockDelta::Input { partial_json: more }, Open::Call { arguments: text, .. }) => {
                    text.push_str(&more)
                }
                _ => {}
            },
            Event::ContentBlockStop => self.end_block(output),
            Event::MessageDelta { delta, usage } => {
                self.count(usage, output);
                if delta.stop_reason.is_some() {
                    self.ending = delta;
                }
            }
            Event::MessageStop => {
                self.has_stopped = true;
                return Ok(Frame::Last);
            }
            Event::Error => return Err(classify::event(data)),
            Event::Other => return Ok(Frame::KeepAlive),
        }
        Ok(Frame::Progress)
    }

    fn finish(mut self: Box<Self>, output: &Output) -> Result<StopReason, ProviderError> {
        self.end_block(output);
        let details = &self.ending.stop_details;
        match self.ending.stop_reason.as_deref() {
            _ if !self.has_stopped => Err(wire::cut_short()),
            Some("model_context_window_exceeded") => Err(wire::overflowed()),
            Some("max_tokens") => Ok(StopReason::OutputLimit),
            Some("refusal") => Ok(StopReason::Refusal(
                details["explanation"]
                    .as_str()
                    .or(details["category"].as_str())
                    .unwrap_or("refusal")
                    .into(),
            )),
            _ => Ok(StopReason::End),
        }
    }
}
