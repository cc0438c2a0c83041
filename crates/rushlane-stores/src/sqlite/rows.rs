//! Converts between SQLite's rows and the engine's types.

use bytes::Bytes;
use rushlane_core::Millis;
use rushlane_engine::store::{Alarm, Entry, Link, Status, Stored};
use rusqlite::Row;
use rusqlite::types::ValueRef;

/// Binds JSON as text, so that SQLite's JSON functions work on it.
pub(super) fn json(bytes: &[u8]) -> ValueRef<'_> {
    ValueRef::Text(bytes)
}

pub(super) fn number(row: &Row, column: usize) -> rusqlite::Result<u64> {
    Ok(row.get::<_, i64>(column)?.try_into().unwrap_or(0))
}

pub(super) fn text<'a>(row: &'a Row, column: usize) -> rusqlite::Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

fn bytes(row: &Row, column: usize) -> rusqlite::Result<Bytes> {
    Ok(Bytes::copy_from_slice(row.get_ref(column)?.as_bytes()?))
}

pub(super) fn link(row: &Row) -> rusqlite::Result<Link> {
    Ok(Link { n: number(row, 0)?, token: row.get(1)? })
}

pub(super) fn entry(row: &Row) -> rusqlite::Result<Entry> {
    Ok(Entry {
        link: link(row)?,
        format: row.get(2)?,
        previous: row.get(3)?,
        at: Millis(row.get(4)?),
        ticket: number(row, 5)?,
        body: bytes(row, 6)?,
    })
}

pub(super) fn stored(row: &Row) -> rusqlite::Result<Stored> {
    Ok(Stored { key: text(row, 0)?.into(), n: number(row, 1)?, json: bytes(row, 2)? })
}

pub(super) fn status(row: &Row) -> rusqlite::Result<Status> {
    // The table gets an alarm's column when that is first set.
    let cause = |alarm: Alarm| row.get(alarm.field()).unwrap_or(None);
    Ok(Status {
        watermark: number(row, row.as_ref().column_index("watermark")?)?,
        stopped: cause(Alarm::Stopped),
        checkpoint_refused: cause(Alarm::CheckpointRefused),
    })
}
