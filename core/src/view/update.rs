//! What clients may know of each record. Prompts, state and initial data stop here.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::history::{Entry, EntryId, Purpose, Settlement};
use super::{Part, ToolState};
use crate::base::failure::tool_error_for_clients;
use crate::base::ids::{FileId, Seq, SubmissionId, Uid};
use crate::base::message::{Content, Demand, Signal};
use crate::base::wait::WaitKind;
use crate::base::web_source::WebSource;
use crate::conversation::{
    Call, CallOutcome, Commit, FileInfo, Origin, Piece, Record, Stop, StoredMessage, ToolOutcome,
};

#[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only chunks name their response"))]
pub(crate) enum Update<'a> {
    Created,
    /// Earlier updates no longer count.
    Rewound,
    Appended(Entry),
    Opened {
        response: Seq,
    },
    /// A model call begins.
    Called {
        response: Seq,
        model: &'a str,
    },
    Metadata {
        response: Seq,
        value: &'a Value,
    },
    Data {
        response: Seq,
        name: Cow<'a, str>,
        value: Cow<'a, Value>,
    },
    Value {
        response: Seq,
        value: &'a Value,
    },
    Source {
        response: Seq,
        source: &'a WebSource,
    },
    Delta {
        response: Seq,
        kind: TextKind,
        text: &'a str,
    },
    ToolCalled {
        response: Seq,
        id: &'a str,
        name: &'a str,
        input: &'a Value,
    },
    ToolEnded {
        id: &'a str,
        state: ToolState,
        millis: u64,
    },
    /// No more text comes until the next `Called`.
    Completed {
        response: Seq,
        is_truncated: bool,
    },
    /// What came since the last `Called` no longer counts.
    Superseded,
    Settled(Settlement),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextKind {
    Text,
    Reasoning,
}

/// A function of one commit alone, so that reading from an offset costs only what is read.
pub(crate) fn updates(uid: Uid, commit: &Commit) -> Vec<Update<'_>> {
    let mut updates = Vec::new();
    for index in 0..commit.records.len() {
        project(uid, commit, index, &mut |update| updates.push(update));
    }
    updates
}

pub(super) fn project<'a>(
    uid: Uid,
    commit: &'a Commit,
    index: usize,
    emit: &mut impl FnMut(Update<'a>),
) {
    let id = EntryId::Record(commit.seq, index);
    let entry =
        |purpose, seq, text: &str| text_entry(id, purpose, SubmissionId { uid, seq }, commit, text);
    let signal_entry = |purpose, submission, signal: &Signal| Entry {
        signal: Some(signal.clone()),
        ..entry(purpose, submission, signal.body())
    };
    match &commit.records[index] {
        Record::Created { .. } => emit(Update::Created),
        Record::Rewound(_) => emit(Update::Rewound),
        Record::Admitted(StoredMessage { content: Content::Signal(signal), demand, .. }) => {
            emit(Update::Appended(signal_entry(purpose_of(demand), commit.seq, signal)));
        }
        Record::Admitted(StoredMessage { content: Content::User(text), files, .. }) => {
            emit(Update::Appended(with_files(entry(Purpose::User, commit.seq, text), files)));
        }
        Record::Signal { response, signal, origin: Origin::Hook } => {
            emit(Update::Appended(signal_entry(Purpose::Dispatch, *response, signal)))
        }
        Record::Signal { response, signal, .. } => {
            emit(Update::Appended(signal_entry(Purpose::Advisory, *response, signal)))
        }
        &Record::Opened { response, .. } => emit(Update::Opened { response }),
        Record::Called { response, model, .. } => {
            emit(Update::Called { response: *response, model })
        }
        Record::Metadata { response, value } => {
            emit(Update::Metadata { response: *response, value })
        }
        Record::Data { response, name, value } => emit(Update::Data {
            response: *response,
            name: name.into(),
            value: Cow::Borrowed(value),
        }),
        Record::Awaited { response, id, call, terms } => {
            emit(wait(*response, terms.kind(), terms.nested.is_some(), id, call, "pending"))
        }
        Record::Resolved { response, id, call, resolution, kind, is_nested } => {
            emit(wait(*response, *kind, *is_nested, id, call, resolution.status()))
        }
        Record::Valued { response, value: Ok(value) } => {
            emit(Update::Value { response: *response, value })
        }
        Record::Output { response, pieces } => {
            for piece in pieces {
                show(*response, piece, emit);
            }
        }
        Record::Sources { response, sources } => {
            for source in sources {
                emit(Update::Source { response: *response, source });
            }
        }
        Record::CallEnded { outcome: CallOutcome::Repeated { superseded: true, .. }, .. } => {
            emit(Update::Superseded);
        }
        Record::CallEnded { response, outcome, .. } => emit(Update::Completed {
            response: *response,
            is_truncated: *outcome == CallOutcome::Answered(Stop::OutputLimit),
        }),
        Record::ToolResult { call, outcome, millis, .. } => {
            emit(Update::ToolEnded { id: call, state: tool_state(outcome), millis: *millis });
        }
        Record::Settled { submission, response, outcome } => {
            if let Some(error) = outcome.error() {
                emit(Update::Appended(entry(
                    Purpose::Settlement(error.kind()),
                    *submission,
                    error.client_message(),
                )));
            }
            emit(Update::Settled(Settlement {
                submission: *submission,
                response: *response,
                outcome: outcome.clone(),
                at: commit.at,
            }));
        }
        Record::Joined { .. }
        | Record::Introduced
        | Record::State { .. }
        | Record::Step { .. }
        | Record::Line(_)
        | Record::StateEdited { .. }
        | Record::Summarised { .. }
        | Record::Compacted { .. }
        | Record::ChildUsage { .. }
        | Record::StillAwaiting
        | Record::Previewed(_)
        | Record::Screened
        | Record::Valued { value: Err(_), .. }
        | Record::Timer(_)
        | Record::Outbox(_)
        | Record::BatchStarted
        | Record::FinishStarted
        | Record::FinishEnded
        | Record::Paused
        | Record::Resumed => {}
    }
}

fn purpose_of(demand: &Demand) -> Purpose {
    if *demand == Demand::Compaction { Purpose::Advisory } else { Purpose::Dispatch }
}

fn text_entry(
    id: EntryId,
    purpose: Purpose,
    submission: SubmissionId,
    commit: &Commit,
    text: &str,
) -> Entry {
    let mut entry = Entry::new(id, purpose, submission, commit.at);
    entry
        .parts
        .extend((!text.is_empty()).then(|| Part::Text { text: text.into(), is_streaming: false }));
    entry
}

fn with_files(mut entry: Entry, files: &[FileInfo]) -> Entry {
    let message = entry.submission;
    let part = |(position, file)| Part::file(FileId { message, position }, file);
    entry.parts.extend(files.iter().enumerate().map(part));
    entry
}

/// Flue's clients refuse an update of a new type, so a wait goes as a data part.
fn wait(
    response: Seq,
    kind: WaitKind,
    is_nested: bool,
    id: &str,
    call: &str,
    status: &str,
) -> Update<'static> {
    let value = json!({ "id": id, "toolCallId": call, "status": status });
    let kind = if kind == WaitKind::Approval { "approval" } else { "outside" };
    // One task can have several.
    let name = format!("{kind}-{}", if is_nested { id } else { call });
    Update::Data { response, name: name.into(), value: Cow::Owned(value) }
}

fn tool_state(outcome: &ToolOutcome) -> ToolState {
    match outcome {
        ToolOutcome::Output(output) | ToolOutcome::FinalOutput(output) => {
            ToolState::Output(output.to_value())
        }
        ToolOutcome::Error { text, audience } => {
            ToolState::Error(tool_error_for_clients(text, *audience).into())
        }
    }
}

fn show<'a>(response: Seq, piece: &'a Piece, emit: &mut impl FnMut(Update<'a>)) {
    let called = |call: &'a Call| Update::ToolCalled {
        response,
        id: &call.id,
        name: &call.name,
        input: &call.input,
    };
    match piece {
        Piece::Text(text) if !text.is_empty() => {
            emit(Update::Delta { response, kind: TextKind::Text, text })
        }
        Piece::Reasoning(text) if !text.is_empty() => {
            emit(Update::Delta { response, kind: TextKind::Reasoning, text })
        }
        Piece::Call(call) => emit(called(call)),
        // Its result stays between the provider and the model.
        Piece::HostedCall(call) => {
            emit(called(call));
            emit(Update::ToolEnded {
                id: &call.id,
                state: ToolState::Output(Value::Null),
                millis: 0,
            });
        }
        Piece::Text(_) | Piece::Reasoning(_) | Piece::Seal(_) => {}
    }
}
