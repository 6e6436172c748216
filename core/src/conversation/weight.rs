//! About how much memory a fold or a commit holds, for the caches that keep them.

use super::{Commit, Fold, Piece, Record, ToolOutcome};
use crate::base::json::memory_bytes;
use crate::base::message::Content as Sent;

/// For a turn or a record, whatever its text.
const OVERHEAD: usize = 160;

impl Fold {
    pub(crate) fn weight(&self) -> usize {
        let values = self.state.values().chain([&self.initial_data]);
        self.transcript.len() * OVERHEAD
            + self.transcript.bytes()
            + values.map(|value| memory_bytes(value)).sum::<usize>()
            + self.queue.iter().map(|queued| queued.message.bytes()).sum::<usize>()
            + self.offer.as_ref().map_or(0, |offer| offer.prompt.len())
    }
}

impl Commit {
    pub(crate) fn weight(&self) -> usize {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) | Piece::Reasoning(text) | Piece::Seal(text) => text.len(),
            Piece::Call(call) | Piece::HostedCall(call) => memory_bytes(&call.input),
        };
        let record = |record: &Record| match record {
            Record::Created { initial_data: value }
            | Record::State { value, .. }
            | Record::Data { value, .. }
            | Record::Metadata { value, .. }
            | Record::Step { value, .. }
            | Record::ToolResult {
                outcome: ToolOutcome::Output(value) | ToolOutcome::FinalOutput(value),
                ..
            } => memory_bytes(value),
            Record::Admitted(message) => match &message.content {
                Sent::User(text) => text.len(),
                Sent::Signal(signal) => signal.body().len(),
            },
            Record::Output { pieces, .. } => pieces.iter().map(piece).sum(),
            Record::Called { prompt, .. } => prompt.as_ref().map_or(0, String::len),
            _ => 0,
        };
        self.records.iter().map(|each| OVERHEAD + record(each)).sum::<usize>()
            + self.files.iter().map(bytes::Bytes::len).sum::<usize>()
    }
}
