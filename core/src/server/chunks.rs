//! Flue's JSON for updates.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::wire::{self, VALUE_PART};
use crate::base::ids::{Seq, SubmissionId, Uid};
use crate::base::time::Timestamp;
use crate::view::{EntryId, TextKind, ToolState, Update};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(super) enum Chunk<'a> {
    /// Tells a client whose offset is from a database that has since been replaced.
    StreamCheckpoint {
        incarnation: String,
    },
    ConversationReset {
        snapshot: Value,
    },
    MessageAppended {
        message: Value,
    },
    MessageStarted {
        message_id: String,
        submission_id: SubmissionId,
        timestamp: String,
    },
    MessageMetadata {
        message_id: String,
        metadata: &'a Value,
    },
    DataPart {
        message_id: String,
        name: Cow<'a, str>,
        data: Cow<'a, Value>,
    },
    MessageDelta {
        message_id: String,
        kind: &'static str,
        delta: &'a str,
    },
    ToolInput {
        message_id: String,
        tool_call_id: &'a str,
        tool_name: &'a str,
        input: &'a Value,
        timestamp: String,
    },
    ToolOutput {
        tool_call_id: &'a str,
        output: Value,
        duration_ms: u64,
        timestamp: String,
    },
    ToolOutputError {
        tool_call_id: &'a str,
        error_text: String,
        duration_ms: u64,
        timestamp: String,
    },
    MessageCompleted {
        message_id: String,
        timestamp: String,
    },
    SubmissionSettled(Value),
}

impl<'a> Chunk<'a> {
    /// `None` for an update that the protocol can only express as a reset of the whole conversation.
    pub(super) fn of(uid: Uid, update: Update<'a>, at: Timestamp) -> Option<Self> {
        let (id, now) =
            (|response| wire::message_id(uid, EntryId::Response(response)), || wire::timestamp(at));
        let data = |response, name, data| Self::DataPart { message_id: id(response), name, data };
        Some(match update {
            Update::Created | Update::Rewound | Update::Superseded => return None,
            Update::Appended(entry) => Self::MessageAppended { message: wire::message(&entry) },
            Update::Opened { response } | Update::Called { response, .. } => Self::MessageStarted {
                message_id: id(response),
                submission_id: SubmissionId { uid, seq: response },
                timestamp: now(),
            },
            Update::Metadata { response, value } => {
                Self::MessageMetadata { message_id: id(response), metadata: value }
            }
            Update::Data { response, name, value } => data(response, name, value),
            Update::Value { response, value } => {
                data(response, VALUE_PART.into(), Cow::Borrowed(value))
            }
            Update::Source { response, source } => {
                data(response, wire::part_name(source).into(), Cow::Owned(json!(source)))
            }
            Update::Delta { response, kind, text } => Self::MessageDelta {
                message_id: id(response),
                kind: if kind == TextKind::Text { "text" } else { "reasoning" },
                delta: text,
            },
            Update::ToolCalled { response, id: tool_call_id, name, input } => Self::ToolInput {
                message_id: id(response),
                tool_call_id,
                tool_name: name,
                input,
                timestamp: now(),
            },
            Update::ToolEnded { id: tool_call_id, state, millis: duration_ms } => match state {
                ToolState::Output(output) => {
                    Self::ToolOutput { tool_call_id, output, duration_ms, timestamp: now() }
                }
                ToolState::Error(error_text) => Self::ToolOutputError {
                    tool_call_id,
                    error_text,
                    duration_ms,
                    timestamp: now(),
                },
                ToolState::Running => return None,
            },
            Update::Completed { response, .. } => {
                Self::MessageCompleted { message_id: id(response), timestamp: now() }
            }
            Update::Settled(settled) => Self::SubmissionSettled(wire::settlement(uid, &settled)),
        })
    }
}

/// One read's chunks, as the text of an array.
pub(super) struct Page {
    conversation_id: String,
    json: Vec<u8>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Placed<'a> {
    #[serde(flatten)]
    chunk: Chunk<'a>,
    conversation_id: &'a str,
    position: Position,
}

#[derive(Serialize)]
struct Position {
    batch: Seq,
    index: usize,
}

impl Page {
    pub(super) fn new(uid: Uid) -> Self {
        Self { conversation_id: wire::conversation_id(uid), json: Vec::with_capacity(1 << 10) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.json.is_empty()
    }

    pub(super) fn add(&mut self, chunk: &Chunk<'_>) {
        write(&mut self.json, chunk);
    }

    pub(super) fn add_commit(&mut self, batch: Seq, chunks: Vec<Chunk<'_>>) {
        for (index, chunk) in chunks.into_iter().enumerate() {
            let (conversation_id, position) = (&*self.conversation_id, Position { batch, index });
            write(&mut self.json, &Placed { chunk, conversation_id, position });
        }
    }

    pub(super) fn into_json(mut self) -> Vec<u8> {
        self.json.extend(if self.is_empty() { &b"[]"[..] } else { b"]" });
        self.json
    }
}

fn write(json: &mut Vec<u8>, item: &impl Serialize) {
    json.push(if json.is_empty() { b'[' } else { b',' });
    let written = serde_json::to_writer(json, item);
    debug_assert!(written.is_ok(), "JSON with string keys always serialises");
}
