//! Writes a request.

use serde_json::{Value, json};

use crate::model::Thinking;
use crate::provider::http::wire::{self, IdRule, Seal, UserPart};
use crate::provider::{Block, Content, Request, ThinkingControl, ToolDefinition, ToolResult, Turn};

const IDS: IdRule = IdRule::WordOfAtMost(64);
/// The API needs a limit. This is what compaction keeps free, where the model can give as much.
const USUAL_OUTPUT_LIMIT: u64 = 20_000;
const UNKNOWN_MODELS_OUTPUT_LIMIT: u64 = 8192;
const MIN_BUDGET: u64 = 1024;

pub(super) fn body(request: &Request) -> Vec<u8> {
    // Three breakpoints: the tools survive a new prompt, and both survive a compaction. The one at
    // the top level stands for the last block, so it moves along without changing earlier bytes.
    let breakpoint = json!({ "type": "ephemeral" });
    let mut tools: Vec<_> = request.tools().iter().map(tool).collect();
    if let Some(last) = tools.last_mut() {
        last["cache_control"] = breakpoint.clone();
    }
    let system = (!request.prompt().is_empty()).then(
        || json!([{ "type": "text", "text": request.prompt(), "cache_control": breakpoint }]),
    );
    let mut settings = json!({ "model": request.model_name(), "stream": true, "cache_control": breakpoint, "system": system, "tools": tools });
    thinking_and_limits(request, &mut settings);
    wire::body(
        &settings,
        "messages",
        &request.turns().map(|turn| message(turn, request)).collect::<Vec<_>>(),
    )
}

fn thinking_and_limits(request: &Request, settings: &mut Value) {
    let ceiling = request.info.max_output_tokens.unwrap_or(UNKNOWN_MODELS_OUTPUT_LIMIT);
    let takes_budget = request.info.thinking == Some(ThinkingControl::Budget);
    let wanted_budget =
        request.thinking().filter(|_| takes_budget).map_or(0, wire::thinking_budget);
    let limit =
        request.max_output_tokens().unwrap_or((USUAL_OUTPUT_LIMIT + wanted_budget).min(ceiling));
    let budget = wanted_budget.min(limit.saturating_sub(MIN_BUDGET));
    settings["max_tokens"] = limit.into();
    // The API has no level below `low`.
    let effort = request.thinking().map(|level| {
        request.info.effort(if level == Thinking::Minimal { Thinking::Low } else { level })
    });
    settings["thinking"] = match effort {
        None => Value::Null,
        Some(_) if budget >= MIN_BUDGET => json!({ "type": "enabled", "budget_tokens": budget }),
        Some(effort) if takes_budget || effort == "none" => json!({ "type": "disabled" }),
        Some(effort) => {
            settings["output_config"] = json!({ "effort": effort });
            json!({ "type": "adaptive", "display": "summarized" })
        }
    };
    // A model that is thinking refuses a temperature.
    let is_thinking = effort.is_some() && settings["thinking"]["type"] != "disabled";
    settings["temperature"] = request.temperature().filter(|_| !is_thinking).into();
}

fn tool(tool: &ToolDefinition) -> Value {
    json!({ "name": tool.name(), "description": tool.description(), "input_schema": tool.input_schema() })
}

fn message(turn: &Turn, request: &Request) -> Value {
    let (role, content): (_, Value) = match turn {
        Turn::User { text, attachments } => (
            "user",
            wire::user_parts(text, attachments, request, true)
                .into_iter()
                .map(user_block)
                .collect(),
        ),
        Turn::Assistant { model, blocks } => (
            "assistant",
            blocks.iter().filter_map(|block| answer_block(block, model, request)).collect(),
        ),
        Turn::ToolResults { results } => ("user", results.iter().map(result_block).collect()),
    };
    Value::from_iter([("role", role.into()), ("content", content)])
}

fn user_block(part: UserPart<'_>) -> Value {
    let (kind, file) = match part {
        UserPart::Text(text) => return json!({ "type": "text", "text": text }),
        UserPart::Image(file) => ("image", file),
        UserPart::Pdf(file) => ("document", file),
    };
    json!({ "type": kind, "source": { "type": "base64", "media_type": file.media_type(), "data": wire::base64(file) } })
}

fn answer_block(block: &Block, model: &str, request: &Request) -> Option<Value> {
    Some(match (&block.content, Seal::of(block, model, request)) {
        (Content::Text(text), _) if !text.trim().is_empty() => {
            json!({ "type": "text", "text": text })
        }
        (Content::Reasoning(text), Some(Seal::Signature(signature))) => {
            json!({ "type": "thinking", "thinking": text, "signature": signature })
        }
        (Content::Reasoning(_), Some(Seal::Redacted(data))) => {
            json!({ "type": "redacted_thinking", "data": data })
        }
        (Content::ToolCall(call), _) => {
            let input: Value = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}));
            json!({ "type": "tool_use", "id": IDS.fit(&call.id), "name": call.name, "input": input })
        }
        _ => return None,
    })
}

fn result_block(result: &ToolResult) -> Value {
    let text = if result.text.trim().is_empty() { "(no message)" } else { &result.text };
    json!({ "type": "tool_result", "tool_use_id": IDS.fit(&result.call_id), "content": text, "is_error": result.is_error })
}
