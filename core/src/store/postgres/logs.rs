//! Reads, appends to and deletes logs.

use std::sync::Arc;

use bytes::Bytes;
use uuid::Uuid;

use super::bulletin::Bulletin;
use super::database::{Database, column, text};
use super::requests::columns_of;
use crate::conversation::{Commit, ConversationStatus};
use crate::error::{Error, ErrorKind};
use crate::ids::{Address, Seq, Uid};
use crate::store::codec::{self, FORMAT};
use crate::store::{
    Answer, Append, Checkpoint, Fence, Found, Listed, LogId, Owner, PAGE_BYTES, Work, integer,
    status_condition,
};
use crate::time::Timestamp;

impl Database {
    pub(super) async fn find(self: Arc<Self>, address: Address) -> Result<Option<Found>, Error> {
        let query = "SELECT number, uid, head, fence, owner = $3, owner IN (SELECT id FROM pothook.leases WHERE is_live OR $4)
                     FROM pothook.conversations WHERE agent = $1 AND id = $2";
        let rows = self
            .query(
                query,
                &[
                    &address.agent.as_bytes(),
                    &address.id.as_bytes(),
                    &self.replica,
                    &self.has_been_away(),
                ],
            )
            .await?;
        let read = |row| {
            let owner = match (column(row, 4)?, column(row, 5)?) {
                (Some(true), _) => Owner::ThisReplica,
                (_, Some(true)) => Owner::AnotherReplica,
                _ => Owner::Nobody,
            };
            let log = LogId { row: column(row, 0)?, uid: Uid(column(row, 1)?) };
            Ok(Found { log, head: Seq(unsigned(row, 2)?), fence: Fence(column(row, 3)?), owner })
        };
        rows.first().map(read).transpose()
    }

    pub(super) async fn append(self: Arc<Self>, append: Append) -> Result<LogId, Error> {
        let Append { address, uid, root, work, checkpoint, .. } = &append;
        let rows = codec::encode(&append.commits)?;
        let [first, head] =
            [rows.first(), rows.last()].map(|row| row.map_or(Seq::BEFORE_FIRST, |row| row.seq));
        let (agent, id) = (address.agent.as_bytes(), address.id.as_bytes());
        let token = Uuid::new_v4().as_u64_pair().1.cast_signed();
        let (times, records): (Vec<_>, Vec<_>) =
            rows.iter().map(|row| (integer(row.at.0), row.records.as_bytes())).unzip();
        let (file_commits, file_positions, files): (Vec<_>, Vec<_>, Vec<_>) =
            append.files().map(|(seq, position, data)| (integer(seq.0), position, data)).collect();
        let (keys, key_commits): (Vec<_>, Vec<_>) =
            append.idempotency_keys().map(|(key, seq)| (key.as_bytes(), integer(seq.0))).unzip();
        let (requests, answers) = columns_of(&append.answers);
        let bulletin = self.announce(&Bulletin::Grew {
            address: address.clone(),
            uid: *uid,
            head,
            has_answers: !answers.is_empty(),
            is_vacant: *work == Work::ForAnotherReplica,
        });
        #[rustfmt::skip]
        let mut stored = self.persist(include_str!("append.sql"), &[
            /* 1 */ &agent, &id, &uid.0, &integer(first.previous().0), &integer(head.0),
            /* 6 */ &work.status().name(), &(*work == Work::Ours).then_some(self.replica),
            /* 8 */ &append.fence.0, &append.next_fence.0,
            /* 10 */ &root.as_ref().map(|root| root.address.agent.as_bytes()),
            /* 11 */ &root.as_ref().map(|root| root.address.id.as_bytes()),
            /* 12 */ &root.as_ref().map(|root| root.uid.0), &root.as_ref().map(|root| root.fence.0),
            /* 14 */ &token, &i64::from(FORMAT), &times, &records,
            /* 18 */ &file_commits, &file_positions, &files, &keys, &key_commits,
            /* 23 */ &checkpoint.as_ref().map(|checkpoint| integer(checkpoint.seq.0)),
            /* 24 */ &checkpoint.as_ref().map(|checkpoint| &checkpoint.fold),
            /* 25 */ &requests, &answers, &bulletin,
        ]).await?;
        if stored.is_empty() {
            // What fenced it off may be an earlier try of its own, whose answer was lost.
            let query = "SELECT number FROM pothook.conversations JOIN pothook.commits ON conversation = number
                         WHERE agent = $1 AND id = $2 AND seq = $3 AND append = $4";
            stored = self.persist(query, &[&agent, &id, &integer(first.0), &token]).await?;
        }
        Ok(LogId { row: column(stored.first().ok_or_else(Error::fenced_off)?, 0)?, uid: *uid })
    }

    pub(super) async fn read(
        self: Arc<Self>,
        log: LogId,
        after: Seq,
        limit: usize,
    ) -> Result<Vec<Commit>, Error> {
        let query = "SELECT seq, at, format, records FROM (
                SELECT *, sum(octet_length(records)) OVER (ORDER BY seq) - octet_length(records) AS bytes_before
                FROM pothook.commits WHERE conversation = $1 AND seq > $2 ORDER BY seq LIMIT $3
            ) AS page WHERE bytes_before < $4 ORDER BY seq";
        let rows = self
            .query(query, &[&log.row, &integer(after.0), &integer(limit), &integer(PAGE_BYTES)])
            .await?;
        let read = |row| {
            let (seq, at) = (Seq(unsigned(row, 0)?), Timestamp(unsigned(row, 1)?));
            let format = unsigned(row, 2)?.try_into().unwrap_or(u32::MAX);
            Ok(codec::Row { seq, at, format, records: text(row, 3)? })
        };
        codec::decode(after, rows.iter().map(read).collect::<Result<_, Error>>()?)
    }

    pub(super) async fn checkpoint(
        self: Arc<Self>,
        log: LogId,
    ) -> Result<Option<Checkpoint>, Error> {
        let query = "SELECT seq, fold FROM pothook.checkpoints WHERE conversation = $1";
        let rows = self.query(query, &[&log.row]).await?;
        rows.first()
            .map(|row| Ok(Checkpoint { seq: Seq(unsigned(row, 0)?), fold: column(row, 1)? }))
            .transpose()
    }

    pub(super) async fn files(
        self: Arc<Self>,
        log: LogId,
        commit: Seq,
    ) -> Result<Vec<Bytes>, Error> {
        let query =
            "SELECT data FROM pothook.files WHERE conversation = $1 AND seq = $2 ORDER BY position";
        let rows = self.query(query, &[&log.row, &integer(commit.0)]).await?;
        rows.iter().map(|row| column::<Vec<u8>>(row, 0).map(Bytes::from)).collect()
    }

    pub(super) async fn admitted_with_key(
        self: Arc<Self>,
        log: LogId,
        key: String,
    ) -> Result<Option<Seq>, Error> {
        let query = "SELECT seq FROM pothook.idempotency_keys WHERE conversation = $1 AND key = $2";
        let rows = self.query(query, &[&log.row, &key.as_bytes()]).await?;
        rows.first().map(|row| unsigned(row, 0).map(Seq)).transpose()
    }

    pub(super) async fn list(
        self: Arc<Self>,
        agent: String,
        status: Option<ConversationStatus>,
        before: i64,
        limit: usize,
    ) -> Result<Vec<Listed>, Error> {
        let query = format!("SELECT number, id, status,
                coalesce((SELECT at FROM pothook.commits WHERE conversation = number AND seq = 1), 0),
                coalesce((SELECT at FROM pothook.commits WHERE conversation = number AND seq = head), 0)
            FROM pothook.conversations WHERE agent = $1 AND number < $2 {} ORDER BY number DESC LIMIT $3", status_condition(status));
        let rows = self.query(&query, &[&agent.as_bytes(), &before, &integer(limit)]).await?;
        let read = |row| {
            Ok(Listed {
                row: column(row, 0)?,
                id: text(row, 1)?,
                status: ConversationStatus::named(column(row, 2)?).ok_or_else(|| {
                    Error::new(
                        ErrorKind::DatabaseCorrupt,
                        "the database is damaged: a conversation has an unknown status",
                    )
                })?,
                created_at: Timestamp(unsigned(row, 3)?),
                updated_at: Timestamp(unsigned(row, 4)?),
            })
        };
        rows.iter().map(read).collect()
    }

    pub(super) async fn delete(
        self: Arc<Self>,
        address: Address,
        log: LogId,
        fence: Fence,
        answer: Option<Answer>,
    ) -> Result<(), Error> {
        let query = "WITH deleted AS (
                DELETE FROM pothook.conversations WHERE number = $1 AND fence = $2 RETURNING number
            ), answered AS (
                UPDATE pothook.requests SET answer = $5 FROM deleted WHERE request = $4
            ) SELECT pg_notify('pothook', number || ' ' || $3) FROM deleted";
        let (request, answer) = answer.map(|answer| (answer.request.0, answer.body)).unzip();
        let bulletin = self.announce(&Bulletin::Deleted { address, uid: log.uid });
        let is_there = "SELECT FROM pothook.conversations WHERE number = $1";
        if self
            .persist(query, &[&log.row, &fence.0, &bulletin, &request, &answer])
            .await?
            .is_empty()
            && !self.persist(is_there, &[&log.row]).await?.is_empty()
        {
            return Err(Error::fenced_off());
        }
        Ok(())
    }
}

fn unsigned(row: &tokio_postgres::Row, index: usize) -> Result<u64, Error> {
    column(row, index).map(i64::cast_unsigned)
}
