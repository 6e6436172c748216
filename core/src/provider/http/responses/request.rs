//! Writes a request.

use serde_json::{Value, json};

use crate::provider::http::draft::{
    self, ANSWER_SCHEMA_NAME, Choice, Draft, Past, PastBlock, PastResult,
};
use crate::provider::http::parts::{self, UserPart};
use crate::provider::http::seal::Seal;
use crate::provider::{Content, ThinkingControl, ToolDefinition};

const MIN_OUTPUT_LIMIT: u64 = 16;

pub(super) fn body(draft: &Draft<'_>) -> draft::Body {
    let reasoning = draft.effort.map(|effort| {
        if effort.is_on() {
            json!({ "effort": effort.name, "summary": "auto" })
        } else {
            json!({ "effort": effort.name })
        }
    });
    let may_think = draft.request.info.thinking != Some(ThinkingControl::Unsupported);
    let mut settings = json!({
        "model": draft.model,
        "stream": true,
        "store": false,
        "include": may_think.then_some(["reasoning.encrypted_content"]),
        "instructions": draft.prompt,
        "tool_choice": tool_choice(&draft.tools.choice),
        "reasoning": reasoning,
        "temperature": draft.temperature(),
        "top_p": draft.top_p(),
        "stop": draft.request.stop_sequences(),
        "max_output_tokens": draft.output_limit.map(|limit| limit.max(MIN_OUTPUT_LIMIT)),
        "prompt_cache_key": draft.cache_key(),
    });
    settings["tools"] = draft.tools.declarations(tool).into();
    if let Some(field) = draft.dialect.seed_field {
        settings[field] = draft.request.seed().into();
    }
    if let Some(schema) = &draft.answer_schema {
        let format = json!({ "type": "json_schema", "name": ANSWER_SCHEMA_NAME, "strict": true, "schema": schema });
        settings["text"] = json!({ "format": format });
    }
    draft.body(settings, "input", &[], |turns| {
        turns.iter().flat_map(|turn| items(turn, draft)).collect()
    })
}

fn tool_choice(choice: &Choice<'_>) -> Value {
    let function = |name: &&str| json!({ "type": "function", "name": name });
    match choice {
        Choice::Auto => Value::Null,
        Choice::None => "none".into(),
        Choice::Required => "required".into(),
        Choice::Named(name) => function(name),
        Choice::Allowed { names, is_required } => {
            let mode = if *is_required { "required" } else { "auto" };
            json!({ "type": "allowed_tools", "mode": mode, "tools": names.iter().map(function).collect::<Value>() })
        }
    }
}

/// Strict mode is the API's default, and refuses most schemas that have an optional field.
fn tool(tool: &ToolDefinition) -> Value {
    json!({ "type": "function", "name": tool.name(), "description": tool.description(), "parameters": tool.input_schema(), "strict": false })
}

fn items(turn: &Past<'_>, draft: &Draft<'_>) -> Vec<Value> {
    match turn {
        Past::User { text, attachments } => vec![user(parts::user_parts(text, attachments, draft))],
        Past::Files(files) => vec![user(files.clone())],
        Past::Answer(blocks) => answer_items(blocks, draft),
        Past::Change(change) => {
            let note = (!change.note.is_empty())
                .then(|| json!({ "role": "developer", "content": change.note }));
            let tools = (!change.added.is_empty()).then(|| {
                let tools: Value = change.added.iter().map(tool).collect();
                json!({ "type": "additional_tools", "role": "developer", "tools": tools })
            });
            note.into_iter().chain(tools).collect()
        }
        Past::Results(results) => results.iter().map(|result| result_item(result, draft)).collect(),
    }
}

fn result_item(result: &PastResult<'_>, draft: &Draft<'_>) -> Value {
    let (id, text) = (draft.dialect.call_ids.fit(result.call_id), parts::result_text(result));
    let mut item = json!({ "type": "function_call_output", "call_id": id });
    item["output"] = if result.files.is_empty() {
        text.into()
    } else {
        parts::result_parts(&text, result).map(user_part).collect()
    };
    item
}

fn user(parts: Vec<UserPart<'_>>) -> Value {
    let content: Value = parts.into_iter().map(user_part).collect();
    Value::from_iter([("role", "user".into()), ("content", content)])
}

fn user_part(part: UserPart<'_>) -> Value {
    match part {
        UserPart::Text(text) => json!({ "type": "input_text", "text": text }),
        UserPart::Image(file) => {
            json!({ "type": "input_image", "detail": "auto", "image_url": parts::data_url(file) })
        }
        UserPart::Pdf(file) => {
            json!({ "type": "input_file", "filename": parts::pdf_name(file), "file_data": parts::data_url(file) })
        }
    }
}

fn answer_items(blocks: &[PastBlock<'_>], draft: &Draft<'_>) -> Vec<Value> {
    // An item's id ties it to the reasoning before it, so the ids go wherever any reasoning must.
    let keeps_ids = !blocks
        .iter()
        .any(|block| matches!(block.seal, Some(Seal::ReasoningItem { encrypted: None, .. })));
    let mut items = Vec::new();
    // Reasoning is refused without the item that it led to.
    let drop_last_reasoning = |items: &mut Vec<Value>| {
        while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    };
    for PastBlock { content, seal } in blocks {
        let (id, phase, namespace) = match seal {
            Some(Seal::Item { id, phase, namespace }) => {
                (id.as_ref().filter(|_| keeps_ids), phase.as_ref(), namespace.as_ref())
            }
            _ => (None, None, None),
        };
        let mut item = match (content, seal) {
            (_, Some(Seal::Native(item))) if keeps_ids => item.clone(),
            (_, Some(Seal::ReasoningItem { id, encrypted, summary })) if keeps_ids => {
                json!({ "type": "reasoning", "id": id, "encrypted_content": encrypted, "summary": summary })
            }
            (Content::Text(text), _) if text.trim().is_empty() => {
                drop_last_reasoning(&mut items);
                continue;
            }
            (Content::Text(text), _) if id.is_some() => {
                let content = [
                    json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] }),
                ];
                json!({ "type": "message", "role": "assistant", "status": "completed", "content": content })
            }
            // Only this form may go without an id.
            (Content::Text(text), _) => {
                json!({ "type": "message", "role": "assistant", "content": text })
            }
            (Content::ToolCall(call), _) => {
                let id = draft.dialect.call_ids.fit(&call.id);
                json!({ "type": "function_call", "call_id": id, "name": call.name, "arguments": call.arguments })
            }
            (Content::Reasoning(_) | Content::HostedCall(_), _) => continue,
        };
        for (key, value) in [("id", id), ("phase", phase), ("namespace", namespace)] {
            if let Some(value) = value {
                item[key] = value.as_str().into();
            }
        }
        items.push(item);
    }
    drop_last_reasoning(&mut items);
    items
}
