//! The bulk writer's modes and settings.

use std::time::Duration;

use mongodb::options::{Acknowledgment, WriteConcern};

use crate::Error;
use crate::path::check_paths;

/// What to do with a row whose key already has a document.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Keeps the document, so the first row wins.
    Insert,
    /// Replaces the document with the row.
    Upsert,
    /// Sets the row's fields, also within sub-documents, and keeps the other fields.
    Merge,
    /// Replaces the document if the row's value of this field is greater.
    Newest(String),
    /// Adds the row to the document's counters.
    Count(Counting),
}

/// The counters of [`Mode::Count`]. A document holds only its key and these.
///
/// To count once, a row needs an identity: an [event id](Counting::event_id), or its
/// [position in a source](super::Row::at).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counting {
    pub(super) field: String,
    pub(super) sums: Vec<String>,
    pub(super) event_id: Option<String>,
    pub(super) is_at_least_once: bool,
}

impl Counting {
    /// Adds 1 to `field` for each row.
    pub fn new(field: impl Into<String>) -> Self {
        Self { field: field.into(), sums: Vec::new(), event_id: None, is_at_least_once: false }
    }

    /// Also adds the row's value of `field` to the field of that name.
    #[must_use]
    pub fn sum(mut self, field: impl Into<String>) -> Self {
        self.sums.push(field.into());
        self
    }

    /// Treats rows with the same value of `field` as one event, which counts once no matter who
    /// delivers it.
    #[must_use]
    pub fn event_id(self, field: impl Into<String>) -> Self {
        Self { event_id: Some(field.into()), ..self }
    }

    /// Accepts rows without an identity, and a server without transactions. A retry may then
    /// count a row twice.
    #[must_use]
    pub fn at_least_once(self) -> Self {
        Self { is_at_least_once: true, ..self }
    }
}

/// The settings of a [`BulkWriter`](super::BulkWriter).
#[derive(Clone, Debug)]
pub struct BulkOptions {
    pub(super) mode: Mode,
    pub(super) key: Vec<String>,
    pub(super) batch_rows: usize,
    pub(super) batch_bytes: usize,
    pub(super) linger: Duration,
    pub(super) workers: usize,
    pub(super) deadline: Duration,
    pub(super) write_concern: Option<WriteConcern>,
    pub(super) is_ordered: bool,
    pub(super) is_dry_run: bool,
    pub(super) may_create_index: bool,
}

impl BulkOptions {
    /// Without a [key](BulkOptions::key), a row's key is its `_id`. A row without an `_id` gets one
    /// derived from its position, or a new one if it has no position.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            key: Vec::new(),
            batch_rows: 2_000,
            batch_bytes: 8 << 20,
            linger: Duration::from_millis(2),
            workers: 2,
            deadline: Duration::from_secs(60),
            write_concern: None,
            is_ordered: false,
            is_dry_run: false,
            may_create_index: true,
        }
    }

    /// The fields that identify a document, as dotted paths.
    #[must_use]
    pub fn key(self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { key: fields.into_iter().map(Into::into).collect(), ..self }
    }

    /// The most rows in a batch: up to 50,000, by default 2,000.
    #[must_use]
    pub fn batch_rows(self, batch_rows: usize) -> Self {
        Self { batch_rows, ..self }
    }

    /// A batch takes no more rows once it holds this many bytes: up to 8 MiB, the default.
    #[must_use]
    pub fn batch_bytes(self, batch_bytes: usize) -> Self {
        Self { batch_bytes, ..self }
    }

    /// How long a batch waits to fill: up to an hour, by default 2 ms.
    #[must_use]
    pub fn linger(self, linger: Duration) -> Self {
        Self { linger, ..self }
    }

    /// The number of batches in flight: up to 64, by default 2. A key always goes to the same
    /// worker. Counting and ordered writing use one worker.
    #[must_use]
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// How long opening, and then each batch, waits through an outage, overload or a block on
    /// writes. By default 60 s.
    #[must_use]
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// The default is `w: majority`. On a standalone server that can lose writes, so `w: 1, j:
    /// true` is used instead.
    #[must_use]
    pub fn write_concern(self, concern: WriteConcern) -> Self {
        Self { write_concern: Some(concern), ..self }
    }

    /// Writes rows in the order sent, and none after the first that is rejected.
    #[must_use]
    pub fn ordered(self) -> Self {
        Self { is_ordered: true, ..self }
    }

    /// Writes nothing, and reports what each row would do to the collection in its current state.
    #[must_use]
    pub fn dry_run(self) -> Self {
        Self { is_dry_run: true, ..self }
    }

    /// Refuses to open without a unique index on the key, rather than creating it.
    #[must_use]
    pub fn existing_index_only(self) -> Self {
        Self { may_create_index: false, ..self }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        match &self.mode {
            Mode::Count(counting) => {
                check_paths(self.key.iter().chain([&counting.field]).chain(&counting.sums))?;
                check_paths(&counting.event_id)?;
            }
            Mode::Newest(field) => check_paths(self.key.iter().chain([field]))?,
            _ => check_paths(&self.key)?,
        }
        let concern = self.write_concern.as_ref().and_then(|concern| concern.w.as_ref());
        let fault = if !(1..=50_000).contains(&self.batch_rows) {
            "a batch must have from 1 to 50,000 rows"
        } else if !(1..=8 << 20).contains(&self.batch_bytes) {
            "a batch must have from 1 byte to 8 MiB"
        } else if !(1..=64).contains(&self.workers) {
            "there must be from 1 to 64 workers"
        } else if self.linger > Duration::from_secs(3_600) {
            "a batch may linger for at most an hour"
        } else if concern == Some(&Acknowledgment::Nodes(0)) {
            "the write concern must be at least 1, so that each row has a result"
        } else if self.key.is_empty() && matches!(self.mode, Mode::Count(_)) {
            "counting needs a key"
        } else {
            return Ok(());
        };
        Err(Error::Invalid(fault.to_owned()))
    }
}
