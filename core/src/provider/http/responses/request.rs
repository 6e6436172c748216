//! Writes a request.

use serde_json::{Value, json};

use crate::provider::http::wire::{self, IdRule, Seal, UserPart};
use crate::provider::{Block, Content, Request, ThinkingControl, ToolDefinition, Turn};

const IDS: IdRule = IdRule::WordOfAtMost(64);
const MIN_OUTPUT_LIMIT: u64 = 16;

pub(super) fn body(request: &Request) -> Vec<u8> {
    let reasoning = request.thinking().map(|level| match request.info.effort(level) {
        "none" => json!({ "effort": "none" }),
        effort => json!({ "effort": effort, "summary": "auto" }),
    });
    let may_think = request.info.thinking != Some(ThinkingControl::Unsupported);
    let settings = json!({
        "model": request.model_name(),
        "stream": true,
        "store": false,
        "include": may_think.then_some(["reasoning.encrypted_content"]),
        "instructions": request.prompt(),
        "tools": request.tools().iter().map(tool).collect::<Value>(),
        "reasoning": reasoning,
        "temperature": request.temperature(),
        "max_output_tokens": request.max_output_tokens().map(|limit| limit.max(MIN_OUTPUT_LIMIT)),
    });
    wire::body(
        &settings,
        "input",
        &request.turns().flat_map(|turn| items(turn, request)).collect::<Vec<_>>(),
    )
}

/// Strict mode is the API's default, and refuses most schemas that have an optional field.
fn tool(tool: &ToolDefinition) -> Value {
    json!({ "type": "function", "name": tool.name(), "description": tool.description(), "parameters": tool.input_schema(), "strict": false })
}

fn items(turn: &Turn, request: &Request) -> Vec<Value> {
    match turn {
        Turn::User { text, attachments } => {
            let content: Value = wire::user_parts(text, attachments, request, true).into_iter().map(user_part).collect();
            vec![Value::from_iter([("role", "user".into()), ("content", content)])]
        }
        Turn::Assistant { model, blocks } => answer_items(model, blocks, request),
        Turn::ToolResults { results } => results
            .iter()
            .map(|result| json!({ "type": "function_call_output", "call_id": IDS.fit(&result.call_id), "output": wire::result_text(result) }))
            .collect(),
    }
}

fn user_part(part: UserPart<'_>) -> Value {
    match part {
        UserPart::Text(text) => json!({ "type": "input_text", "text": text }),
        UserPart::Image(file) => {
            json!({ "type": "input_image", "detail": "auto", "image_url": wire::data_url(file) })
        }
        UserPart::Pdf(file) => {
            json!({ "type": "input_file", "filename": wire::pdf_name(file), "file_data": wire::data_url(file) })
        }
    }
}

fn answer_items(model: &str, blocks: &[Block], request: &Request) -> Vec<Value> {
    let sealed: Vec<_> =
        blocks.iter().map(|block| (&block.content, Seal::of(block, model, request))).collect();
    // An item's id ties it to the reasoning before it, so the ids go wherever any reasoning must.
    let keeps_ids = !sealed
        .iter()
        .any(|(_, seal)| matches!(seal, Some(Seal::ReasoningItem { encrypted: None, .. })));
    let mut items = Vec::new();
    for (content, seal) in sealed {
        let mut item = match (content, &seal) {
            (
                Content::Reasoning(_),
                Some(Seal::ReasoningItem { id, encrypted: Some(encrypted), summary }),
            ) if keeps_ids => {
                json!({ "type": "reasoning", "id": id, "encrypted_content": encrypted, "summary": summary })
            }
            (Content::Text(text), _) if !text.trim().is_empty() => {
                let content = [json!({ "type": "output_text", "text": text, "annotations": [] })];
                json!({ "type": "message", "role": "assistant", "status": "completed", "content": content })
            }
            (Content::ToolCall(call), _) => {
                json!({ "type": "function_call", "call_id": IDS.fit(&call.id), "name": call.name, "arguments": call.arguments })
            }
            _ => continue,
        };
        if let Some(Seal::Item { id, phase }) = seal {
            for (key, value) in [("id", id.filter(|_| keeps_ids)), ("phase", phase)] {
                if let Some(value) = value {
                    item[key] = value.into();
                }
            }
        }
        items.push(item);
    }
    // Reasoning is refused without the item that it led to.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
    items
}
