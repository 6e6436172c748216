//! The SQL.

use bytes::Bytes;
use rusqlite::types::{FromSql, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result};
use uuid::Uuid;

use crate::ids::{Address, Seq, Uid};
use crate::store::codec::Row;
use crate::store::{Append, LogId, PAGE_BYTES, Target};
use crate::time::Timestamp;

pub(super) fn find(db: &Connection, address: &Address) -> Result<Option<(LogId, Seq)>> {
    let query = "SELECT row, uid, (SELECT max(seq) FROM commits WHERE conversation = row)
                 FROM conversations WHERE agent = ? AND id = ?";
    let found = db.prepare_cached(query)?.query_row((&*address.agent, &*address.id), |row| {
        Ok((LogId { row: row.get(0)?, uid: Uid(Uuid::from_bytes(row.get(1)?)) }, row.get(2)?))
    });
    found.optional()
}

pub(super) fn append(db: &Connection, append: &Append, rows: &[Row]) -> Result<LogId> {
    let log = match &append.target {
        Target::New(address, uid) => {
            let mut insert = db.prepare_cached(
                "INSERT INTO conversations (agent, id, uid, busy) VALUES (?, ?, ?, ?)",
            )?;
            let row = insert.insert((
                &*address.agent,
                &*address.id,
                uid.0.as_bytes(),
                append.becomes_busy == Some(true),
            ))?;
            LogId { row, uid: *uid }
        }
        Target::Existing(log) => {
            if let Some(busy) = append.becomes_busy {
                db.prepare_cached("UPDATE conversations SET busy = ? WHERE row = ?")?
                    .execute((busy, log.row))?;
            }
            *log
        }
    };
    for (commit, row) in append.commits.iter().zip(rows) {
        let (seq, at) = (integer(row.seq), row.at.0.cast_signed());
        db.prepare_cached("INSERT INTO commits VALUES (?, ?, ?, ?, ?)")?.execute((
            log.row,
            seq,
            at,
            row.format,
            &row.records,
        ))?;
        for (position, data) in (0_i64..).zip(&commit.files) {
            db.prepare_cached("INSERT INTO files VALUES (?, ?, ?, ?)")?.execute((
                log.row,
                seq,
                position,
                &data[..],
            ))?;
        }
        if let Some(key) = commit.admitted().and_then(|message| message.key.as_ref()) {
            db.prepare_cached("INSERT INTO idempotency_keys VALUES (?, ?, ?)")?
                .execute((log.row, key, seq))?;
        }
    }
    Ok(log)
}

pub(super) fn commits(db: &Connection, log: LogId, after: Seq, limit: usize) -> Result<Vec<Row>> {
    let query = "SELECT seq, at, format, records FROM commits WHERE conversation = ? AND seq > ? ORDER BY seq LIMIT ?";
    let read = |row: &rusqlite::Row<'_>| {
        let at = Timestamp(row.get::<_, i64>(1)?.cast_unsigned());
        Ok(Row { seq: row.get(0)?, at, format: row.get(2)?, records: row.get(3)? })
    };
    let mut statement = db.prepare_cached(query)?;
    let rows = statement
        .query_map((log.row, integer(after), i64::try_from(limit).unwrap_or(i64::MAX)), read)?;
    let mut bytes = 0;
    let starts_within_budget = |row: &Result<Row>| {
        let before = bytes;
        bytes += row.as_ref().map_or(0, |row| row.records.len());
        before < PAGE_BYTES
    };
    rows.take_while(starts_within_budget).collect()
}

pub(super) fn files(db: &Connection, log: LogId, commit: Seq) -> Result<Vec<Bytes>> {
    let query = "SELECT data FROM files WHERE conversation = ? AND seq = ? ORDER BY position";
    db.prepare_cached(query)?
        .query_map((log.row, integer(commit)), |row| row.get::<_, Vec<u8>>(0).map(Bytes::from))?
        .collect()
}

pub(super) fn admitted_with_key(db: &Connection, log: LogId, key: &str) -> Result<Option<Seq>> {
    let query = "SELECT seq FROM idempotency_keys WHERE conversation = ? AND key = ?";
    db.prepare_cached(query)?.query_row((log.row, key), |row| row.get(0)).optional()
}

pub(super) fn busy(db: &Connection) -> Result<Vec<Address>> {
    let read = |row: &rusqlite::Row<'_>| Ok(Address { agent: row.get(0)?, id: row.get(1)? });
    db.prepare("SELECT agent, id FROM conversations WHERE busy")?.query_map([], read)?.collect()
}

fn integer(seq: Seq) -> i64 {
    i64::try_from(seq.0).unwrap_or(i64::MAX)
}

impl FromSql for Seq {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        i64::column_result(value).map(|seq| Self(seq.cast_unsigned()))
    }
}
