//! Opens a database, making sure that it is ours and that we are its only writer.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::explain;
use crate::error::{Error, ErrorKind};
use crate::store::codec::{FORMAT, too_new};

/// "poth", in the file's header.
const APPLICATION_ID: u32 = 0x706f_7468;

const TABLES: &str = "
    CREATE TABLE conversations (
        row INTEGER PRIMARY KEY AUTOINCREMENT,
        agent TEXT NOT NULL,
        id TEXT NOT NULL,
        uid BLOB NOT NULL,
        status TEXT NOT NULL,
        UNIQUE (agent, id)
    );
    CREATE INDEX running_conversations ON conversations (row) WHERE status = 'running';
    CREATE INDEX conversations_awaiting_approval ON conversations (agent) WHERE status = 'awaiting_approval';
    CREATE INDEX conversations_in_order ON conversations (agent);
    CREATE TABLE commits (
        conversation INTEGER NOT NULL,
        seq INTEGER NOT NULL,
        at INTEGER NOT NULL,
        format INTEGER NOT NULL,
        records TEXT NOT NULL,
        PRIMARY KEY (conversation, seq)
    ) WITHOUT ROWID;
    CREATE TABLE files (
        conversation INTEGER NOT NULL,
        seq INTEGER NOT NULL,
        position INTEGER NOT NULL,
        data BLOB NOT NULL,
        PRIMARY KEY (conversation, seq, position)
    );
    CREATE TABLE checkpoints (
        conversation INTEGER PRIMARY KEY,
        seq INTEGER NOT NULL,
        fold BLOB NOT NULL
    );
    CREATE TABLE idempotency_keys (
        conversation INTEGER NOT NULL,
        key TEXT NOT NULL,
        seq INTEGER NOT NULL,
        PRIMARY KEY (conversation, key)
    ) WITHOUT ROWID;
";

pub(crate) enum Location {
    Memory,
    /// It is created if it is not there.
    File(PathBuf),
    ReadOnlyFile(PathBuf),
}

pub(super) struct Database {
    pub(super) connection: Connection,
    /// Dropped after the connection has closed.
    _ownership: Option<Ownership>,
}

/// An OS lock, which a dead process loses at once. It is on a file of its own, because closing any
/// other handle to the database would release SQLite's locks.
struct Ownership(File);

impl Ownership {
    fn take(database: &Path) -> Result<Self, Error> {
        let failed = |error| {
            Error::new(ErrorKind::Database, format!("its lock file cannot be used ({error})"))
        };
        let mut path = database.canonicalize().map_err(failed)?.into_os_string();
        path.push("-lock");
        let file = File::options().create(true).append(true).open(path).map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::Error(error)) => Err(failed(error)),
            Err(TryLockError::WouldBlock) => Err(Error::new(
                ErrorKind::DatabaseLocked,
                "another runtime is using it; stop that one, or choose another file",
            )),
        }
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        // Closing is not enough while a child process, between fork and exec, shares the handle.
        let _ = self.0.unlock();
    }
}

pub(super) fn open(location: &Location) -> Result<Database, Error> {
    let (path, flags) = match location {
        Location::File(path) => {
            (path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)
        }
        Location::ReadOnlyFile(path) => (path, OpenFlags::SQLITE_OPEN_READ_ONLY),
        Location::Memory => {
            let connection = Connection::open_in_memory().map_err(|error| explain(&error))?;
            return prepare(&connection).map(|()| Database { connection, _ownership: None });
        }
    };
    let open_file = || {
        if matches!(location, Location::ReadOnlyFile(_)) && !path.exists() {
            return Err(Error::new(ErrorKind::Database, "it does not exist yet"));
        }
        let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)
            .map_err(|error| explain(&error))?;
        let ownership =
            matches!(location, Location::File(_)).then(|| Ownership::take(path)).transpose()?;
        prepare(&connection).map(|()| Database { connection, _ownership: ownership })
    };
    open_file().map_err(|error| {
        Error::new(error.kind(), format!("cannot open the database {}: {error}", path.display()))
    })
}

fn prepare(db: &Connection) -> Result<(), Error> {
    // Only reads come first, so that a file which is not ours to change stays as it is.
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    let found = db
        .query_row(query, [], |row| <(u32, u32, u32)>::try_from(row))
        .map_err(|error| explain(&error))?;
    let create = match found {
        (0, 0, 0) => format!(
            "BEGIN; {TABLES} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT;"
        ),
        (APPLICATION_ID, FORMAT, _) => String::new(),
        (APPLICATION_ID, format, _) if format > FORMAT => return Err(too_new(format)),
        _ => {
            return Err(Error::new(
                ErrorKind::DatabaseCorrupt,
                "it is a SQLite file that belongs to another program",
            ));
        }
    };
    if create.is_empty() && db.is_readonly(rusqlite::MAIN_DB).unwrap_or(false) {
        return Ok(());
    }
    db.execute_batch(&format!(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; {create}"
    ))
    .map_err(|error| explain(&error))
}
