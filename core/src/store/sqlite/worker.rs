//! The thread that owns the connection. Writes that arrive together share one `fsync`.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use super::lock::{Closed, note_closing};
use super::open::{Location, open};
use super::{explain, queries};
use crate::base::error::{Error, ErrorKind};
use crate::store::codec::{FileRow, Row};
use crate::store::{Append, LogId, Pending};

/// Keeps one commit's latency bounded when there is no pause in the jobs.
const MAX_JOBS_IN_A_ROUND: usize = 256;
/// This many writes in one round show a load under which more will come.
const BUSY_WRITES: usize = 3;
/// The least time from the start of such a round to the next, since a sync costs more than several writes.
const GATHERING_TIME: Duration = Duration::from_millis(4);

pub(super) struct Worker {
    jobs: mpsc::Sender<Job>,
    closed: Closed,
}

enum Job {
    Run(Box<dyn FnOnce(&Connection) + Send>),
    Write(Box<Write>),
    Stop,
}

struct Write {
    append: Append,
    rows: (Vec<Row>, Vec<FileRow>),
    done: oneshot::Sender<Result<LogId, Error>>,
}

impl Worker {
    pub(super) async fn start(location: Location) -> Result<Self, Error> {
        let (jobs, inbox) = mpsc::channel();
        let (opened, is_open) = oneshot::channel();
        let closed = Closed::default();
        let is_closed =
            scopeguard::guard(closed.clone(), |closed| closed.set(()).unwrap_or_default());
        let serve = move || {
            let _after_the_file = is_closed;
            match open(&location) {
                Ok(mut database) => {
                    let _ = opened.send(Ok(()));
                    let syncs = !matches!(location, Location::Memory);
                    let gathering_time = if syncs { GATHERING_TIME } else { Duration::ZERO };
                    serve(&mut database.connection, &inbox, gathering_time);
                }
                Err(error) => drop(opened.send(Err(error))),
            }
        };
        let thread = std::thread::Builder::new().name("pothook-sqlite".into()).spawn(serve);
        thread.map_err(|error| {
            Error::new(ErrorKind::Database, format!("cannot start the database's thread: {error}"))
        })?;
        answer(is_open).await?;
        Ok(Self { jobs, closed })
    }

    pub(super) fn run<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Pending<T> {
        let (done, result) = oneshot::channel();
        let _ = self.jobs.send(Job::Run(Box::new(|db| {
            drop(done.send(query(db).map_err(|error| explain(&error))))
        })));
        answer(result)
    }

    pub(super) fn write(&self, append: Append, rows: (Vec<Row>, Vec<FileRow>)) -> Pending<LogId> {
        let (done, result) = oneshot::channel();
        let _ = self.jobs.send(Job::Write(Box::new(Write { append, rows, done })));
        answer(result)
    }

    pub(super) fn stop(&self) -> Closed {
        let _ = self.jobs.send(Job::Stop);
        note_closing(&self.closed);
        self.closed.clone()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A job that the stopped thread never took drops its sender.
fn answer<T: Send + 'static>(result: oneshot::Receiver<Result<T, Error>>) -> Pending<T> {
    Box::pin(async { result.await.unwrap_or_else(|_| Err(Error::shutting_down())) })
}

fn serve(db: &mut Connection, inbox: &mpsc::Receiver<Job>, gathering_time: Duration) {
    while let Ok(first) = inbox.recv() {
        let (started, mut jobs, mut writes) = (Instant::now(), 0, Vec::new());
        for job in std::iter::once(first).chain(inbox.try_iter()).take(MAX_JOBS_IN_A_ROUND) {
            jobs += 1;
            match job {
                Job::Run(job) => job(db),
                Job::Write(write) => writes.push(*write),
                Job::Stop => return commit(db, writes),
            }
        }
        let has_room_to_gather = writes.len() >= BUSY_WRITES && jobs < MAX_JOBS_IN_A_ROUND;
        commit(db, writes);
        if has_room_to_gather {
            std::thread::sleep(gathering_time.saturating_sub(started.elapsed()));
        }
    }
}

fn commit(db: &mut Connection, mut writes: Vec<Write>) {
    if writes.is_empty() {
        return;
    }
    match transact(db, &writes) {
        Ok(logs) => writes
            .into_iter()
            .zip(logs)
            .for_each(|(write, log)| drop(write.done.send(log.ok_or_else(Error::fenced_off)))),
        Err(error) if writes.len() == 1 => drop(writes.remove(0).done.send(Err(explain(&error)))),
        // One write that is too big for the disk must not take the others with it.
        Err(_) => writes.into_iter().for_each(|write| commit(db, vec![write])),
    }
}

fn transact(db: &mut Connection, writes: &[Write]) -> rusqlite::Result<Vec<Option<LogId>>> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let logs = writes
        .iter()
        .map(|write| queries::append(&transaction, &write.append, &write.rows.0, &write.rows.1))
        .collect::<Result<_, _>>()?;
    transaction.commit().map(|()| logs)
}
