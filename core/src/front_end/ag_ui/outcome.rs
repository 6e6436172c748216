//! The last event of a run.

use std::time::SystemTime;

use pothook::{Approval, Part, PendingCall};
use serde_json::{Value, json};

use super::super::run::Ending;
use super::super::scene::Scene;
use super::events::RunIds;

pub(super) fn last_event(ids: &RunIds, scene: Scene<'_>, ending: &Ending) -> Value {
    let mut event = json!({ "type": "RUN_FINISHED", "threadId": ids.thread, "runId": ids.run });
    event["outcome"] = match ending {
        Ending::Failed { message, kind } => {
            return json!({ "type": "RUN_ERROR", "message": message, "code": kind });
        }
        Ending::Aborted => json!({ "type": "cancelled" }),
        Ending::Asking | Ending::Behind => asking(scene),
        Ending::Completed => {
            let parts = scene.spanned().last().map_or(&[][..], |last| last.reply().parts());
            for part in parts {
                if let Part::Value { value, .. } = part
                    && !value.is_null()
                {
                    event["result"] = value.clone();
                }
            }
            json!({ "type": "success" })
        }
    };
    event
}

/// The root's outside calls are front-end tools. All else that waits is an interrupt.
fn asking(scene: Scene<'_>) -> Value {
    let (own, nested): (Vec<_>, Vec<_>) =
        scene.calls().iter().partition(|call| call.task_call_id().is_none());
    let interrupts: Vec<_> =
        scene.approvals().map(for_decision).chain(nested.into_iter().map(for_answer)).collect();
    if interrupts.is_empty() {
        let ids: Vec<_> = own.into_iter().map(PendingCall::call_id).collect();
        return json!({ "type": "success", "pendingToolCallIds": ids });
    }
    json!({ "type": "interrupt", "interrupts": interrupts })
}

fn for_decision(approval: &Approval) -> Value {
    let interrupt = json!({
        "id": approval.id(),
        "reason": "tool_call",
        "message": format!("Allow this call of {}?", approval.tool()),
        "toolCallId": approval.task_call_id().unwrap_or(approval.call_id()),
        "responseSchema": {
            "type": "object",
            "properties": { "approved": { "type": "boolean" }, "reason": { "type": "string" } },
            "required": ["approved"],
            "additionalProperties": false,
        },
        "metadata": { "toolName": approval.tool(), "input": approval.input(), "subagent": approval.subagent_name() },
    });
    expiring(interrupt, approval.expires_at())
}

fn for_answer(call: &PendingCall) -> Value {
    let schema = Some(call.answer_schema()).filter(|schema| schema.is_object());
    let interrupt = json!({
        "id": call.id(),
        "reason": "input_required",
        "toolCallId": call.task_call_id().unwrap_or(call.call_id()),
        "responseSchema": schema.cloned().unwrap_or_else(|| json!({})),
        "metadata": { "toolName": call.tool(), "input": call.input(), "subagent": call.subagent_name() },
    });
    expiring(interrupt, call.expires_at())
}

fn expiring(mut interrupt: Value, time: Option<SystemTime>) -> Value {
    if let Some(time) = time.and_then(|time| jiff::Timestamp::try_from(time).ok()) {
        interrupt["expiresAt"] = time.to_string().into();
    }
    interrupt
}
