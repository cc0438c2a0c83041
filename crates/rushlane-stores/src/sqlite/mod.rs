//! The embedded store. Every commit is synced and every read is current, so it gives more than
//! the [`Store`] contract asks for.

mod schema;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use compact_str::CompactString;
use parking_lot::Mutex;
use rushlane_core::{Kind, Millis};
use rushlane_engine::Store;
use rushlane_engine::store::{
    Alarm, Appended, BASE_FORMAT, BookId, Change, Due, ENTRY_PAGE_BYTES, Entry, Lease, Link,
    Progress, Scope, Shelf, Status, StoreError, StoreResult, Stored,
};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{
    Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior, params, params_from_iter,
};

use crate::ids::ids_between;
use crate::{OpenError, StoreOptions};

pub(crate) struct SqliteStore {
    // Fields drop in order, and the last connection to close folds the log into the file.
    reader: Arc<Mutex<Connection>>,
    writer: Arc<Mutex<Connection>>,
    /// Whether the file is in an older format.
    has_older_format: bool,
}

/// The parameters of a statement, owned so that they can move to a blocking thread.
macro_rules! values {
    ($($value:expr),*) => { [$(Value::from($value)),*] };
}

impl SqliteStore {
    pub async fn open(
        path: &str,
        options: &StoreOptions,
        kinds: &[&'static Kind],
    ) -> Result<Self, OpenError> {
        let (path, kinds, may_create) = (path.to_owned(), kinds.to_vec(), !options.existing_only);
        let open = move || {
            let writer = Arc::new(Mutex::new(schema::connect(&path, may_create, &kinds)?));
            let reader = schema::connect(&path, false, &kinds)?;
            let has_older_format = schema::format(&reader).is_ok_and(|format| format < BASE_FORMAT);
            Ok(Self { reader: Arc::new(Mutex::new(reader)), writer, has_older_format })
        };
        let opened = tokio::task::spawn_blocking(open).await;
        opened.unwrap_or_else(|panic| Err(OpenError::Unavailable(panic.to_string())))
    }

    /// Runs one writing statement, and returns how many rows it changed.
    async fn execute<const N: usize>(
        &self,
        sql: impl Into<String>,
        values: [Value; N],
    ) -> StoreResult<usize> {
        let sql = sql.into();
        run_blocking(&self.writer, move |writer| {
            writer.prepare_cached(&sql)?.execute(params_from_iter(values))
        })
        .await
    }

    async fn select<T: Send + 'static, const N: usize>(
        &self,
        sql: impl Into<String>,
        values: [Value; N],
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> StoreResult<Vec<T>> {
        let sql = sql.into();
        self.read(move |reader| {
            reader.prepare_cached(&sql)?.query_map(params_from_iter(values), read)?.collect()
        })
        .await
    }

    /// A read-only tool does not upgrade an older file, which may lack the tables of newer kinds.
    /// Those read as empty. SQLite reports a missing table with the generic `SQLITE_ERROR`, so only
    /// the message identifies it.
    async fn read<T: Send + 'static>(
        &self,
        rows: impl FnOnce(&mut Connection) -> rusqlite::Result<Vec<T>> + Send + 'static,
    ) -> StoreResult<Vec<T>> {
        let has_older_format = self.has_older_format;
        run_blocking(&self.reader, move |reader| match rows(reader) {
            Err(error) if has_older_format && error.to_string().starts_with("no such table") => {
                Ok(Vec::new())
            }
            rows => rows,
        })
        .await
    }

    /// Inserts an entry. `on_conflict` says what to do if its number is in use.
    async fn insert_entry(
        &self,
        book: &BookId,
        entry: &Entry,
        on_conflict: &str,
    ) -> StoreResult<usize> {
        let (book, entry) = (book.clone(), entry.clone());
        let sql = format!(
            "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (book, n) {on_conflict}"
        );
        run_blocking(&self.writer, move |writer| {
            let Entry { format, link, previous, at, ticket, body } = entry;
            let (n, ticket) = (link.n.cast_signed(), ticket.cast_signed());
            let row =
                params![book.as_str(), n, format, link.token, previous, at.0, ticket, json(&body)];
            writer.prepare_cached(&sql)?.execute(row)
        })
        .await
    }

    async fn select_after<T: Send + 'static>(
        &self,
        columns: &str,
        (shelf, after, limit): (&Shelf, &str, usize),
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> StoreResult<Vec<T>> {
        let table = shelf.kind.name;
        let sql = format!(
            "SELECT {columns} FROM {table} WHERE book = ? AND key > ? ORDER BY key LIMIT ?"
        );
        self.select(sql, values![shelf.book.to_string(), after.to_owned(), limit as i64], read)
            .await
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn now(&self) -> StoreResult<Millis> {
        Ok(jiff::Timestamp::now().into())
    }

    async fn register(&self, book: &BookId) -> StoreResult<()> {
        let sql = "INSERT INTO books (book) VALUES (?) ON CONFLICT (book) DO NOTHING";
        self.execute(sql, values![book.to_string()]).await.map(drop)
    }

    async fn books(&self, family: &str, after: &str, limit: usize) -> StoreResult<Vec<BookId>> {
        let (low, high) = ids_between(family, after);
        let sql = "SELECT book FROM books WHERE book > ? AND book < ? ORDER BY book LIMIT ?";
        self.select(sql, values![low, high, limit as i64], |row| Ok(text(row, 0)?.into())).await
    }

    async fn progress(&self, family: &str, scope: Scope) -> StoreResult<Vec<Progress>> {
        let (low, high) = ids_between(family, "");
        // A full sweep hops from book to book, and so costs the same however long the journals are.
        let span = if let Scope::Active(span) = scope { Some(span.into_inner()) } else { None };
        let heads = match span {
            Some(_) => {
                "SELECT book, max(n) AS head FROM journal INDEXED BY journal_by_time
                 WHERE at BETWEEN ?1 AND ?2 AND book > ?3 AND book < ?4 GROUP BY book"
            }
            None => {
                "WITH RECURSIVE hop(book) AS (
                     SELECT ?3 UNION ALL
                     SELECT (SELECT min(book) FROM journal WHERE book > hop.book)
                     FROM hop WHERE book < ?4
                 )
                 SELECT book, (SELECT max(n) FROM journal WHERE book = hop.book) AS head
                 FROM hop WHERE book > ?3 AND book < ?4"
            }
        };
        let sql =
            format!("SELECT book, head, watermark FROM ({heads}) LEFT JOIN books USING (book)");
        let (since, until) = span.unwrap_or_default();
        self.select(sql, values![since.0, until.0, low, high], |row| {
            let watermark = number(row, 2).unwrap_or(0);
            Ok(Progress { book: text(row, 0)?.into(), head: number(row, 1)?, watermark })
        })
        .await
    }

    async fn append(&self, book: &BookId, entry: &Entry) -> StoreResult<Appended> {
        let inserted = self.insert_entry(book, entry, "DO NOTHING").await?;
        Ok(if inserted == 1 { Appended::Durable } else { Appended::Duplicate })
    }

    async fn rewrite(&self, book: &BookId, entry: &Entry) -> StoreResult<()> {
        let replace =
            "DO UPDATE SET format = ?3, token = ?4, previous = ?5, at = ?6, ticket = ?7, body = ?8";
        self.insert_entry(book, entry, replace).await.map(drop)
    }

    async fn entries(&self, book: &BookId, after: u64, limit: usize) -> StoreResult<Vec<Entry>> {
        let values = values![book.to_string(), after.cast_signed(), limit as i64];
        run_blocking(&self.reader, move |reader| {
            let sql = "SELECT n, token, format, previous, at, ticket, body FROM journal
                       WHERE book = ? AND n > ? ORDER BY n LIMIT ?";
            let mut statement = reader.prepare_cached(sql)?;
            let mut rows = statement.query(params_from_iter(values))?;
            let (mut entries, mut bytes) = (Vec::new(), 0);
            while bytes < ENTRY_PAGE_BYTES
                && let Some(row) = rows.next()?
            {
                let entry = entry(row)?;
                bytes += entry.body.len();
                entries.push(entry);
            }
            Ok(entries)
        })
        .await
    }

    async fn links(&self, book: &BookId, from: u64, limit: usize) -> StoreResult<Vec<Link>> {
        let sql = "SELECT n, token FROM journal WHERE book = ? AND n >= ? ORDER BY n LIMIT ?";
        self.select(sql, values![book.to_string(), from.cast_signed(), limit as i64], link).await
    }

    async fn load(&self, shelf: &Shelf, keys: &[CompactString]) -> StoreResult<Vec<Stored>> {
        let (Shelf { book, kind }, keys) = (shelf.clone(), keys.to_vec());
        self.read(move |reader| {
            let snapshot = reader.transaction()?;
            let sql =
                format!("SELECT key, n, record FROM {} WHERE book = ? AND key = ?", kind.name);
            let mut statement = snapshot.prepare_cached(&sql)?;
            let find = |key: &CompactString| {
                statement.query_row([book.as_str(), key], stored).optional().transpose()
            };
            keys.iter().filter_map(find).collect()
        })
        .await
    }

    async fn scan(&self, shelf: &Shelf, after: &str, limit: usize) -> StoreResult<Vec<Stored>> {
        self.select_after("key, n, record", (shelf, after, limit), stored).await
    }

    async fn keys(
        &self,
        shelf: &Shelf,
        after: &str,
        limit: usize,
    ) -> StoreResult<Vec<CompactString>> {
        self.select_after("key", (shelf, after, limit), |row| Ok(text(row, 0)?.into())).await
    }

    async fn due(
        &self,
        kind: &'static Kind,
        Due { at, book, key }: &Due,
        until: Millis,
        limit: usize,
    ) -> StoreResult<Vec<Due>> {
        let (table, (expiry, is_hold)) = (kind.name, schema::expiry_of_holds());
        let holds = format!(
            "SELECT {expiry}, book, key FROM {table} INDEXED BY {table}_by_expiry WHERE {is_hold}"
        );
        let sql = format!(
            "{holds} AND {expiry} = ?1 AND ?1 <= ?4 AND (book, key) > (?2, ?3) UNION ALL
             {holds} AND {expiry} > ?1 AND {expiry} <= ?4 ORDER BY 1, 2, 3 LIMIT ?5"
        );
        let values = values![at.0, book.to_string(), key.to_string(), until.0, limit as i64];
        self.select(sql, values, |row| {
            Ok(Due {
                at: Millis(row.get(0)?),
                book: text(row, 1)?.into(),
                key: text(row, 2)?.into(),
            })
        })
        .await
    }

    async fn save(&self, shelf: &Shelf, changes: &[Change]) -> StoreResult<()> {
        let (Shelf { book, kind }, changes) = (shelf.clone(), changes.to_vec());
        run_blocking(&self.writer, move |writer| {
            let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // The conflict clause names its columns. Otherwise it would also overwrite a row that
            // conflicts on a unique index that a user has added.
            let mut statement = transaction.prepare_cached(&format!(
                "INSERT INTO {} VALUES (?, ?, ?, ?) ON CONFLICT (book, key) DO UPDATE
                 SET n = excluded.n, record = excluded.record WHERE n < excluded.n",
                kind.name
            ))?;
            for Change { record, .. } in &changes {
                let (key, n) = (record.key.as_str(), record.n.cast_signed());
                statement.execute(params![book.as_str(), key, n, json(&record.json)])?;
            }
            drop(statement);
            transaction.commit()
        })
        .await
    }

    async fn repair(
        &self,
        shelf: &Shelf,
        key: &str,
        seen: u64,
        record: Option<&Stored>,
    ) -> StoreResult<()> {
        let (table, book, key) = (shelf.kind.name, shelf.book.to_string(), key.to_owned());
        let (unchanged, seen) = ("book = ? AND key = ? AND max(n, 0) = ?", seen.cast_signed());
        match record {
            Some(Stored { n, json, .. }) => {
                let sql = format!("UPDATE {table} SET n = ?, record = ? WHERE {unchanged}");
                let json = String::from_utf8_lossy(json).into_owned();
                self.execute(sql, values![n.cast_signed(), json, book, key, seen]).await?
            }
            None => {
                let sql = format!("DELETE FROM {table} WHERE {unchanged}");
                self.execute(sql, values![book, key, seen]).await?
            }
        };
        Ok(())
    }

    async fn status(&self, book: &BookId) -> StoreResult<Option<Status>> {
        let read = |row: &Row| {
            // The table gets an alarm's column when that is first set.
            let cause = |alarm: Alarm| row.get(alarm.field()).unwrap_or(None);
            Ok(Status {
                watermark: number(row, row.as_ref().column_index("watermark")?)?,
                stopped: cause(Alarm::Stopped),
                checkpoint_refused: cause(Alarm::CheckpointRefused),
            })
        };
        let sql = "SELECT * FROM books WHERE book = ?";
        Ok(self.select(sql, values![book.to_string()], read).await?.pop())
    }

    async fn set_alarm(&self, book: &BookId, alarm: Alarm, cause: Option<&str>) -> StoreResult<()> {
        let (book, cause) = (book.to_string(), cause.map(str::to_owned));
        run_blocking(&self.writer, move |writer| {
            let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
            schema::add_alarm_column(&transaction, alarm)?;
            let sql = format!("UPDATE books SET {} = ? WHERE book = ?", alarm.field());
            transaction.execute(&sql, params![cause, book])?;
            transaction.commit()
        })
        .await
    }

    async fn raise_watermark(&self, book: &BookId, n: u64) -> StoreResult<()> {
        let sql = "UPDATE books SET watermark = max(watermark, ?) WHERE book = ?";
        self.execute(sql, values![n.cast_signed(), book.to_string()]).await.map(drop)
    }

    async fn repair_watermark(&self, book: &BookId, seen: u64, n: u64) -> StoreResult<()> {
        let sql = "UPDATE books SET watermark = ? WHERE book = ? AND watermark = ?";
        let values = values![n.cast_signed(), book.to_string(), seen.cast_signed()];
        self.execute(sql, values).await.map(drop)
    }

    async fn lease(&self, book: &BookId, lease: Lease) -> StoreResult<bool> {
        let sql = "UPDATE books SET lease_holder = ?1, lease_until = ?2
                   WHERE book = ?3 AND (lease_holder = ?1 OR lease_until NOT BETWEEN ?4 AND ?5)";
        let Lease { holder, now, until, horizon } = lease;
        let values = values![holder, until.0, book.to_string(), now.0, horizon.0];
        Ok(self.execute(sql, values).await? == 1)
    }

    async fn take_ticket(&self, book: &BookId, floor: u64) -> StoreResult<u64> {
        let values = values![floor.cast_signed(), book.to_string()];
        run_blocking(&self.writer, move |writer| {
            let sql =
                "UPDATE books SET ticket = max(ticket, ?) + 1 WHERE book = ? RETURNING ticket";
            writer.prepare_cached(sql)?.query_one(params_from_iter(values), |row| number(row, 0))
        })
        .await
    }

    async fn last_ticket(&self, book: &BookId) -> StoreResult<u64> {
        let sql = "SELECT ticket FROM books WHERE book = ?";
        Ok(self
            .select(sql, values![book.to_string()], |row| number(row, 0))
            .await?
            .pop()
            .unwrap_or(0))
    }
}

async fn run_blocking<T: Send + 'static>(
    connection: &Arc<Mutex<Connection>>,
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
) -> StoreResult<T> {
    let connection = Arc::clone(connection);
    match tokio::task::spawn_blocking(move || work(&mut connection.lock())).await {
        Ok(Err(cause)) if cause.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
            Err(StoreError::Refused(format!(
                "{cause}; drop that index or trigger, which is not Rushlane's"
            )))
        }
        Ok(result) => result.map_err(|cause| StoreError::Unavailable(cause.to_string())),
        Err(panic) => Err(StoreError::Unavailable(panic.to_string())),
    }
}

/// Binds JSON as text, so that SQLite's JSON functions work on it.
fn json(bytes: &[u8]) -> ValueRef<'_> {
    ValueRef::Text(bytes)
}

fn number(row: &Row, column: usize) -> rusqlite::Result<u64> {
    Ok(row.get::<_, i64>(column)?.try_into().unwrap_or(0))
}

fn text<'a>(row: &'a Row, column: usize) -> rusqlite::Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

fn bytes(row: &Row, column: usize) -> rusqlite::Result<Bytes> {
    Ok(Bytes::copy_from_slice(row.get_ref(column)?.as_bytes()?))
}

fn link(row: &Row) -> rusqlite::Result<Link> {
    Ok(Link { n: number(row, 0)?, token: row.get(1)? })
}

fn entry(row: &Row) -> rusqlite::Result<Entry> {
    Ok(Entry {
        link: link(row)?,
        format: row.get(2)?,
        previous: row.get(3)?,
        at: Millis(row.get(4)?),
        ticket: number(row, 5)?,
        body: bytes(row, 6)?,
    })
}

fn stored(row: &Row) -> rusqlite::Result<Stored> {
    Ok(Stored { key: text(row, 0)?.into(), n: number(row, 1)?, json: bytes(row, 2)? })
}
