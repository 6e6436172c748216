//! A conversation as data: its records, their fold, and the step that follows. There is no I/O here.

mod agenda;
mod allowance;
mod answer;
mod approval_changes;
mod batch;
mod blocks;
mod checkpoint;
mod commit_weight;
mod compaction;
mod fold;
mod format;
mod offer;
mod outbox;
mod progress;
mod reconciliation;
mod record;
mod response;
mod rewind;
mod settlement;
mod size;
mod state_edit;
mod status;
mod step;
mod stored_lists;
mod stored_message;
mod stored_model;
mod tally;
#[cfg(test)]
mod tests;
mod timers;
mod transcript;
mod typed;
mod waiting;
mod weight;

pub(crate) use agenda::{Agenda, AgendaChange, Topic};
pub(crate) use answer::PieceMaker;
pub(crate) use batch::{Batch, Slot, Stage};
pub(crate) use blocks::blocks;
pub(crate) use compaction::{Plan, summariser_prompt};
pub(crate) use fold::{Fold, Queued};
pub(crate) use format::{NEWEST_FORMAT, format_of, read_records};
pub(crate) use offer::{CatalogStamps, Offer, ToolChanges, ToolStamp};
pub(crate) use outbox::{Letter, LetterEvent, LetterId, Outbox, OutboxRecord, Standing, Subject};
pub(crate) use reconciliation::{BaseCause, Occasion, Reconciliation, Start, Told};
pub(crate) use record::{
    Call, CallOutcome, Commit, Origin, Outcome, Piece, Record, Remedy, Stop, Summary, Suspect,
    ToolOutcome,
};
pub(crate) use response::{Phase, Response};
pub(crate) use rewind::{Cut, Cuts};
pub(crate) use size::{overhead_tokens, text_tokens};
pub(crate) use state_edit::Edit;
pub use status::ConversationStatus;
pub(crate) use step::{
    Circumstances, Completion, Errand, FinishHooks, ModelTurn, RequestedCompaction, Scene,
    StartHooks, Step, ToolRound, next_step, step_at_rest,
};
pub(crate) use stored_message::{FileInfo, ResultFile, StoredMessage};
pub(crate) use stored_model::StoredModel;
pub(crate) use tally::Tally;
pub(crate) use timers::{TimerRecord, Timers, Trigger};
pub(crate) use transcript::{Position, Transcript};
pub(crate) use typed::Typed;
