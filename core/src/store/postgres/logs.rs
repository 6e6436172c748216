//! Finds, lists and deletes logs, and reads their files.

use std::sync::Arc;

use bytes::Bytes;

use super::bulletin::Bulletin;
use super::database::{Database, addresses, column, text, unsigned};
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::{Address, Seq, Uid};
use crate::base::time::Timestamp;
use crate::conversation::ConversationStatus;
use crate::store::codec::{self, FileRow};
use crate::store::{Answer, Fence, Found, Listed, LogId, Owner, integer, status_condition};

impl Database {
    fn checksum_column(&self) -> &'static str {
        if self.has_version_1 { "NULL::bigint" } else { "checksum" }
    }

    pub(super) async fn find(self: Arc<Self>, address: Address) -> Result<Option<Found>, Error> {
        let database = self.clone();
        let send = move |addresses: Vec<_>| {
            let database = database.clone();
            async move {
                let found = database.find_all(&addresses).await;
                (0..addresses.len())
                    .map(|place| Ok(found.as_ref().map_err(Error::clone)?[place]))
                    .collect()
            }
        };
        self.finds.ask(address, send).await
    }

    async fn find_all(&self, addresses: &[Address]) -> Result<Vec<Option<Found>>, Error> {
        let query = if self.has_version_1 {
            // It is only read, so who runs it does not matter.
            "SELECT place, number, uid, head, fence, owner = $3, $4 AND false
             FROM unnest($1, $2) WITH ORDINALITY AS asked (agent, id, place) JOIN pothook.conversations USING (agent, id)"
        } else {
            "SELECT * FROM pothook.find($1, $2, $3, $4)"
        };
        let (agents, ids): (Vec<_>, Vec<_>) =
            addresses.iter().map(|it| (it.agent.as_bytes(), it.id.as_bytes())).unzip();
        let mut found = vec![None; addresses.len()];
        for row in
            &self.query(query, &[&agents, &ids, &self.replica, &self.has_been_away()]).await?
        {
            let owner = match (column(row, 5)?, column(row, 6)?) {
                (Some(true), _) => Owner::ThisReplica,
                (_, Some(true)) => Owner::AnotherReplica,
                _ => Owner::Nobody,
            };
            let log = LogId { row: column(row, 1)?, uid: Uid(column(row, 2)?) };
            if let Some(slot) = usize::try_from(column::<i64>(row, 0)? - 1)
                .ok()
                .and_then(|place| found.get_mut(place))
            {
                *slot = Some(Found {
                    log,
                    head: Seq(unsigned(row, 3)?),
                    fence: Fence(column(row, 4)?),
                    owner,
                });
            }
        }
        Ok(found)
    }

    pub(super) async fn logs(
        self: Arc<Self>,
        after: i64,
        limit: usize,
    ) -> Result<Vec<(Address, LogId, Seq)>, Error> {
        let query = "SELECT agent, id, number, uid, head FROM pothook.conversations WHERE number > $1 ORDER BY number LIMIT $2";
        let rows = self.query(query, &[&after, &integer(limit)]).await?;
        let read = |(address, row)| {
            Ok((
                address,
                LogId { row: column(row, 2)?, uid: Uid(column(row, 3)?) },
                Seq(unsigned(row, 4)?),
            ))
        };
        addresses(&rows)?.into_iter().zip(&rows).map(read).collect()
    }

    pub(super) async fn files(
        self: Arc<Self>,
        log: LogId,
        commit: Seq,
    ) -> Result<Vec<Bytes>, Error> {
        let query = &format!(
            "SELECT position, data, {} FROM pothook.files WHERE conversation = $1 AND seq = $2 ORDER BY position",
            self.checksum_column()
        );
        let rows = self.query(query, &[&log.row, &integer(commit.0)]).await?;
        let read = |row| {
            let data = column::<Vec<u8>>(row, 1)?.into();
            Ok(FileRow { seq: commit, position: column(row, 0)?, data, checksum: column(row, 2)? })
        };
        codec::decode_files(log.uid, rows.iter().map(read).collect::<Result<_, Error>>()?)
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
                coalesce((SELECT at FROM pothook.commits WHERE conversation = number ORDER BY seq DESC LIMIT 1), 0)
            FROM pothook.conversations WHERE agent = $1 AND number < $2 {} ORDER BY number DESC LIMIT $3", status_condition(status));
        let rows = self.query(&query, &[&agent.as_bytes(), &before, &integer(limit)]).await?;
        let read = |row| {
            Ok(Listed {
                row: column(row, 0)?,
                id: text(row, 1)?,
                status: status_in(row, 2)?,
                created_at: Timestamp(unsigned(row, 3)?),
                updated_at: Timestamp(unsigned(row, 4)?),
            })
        };
        rows.iter().map(read).collect()
    }

    #[cfg(feature = "cli")]
    pub(super) async fn last_active(
        self: Arc<Self>,
        agent: String,
        limit: usize,
    ) -> Result<Vec<crate::store::Active>, Error> {
        let query = "SELECT number, uid, id, status,
                coalesce(active_at, (SELECT at FROM pothook.commits WHERE conversation = number AND seq = head), 0) AS at
            FROM pothook.conversations WHERE agent = $1 ORDER BY at DESC, number DESC LIMIT $2";
        let rows = self.query(query, &[&agent.as_bytes(), &integer(limit)]).await?;
        let read = |row| {
            Ok(crate::store::Active {
                log: LogId { row: column(row, 0)?, uid: Uid(column(row, 1)?) },
                id: text(row, 2)?,
                status: status_in(row, 3)?,
                at: Timestamp(unsigned(row, 4)?),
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

fn status_in(row: &tokio_postgres::Row, index: usize) -> Result<ConversationStatus, Error> {
    ConversationStatus::named(column(row, index)?).ok_or_else(|| {
        Error::new(
            ErrorKind::DatabaseCorrupt,
            "the database is damaged: a conversation has an unknown status",
        )
    })
}
