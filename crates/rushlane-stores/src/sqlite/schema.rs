//! Recognising, creating and configuring a Rushlane file.

use std::time::Duration;

use rushlane_core::Kind;
use rushlane_core::hold::EXPIRY_PREFIX;
use rushlane_engine::store::{Alarm, BASE_FORMAT};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::OpenError;
use crate::open_error::check_format;

/// "RUSH", in the file's header.
const APPLICATION_ID: i32 = 0x5255_5348;
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// SQLite would take some shorter files for empty ones, and overwrite them.
const SMALLEST_DATABASE_BYTES: u64 = 512;

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS books (
        book TEXT PRIMARY KEY,
        watermark INTEGER NOT NULL DEFAULT 0,
        ticket INTEGER NOT NULL DEFAULT 0,
        lease_holder INTEGER NOT NULL DEFAULT 0,
        lease_until INTEGER NOT NULL DEFAULT 0
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS journal (
        book TEXT NOT NULL,
        n INTEGER NOT NULL,
        format INTEGER NOT NULL,
        token INTEGER NOT NULL,
        previous INTEGER NOT NULL,
        at INTEGER NOT NULL,
        ticket INTEGER NOT NULL,
        body TEXT NOT NULL,
        UNIQUE (book, n)
    ) STRICT;
    CREATE INDEX IF NOT EXISTS journal_by_time ON journal (at, book, n);";

/// Opens a connection. The file is changed only once it is known to be Rushlane's, or empty.
pub(super) fn connect(
    path: &str,
    may_create: bool,
    kinds: &[&Kind],
) -> Result<Connection, OpenError> {
    let foreign = || OpenError::Unsuitable(format!("{path} is not a Rushlane store"));
    let failed = |cause: rusqlite::Error| match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => foreign(),
        _ => OpenError::Unavailable(format!("cannot open {path}: {cause}")),
    };
    match std::fs::metadata(path) {
        Ok(file) if file.is_dir() || (1..SMALLEST_DATABASE_BYTES).contains(&file.len()) => {
            return Err(foreign());
        }
        Err(cause) if !may_create => {
            return Err(OpenError::Unavailable(format!("cannot open {path}: {cause}")));
        }
        _ => {}
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_CREATE
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags).map_err(failed)?;
    connection.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;

    let identity = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                    FROM pragma_application_id, pragma_user_version";
    let identity = connection.query_row(identity, [], |row| <(i32, i64, i64)>::try_from(row));
    match identity.map_err(failed)? {
        (APPLICATION_ID, version, _) => check_format(version, path)?,
        (0, 0, 0) if may_create => {}
        _ => return Err(foreign()),
    }
    // FULL syncs the log at every commit. On macOS only `fullfsync` reaches the disk.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON").map_err(failed)?;
    connection.set_prepared_statement_cache_capacity(64);
    if may_create {
        use_write_ahead_log(&connection).map_err(failed)?;
        create(&mut connection, kinds).map_err(failed)?;
    }
    Ok(connection)
}

pub(super) fn format(connection: &Connection) -> rusqlite::Result<u32> {
    connection.query_row("PRAGMA user_version", [], |row| row.get(0))
}

/// The expression for a hold's expiry, and the condition that a record is a hold. They read the
/// text, which is cheaper than parsing every record and cannot fail on a damaged one.
pub(super) fn expiry_of_holds() -> (String, String) {
    let length = EXPIRY_PREFIX.len();
    let expiry = format!("CAST(substr(record, {}) AS INTEGER)", length + 1);
    (expiry, format!("substr(record, 1, {length}) = '{EXPIRY_PREFIX}'"))
}

/// Adds an alarm's column if it is missing. Releases that do not know the column ignore it, so it
/// needs no new storage format.
pub(super) fn add_alarm_column(connection: &Connection, alarm: Alarm) -> rusqlite::Result<()> {
    if connection.column_exists(None, "books", alarm.field())? {
        return Ok(());
    }
    connection.execute_batch(&format!("ALTER TABLE books ADD COLUMN {} TEXT", alarm.field()))
}

/// Switching to WAL mode ignores the busy timeout, and instances that start together race to do it,
/// so it is retried here.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let switch = || connection.execute_batch("PRAGMA journal_mode = WAL");
    for _ in 0..100 {
        match switch() {
            Err(busy) if busy.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                std::thread::sleep(BUSY_TIMEOUT / 100);
            }
            result => return result,
        }
    }
    switch()
}

fn create(connection: &mut Connection, kinds: &[&Kind]) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch(TABLES)?;
    for kind in kinds {
        transaction.execute_batch(&format!(
            "CREATE TABLE IF NOT EXISTS {} (
                book TEXT NOT NULL,
                key TEXT NOT NULL,
                n INTEGER NOT NULL,
                record TEXT NOT NULL,
                PRIMARY KEY (book, key)
            ) STRICT, WITHOUT ROWID",
            kind.name
        ))?;
        if kind.expires {
            let (table, (expiry, is_hold)) = (kind.name, expiry_of_holds());
            transaction.execute_batch(&format!(
                "CREATE INDEX IF NOT EXISTS {table}_by_expiry ON {table} ({expiry}, book, key)
                 WHERE {is_hold}"
            ))?;
        }
    }
    // Writing the header only once lets an instance start on a full disk.
    if format(&transaction)? < BASE_FORMAT {
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", BASE_FORMAT)?;
    }
    transaction.commit()
}
