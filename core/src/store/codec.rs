//! A commit as a row.

use std::sync::Arc;

use crate::conversation::Commit;
use crate::error::{Error, ErrorKind};
use crate::ids::Seq;
use crate::time::Timestamp;

/// The version of the tables, and of the records that this release writes. Each row keeps the
/// version that wrote it, so a later release can read old commits without rewriting them.
pub(super) const FORMAT: u32 = 1;

pub(super) struct Row {
    pub(super) seq: Seq,
    pub(super) at: Timestamp,
    pub(super) format: u32,
    /// JSON, in which a NUL is an escape sequence like any other.
    pub(super) records: String,
}

pub(super) fn encode(commits: &[Arc<Commit>]) -> Result<Vec<Row>, Error> {
    let encode_one = |commit: &Arc<Commit>| {
        let records = serde_json::to_string(&commit.records).map_err(|error| {
            Error::new(ErrorKind::Database, format!("a record cannot be written as JSON: {error}"))
        })?;
        Ok(Row { seq: commit.seq, at: commit.at, format: FORMAT, records })
    };
    commits.iter().map(encode_one).collect()
}

/// Reads the rows that follow `after`, which must leave no gap.
pub(super) fn decode(after: Seq, rows: Vec<Row>) -> Result<Vec<Commit>, Error> {
    let mut expected = after;
    let decode_one = |Row { seq, at, format, records }| {
        expected = expected.next();
        if format > FORMAT {
            return Err(too_new(format));
        }
        if seq != expected {
            return Err(damaged(expected, "it is missing"));
        }
        let records = serde_json::from_str(&records).map_err(|error| damaged(seq, error))?;
        Ok(Commit { seq, at, records, files: Vec::new() })
    };
    rows.into_iter().map(decode_one).collect()
}

pub(super) fn too_new(format: u32) -> Error {
    let text = format!(
        "the database has format {format}, and this version of pothook reads up to {FORMAT}; upgrade pothook"
    );
    Error::new(ErrorKind::DatabaseTooNew, text)
}

fn damaged(seq: Seq, problem: impl std::fmt::Display) -> Error {
    let text = format!(
        "the database is damaged at commit {} of this conversation: {problem}; restore it from a backup",
        seq.0
    );
    Error::new(ErrorKind::DatabaseCorrupt, text)
}
