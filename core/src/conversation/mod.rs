//! A conversation as data: its records, their fold, and the step that follows. There is no I/O here.

mod answer;
mod fold;
mod record;
mod response;
mod step;
mod surface;
mod transcript;

pub(crate) use fold::Fold;
pub(crate) use record::{
    Call, CallOutcome, Commit, FileInfo, Origin, Outcome, Piece, Record, Stop, StoredMessage,
    ToolOutcome,
};
pub(crate) use response::{Batch, Phase, Response};
pub(crate) use step::{Step, next_step};
pub(crate) use surface::{Surface, ToolChanges, ToolStamp};
