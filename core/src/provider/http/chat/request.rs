//! Writes a request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::base::message::Attachment;
use crate::provider::dialect::{Dialect, ThinkingEcho};
use crate::provider::http::draft::{
    self, ANSWER_SCHEMA_NAME, Choice, Draft, Past, PastBlock, PastResult,
};
use crate::provider::http::parts::{self, UserPart};
use crate::provider::http::seal::Seal;
use crate::provider::{Content, ToolDefinition};

#[derive(Serialize, Default)]
struct Message<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Body::is_absent")]
    content: Body<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a [Value]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Cow<'a, str>>,
}

#[derive(Serialize, Default)]
#[serde(untagged)]
enum Body<'a> {
    #[default]
    Absent,
    Null,
    Text(Cow<'a, str>),
    Parts(Vec<Value>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: Cow<'a, str>,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl Body<'_> {
    fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }
}

impl<'a> Message<'a> {
    fn text(role: &'static str, text: impl Into<Cow<'a, str>>) -> Self {
        Self { role, content: Body::Text(text.into()), ..Self::default() }
    }

    fn parts(role: &'static str, parts: Vec<Value>) -> Self {
        Self { role, content: Body::Parts(parts), ..Self::default() }
    }
}

pub(super) fn body(draft: &Draft<'_>) -> draft::Body {
    let dialect = &draft.dialect;
    let mut settings = json!({
        "model": draft.model,
        "stream": true,
        "stream_options": dialect.takes_stream_options.then(|| json!({ "include_usage": true })),
        "temperature": draft.temperature(),
        "top_p": draft.top_p(),
        "stop": draft.request.stop_sequences(),
        dialect.output_limit_field: draft.output_limit,
        "prompt_cache_key": draft.cache_key(),
    });
    if let Some(field) = dialect.seed_field {
        settings[field] = draft.request.seed().into();
    }
    settings["tools"] = draft.tools.declarations(|each| tool(each, &draft.dialect)).into();
    settings["tool_choice"] = tool_choice(&draft.tools.choice);
    if let Some(schema) = &draft.answer_schema {
        let format = json!({ "name": ANSWER_SCHEMA_NAME, "strict": true, "schema": schema });
        settings["response_format"] = json!({ "type": "json_schema", "json_schema": format });
    }
    // At the top level it stands for the last block.
    settings["cache_control"] = draft.cache_marker("ephemeral").into();
    let (settings, opening) = (draft.with_thinking(settings), system(draft));
    draft.body(settings, "messages", opening.as_slice(), |turns| messages(turns, draft))
}

fn tool(tool: &ToolDefinition, dialect: &Dialect) -> Value {
    let mut entry = json!({ "type": "function", "function": { "name": tool.name(), "description": tool.description() } });
    entry["function"]["parameters"] = tool.schema_in(dialect).to_value();
    entry
}

fn tool_choice(choice: &Choice<'_>) -> Value {
    let function = |name: &&str| json!({ "type": "function", "function": { "name": name } });
    match choice {
        Choice::Auto => Value::Null,
        Choice::None => "none".into(),
        Choice::Required => "required".into(),
        Choice::Named(name) => function(name),
        Choice::Allowed { names, is_required } => {
            let mode = if *is_required { "required" } else { "auto" };
            let tools: Value = names.iter().map(function).collect();
            json!({ "type": "allowed_tools", "allowed_tools": { "mode": mode, "tools": tools } })
        }
    }
}

fn system<'a>(draft: &Draft<'a>) -> Option<Message<'a>> {
    let prompt = Some(draft.prompt).filter(|prompt| !prompt.is_empty())?;
    Some(match draft.cache_marker("ephemeral") {
        Some(marker) => Message::parts(
            "system",
            vec![json!({ "type": "text", "text": prompt, "cache_control": marker })],
        ),
        None => Message::text("system", prompt),
    })
}

fn messages<'a>(turns: &'a [Past<'_>], draft: &Draft<'_>) -> Vec<Message<'a>> {
    let (dialect, mut messages) = (&draft.dialect, Vec::<Message<'_>>::with_capacity(turns.len()));
    for turn in turns {
        if matches!(turn, Past::User { .. } | Past::Files(_))
            && !dialect.takes_user_after_result
            && messages.last().is_some_and(|last| last.role == "tool")
        {
            messages.push(Message::text("assistant", parts::ACKNOWLEDGEMENT));
        }
        match turn {
            Past::User { text, attachments } => messages.push(user(text, attachments, draft)),
            Past::Files(files) => messages
                .push(Message::parts("user", files.iter().cloned().map(user_part).collect())),
            Past::Answer(blocks) => messages.extend(assistant(blocks, dialect)),
            Past::Change(change) => {
                // A message that declares tools can have no content.
                let tools: Vec<_> =
                    change.added.iter().map(|added| tool(added, &draft.dialect)).collect();
                messages.extend((!tools.is_empty()).then(|| Message {
                    role: "system",
                    tools,
                    ..Message::default()
                }));
                messages.extend(
                    (!change.note.is_empty()).then(|| Message::text("system", &*change.note)),
                );
            }
            Past::Results(results) => {
                messages.extend(results.iter().map(|result| result_message(result, dialect)))
            }
        }
    }
    messages
}

fn result_message<'a>(result: &'a PastResult<'_>, dialect: &Dialect) -> Message<'a> {
    let text = parts::result_text(result);
    let message = if result.files.is_empty() {
        Message::text("tool", text)
    } else {
        Message::parts("tool", parts::result_parts(&text, result).map(user_part).collect())
    };
    Message { tool_call_id: Some(dialect.call_ids.fit(result.call_id)), ..message }
}

fn user<'a>(text: &'a str, attachments: &'a [Attachment], draft: &Draft<'_>) -> Message<'a> {
    if attachments.is_empty() {
        return Message::text("user", text);
    }
    let parts = parts::user_parts(text, attachments, draft);
    // Servers of models that read only text may take only a string.
    let texts =
        parts.iter().map(|part| if let UserPart::Text(text) = part { Some(&**text) } else { None });
    if let Some(texts) = texts.collect::<Option<Vec<_>>>() {
        return Message::text("user", texts.join("\n"));
    }
    Message::parts("user", parts.into_iter().map(user_part).collect())
}

fn user_part(part: UserPart<'_>) -> Value {
    match part {
        UserPart::Text(text) => json!({ "type": "text", "text": text }),
        UserPart::Image(file) => {
            json!({ "type": "image_url", "image_url": { "url": parts::data_url(file) } })
        }
        UserPart::Pdf(file) => {
            json!({ "type": "file", "file": { "filename": parts::pdf_name(file), "file_data": parts::data_url(file) } })
        }
    }
}

fn assistant<'a>(blocks: &'a [PastBlock<'_>], dialect: &Dialect) -> Option<Message<'a>> {
    let mut message = Message { role: "assistant", ..Message::default() };
    let (mut text, mut reasoning) = (Cow::Borrowed(""), String::new());
    for PastBlock { content, seal } in blocks {
        match content {
            Content::Text(more) => text += more.as_str(),
            Content::Reasoning(more) => {
                reasoning += more;
                if let Some(Seal::ReasoningDetails(details)) = seal {
                    message.reasoning_details = Some(details);
                }
            }
            Content::ToolCall(call) => message.tool_calls.push(Call {
                id: dialect.call_ids.fit(&call.id),
                function: Function { name: &call.name, arguments: &call.arguments },
                extra_content: if let Some(Seal::ExtraContent(extra)) = seal {
                    Some(extra)
                } else {
                    None
                },
            }),
            Content::HostedCall(_) => {}
        }
    }
    let has_text = !text.trim().is_empty();
    if !has_text && message.tool_calls.is_empty() {
        return None;
    }
    message.content = match (has_text, dialect.takes_null_content) {
        (true, _) => Body::Text(text),
        (false, true) => Body::Null,
        (false, false) => Body::Text("".into()),
    };
    match dialect.thinking_echo {
        ThinkingEcho::RequiredReasoningContent => message.reasoning_content = Some(reasoning),
        _ if reasoning.is_empty() => {}
        ThinkingEcho::None => {}
        ThinkingEcho::Reasoning => message.reasoning = Some(reasoning),
        ThinkingEcho::ReasoningContent => message.reasoning_content = Some(reasoning),
        ThinkingEcho::ContentParts => {
            message.content = Body::Parts(blocks.iter().filter_map(content_part).collect())
        }
    }
    Some(message)
}

fn content_part(block: &PastBlock<'_>) -> Option<Value> {
    match block.content {
        Content::Text(text) if !text.is_empty() => Some(json!({ "type": "text", "text": text })),
        Content::Reasoning(text) if !text.is_empty() => {
            let mut part =
                json!({ "type": "thinking", "thinking": [{ "type": "text", "text": text }] });
            if let Some(Seal::Signature(signature)) = &block.seal {
                part["signature"] = signature.as_str().into();
            }
            Some(part)
        }
        _ => None,
    }
}
