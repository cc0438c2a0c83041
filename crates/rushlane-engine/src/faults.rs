//! Faults that need an operator. Each is logged when it is found, and shows in the metrics while it
//! lasts.

use std::time::Duration;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::store::BookId;

/// Only this many of the most recent faults are kept.
const MAX_FAULTS: usize = 100;
/// A fault that keeps occurring is logged this often.
const LOG_PERIOD: Duration = Duration::from_secs(60);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(300);

/// A fault that an instance has found, and that needs an operator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The book, such as `sales/double11`. It is empty for a fault of the whole instance.
    pub book: String,
    /// What kind of fault it is.
    pub kind: FaultKind,
    /// What is wrong, and what to do about it.
    pub cause: String,
}

/// What kind of fault a [`Fault`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// The book is damaged, and is not served.
    Stopped,
    /// An entry or a record is damaged. Only the requests that need it fail.
    Unreadable,
    /// The store refuses a write for a permanent reason, such as a user's unique index.
    WriteRefused,
    /// A clock has jumped, or two clocks disagree.
    Clock,
}

impl FaultKind {
    /// Its stable name, as the log and the metrics have it.
    pub fn code(self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::Unreadable => "unreadable",
            Self::WriteRefused => "write_refused",
            Self::Clock => "clock",
        }
    }

    fn summary(self) -> &'static str {
        match self {
            Self::Stopped => "stopped serving a book",
            Self::Unreadable => "a part of a book is damaged",
            Self::WriteRefused => "the store refuses a write",
            Self::Clock => "a clock is wrong",
        }
    }
}

/// The faults of one instance, ordered by when they last occurred, oldest first.
#[derive(Default)]
pub(crate) struct Faults(Mutex<LinkedHashMap<(BookId, FaultKind), Occurrence>>);

struct Occurrence {
    cause: String,
    last_seen: Instant,
    logged: Instant,
}

impl Faults {
    pub fn report(&self, book: &BookId, kind: FaultKind, cause: &str) {
        let (mut faults, key, now) = (self.0.lock(), (book.clone(), kind), Instant::now());
        let logged = faults.get(&key).map(|it| it.logged).filter(|at| now - *at < LOG_PERIOD);
        if logged.is_none() {
            tracing::error!(%book, fault = kind.code(), cause, "{}", kind.summary());
        }
        let logged = logged.unwrap_or(now);
        faults.insert(key, Occurrence { cause: cause.to_owned(), last_seen: now, logged });
        if faults.len() > MAX_FAULTS {
            faults.pop_front();
        }
    }

    pub fn clear(&self, book: &BookId, kind: FaultKind) {
        if self.0.lock().remove(&(book.clone(), kind)).is_some() {
            tracing::info!(%book, fault = kind.code(), "the fault is resolved");
        }
    }

    pub fn has(&self, book: &BookId, kind: FaultKind) -> bool {
        self.0.lock().contains_key(&(book.clone(), kind))
    }

    pub fn current(&self) -> Vec<Fault> {
        let faults = self.0.lock();
        let recent = faults.iter().filter(|(_, it)| it.last_seen.elapsed() < FORGOTTEN_AFTER);
        recent
            .map(|((book, kind), it)| Fault {
                book: book.to_string(),
                kind: *kind,
                cause: it.cause.clone(),
            })
            .collect()
    }
}
