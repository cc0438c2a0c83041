//! The mailboxes of the open lanes, by the name of their book.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use rushlane_core::Book;

use crate::mailbox::Mailbox;

/// How many lanes are examined in the search for an idle one to close.
const EVICTION_CANDIDATES: usize = 64;

/// It is kept behind a read-write lock. Jobs are queued while that lock is held, and removing a
/// mailbox needs the write lock, so a job never lands in the mailbox of a lane that has closed.
pub(crate) struct Registry<B: Book>(BTreeMap<String, Arc<Mailbox<B>>>);

impl<B: Book> Registry<B> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Mailbox<B>>> {
        self.0.get(name)
    }

    pub fn mailboxes(&self) -> impl Iterator<Item = &Arc<Mailbox<B>>> {
        self.0.values()
    }

    pub fn insert(&mut self, name: &str, mailbox: Arc<Mailbox<B>>) {
        self.0.insert(name.to_owned(), mailbox);
    }

    /// Removes `mailbox`, unless a newer lane's mailbox has replaced it.
    pub fn remove(&mut self, name: &str, mailbox: &Arc<Mailbox<B>>) {
        if self.contains(name, mailbox) {
            self.0.remove(name);
        }
    }

    /// Like [`Registry::remove`], but only if the lane is idle. The lane is then told to end.
    pub fn remove_if_idle(&mut self, name: &str, mailbox: &Arc<Mailbox<B>>) {
        if self.contains(name, mailbox) && mailbox.dismiss_if_idle() {
            self.0.remove(name);
        }
    }

    /// Closes one idle lane, and returns whether it found one. The search starts at `name`, so that
    /// evictions do not always hit the same books.
    pub fn evict_near(&mut self, name: &str) -> bool {
        let from_name = self.0.range::<str, _>((Bound::Included(name), Bound::Unbounded));
        let mut candidates = from_name.chain(self.0.iter()).take(EVICTION_CANDIDATES);
        let idle = candidates.find(|(_, mailbox)| mailbox.dismiss_if_idle());
        idle.map(|(name, _)| name.clone()).and_then(|name| self.0.remove(&name)).is_some()
    }

    fn contains(&self, name: &str, mailbox: &Arc<Mailbox<B>>) -> bool {
        self.get(name).is_some_and(|current| Arc::ptr_eq(current, mailbox))
    }
}
