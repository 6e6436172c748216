//! Writes a request.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::changes;
use crate::provider::http::draft::{self, Choice, Draft, Past, PastBlock, PastResult};
use crate::provider::http::parts::{self, UserPart};
use crate::provider::http::seal::Seal;
use crate::provider::{Content, ToolDefinition};

pub(super) fn body(draft: &Draft<'_>) -> draft::Body {
    // Three breakpoints: the tools survive a new prompt, and both survive a compaction. The one at
    // the top level stands for the last block, so it moves along without changing earlier bytes.
    let (marker, prompt) = (draft.cache_marker("ephemeral"), draft.prompt);
    let mut tools = draft.tools.declarations(tool);
    let mut system =
        Vec::from_iter((!prompt.is_empty()).then(|| json!({ "type": "text", "text": prompt })));
    for last in [tools.last_mut(), system.last_mut()] {
        if let (Some(Value::Object(last)), Some(marker)) = (last, &marker) {
            last.insert("cache_control".into(), marker.clone());
        }
    }
    tools.extend(draft.tools.awaits_blocks.then(changes::deferred_tool));
    let open_turn = open_turn(draft);
    let container = open_turn.iter().find_map(|block| {
        if let Some(Seal::Container(id)) = &block.seal { Some(id) } else { None }
    });
    let mut settings = json!({
        "model": draft.model,
        "stream": true,
        "max_tokens": draft.output_limit,
        "temperature": draft.temperature(),
        "top_p": draft.top_p(),
        "stop_sequences": draft.request.stop_sequences(),
        "cache_control": marker,
        "container": container,
        "system": system,
        "tool_choice": tool_choice(&draft.tools.choice),
    });
    settings["tools"] = tools.into();
    let hosted = whole_hosted_calls(draft, open_turn);
    let mut settings = draft.with_thinking(settings);
    if let Some(schema) = &draft.answer_schema {
        settings["output_config"]["format"] = json!({ "type": "json_schema", "schema": schema });
    }
    draft.body(settings, "messages", &[], |turns| {
        let messages = turns.iter().filter_map(|turn| message(turn, draft, &hosted));
        let mut messages: Vec<_> = messages.collect();
        changes::put_in_order(&mut messages);
        messages
    })
}

fn tool(tool: &ToolDefinition) -> Value {
    json!({ "name": tool.name(), "description": tool.description(), "input_schema": tool.input_schema() })
}

fn tool_choice(choice: &Choice<'_>) -> Value {
    match choice {
        Choice::Auto | Choice::Allowed { .. } => Value::Null,
        Choice::None => json!({ "type": "none" }),
        Choice::Required => json!({ "type": "any" }),
        Choice::Named(name) => json!({ "type": "tool", "name": name }),
    }
}

/// The answer that the server is to go on with, if nothing but its calls' results has followed it.
fn open_turn<'a>(draft: &'a Draft<'a>) -> &'a [PastBlock<'a>] {
    match &draft.history.turns[..] {
        [.., Past::Answer(blocks)] | [.., Past::Answer(blocks), Past::Results(_)]
            if !draft.tools.hosted.is_empty() =>
        {
            blocks
        }
        _ => &[],
    }
}

/// The ids of the hosted calls that can go back. The API refuses a result without its call, and a
/// call without its result unless it can still run it. It also refuses a call of a tool that the
/// request does not declare.
fn whole_hosted_calls<'a>(
    draft: &'a Draft<'a>,
    open_turn: &'a [PastBlock<'a>],
) -> HashSet<&'a str> {
    if draft.tools.hosted.is_empty() {
        return HashSet::new();
    }
    let field = |name| {
        move |block: &'a PastBlock<'a>| {
            if let Some(Seal::Native(native)) = &block.seal { native[name].as_str() } else { None }
        }
    };
    let results = draft.history.blocks().filter_map(field("tool_use_id"));
    let answered: HashSet<_> = results.chain(open_turn.iter().filter_map(field("id"))).collect();
    draft.history.blocks().filter_map(field("id")).filter(|id| answered.contains(id)).collect()
}

fn message(turn: &Past<'_>, draft: &Draft<'_>, hosted: &HashSet<&str>) -> Option<Value> {
    let (role, content): (_, Vec<_>) = match turn {
        Past::User { text, attachments } => (
            "user",
            parts::user_parts(text, attachments, draft).into_iter().map(user_block).collect(),
        ),
        Past::Files(files) => ("user", files.iter().cloned().map(user_block).collect()),
        Past::Answer(blocks) => ("assistant", answer_blocks(blocks, draft, hosted)),
        Past::Change(change) => ("system", changes::blocks(change, tool)),
        Past::Results(results) => {
            ("user", results.iter().map(|result| result_block(result, draft)).collect())
        }
    };
    (!content.is_empty())
        .then(|| Value::from_iter([("role", role.into()), ("content", Value::Array(content))]))
}

fn user_block(part: UserPart<'_>) -> Value {
    let (kind, file) = match part {
        UserPart::Text(text) => return json!({ "type": "text", "text": text }),
        UserPart::Image(file) => ("image", file),
        UserPart::Pdf(file) => ("document", file),
    };
    json!({ "type": kind, "source": { "type": "base64", "media_type": file.media_type(), "data": parts::base64(file) } })
}

/// The API refuses an answer that ends in thinking, as one does that was cut short.
fn answer_blocks(
    blocks: &[PastBlock<'_>],
    draft: &Draft<'_>,
    hosted: &HashSet<&str>,
) -> Vec<Value> {
    let mut content: Vec<_> =
        blocks.iter().filter_map(|block| answer_block(block, draft, hosted)).collect();
    let is_thinking =
        |block: &mut Value| block["type"] == "thinking" || block["type"] == "redacted_thinking";
    while content.pop_if(is_thinking).is_some() {}
    content
}

fn answer_block(block: &PastBlock<'_>, draft: &Draft<'_>, hosted: &HashSet<&str>) -> Option<Value> {
    Some(match (block.content, &block.seal) {
        (_, Some(Seal::Native(native))) => {
            let call = native["tool_use_id"].as_str().or(native["id"].as_str());
            call.is_none_or(|id| hosted.contains(id)).then(|| native.clone())?
        }
        (Content::Text(text), _) if text.trim().is_empty() => return None,
        // A citation points into a result, which a summary may have taken away.
        (Content::Text(text), Some(Seal::Citations(citations))) if !hosted.is_empty() => {
            json!({ "type": "text", "text": text, "citations": citations })
        }
        (Content::Text(text), _) => json!({ "type": "text", "text": text }),
        (Content::Reasoning(text), Some(Seal::Signature(signature))) => {
            json!({ "type": "thinking", "thinking": text, "signature": signature })
        }
        (Content::Reasoning(_), Some(Seal::Redacted(data))) => {
            json!({ "type": "redacted_thinking", "data": data })
        }
        (Content::ToolCall(call), seal) => {
            let id = draft.dialect.call_ids.fit(&call.id);
            let mut block = json!({ "type": "tool_use", "id": id, "name": call.name, "input": parts::input(call) });
            if let Some(Seal::Caller(caller)) = seal {
                block["caller"] = caller.clone();
            }
            block
        }
        (Content::Reasoning(_) | Content::HostedCall(_), _) => return None,
    })
}

fn result_block(result: &PastResult<'_>, draft: &Draft<'_>) -> Value {
    let id = draft.dialect.call_ids.fit(result.call_id);
    let mut block =
        json!({ "type": "tool_result", "tool_use_id": id, "is_error": result.is_error });
    block["content"] = if result.files.is_empty() {
        parts::or_placeholder(&result.text).into()
    } else {
        parts::result_parts(&result.text, result).map(user_block).collect()
    };
    block
}
