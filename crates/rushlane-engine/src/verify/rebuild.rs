//! Rewrites what an audit found to be wrong, using a journal that the audit found to be valid.

use std::sync::Arc;

use rushlane_core::body::Section;
use rushlane_core::{Book, Kind};

use super::Report;
use super::history::{History, Mismatch};
use super::reader::{Journal, Reader};
use crate::book_store::BookStore;
use crate::retry::RetryPolicy;
use crate::store::{Alarm, Change, Shelf, Status, Stored};
use crate::{Error, Store};

/// Writes the journal's replacements to the store.
pub(super) async fn entries(journal: Journal<'_>, report: &mut Report) -> Result<(), Error> {
    for entry in journal.replacements.values() {
        journal.store.insert(entry).await?;
        let rewrite = |store: Arc<dyn Store>, book| {
            let entry = entry.clone();
            async move { store.rewrite(&book, &entry).await }
        };
        journal.store.call(RetryPolicy::BULK, rewrite).await?;
        report.repaired += 1;
    }
    Ok(())
}

/// Writes each record's last version where the store has a different one, and removes the records
/// that the journal never held.
pub(super) async fn records<B: Book>(
    journal: Journal<'_>,
    history: &History<'_, B>,
    report: &mut Report,
) -> Result<(), Error> {
    let (store, mut reader) = (journal.store, Reader::new(journal));
    while let Some(page) = reader.next_page_to(history.head()).await? {
        let mut unsaved: Vec<_> = B::KINDS.iter().map(|_| Vec::new()).collect();
        for entry in &page {
            let n = entry.link.n;
            for record in entry.records(B::KINDS)? {
                let Some((shelf, Some(mismatch))) = history.if_last_version(&record, n) else {
                    continue;
                };
                let stored = Stored { key: record.key, n, json: entry.body.slice_ref(record.json) };
                report.repaired += u64::from(!matches!(mismatch, Mismatch::Pending));
                if let Mismatch::Wrong { n: seen } = mismatch {
                    repair(store, record.kind, &stored.key, seen, Some(&stored)).await?;
                }
                let is_new = !matches!(mismatch, Mismatch::Wrong { .. })
                    && record.section == Section::Created;
                unsaved[shelf].push(Change { record: stored, is_new });
            }
        }
        for (kind, changes) in B::KINDS.iter().zip(&unsaved) {
            store.save(kind, changes).await?;
        }
    }
    for (kind, key, seen) in history.unknown_records() {
        repair(store, kind, key, seen, None).await?;
        report.repaired += 1;
    }
    Ok(())
}

/// The write is conditional on the entry number that the audit saw, so it cannot undo a checkpoint
/// that has run since.
async fn repair(
    store: &BookStore,
    kind: &'static Kind,
    key: &str,
    seen: u64,
    record: Option<&Stored>,
) -> Result<(), Error> {
    let attempt = |store: Arc<dyn Store>, book| {
        let (key, record) = (key.to_owned(), record.cloned());
        async move { store.repair(&Shelf { book, kind }, &key, seen, record.as_ref()).await }
    };
    store.call(RetryPolicy::BULK, attempt).await
}

pub(super) async fn watermark(
    store: &BookStore,
    report: &mut Report,
    is_unlisted: bool,
) -> Result<(), Error> {
    let (seen, head) = (report.watermark, report.entries);
    if is_unlisted {
        store.register().await?;
        report.repaired += 1;
    } else if seen > head {
        let lower = |store: Arc<dyn Store>, book| async move {
            store.repair_watermark(&book, seen, head).await
        };
        store.call(RetryPolicy::BULK, lower).await?;
        report.repaired += 1;
    }
    store.raise_watermark(head).await
}

/// Clears the alarms that were set when the audit began. The book is intact and checkpointed at
/// this point.
pub(super) async fn alarms(
    store: &BookStore,
    status: &Status,
    report: &mut Report,
) -> Result<(), Error> {
    let alarms =
        [(Alarm::Stopped, &status.stopped), (Alarm::CheckpointRefused, &status.checkpoint_refused)];
    for (alarm, _) in alarms.into_iter().filter(|(_, cause)| cause.is_some()) {
        store.set_alarm(alarm, None).await?;
        report.repaired += 1;
    }
    if let Some(cause) = &status.stopped {
        report.add_warning(format!("the book is served again; it was stopped because {cause}"));
    }
    Ok(())
}
