//! Writes a request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::message::Attachment;
use crate::provider::http::vendors::{Dialect, Echo, ThinkingField};
use crate::provider::http::wire::{self, Seal, UserPart};
use crate::provider::{Block, Content, Request, ToolDefinition, Turn};

#[derive(Serialize, Default)]
struct Message<'a> {
    role: &'static str,
    content: Option<Body<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Cow<'a, str>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Value>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> Message<'a> {
    fn text(role: &'static str, text: impl Into<Cow<'a, str>>) -> Self {
        Self { role, content: Some(Body::Text(text.into())), ..Self::default() }
    }
}

pub(super) fn body(request: &Request, dialect: Dialect) -> Vec<u8> {
    let mut settings = json!({
        "model": request.model_name(),
        "stream": true,
        "stream_options": dialect.takes_stream_options.then(|| json!({ "include_usage": true })),
        "temperature": request.temperature(),
        dialect.output_limit_field: request.max_output_tokens(),
    });
    settings["tools"] = request.tools().iter().map(tool).collect();
    if let Some(effort) = request.thinking().map(|level| request.info.effort(level)) {
        let is_on = effort != "none";
        match dialect.thinking {
            ThinkingField::Effort => settings["reasoning_effort"] = effort.into(),
            ThinkingField::NestedEffort => settings["reasoning"] = json!({ "effort": effort }),
            ThinkingField::Enabled => settings["reasoning"] = json!({ "enabled": is_on }),
            ThinkingField::Switch => {
                settings["thinking"] =
                    json!({ "type": if is_on { "enabled" } else { "disabled" } });
                settings["reasoning_effort"] = is_on.then_some(effort).into();
            }
        }
    }
    wire::body(&settings, "messages", &messages(request, dialect))
}

fn tool(tool: &ToolDefinition) -> Value {
    let mut entry = json!({ "type": "function", "function": { "name": tool.name(), "description": tool.description() } });
    entry["function"]["parameters"] = tool.input_schema().clone();
    entry
}

fn messages(request: &Request, dialect: Dialect) -> Vec<Message<'_>> {
    let mut messages = Vec::with_capacity(request.turns.len() + 1);
    messages
        .extend((!request.prompt().is_empty()).then(|| Message::text("system", request.prompt())));
    for turn in request.turns() {
        match turn {
            Turn::User { text, attachments } => {
                if !dialect.takes_user_after_tool
                    && messages.last().is_some_and(|last| last.role == "tool")
                {
                    messages.push(Message::text("assistant", "I have the results."));
                }
                messages.push(user(text, attachments, request, dialect));
            }
            Turn::Assistant { model, blocks } => {
                messages.push(assistant(model, blocks, request, dialect))
            }
            Turn::ToolResults { results } => {
                messages.extend(results.iter().map(|result| Message {
                    tool_call_id: Some(dialect.ids.fit(&result.call_id)),
                    ..Message::text("tool", wire::result_text(result))
                }))
            }
        }
    }
    messages
}

fn user<'a>(
    text: &'a str,
    attachments: &'a [Attachment],
    request: &Request,
    dialect: Dialect,
) -> Message<'a> {
    if attachments.is_empty() {
        return Message::text("user", text);
    }
    let part = |part| match part {
        UserPart::Text(text) => json!({ "type": "text", "text": text }),
        UserPart::Image(file) => {
            json!({ "type": "image_url", "image_url": { "url": wire::data_url(file) } })
        }
        UserPart::Pdf(file) => {
            json!({ "type": "file", "file": { "filename": wire::pdf_name(file), "file_data": wire::data_url(file) } })
        }
    };
    let parts = wire::user_parts(text, attachments, request, dialect.takes_pdfs)
        .into_iter()
        .map(part)
        .collect();
    Message { role: "user", content: Some(Body::Parts(parts)), ..Message::default() }
}

fn assistant<'a>(
    model: &str,
    blocks: &'a [Block],
    request: &Request,
    dialect: Dialect,
) -> Message<'a> {
    let mut message = Message { role: "assistant", ..Message::default() };
    let (mut text, mut reasoning) = (Cow::Borrowed(""), String::new());
    for block in blocks {
        match (&block.content, Seal::of(block, model, request)) {
            (Content::Text(more), _) => text += more.as_str(),
            (Content::Reasoning(more), seal) => {
                reasoning += if model == request.model_spec() { more } else { "" };
                if let Some(Seal::ReasoningDetails(details)) = seal {
                    message.reasoning_details = details;
                }
            }
            (Content::ToolCall(call), seal) => message.tool_calls.push(Call {
                id: dialect.ids.fit(&call.id),
                function: Function { name: &call.name, arguments: &call.arguments },
                extra_content: if let Some(Seal::ExtraContent(extra)) = seal {
                    Some(extra)
                } else {
                    None
                },
            }),
        }
    }
    message.content = (!text.trim().is_empty()).then_some(Body::Text(text));
    let echoes =
        dialect.echo == Echo::Always || dialect.echo == Echo::WhereGiven && !reasoning.is_empty();
    message.reasoning_content = echoes.then_some(reasoning);
    message
}
