//! The pool, and what becomes of a statement when the server is away.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use deadpool_postgres::{Manager, Object, Pool, PoolError};
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};
use tokio::time::{Instant, timeout};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use uuid::Uuid;

use super::PostgresSettings;
use super::append::Write;
use super::batches::Batches;
use super::listening::Listening;
use super::pages::Page;
use super::parameters::{Parameters, typed};
use super::sweep::QUICK_POLL;
use super::url::Server;
use crate::base::error::{Error, ErrorKind, with_causes};
use crate::base::ids::Address;
use crate::store::Found;

/// For a connection, for a statement, and for an outage to pass.
pub(super) const PATIENCE: Duration = Duration::from_secs(8);

pub(super) struct Database {
    pub(super) server: Server,
    pub(super) replica: Uuid,
    pub(super) lease: Duration,
    /// The conversations in which a request has just been answered.
    pub(super) answered: broadcast::Sender<Address>,
    pub(super) sweep_now: Notify,
    pub(super) alarm_news: Notify,
    pub(super) has_requests: Notify,
    /// Whether a replica of version 1 is running. Those never ask for news, and read no record of format 2.
    pub(super) has_older_peers: AtomicBool,
    pub(super) listening: Listening,
    pub(super) appends: Batches<Write, Option<i64>>,
    pub(super) finds: Batches<Address, Option<Found>>,
    pub(super) pages: Batches<Page, Vec<Row>>,
    pub(super) contact: Mutex<Contact>,
    /// Only where it is opened to read. There are no checksums or bookmarks then.
    pub(super) has_version_1: bool,
    pool: Pool,
}

pub(super) struct Contact {
    pub(super) renewed_at: Instant,
    /// When the last long gap between two renewals ended.
    pub(super) back_at: Option<Instant>,
}

impl Database {
    pub(super) fn new(server: Server, settings: PostgresSettings) -> Result<Self, Error> {
        let pool = Pool::builder(Manager::new(server.config.clone(), server.tls.clone()))
            .max_size(settings.connections)
            .build()
            .map_err(|error| Error::new(ErrorKind::Config, error.to_string()))?;
        Ok(Self {
            server,
            replica: Uuid::new_v4(),
            lease: settings.lease,
            answered: broadcast::Sender::new(256),
            sweep_now: Notify::new(),
            alarm_news: Notify::new(),
            has_requests: Notify::new(),
            has_older_peers: AtomicBool::new(false),
            listening: Listening::new(),
            appends: Batches::new(),
            finds: Batches::new(),
            pages: Batches::new(),
            contact: Mutex::new(Contact { renewed_at: Instant::now(), back_at: None }),
            has_version_1: false,
            pool,
        })
    }

    pub(super) fn close(&self) {
        self.pool.close();
    }

    /// How often to look for what a lost notification would have told.
    pub(super) fn poll_interval(&self) -> Duration {
        self.lease / 8
    }

    /// The same, for what a caller is waiting for.
    pub(super) fn news_interval(&self) -> Duration {
        if self.listening.must_poll() {
            QUICK_POLL.min(self.poll_interval())
        } else {
            self.poll_interval()
        }
    }

    /// Then the others may have been cut off too, and get time to renew before their work is taken.
    pub(super) fn has_been_away(&self) -> bool {
        let contact = self.contact.lock();
        contact.renewed_at.elapsed() >= self.lease / 2
            || contact.back_at.is_some_and(|back| back.elapsed() < self.lease / 2)
    }

    pub(super) async fn connection(&self) -> Result<Object, Error> {
        let client = timeout(PATIENCE, self.pool.get()).await.map_err(|_| silent())?;
        client.map_err(|error| match error {
            PoolError::Backend(error) => explain(&error),
            _ => Error::shutting_down(),
        })
    }

    pub(super) async fn attempt<T>(
        &self,
        work: impl AsyncFnOnce(&mut Object) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, Error> {
        let mut client = self.connection().await?;
        let outcome = timeout(PATIENCE, work(&mut client)).await;
        let outcome =
            outcome.map_err(|_| silent()).and_then(|done| done.map_err(|error| explain(&error)));
        if outcome.as_ref().is_err_and(is_passing) {
            // It may be dead without knowing, or lead to a server that is no longer the primary.
            drop(Object::take(client));
        }
        outcome
    }

    pub(super) async fn query(
        &self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Error> {
        self.attempt(async |client| client.query_typed(sql, &typed(parameters)).await).await
    }

    /// Outlasts a short outage. The statement must be safe to repeat.
    pub(super) async fn persist(
        &self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Error> {
        let give_up = Instant::now() + PATIENCE;
        let mut delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(10))
            .with_max_delay(Duration::from_millis(500))
            .with_jitter()
            .without_max_times()
            .build();
        loop {
            match self.query(sql, parameters).await {
                Err(error) if is_passing(&error) && Instant::now() < give_up => {
                    tokio::time::sleep(delays.next().unwrap_or_default()).await
                }
                outcome => return outcome,
            }
        }
    }
}

/// A column, without the panic of `Row::get`.
pub(super) fn column<'a, T: tokio_postgres::types::FromSql<'a>>(
    row: &'a Row,
    index: usize,
) -> Result<T, Error> {
    row.try_get(index).map_err(|error| Error::new(ErrorKind::DatabaseCorrupt, with_causes(&error)))
}

pub(super) fn unsigned(row: &Row, index: usize) -> Result<u64, Error> {
    column(row, index).map(i64::cast_unsigned)
}

pub(super) fn text(row: &Row, index: usize) -> Result<String, Error> {
    String::from_utf8(column(row, index)?).map_err(|error| {
        Error::new(ErrorKind::DatabaseCorrupt, format!("the database holds damaged text: {error}"))
    })
}

/// Rows that start with an agent and an id.
pub(super) fn addresses(rows: &[Row]) -> Result<Vec<Address>, Error> {
    rows.iter()
        .map(|row| Ok(Address { agent: text(row, 0)?.into(), id: text(row, 1)?.into() }))
        .collect()
}

pub(super) fn is_passing(error: &Error) -> bool {
    error.kind() == ErrorKind::DatabaseUnavailable
}

pub(super) fn silent() -> Error {
    Error::new(ErrorKind::DatabaseUnavailable, "the database did not answer in time; try again")
}

pub(super) fn explain(error: &tokio_postgres::Error) -> Error {
    let is_io = std::error::Error::source(error)
        .and_then(|cause| cause.downcast_ref::<std::io::Error>())
        // That is how rustls reports a certificate that it refuses.
        .is_some_and(|cause| cause.kind() != std::io::ErrorKind::InvalidData);
    let (kind, meaning) = match error.code() {
        Some(&SqlState::DISK_FULL) => {
            (ErrorKind::DatabaseFull, "the disk is full; work goes on once there is room")
        }
        // Connection, rollback, resources, operator intervention, and a primary that became a standby.
        Some(state)
            if ["08", "40", "53", "57", "25006"]
                .iter()
                .any(|class| state.code().starts_with(class)) =>
        {
            UNAVAILABLE
        }
        None if is_io || error.is_closed() => UNAVAILABLE,
        _ => (ErrorKind::Database, "the database failed"),
    };
    Error::new(kind, format!("{meaning} ({})", with_causes(error)))
}

const UNAVAILABLE: (ErrorKind, &str) =
    (ErrorKind::DatabaseUnavailable, "the database is unavailable; try again");
