//! Writes a request. Calls and results go without ids, which Vertex refuses; their order pairs them.

use serde_json::{Map, Value, json};

use super::schema::lower;
use crate::provider::http::wire::{self, Seal, UserPart};
use crate::provider::{Block, Content, Request, ThinkingControl, ToolDefinition, ToolResult, Turn};

/// Google's documented stand-in, for calls that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn body(request: &Request) -> Vec<u8> {
    let thinking =
        request.thinking().map(|level| match (request.info.thinking, request.info.effort(level)) {
            (Some(ThinkingControl::Budget), "none") => json!({ "thinkingBudget": 0 }),
            (Some(ThinkingControl::Budget), _) => {
                json!({ "includeThoughts": true, "thinkingBudget": wire::thinking_budget(level) })
            }
            (_, "none") => json!({ "thinkingLevel": "MINIMAL" }),
            (_, "xhigh" | "max") => json!({ "includeThoughts": true, "thinkingLevel": "HIGH" }),
            (_, effort) => {
                json!({ "includeThoughts": true, "thinkingLevel": effort.to_uppercase() })
            }
        });
    let config = [
        ("temperature", request.temperature().map(Value::from)),
        ("maxOutputTokens", request.max_output_tokens().map(Value::from)),
        ("thinkingConfig", thinking),
    ];
    let config: Map<_, _> =
        config.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
    let tools: Vec<_> = request.tools().iter().map(tool).collect();
    let settings = json!({
        "systemInstruction": (!request.prompt().is_empty()).then(|| json!({ "parts": [{ "text": request.prompt() }] })),
        "tools": (!tools.is_empty()).then(|| json!([{ "functionDeclarations": tools }])),
        "generationConfig": (!config.is_empty()).then_some(config),
    });
    wire::body(
        &settings,
        "contents",
        &request.turns().map(|turn| content(turn, request)).collect::<Vec<_>>(),
    )
}

fn tool(tool: &ToolDefinition) -> Value {
    let mut declaration = json!({ "name": tool.name(), "description": tool.description() });
    let parameters = lower(tool.input_schema());
    if parameters.get("properties").is_some() {
        declaration["parameters"] = parameters;
    }
    declaration
}

fn content(turn: &Turn, request: &Request) -> Value {
    let (role, parts) = match turn {
        Turn::User { text, attachments } => (
            "user",
            wire::user_parts(text, attachments, request, true).into_iter().map(user_part).collect(),
        ),
        Turn::Assistant { model, blocks } => ("model", answer_parts(model, blocks, request)),
        Turn::ToolResults { results } => ("user", results.iter().map(result_part).collect()),
    };
    Value::from_iter([("role", role.into()), ("parts", Value::Array(parts))])
}

fn user_part(part: UserPart<'_>) -> Value {
    match part {
        UserPart::Text(text) => json!({ "text": text }),
        UserPart::Image(file) | UserPart::Pdf(file) => {
            json!({ "inlineData": { "mimeType": file.media_type(), "data": wire::base64(file) } })
        }
    }
}

fn answer_parts(model: &str, blocks: &[Block], request: &Request) -> Vec<Value> {
    let part = |block: &Block| {
        let signature =
            if let Some(Seal::ThoughtSignature(signature)) = Seal::of(block, model, request) {
                Some(signature)
            } else {
                None
            };
        let mut part = match &block.content {
            Content::Text(text) if signature.is_some() || !text.trim().is_empty() => {
                json!({ "text": text })
            }
            Content::Reasoning(text) if signature.is_some() => {
                json!({ "text": text, "thought": true })
            }
            Content::ToolCall(call) => {
                let args: Value =
                    serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}));
                json!({ "functionCall": { "name": call.name, "args": args } })
            }
            _ => return None,
        };
        if let Some(signature) = signature {
            part["thoughtSignature"] = signature.into();
        }
        Some(part)
    };
    let mut parts: Vec<_> = blocks.iter().filter_map(part).collect();
    // Only the first call of a batch is signed, and it must be.
    if let Some(first_call) = parts.iter_mut().find(|part| part.get("functionCall").is_some())
        && first_call.get("thoughtSignature").is_none()
    {
        first_call["thoughtSignature"] = NO_SIGNATURE.into();
    }
    parts
}

fn result_part(result: &ToolResult) -> Value {
    let key = if result.is_error { "error" } else { "output" };
    json!({ "functionResponse": { "name": result.name, "response": { key: result.text } } })
}
