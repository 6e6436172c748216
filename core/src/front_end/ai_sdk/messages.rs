//! A conversation as the SDK's `UIMessage`s.

use pothook::{Exchange, Part, Role};
use serde_json::{Value, json};

use super::super::ids;
use super::super::items::{Call, Content, Item, Stage, Voice, items};
use super::super::scene::Scene;
use super::waits::items_with_waits;

/// A signal is left out, and its answer is not.
pub(super) fn all(scene: Scene<'_>) -> Value {
    let pair = |exchange| {
        let parts = parts(&items_with_waits(exchange, scene), exchange, scene);
        let reply = (!parts.is_empty()).then(|| reply(exchange, parts));
        of_user(exchange, scene).into_iter().chain(reply)
    };
    scene.watch.exchanges().iter().flat_map(pair).collect()
}

/// What a running `task` call has to show, in the form that the SDK's own subagents give it.
pub(super) fn of_subagent(call: &Call<'_>, exchange: &Exchange, scene: Scene<'_>) -> Option<Value> {
    let (name, work) =
        scene.subagent(exchange, call.id).filter(|_| call.stage == Stage::Running)?;
    let mut message = reply(work, parts(&items(work, scene), work, scene));
    message["metadata"] = json!({ "subagent": name });
    Some(message)
}

/// Text parts keep no id, and this comes back with them.
pub(super) fn label(item: &Item<'_>) -> Value {
    json!({ "pothook": { "id": item.id } })
}

pub(super) fn kind_of(voice: Voice) -> &'static str {
    match voice {
        Voice::Answer => "text",
        Voice::Reasoning => "reasoning",
    }
}

/// The same as a chunk and as a part.
pub(super) fn source(item: &Item<'_>, source: &pothook::WebSource) -> Value {
    json!({ "type": "source-url", "sourceId": item.id, "url": source.url(), "title": source.title() })
}

/// The same as a chunk and as a part.
pub(super) fn data(item: &Item<'_>, name: &str, value: &Value) -> Value {
    json!({ "type": format!("data-{name}"), "id": item.id, "data": value })
}

fn of_user(exchange: &Exchange, scene: Scene<'_>) -> Option<Value> {
    let message = Some(exchange.message()).filter(|message| message.role() == Role::User)?;
    let parts = message.parts().iter().filter_map(|part| match part {
        Part::Text { text, .. } => Some(json!({ "type": "text", "text": text })),
        Part::Attachment { id, media_type, filename, .. } => {
            let mut file =
                json!({ "type": "file", "mediaType": media_type, "url": scene.attachment_url(id) });
            if let Some(filename) = filename {
                file["filename"] = filename.as_str().into();
            }
            Some(file)
        }
        _ => None,
    });
    Some(
        json!({ "id": ids::of_message(exchange), "role": "user", "parts": parts.collect::<Value>() }),
    )
}

fn reply(exchange: &Exchange, parts: Vec<Value>) -> Value {
    let mut message = json!({ "id": ids::of_reply(exchange.submission_id()), "role": "assistant" });
    message["parts"] = parts.into();
    if !exchange.reply().metadata().is_empty() {
        message["metadata"] = exchange.reply().metadata().clone().into();
    }
    message
}

fn parts(items: &[Item<'_>], exchange: &Exchange, scene: Scene<'_>) -> Vec<Value> {
    let (mut parts, mut step) = (Vec::new(), None);
    for item in items {
        if item.step.is_some()
            && std::mem::replace(&mut step, item.step.as_ref()) != item.step.as_ref()
        {
            parts.push(json!({ "type": "step-start" }));
        }
        parts.push(match &item.content {
            Content::Text { voice, text, is_whole } => json!({
                "type": kind_of(*voice),
                "text": text,
                "state": if *is_whole { "done" } else { "streaming" },
                "providerMetadata": label(item),
            }),
            Content::Call(call) => tool(call, of_subagent(call, exchange, scene)),
            Content::Data { name, value } => data(item, name, value),
            Content::Source(page) => source(item, page),
        });
    }
    parts
}

fn tool(call: &Call<'_>, progress: Option<Value>) -> Value {
    let mut part = match (call.stage, progress) {
        _ if call.input.is_none() => {
            json!({ "state": "input-streaming", "rawInput": call.written })
        }
        (_, Some(output)) => {
            json!({ "state": "output-available", "output": output, "preliminary": true })
        }
        (Stage::Running | Stage::Held | Stage::AsksForAnswer, _) => {
            json!({ "state": "input-available" })
        }
        (Stage::AsksForDecision(approval), _) => {
            json!({ "state": "approval-requested", "approval": { "id": approval.id() } })
        }
        (Stage::Denied(approval), _) => {
            let reason =
                approval.decision().and_then(pothook::Decision::reason).unwrap_or_default();
            let approval = json!({ "id": approval.id(), "approved": false, "reason": reason });
            json!({ "state": "output-denied", "approval": approval })
        }
        (Stage::Output(output), _) => json!({ "state": "output-available", "output": output }),
        (Stage::Failed(text), _) => json!({ "state": "output-error", "errorText": text }),
    };
    part["type"] = format!("tool-{}", call.tool).into();
    part["toolCallId"] = call.id.into();
    part["providerExecuted"] = (call.stage != Stage::AsksForAnswer).into();
    if let Some(input) = call.input {
        part["input"] = input.clone();
    }
    part
}
