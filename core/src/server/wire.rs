//! Flue's JSON for messages, settlements and offsets.

use std::time::SystemTime;

use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::{Seq, SubmissionId, Uid};
use crate::base::time::{Timestamp, millis};
use crate::base::web_source::WebSource;
use crate::view::{Entry, EntryId, Part, Purpose, Settlement, ToolState};

pub(super) const NEXT_OFFSET: &str = "stream-next-offset";
/// Flue's clients refuse an update of a new type, so a typed answer goes as this data part.
pub(super) const VALUE_PART: &str = "typed-answer";
const OFFSET_PREFIX: &str = "0000000000000000_";

pub(super) fn offset(seq: Seq) -> String {
    format!("{OFFSET_PREFIX}{:016}", seq.0)
}

pub(super) fn parse_offset(text: &str) -> Option<Seq> {
    if text == "-1" {
        return Some(Seq::BEFORE_FIRST);
    }
    let digits = text
        .strip_prefix(OFFSET_PREFIX)
        .filter(|digits| digits.len() == 16 && digits.bytes().all(|byte| byte.is_ascii_digit()))?;
    digits.parse().ok().map(Seq)
}

/// A JSON body that reaches as far as `seq`.
pub(super) fn json_at(body: Vec<u8>, seq: Seq, is_up_to_date: bool) -> Response {
    let mut response = (
        [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store")],
        [(NEXT_OFFSET, offset(seq))],
        body,
    )
        .into_response();
    if is_up_to_date {
        response.headers_mut().insert("stream-up-to-date", HeaderValue::from_static("true"));
    }
    response
}

pub(super) fn conversation_id(uid: Uid) -> String {
    format!("conv_{uid}")
}

pub(super) fn message_id(uid: Uid, id: EntryId) -> String {
    match id {
        EntryId::Record(seq, index) => format!("msg_{uid}_{}_{index}", seq.0),
        EntryId::Response(seq) => format!("msg_{uid}_{}", seq.0),
    }
}

pub(super) fn timestamp(at: Timestamp) -> String {
    time(at.to_system_time())
}

pub(crate) fn time(at: SystemTime) -> String {
    /// The end of the year 9999, past which the format has no digits.
    const LATEST: Timestamp = Timestamp(253_402_300_799_999);
    humantime::format_rfc3339_millis(at.min(LATEST.to_system_time())).to_string()
}

fn outcome(error: Option<ErrorKind>) -> &'static str {
    match error {
        None => "completed",
        Some(ErrorKind::Aborted) => "aborted",
        Some(_) => "failed",
    }
}

pub(crate) fn message(entry: &Entry) -> Value {
    let (role, purpose, display) = match entry.purpose {
        Purpose::User => ("user", "user", "visible"),
        Purpose::Assistant => ("assistant", "assistant", "visible"),
        Purpose::Dispatch => ("system", "dispatch", "diagnostic"),
        Purpose::Advisory | Purpose::Settlement(_) => ("system", "advisory", "diagnostic"),
    };
    let mut message = json!({
        "id": message_id(entry.submission.uid, entry.id),
        "role": role,
        "purpose": purpose,
        "display": display,
        "submissionId": entry.submission,
        "timestamp": timestamp(entry.at),
    });
    message["parts"] = entry.parts.iter().map(part).collect();
    if !entry.metadata.is_empty() {
        message["metadata"] = entry.metadata.clone().into();
    }
    if let Purpose::Settlement(kind) = entry.purpose {
        message["settlement"] = json!({ "outcome": outcome(Some(kind)) });
    }
    if let Some(signal) = &entry.signal {
        if let Some(tag_name) = &signal.tag_name {
            message["signal"]["tagName"] = tag_name.as_str().into();
        }
        if !signal.attributes().is_empty() {
            message["signal"]["attributes"] = json!(signal.attributes());
        }
    }
    message
}

fn part(part: &Part) -> Value {
    let text = |kind, text, is_streaming: &bool| json!({ "type": kind, "text": text, "state": if *is_streaming { "streaming" } else { "done" } });
    match part {
        Part::Text { text: content, is_streaming } => text("text", content, is_streaming),
        Part::Reasoning { text: content, is_streaming } => text("reasoning", content, is_streaming),
        Part::Data { name, value } => json!({ "type": format!("data-{name}"), "data": value }),
        Part::Value { value } => json!({ "type": format!("data-{VALUE_PART}"), "data": value }),
        Part::Source(source) => {
            json!({ "type": format!("data-{}", part_name(source)), "data": source })
        }
        Part::Attachment { id, media_type, filename, size } => {
            let mut file =
                json!({ "type": "file", "id": id, "mediaType": media_type, "size": size });
            if let Some(filename) = filename {
                file["filename"] = filename.as_str().into();
            }
            file
        }
        Part::ToolCall { id, name, input, state, duration } => {
            let mut tool = match state {
                ToolState::Running => json!({ "state": "input-available" }),
                ToolState::Output(output) => {
                    json!({ "state": "output-available", "output": output, "durationMs": millis(*duration) })
                }
                ToolState::Error(text) => {
                    json!({ "state": "output-error", "errorText": text, "durationMs": millis(*duration) })
                }
            };
            (tool["type"], tool["toolName"]) = ("dynamic-tool".into(), name.as_str().into());
            (tool["toolCallId"], tool["input"]) = (id.as_str().into(), input.clone());
            tool
        }
    }
}

/// Flue's clients refuse an update of a new type, so a source goes as a data part.
pub(super) fn part_name(source: &WebSource) -> String {
    format!("source-{:016x}", Digest::of(&[source.url.as_bytes()]).0)
}

pub(super) fn settlement(uid: Uid, settlement: &Settlement) -> Value {
    let error = settlement.outcome.error();
    let mut value = json!({
        "submissionId": SubmissionId { uid, seq: settlement.submission },
        "outcome": outcome(error.as_ref().map(Error::kind)),
        "timestamp": timestamp(settlement.at),
    });
    if let Some(seq) = settlement.response {
        value["answeredBySubmissionId"] = SubmissionId { uid, seq }.to_string().into();
    }
    if let Some(error) = &error {
        let kind = match error.kind() {
            ErrorKind::Aborted => "submission_aborted",
            ErrorKind::Timeout => "submission_timeout",
            ErrorKind::TooManyAttempts => "submission_retry_exhausted",
            ErrorKind::Config | ErrorKind::Render => "internal_error",
            _ => "operation_failed",
        };
        value["error"] = json!({ "name": "FlueError", "type": kind, "message": error.client_message(), "details": "", "meta": { "kind": error.kind() } });
    }
    value
}
