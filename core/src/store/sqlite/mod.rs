//! The store on SQLite.

mod open;
mod queries;
#[cfg(test)]
mod tests;
mod worker;

use bytes::Bytes;

use super::{Answer, Append, Checkpoint, Fence, Found, Listed, LogId, Pending, Store, codec};
use crate::conversation::{Commit, ConversationStatus};
use crate::error::{Error, ErrorKind};
use crate::ids::{Address, Seq};
pub(crate) use open::Location;
use worker::Worker;

pub(crate) struct Sqlite(Worker);

impl Sqlite {
    pub(crate) async fn open(location: Location) -> Result<Self, Error> {
        Worker::start(location).await.map(Self)
    }
}

impl Store for Sqlite {
    fn find(&self, address: &Address) -> Pending<Option<Found>> {
        let address = address.clone();
        self.0.run(move |db| queries::find(db, &address))
    }

    fn append(&self, append: Append) -> Pending<LogId> {
        match codec::encode(&append.commits) {
            Ok(rows) => self.0.write(append, rows),
            Err(error) => Box::pin(std::future::ready(Err(error))),
        }
    }

    fn read(&self, log: LogId, after: Seq, limit: usize) -> Pending<Vec<Commit>> {
        let rows = self.0.run(move |db| queries::commits(db, log, after, limit));
        Box::pin(async move { codec::decode(after, rows.await?) })
    }

    fn files(&self, log: LogId, commit: Seq) -> Pending<Vec<Bytes>> {
        self.0.run(move |db| queries::files(db, log, commit))
    }

    fn admitted_with_key(&self, log: LogId, key: &str) -> Pending<Option<Seq>> {
        let key = key.to_owned();
        self.0.run(move |db| queries::admitted_with_key(db, log, &key))
    }

    fn checkpoint(&self, log: LogId) -> Pending<Option<Checkpoint>> {
        self.0.run(move |db| queries::checkpoint(db, log))
    }

    fn list(
        &self,
        agent: &str,
        status: Option<ConversationStatus>,
        before: i64,
        limit: usize,
    ) -> Pending<Vec<Listed>> {
        let agent = agent.to_owned();
        self.0.run(move |db| queries::list(db, &agent, status, before, limit))
    }

    fn delete(&self, _: &Address, log: LogId, _: Fence, _: Option<Answer>) -> Pending<()> {
        self.0.run(move |db| queries::delete(db, log))
    }

    fn busy(&self) -> Pending<Vec<Address>> {
        self.0.run(queries::busy)
    }

    fn close(&self) {
        self.0.stop();
    }
}

/// Says what went wrong in terms of what the operator can do about it.
fn explain(error: &rusqlite::Error) -> Error {
    use rusqlite::Error::{
        FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, Utf8Error,
    };
    use rusqlite::ErrorCode::{DatabaseBusy, DatabaseCorrupt, DiskFull, NotADatabase};

    let (kind, meaning) = match (error.sqlite_error_code(), error) {
        (Some(DiskFull), _) => {
            (ErrorKind::DatabaseFull, "the disk is full; work goes on once there is room")
        }
        (Some(DatabaseBusy), _) => {
            (ErrorKind::DatabaseLocked, "another program is writing to the database")
        }
        (Some(DatabaseCorrupt | NotADatabase), _)
        | (
            _,
            FromSqlConversionFailure(..)
            | IntegralValueOutOfRange(..)
            | InvalidColumnType(..)
            | Utf8Error(..),
        ) => (ErrorKind::DatabaseCorrupt, "the file is damaged, or is not a database"),
        _ => (ErrorKind::Database, "the database failed"),
    };
    Error::new(kind, format!("{meaning} ({error})"))
}
