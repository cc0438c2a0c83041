//! Rewrites what an audit found wrong, from a journal that it found right.

use std::sync::Arc;

use rushlane_core::body::Section;
use rushlane_core::{Book, Kind};

use super::Report;
use super::history::{Drift, History, Reader};
use crate::book_store::BookStore;
use crate::retry::Patience;
use crate::store::{Change, Shelf, Stored};
use crate::{Error, Store};

/// Gives the store each record's last version where it has another, and removes strays.
pub(super) async fn records<B: Book>(
    store: &BookStore,
    history: &History<'_, B>,
    report: &mut Report,
) -> Result<(), Error> {
    let mut reader = Reader::new(store);
    while let Some(page) = reader.next_page_to(history.head()).await? {
        let mut unsaved: Vec<_> = B::KINDS.iter().map(|_| Vec::new()).collect();
        for entry in &page {
            let n = entry.link.n;
            for record in entry.records(B::KINDS)? {
                let Some((shelf, Some(drift))) = history.if_last(&record, n) else { continue };
                let stored = Stored { key: record.key, n, json: entry.body.slice_ref(record.json) };
                report.repaired += u64::from(!matches!(drift, Drift::Pending));
                if let Drift::Wrong { n: seen } = drift {
                    repair(store, record.kind, &stored.key, seen, Some(&stored)).await?;
                }
                let is_new =
                    !matches!(drift, Drift::Wrong { .. }) && record.section == Section::Created;
                unsaved[shelf].push(Change { record: stored, is_new });
            }
        }
        for (kind, changes) in B::KINDS.iter().zip(&unsaved) {
            store.save(kind, changes).await?;
        }
    }
    for (kind, key, seen) in history.strays() {
        repair(store, kind, key, seen, None).await?;
        report.repaired += 1;
    }
    Ok(())
}

/// Conditional on the number that the audit saw, so it cannot undo a checkpoint that ran since.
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
    store.call(Patience::BULK, attempt).await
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
        store.call(Patience::BULK, lower).await?;
        report.repaired += 1;
    }
    store.raise_watermark(head).await
}
