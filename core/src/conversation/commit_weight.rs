//! About how much memory a commit holds, for the cache that keeps the latest ones.

use super::{
    Call, CallOutcome, Commit, Edit, LetterEvent, OutboxRecord, Outcome, Piece, Record, Stop,
    StoredMessage, Subject, Summary, TimerRecord, ToolOutcome,
};
use crate::base::approval::{Approval, Decision};
use crate::base::json::{memory_bytes, texts_bytes};
use crate::base::message::{Content, Demand, Signal};
use crate::base::timer::Schedule;
use crate::base::wait::{Manner, Nested, Resolution, Terms};

/// For a record, whatever it holds.
const OVERHEAD: usize = 160;

impl Commit {
    pub(crate) fn weight(&self) -> usize {
        sum(&self.records, |record| OVERHEAD + record.weight())
            + sum(&self.files, bytes::Bytes::len)
    }
}

impl Record {
    /// Without the bytes of its files, which the commit holds too.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Created { initial_data: value }
            | Self::Metadata { value, .. }
            | Self::Valued { value: Ok(value), .. } => memory_bytes(value),
            Self::State { key: name, value }
            | Self::Data { name, value, .. }
            | Self::Step { name, value } => name.len() + memory_bytes(value),
            Self::StateEdited { key, edits } => key.len() + sum(edits, Edit::weight),
            Self::Admitted(message) => of_message(message),
            Self::Opened { model, connections, callbacks, approval_callbacks, .. } => {
                let names = connections.iter().chain(callbacks).chain(approval_callbacks);
                model.weight() + texts_bytes(names)
            }
            Self::Signal { signal, .. } => of_signal(signal),
            Self::Called { model, asked, prompt, tools, catalog, reconciliation, .. } => {
                texts_bytes([model].into_iter().chain(asked).chain(prompt))
                    + texts_bytes(tools.iter().flatten().map(|stamp| &stamp.0))
                    + sum(catalog, |catalog| texts_bytes(catalog.names()))
                    + sum(reconciliation, |reconciliation| reconciliation.weight())
            }
            Self::Output { pieces, .. } => sum(pieces, of_piece),
            Self::Previewed(previews) => {
                sum(previews, |it| texts_bytes([&it.call_id, &it.tool, &it.text]))
            }
            Self::CallEnded { outcome, .. } => match outcome {
                CallOutcome::Answered(Stop::End | Stop::OutputLimit | Stop::Paused) => 0,
                CallOutcome::Answered(Stop::Refusal(cause))
                | CallOutcome::Repeated { cause, .. }
                | CallOutcome::Abandoned { cause, .. } => cause.len(),
            },
            Self::Sources { sources, .. } => sum(sources, |it| texts_bytes([&it.url, &it.title])),
            Self::Summarised { model, summary, .. } => {
                let (Summary::Written { text, .. } | Summary::Failed { cause: text }) = summary;
                texts_bytes([model, text])
            }
            Self::ChildUsage { child, task, .. } => {
                child.len() + sum(task, |task| texts_bytes([&task.call, &task.subagent]))
            }
            Self::Awaited { id, call, terms, .. } => texts_bytes([id, call]) + of_terms(terms),
            Self::Resolved { id, call, resolution, .. } => {
                texts_bytes([id, call]) + of_resolution(resolution)
            }
            Self::Valued { value: Err(problem), .. } => problem.len(),
            Self::ToolResult { call, outcome, files, .. } => {
                let outcome = match outcome {
                    ToolOutcome::Output(value) | ToolOutcome::FinalOutput(value) => {
                        memory_bytes(value)
                    }
                    ToolOutcome::Error { text, .. } => text.len(),
                };
                let files =
                    sum(files, |it| texts_bytes(it.filename.iter().chain([&it.media_type])));
                call.len() + outcome + files
            }
            Self::Settled { outcome: Outcome::Failed(error), .. } => error.to_string().len(),
            Self::Timer(timer) => of_timer(timer),
            Self::Outbox(record) => of_outbox(record),
            Self::Joined { .. }
            | Self::Introduced
            | Self::Line(_)
            | Self::Compacted { .. }
            | Self::Screened
            | Self::StillAwaiting
            | Self::BatchStarted
            | Self::FinishStarted
            | Self::FinishEnded
            | Self::Paused
            | Self::Resumed
            | Self::Settled { outcome: Outcome::Completed | Outcome::Aborted, .. }
            | Self::Rewound(_) => 0,
        }
    }
}

fn sum<I: IntoIterator>(items: I, weigh: impl FnMut(I::Item) -> usize) -> usize {
    items.into_iter().map(weigh).sum()
}

fn of_message(message: &StoredMessage) -> usize {
    let StoredMessage { content, files, key, traceparent, demand, client } = message;
    let content = match content {
        Content::User(text) => text.len(),
        Content::Signal(signal) => of_signal(signal),
    };
    let demand = match demand {
        Demand::Reply | Demand::Compaction => 0,
        Demand::Value(schema) => memory_bytes(schema.json()),
        Demand::Timer(name) => name.len(),
    };
    let tools = client.iter().flat_map(|client| &client.tools);
    content
        + demand
        + sum(files, |file| texts_bytes(file.filename.iter().chain([&file.media_type])))
        + texts_bytes(key.iter().chain(traceparent))
        + sum(tools, |tool| {
            texts_bytes([&tool.name, &tool.description]) + memory_bytes(&tool.input)
        })
}

fn of_signal(signal: &Signal) -> usize {
    signal.bytes() + signal.attributes().len() * size_of::<(String, String)>()
}

fn of_piece(piece: &Piece) -> usize {
    match piece {
        Piece::Text(text) | Piece::Reasoning(text) | Piece::Seal(text) => texts_bytes([text]),
        Piece::Call(call) | Piece::HostedCall(call) => {
            let Call { id, name, input, defect, is_repaired: _ } = call;
            texts_bytes([id, name].into_iter().chain(defect)) + memory_bytes(input)
        }
    }
}

fn of_terms(Terms { answer_schema, nested, .. }: &Terms) -> usize {
    let of_nested = |Nested { wait, subagent, call }: &Nested| {
        texts_bytes([wait, subagent, &call.id, &call.tool]) + memory_bytes(&call.input)
    };
    sum(answer_schema, |schema| memory_bytes(schema.json())) + sum(nested, of_nested)
}

fn of_resolution(Resolution { decision, manner }: &Resolution) -> usize {
    of_decision(decision)
        + match manner {
            Manner::Answered(answer) => memory_bytes(answer),
            Manner::Decided | Manner::Declined | Manner::Expired | Manner::Yielded => 0,
        }
}

fn of_decision(Decision { denied_because, by }: &Decision) -> usize {
    texts_bytes(denied_because.iter().chain(by))
}

fn of_timer(timer: &TimerRecord) -> usize {
    let of_schedule = |schedule: &Schedule| match schedule {
        Schedule::Cron { pattern, zone } => texts_bytes([pattern, zone]),
        Schedule::Idle(_) | Schedule::After(_) | Schedule::At(_) | Schedule::Every(_) => 0,
    };
    match timer {
        TimerRecord::Set { name, definition, .. } => {
            name.len() + sum(definition, |it| of_schedule(&it.schedule) + of_signal(&it.signal))
        }
        TimerRecord::Removed { name } => name.len(),
    }
}

fn of_outbox(record: &OutboxRecord) -> usize {
    match record {
        OutboxRecord::Owed { callbacks, subject } => {
            let Subject { submissions, signal, approval, response: _ } = &**subject;
            texts_bytes(callbacks)
                + size_of_val(&submissions[..])
                + sum(signal, of_signal)
                + sum(approval, of_approval)
        }
        OutboxRecord::Posted { letter, event } => {
            let event = match event {
                LetterEvent::Failed { cause, .. } => cause.len(),
                LetterEvent::Attempted(_)
                | LetterEvent::Delivered
                | LetterEvent::Resent
                | LetterEvent::Discarded => 0,
            };
            texts_bytes(letter.change.iter().chain([&letter.callback])) + event
        }
        OutboxRecord::Emptied => 0,
    }
}

fn of_approval(approval: &Approval) -> usize {
    let Approval { id, tool, input, decision, call_id, subagent, task_call_id, .. } = approval;
    texts_bytes([id, tool, call_id].into_iter().chain(subagent).chain(task_call_id))
        + memory_bytes(input)
        + sum(decision, of_decision)
}
