//! One lease covers all that a replica runs. It is renewed on a connection of its own, which
//! also listens, so a busy pool cannot delay it and a dead listener is noticed.

use std::convert::Infallible;
use std::sync::Arc;

use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::{AsyncMessage, Client};

use super::bulletin::Bulletin;
use super::database::{Database, explain, silent};
use crate::error::{Error, ErrorKind};
use crate::store::{Notice, Replica};

pub(super) async fn renew(
    database: &Database,
    client: &Client,
) -> Result<(), tokio_postgres::Error> {
    let query = "INSERT INTO pothook.replicas VALUES ($1, now(), make_interval(secs => $2))
                 ON CONFLICT (id) DO UPDATE SET renewed_at = now()";
    client.execute(query, &[&database.replica, &database.lease.as_secs_f64()]).await.map(drop)
}

pub(super) async fn resign(database: Arc<Database>) -> Result<(), Error> {
    let query = "WITH gone AS (DELETE FROM pothook.replicas WHERE id = $1) SELECT pg_notify('pothook', '0 ' || $2)";
    database
        .query(query, &[&database.replica, &database.announce(&Bulletin::Resigned)])
        .await
        .map(drop)
}

pub(super) async fn keep(database: &Database, replica: &dyn Replica) {
    let (mut renewed_at, mut warned_about) = (Instant::now(), None);
    loop {
        let Err(error) = stay_connected(database, replica, &mut renewed_at).await;
        if warned_about.replace(renewed_at) != Some(renewed_at) {
            tracing::warn!(%error, "the lease cannot be renewed");
        }
        sleep(database.poll_interval() / 2).await;
    }
}

async fn stay_connected(
    database: &Database,
    replica: &dyn Replica,
    renewed_at: &mut Instant,
) -> Result<Infallible, Error> {
    let connecting = database.server.config.connect(database.server.tls.clone());
    let connected = timeout(database.timeout(), connecting).await.map_err(|_| silent())?;
    let (client, mut connection) = connected.map_err(|error| explain(&error))?;
    let listen = async {
        while let Some(message) = std::future::poll_fn(|cx| connection.poll_message(cx)).await {
            if let AsyncMessage::Notification(news) = message.map_err(|error| explain(&error))? {
                database.hear(news.payload(), replica);
            }
        }
        Err(Error::new(ErrorKind::DatabaseUnavailable, "the database closed the connection"))
    };
    let renew_for_ever = async {
        in_time(database, client.batch_execute("LISTEN pothook")).await?;
        database.sweep_now.notify_one();
        loop {
            let started = Instant::now();
            in_time(database, renew(database, &client)).await?;
            if std::mem::replace(renewed_at, started).elapsed() >= database.lease {
                replica.hear(Notice::Lapsed);
            }
            sleep(database.lease / 4).await;
        }
    };
    tokio::select! {
        ended = listen => ended,
        ended = renew_for_ever => ended,
    }
}

/// Gives up on a connection early enough for the next one to save the lease.
async fn in_time(
    database: &Database,
    statement: impl Future<Output = Result<(), tokio_postgres::Error>>,
) -> Result<(), Error> {
    timeout(database.timeout() / 2, statement)
        .await
        .map_err(|_| silent())?
        .map_err(|error| explain(&error))
}
