//! The store on PostgreSQL, which many replicas share. `tables-*.sql` show what is kept.

mod agendas;
mod append;
mod backfill;
mod batches;
mod bulletin;
mod caches;
mod database;
mod lease;
mod listening;
mod logs;
mod migrate;
mod pages;
mod parameters;
mod requests;
mod sweep;
mod url;
mod verifier;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use uuid::Uuid;

use super::{
    Agendas, Answer, Append, Bookmark, Cached, Fence, Found, Listed, LogId, Parcel, Peers, Pending,
    Replica, RequestId, Store,
};
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::{Address, Seq};
use crate::conversation::{Commit, ConversationStatus, Cuts};
use database::Database;

#[derive(Clone, Copy, Debug)]
pub(crate) struct PostgresSettings {
    pub(crate) lease: Duration,
    pub(crate) connections: usize,
}

impl Default for PostgresSettings {
    fn default() -> Self {
        Self { lease: Duration::from_secs(8), connections: 10 }
    }
}

pub(crate) struct Postgres(Arc<Database>);

impl Postgres {
    pub(crate) async fn open(url: &str, settings: PostgresSettings) -> Result<Self, Error> {
        let open = async {
            let database = Database::new(url::parse(url)?, settings)?;
            migrate::run(&database).await?;
            backfill::begin(&database).await?;
            database.attempt(async |client| lease::renew(&database, client).await).await?;
            Ok(Self(Arc::new(database)))
        };
        open.await.map_err(|error| cannot_open(&error))
    }

    /// Leaves tables of version 1 as they are, since replicas of that version could not start again.
    pub(crate) async fn open_to_read(url: &str, settings: PostgresSettings) -> Result<Self, Error> {
        let open = async {
            let mut database = Database::new(url::parse(url)?, settings)?;
            database.has_version_1 = migrate::stored_version(&database).await? == 1;
            if !database.has_version_1 {
                migrate::run(&database).await?;
            }
            Ok(Self(Arc::new(database)))
        };
        open.await.map_err(|error| cannot_open(&error))
    }
}

fn cannot_open(error: &Error) -> Error {
    Error::new(error.kind(), format!("cannot open the PostgreSQL database: {error}"))
}

impl Store for Postgres {
    fn find(&self, address: &Address) -> Pending<Option<Found>> {
        Box::pin(self.0.clone().find(address.clone()))
    }

    fn append(&self, append: Append) -> Pending<LogId> {
        Box::pin(self.0.clone().append(append))
    }

    fn create_family(&self, logs: Vec<Append>) -> Pending<bool> {
        Box::pin(self.0.clone().create_family(logs))
    }

    fn cuts(&self, log: LogId) -> Pending<Cuts> {
        Box::pin(self.0.clone().cuts(log))
    }

    fn read(&self, log: LogId, after: Seq, limit: usize) -> Pending<Vec<Commit>> {
        Box::pin(self.0.clone().read(log, after, limit))
    }

    fn checkpoint(&self, log: LogId) -> Pending<Option<Cached>> {
        Box::pin(self.0.clone().checkpoint(log))
    }

    fn bookmarks(&self, log: LogId) -> Pending<Vec<Cached>> {
        Box::pin(self.0.clone().bookmarks(log))
    }

    fn bookmark_before(&self, log: LogId, position: usize) -> Pending<Option<Cached>> {
        Box::pin(self.0.clone().bookmark_before(log, position))
    }

    fn add_bookmarks(&self, log: LogId, bookmarks: Vec<Bookmark>) -> Pending<()> {
        Box::pin(self.0.clone().add_bookmarks(log, bookmarks))
    }

    fn logs(&self, after: i64, limit: usize) -> Pending<Vec<(Address, LogId, Seq)>> {
        Box::pin(self.0.clone().logs(after, limit))
    }

    fn backup(&self, _: &Path) -> Pending<()> {
        let text = "only SQLite is backed up this way; use `pg_dump --schema=pothook`";
        Box::pin(std::future::ready(Err(Error::new(ErrorKind::Config, text))))
    }

    fn files(&self, log: LogId, commit: Seq) -> Pending<Vec<Bytes>> {
        Box::pin(self.0.clone().files(log, commit))
    }

    fn admitted_with_key(&self, log: LogId, key: &str) -> Pending<Option<Seq>> {
        Box::pin(self.0.clone().admitted_with_key(log, key.into()))
    }

    fn list(
        &self,
        agent: &str,
        status: Option<ConversationStatus>,
        before: i64,
        limit: usize,
    ) -> Pending<Vec<Listed>> {
        Box::pin(self.0.clone().list(agent.into(), status, before, limit))
    }

    #[cfg(feature = "cli")]
    fn last_active(&self, agent: &str, limit: usize) -> Pending<Vec<super::Active>> {
        Box::pin(self.0.clone().last_active(agent.into(), limit))
    }

    fn delete(
        &self,
        address: &Address,
        log: LogId,
        fence: Fence,
        answer: Option<Answer>,
    ) -> Pending<()> {
        Box::pin(self.0.clone().delete(address.clone(), log, fence, answer))
    }

    fn busy(&self) -> Pending<Vec<Address>> {
        let database = self.0.clone();
        Box::pin(async move { database.owned().await })
    }

    fn agendas(&self) -> &dyn Agendas {
        self
    }

    fn peers(&self) -> Option<&dyn Peers> {
        Some(self)
    }

    fn close(&self) -> Pending<()> {
        self.0.close();
        Box::pin(std::future::ready(Ok(())))
    }
}

impl Peers for Postgres {
    fn forward(&self, address: &Address, parcel: Parcel) -> Pending<Vec<u8>> {
        Box::pin(self.0.clone().forward(address.clone(), parcel))
    }

    fn requests(
        &self,
        address: &Address,
        except: Vec<RequestId>,
    ) -> Pending<Vec<(RequestId, Parcel)>> {
        Box::pin(self.0.clone().requests(address.clone(), except))
    }

    fn answer(&self, address: &Address, fence: Fence, answers: Vec<Answer>) -> Pending<()> {
        Box::pin(self.0.clone().answer(address.clone(), fence, answers))
    }

    fn leave_to_newer(&self, address: &Address) -> Pending<()> {
        Box::pin(self.0.clone().leave_to_newer(address.clone()))
    }

    fn attend(&self, replica: Arc<dyn Replica>) -> BoxFuture<'static, ()> {
        let database = self.0.clone();
        Box::pin(async move {
            tokio::join!(
                lease::keep(&database, &*replica),
                sweep::run(&database, &*replica),
                sweep::run_quickly(&database, &*replica),
                backfill::finish(&database)
            );
        })
    }

    fn listen(&self, address: &Address, log: LogId) {
        self.0.listening.add(address, log);
    }

    fn has_older(&self) -> bool {
        self.0.has_older_peers.load(std::sync::atomic::Ordering::Relaxed)
    }

    fn replica(&self) -> Uuid {
        self.0.replica
    }

    fn is_live(&self, replica: Uuid) -> Pending<bool> {
        let database = self.0.clone();
        Box::pin(async move {
            let rows = database
                .query("SELECT FROM pothook.leases WHERE id = $1 AND is_live", &[&replica])
                .await?;
            Ok(!rows.is_empty() || database.has_been_away())
        })
    }

    fn resign(&self) -> Pending<()> {
        Box::pin(lease::resign(self.0.clone()))
    }
}
