//! Writes a request.

use schemars::transform::{ReplaceConstValue, Transform};
use serde_json::{Value, json};

use crate::provider::dialect::CallIds;
use crate::provider::http::draft::{
    self, Choice, Draft, Effort, Past, PastBlock, PastResult, without_blanks,
};
use crate::provider::http::parts::{self, UserPart};
use crate::provider::http::seal::Seal;
use crate::provider::{Content, ToolDefinition};

/// Google's documented stand-in, for calls that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn body(draft: &Draft<'_>) -> draft::Body {
    let (tools, prompt) = (&draft.tools, draft.request.prompt());
    let mut config = json!({
        "temperature": draft.temperature(),
        "topP": draft.top_p(),
        "stopSequences": draft.request.stop_sequences(),
        "maxOutputTokens": draft.output_limit,
        "thinkingConfig": draft.effort.map(thinking),
    });
    if let Some(field) = draft.dialect.seed_field {
        // It has 32 bits and a sign.
        config[field] = draft.request.seed().map(u32::cast_signed).into();
    }
    // The API refuses a schema beside a forced call, after which no answer can come anyway.
    if let (Some(schema), false) =
        (&draft.answer_schema, draft.request.tool_choice().demands_a_call())
    {
        config["responseMimeType"] = "application/json".into();
        config["responseJsonSchema"] = schema.clone();
    }
    let functions: Vec<_> = tools.functions.iter().map(|tool| function(tool, draft)).collect();
    let mixes_tools = !functions.is_empty() && !tools.hosted.is_empty();
    let functions = (!functions.is_empty()).then(|| json!({ "functionDeclarations": functions }));
    let tool_config = json!({
        "functionCallingConfig": tool_choice(&tools.choice),
        "includeServerSideToolInvocations": (mixes_tools && draft.dialect.reports_hosted_calls).then_some(true),
    });
    let settings = json!({
        "systemInstruction": (!prompt.is_empty()).then(|| json!({ "parts": [{ "text": prompt }] })),
        "tools": functions.iter().chain(&tools.hosted).collect::<Vec<_>>(),
        "toolConfig": without_blanks(tool_config),
        "generationConfig": without_blanks(config),
    });
    draft.body(settings, "contents", &[], |turns| {
        turns.iter().filter_map(|turn| content(turn, draft)).collect()
    })
}

fn thinking(effort: Effort) -> Value {
    match (effort.budget, effort.name) {
        (Some(0), _) => json!({ "thinkingBudget": 0 }),
        (Some(budget), _) => json!({ "includeThoughts": true, "thinkingBudget": budget }),
        (None, "none") => json!({ "thinkingLevel": "MINIMAL" }),
        // The API's list of levels ends here.
        (None, "xhigh" | "max") => json!({ "includeThoughts": true, "thinkingLevel": "HIGH" }),
        (None, level) => json!({ "includeThoughts": true, "thinkingLevel": level.to_uppercase() }),
    }
}

fn function(tool: &ToolDefinition, draft: &Draft<'_>) -> Value {
    let mut schema = tool.schema_in(&draft.dialect);
    // Gemini passes over `const`.
    ReplaceConstValue::default().transform(&mut schema);
    json!({ "name": tool.name(), "description": tool.description(), "parametersJsonSchema": schema })
}

fn tool_choice(choice: &Choice<'_>) -> Value {
    match choice {
        Choice::Auto | Choice::Allowed { .. } => Value::Null,
        Choice::None => json!({ "mode": "NONE" }),
        Choice::Required => json!({ "mode": "ANY" }),
        Choice::Named(name) => json!({ "mode": "ANY", "allowedFunctionNames": [name] }),
    }
}

fn content(turn: &Past<'_>, draft: &Draft<'_>) -> Option<Value> {
    let (role, parts): (_, Vec<_>) = match turn {
        Past::User { text, attachments } => (
            "user",
            parts::user_parts(text, attachments, draft).into_iter().map(user_part).collect(),
        ),
        // A turn of responses can hold nothing else.
        Past::Files(files) => ("user", files.iter().cloned().map(user_part).collect()),
        Past::Answer(blocks) => ("model", answer_parts(blocks, draft)),
        Past::Change(_) => return None,
        Past::Results(results) => {
            ("user", results.iter().map(|result| result_part(result, draft)).collect())
        }
    };
    (!parts.is_empty())
        .then(|| Value::from_iter([("role", role.into()), ("parts", Value::Array(parts))]))
}

fn user_part(part: UserPart<'_>) -> Value {
    match part {
        UserPart::Text(text) => json!({ "text": text }),
        UserPart::Image(file) | UserPart::Pdf(file) => {
            json!({ "inlineData": { "mimeType": file.media_type(), "data": parts::base64(file) } })
        }
    }
}

fn answer_parts(blocks: &[PastBlock<'_>], draft: &Draft<'_>) -> Vec<Value> {
    let part = |block: &PastBlock<'_>| {
        let signature = match &block.seal {
            Some(Seal::Native(part)) => {
                return (!draft.tools.hosted.is_empty()).then(|| part.clone());
            }
            Some(Seal::ThoughtSignature(signature)) => Some(signature),
            _ => None,
        };
        let mut part = match block.content {
            Content::Text(text) if signature.is_some() || !text.trim().is_empty() => {
                json!({ "text": text })
            }
            Content::Reasoning(text) if signature.is_some() => {
                json!({ "text": text, "thought": true })
            }
            Content::ToolCall(call) => {
                let fields = json!({ "name": call.name, "args": parts::input(call) });
                json!({ "functionCall": with_id(fields, &call.id, draft) })
            }
            _ => return None,
        };
        if let Some(signature) = signature {
            part["thoughtSignature"] = signature.as_str().into();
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

fn result_part(result: &PastResult<'_>, draft: &Draft<'_>) -> Value {
    let key = if result.is_error { "error" } else { "output" };
    let mut fields = json!({ "name": result.name, "response": { key: result.text } });
    if !result.files.is_empty() {
        fields["parts"] = result.files.iter().cloned().map(user_part).collect();
    }
    Value::from_iter([("functionResponse", with_id(fields, result.call_id, draft))])
}

fn with_id(mut fields: Value, id: &str, draft: &Draft<'_>) -> Value {
    if draft.dialect.call_ids != CallIds::Omitted {
        fields["id"] = draft.dialect.call_ids.fit(id).into();
    }
    fields
}
