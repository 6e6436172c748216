//! A reply as a list of things to show, each with an id that stays. A protocol sends how that list changes.

use std::borrow::Cow;

use pothook::{Approval, ErrorKind, Exchange, Part, ToolState, WebSource};
use serde_json::{Value, json};

use super::scene::Scene;

pub(super) struct Item<'a> {
    pub(super) id: String,
    /// Names the model call that it came of.
    pub(super) step: Option<String>,
    pub(super) content: Content<'a>,
}

pub(super) enum Content<'a> {
    Text { voice: Voice, text: &'a str, is_whole: bool },
    Call(Call<'a>),
    Data { name: &'a str, value: Cow<'a, Value> },
    Source(&'a WebSource),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Voice {
    Answer,
    Reasoning,
}

pub(super) struct Call<'a> {
    pub(super) id: &'a str,
    pub(super) tool: &'a str,
    /// What has been previewed of its input.
    pub(super) written: &'a str,
    /// `None` while the model writes it.
    pub(super) input: Option<&'a Value>,
    pub(super) stage: Stage<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage<'a> {
    Running,
    /// Its batch has not started. Clients take a call without a result for one that is theirs to
    /// resolve, so it is shown only if it has been previewed.
    Held,
    AsksForDecision(&'a Approval),
    AsksForAnswer,
    Denied(&'a Approval),
    Output(&'a Value),
    Failed(&'a str),
}

impl Stage<'_> {
    pub(super) fn has_ended(self) -> bool {
        matches!(self, Self::Denied(_) | Self::Output(_) | Self::Failed(_))
    }
}

/// Names a step of the exchange, where 0 is what came before any model call.
fn step_id(exchange: &Exchange, number: usize) -> String {
    format!("{}_{number}", exchange.submission_id())
}

pub(super) fn items<'a>(exchange: &'a Exchange, scene: Scene<'a>) -> Vec<Item<'a>> {
    let (mut items, last_step) = (Vec::new(), exchange.parts_by_model_call().count() - 1);
    for (number, parts) in exchange.parts_by_model_call().enumerate() {
        let (step, is_last_step) = (step_id(exchange, number), number == last_step);
        for (index, part) in parts.iter().enumerate() {
            let may_grow = is_last_step && index + 1 == parts.len() && exchange.outcome().is_none();
            let Some(content) = content(part, may_grow, is_last_step, exchange, scene) else {
                continue;
            };
            let id = match &content {
                Content::Call(call) => format!("{step}_for_{}", call.id),
                _ => format!("{step}_{index}"),
            };
            items.push(Item { id, step: (number > 0).then(|| step.clone()), content });
        }
    }
    let step = step_id(exchange, last_step);
    for preview in exchange.previews() {
        let id = format!("{step}_for_{}", preview.call_id());
        if items.iter().rev().all(|item| item.id != id) {
            let (tool, written) = (preview.tool(), preview.text());
            let call =
                Call { id: preview.call_id(), tool, written, input: None, stage: Stage::Held };
            items.push(Item { id, step: Some(step.clone()), content: Content::Call(call) });
        }
    }
    if let Some(Err(error)) = exchange.outcome() {
        let status = if error.kind() == ErrorKind::Aborted { "aborted" } else { "failed" };
        let value = Cow::Owned(json!({ "status": status, "message": error.client_message() }));
        let id = format!("{}_outcome", exchange.submission_id());
        items.push(Item { id, step: None, content: Content::Data { name: "outcome", value } });
    }
    items
}

fn content<'a>(
    part: &'a Part,
    may_grow: bool,
    is_last_step: bool,
    exchange: &'a Exchange,
    scene: Scene<'a>,
) -> Option<Content<'a>> {
    let words = |voice, text, is_streaming: &bool| Content::Text {
        voice,
        text,
        is_whole: !(may_grow && *is_streaming),
    };
    Some(match part {
        Part::Text { text, is_streaming, .. } => words(Voice::Answer, text, is_streaming),
        Part::Reasoning { text, is_streaming, .. } => words(Voice::Reasoning, text, is_streaming),
        Part::Data { name, value, .. } if is_told_otherwise(name, value, scene) => return None,
        Part::Data { name, value, .. } => Content::Data { name, value: Cow::Borrowed(value) },
        Part::Value { value, .. } => {
            Content::Data { name: "typed-answer", value: Cow::Borrowed(value) }
        }
        Part::Source(source) => Content::Source(source),
        Part::ToolCall { id, name, input, state, .. } => {
            let preview =
                exchange.previews().iter().find(|each| is_last_step && each.call_id() == id);
            let stage = stage(id, state, exchange, scene);
            if stage == Stage::Held && preview.is_none() {
                return None;
            }
            let written = preview.map_or("", |preview| preview.text());
            Content::Call(Call { id, tool: name, written, input: Some(input), stage })
        }
        _ => return None,
    })
}

/// The runtime's note of a wait is for callers who are not asked in the protocol's own way.
fn is_told_otherwise(name: &str, value: &Value, scene: Scene<'_>) -> bool {
    value.get("toolCallId").is_some()
        && (name.starts_with("approval-") && scene.powers.decides()
            || name.starts_with("outside-") && scene.powers.answers())
}

fn stage<'a>(
    id: &str,
    state: &'a ToolState,
    exchange: &'a Exchange,
    scene: Scene<'a>,
) -> Stage<'a> {
    let is_it = |call: &str, task: Option<&str>| call == id && task.is_none();
    let approval =
        exchange.approvals().iter().rfind(|each| is_it(each.call_id(), each.task_call_id()));
    let is_pending =
        exchange.pending_calls().iter().any(|each| is_it(each.call_id(), each.task_call_id()));
    // A subagent's waits are resolved on the root.
    let is_root = scene.watch.exchange(exchange.submission_id()).is_some();
    match (state, approval, approval.and_then(Approval::decision)) {
        (_, Some(approval), Some(decision)) if !decision.is_approved() => Stage::Denied(approval),
        (ToolState::Output(output), ..) => Stage::Output(output),
        (ToolState::Error(text), ..) => Stage::Failed(text),
        // Its answer broke off.
        _ if exchange.outcome().is_some() => Stage::Failed("the call was not run"),
        (_, Some(approval), None) if is_root && scene.powers.decides() => {
            Stage::AsksForDecision(approval)
        }
        _ if is_pending && is_root && scene.powers.answers() => Stage::AsksForAnswer,
        _ if is_pending || approval.is_some() || exchange.have_tools_started() => Stage::Running,
        _ => Stage::Held,
    }
}
