//! Writes a request.

use serde::Serialize;
use serde_json::{Value, json};

use crate::provider::http::draft::{
    self, ANSWER_SCHEMA_NAME, Choice, Draft, Past, PastBlock, PastResult, without_blanks,
};
use crate::provider::http::parts::{self, UserPart};
use crate::provider::http::seal::Seal;
use crate::provider::{Content, ToolDefinition};

const END_OF_FILES: &str = "[End of what was attached.]";

#[derive(Serialize)]
struct Message {
    role: &'static str,
    content: Vec<Value>,
}

pub(super) fn body(draft: &Draft<'_>) -> draft::Body {
    let prompt = draft.request.prompt();
    let mut system = Vec::from_iter((!prompt.trim().is_empty()).then(|| json!({ "text": prompt })));
    let (mut tools, mut messages) = (draft.tools.declarations(tool), messages(draft));
    if tools.is_empty() && messages.iter().any(|message| has(&message.content, "toolUse")) {
        // The API refuses earlier calls in a request that has no tools.
        let schema = json!({ "json": { "type": "object", "properties": {} } });
        tools.push(json!({ "toolSpec": { "name": "no_tools", "description": "There are no tools now. Never call this.", "inputSchema": schema } }));
    }
    if let Some(marker) = draft.cache_marker("default") {
        // The tools come before the prompt, so its cache point covers them.
        let last = messages.last_mut().map(|message| &mut message.content);
        for list in [&mut system].into_iter().chain(last).filter(|list| !list.is_empty()) {
            list.push(json!({ "cachePoint": marker }));
        }
    }
    let config = json!({
        "maxTokens": draft.output_limit,
        "temperature": draft.temperature(),
        "topP": draft.top_p(),
        "stopSequences": draft.request.stop_sequences(),
    });
    let mut models_own = draft.thinking_fields();
    if let Some(field) = draft.dialect.seed_field {
        models_own[field] = draft.request.seed().into();
    }
    let settings = json!({
        "system": system,
        "inferenceConfig": without_blanks(config),
        "toolConfig": without_blanks(json!({ "tools": tools, "toolChoice": tool_choice(&draft.tools.choice) })),
        "additionalModelRequestFields": without_blanks(models_own),
        "outputConfig": draft.answer_schema.as_ref().map(output_config),
    });
    // It has no stem, so these are all.
    draft.body(settings, "messages", &messages, |_| Vec::new())
}

/// Unlike a tool's, this schema goes as text.
fn output_config(schema: &Value) -> Value {
    let definition = json!({ "name": ANSWER_SCHEMA_NAME, "schema": schema.to_string() });
    json!({ "textFormat": { "type": "json_schema", "structure": { "jsonSchema": definition } } })
}

fn tool(tool: &ToolDefinition) -> Value {
    let spec = json!({ "name": tool.name(), "description": tool.description(), "inputSchema": { "json": tool.input_schema() } });
    json!({ "toolSpec": without_blanks(spec) })
}

fn tool_choice(choice: &Choice<'_>) -> Value {
    match choice {
        Choice::Auto | Choice::None | Choice::Allowed { .. } => Value::Null,
        Choice::Required => json!({ "any": {} }),
        Choice::Named(name) => json!({ "tool": { "name": name } }),
    }
}

fn has(blocks: &[Value], kind: &str) -> bool {
    blocks.iter().any(|block| block.get(kind).is_some())
}

/// Roles alternate, so neighbours of one role share a message.
fn messages(draft: &Draft<'_>) -> Vec<Message> {
    let (mut messages, mut documents): (Vec<Message>, _) = (Vec::new(), 0);
    for turn in &draft.history.turns {
        let (role, content) = match turn {
            Past::User { text, attachments } => {
                let files = parts::user_parts("", attachments, draft);
                ("user", ending_in_text(text, files, &mut documents))
            }
            Past::Files(files) => {
                ("user", ending_in_text(END_OF_FILES, files.clone(), &mut documents))
            }
            Past::Answer(blocks) => (
                "assistant",
                blocks.iter().filter_map(|block| answer_block(block, draft)).collect(),
            ),
            Past::Change(_) => continue,
            Past::Results(results) => {
                let block = |result| result_block(result, draft, &mut documents);
                ("user", results.iter().map(block).collect())
            }
        };
        // No model takes a document beside a result.
        let may_follow_result = draft.dialect.takes_user_after_result && !has(&content, "document");
        match messages.last_mut().filter(|last| last.role == role) {
            _ if content.is_empty() => {}
            Some(last)
                if role == "user" && has(&last.content, "toolResult") && !may_follow_result =>
            {
                let acknowledgement = Message {
                    role: "assistant",
                    content: vec![json!({ "text": parts::ACKNOWLEDGEMENT })],
                };
                messages.extend([acknowledgement, Message { role, content }]);
            }
            Some(last) => last.content.extend(content),
            None => messages.push(Message { role, content }),
        }
    }
    messages
}

/// A document needs text in its message, and cannot be the last block before a cache point.
fn ending_in_text(text: &str, before: Vec<UserPart<'_>>, documents: &mut u32) -> Vec<Value> {
    let block = |part| match part {
        UserPart::Text(text) => json!({ "text": text }),
        UserPart::Image(file) => {
            let format = file.media_type().trim_start_matches("image/");
            json!({ "image": { "format": format, "source": { "bytes": parts::base64(file) } } })
        }
        UserPart::Pdf(file) => {
            // Names must differ, and have few characters to choose from.
            *documents += 1;
            json!({ "document": { "format": "pdf", "name": format!("Document {documents}"), "source": { "bytes": parts::base64(file) } } })
        }
    };
    before.into_iter().map(block).chain([json!({ "text": parts::or_placeholder(text) })]).collect()
}

fn answer_block(block: &PastBlock<'_>, draft: &Draft<'_>) -> Option<Value> {
    Some(match (block.content, &block.seal) {
        (_, Some(Seal::Native(native))) if !draft.tools.hosted.is_empty() => native.clone(),
        (Content::Text(text), _) if !text.trim().is_empty() => json!({ "text": text }),
        (Content::Reasoning(text), Some(Seal::Signature(signature))) => {
            json!({ "reasoningContent": { "reasoningText": { "text": text, "signature": signature } } })
        }
        (Content::Reasoning(_), Some(Seal::Redacted(data))) => {
            json!({ "reasoningContent": { "redactedContent": data } })
        }
        (Content::ToolCall(call), _) => {
            let id = draft.dialect.call_ids.fit(&call.id);
            json!({ "toolUse": { "toolUseId": id, "name": call.name, "input": parts::input(call) } })
        }
        _ => return None,
    })
}

fn result_block(result: &PastResult<'_>, draft: &Draft<'_>, documents: &mut u32) -> Value {
    let takes_status = draft.dialect.takes_result_status;
    let text = if takes_status { result.text.as_ref().into() } else { parts::result_text(result) };
    let mut fields = json!({
        "toolUseId": draft.dialect.call_ids.fit(result.call_id),
        "status": (takes_status && result.is_error).then_some("error"),
    });
    fields["content"] = ending_in_text(&text, result.files.clone(), documents).into();
    Value::from_iter([("toolResult", without_blanks(fields))])
}
