//! Recomputes a book from its journal and compares the result with the checkpointed records.
//!
//! It takes no lock. Each record is compared with the journal at the record's own entry number,
//! so a checkpoint that runs meanwhile causes no false alarm (invariant 7).

mod history;
mod report;

use std::collections::BTreeSet;
use std::sync::Arc;

use rushlane_core::body::Section;
use rushlane_core::{Audit, Book, Kind, Rejection};

pub use report::Report;

use crate::book_store::BookStore;
use crate::retry::Patience;
use crate::store::{BookId, Change, Shelf, Stored};
use crate::{Error, Lanes, Store};
use history::{Drift, History, Reader};

const PAGES_PER_SCAN: usize = 5;

/// What to do about records that differ from the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VerifyMode {
    /// Report them, and write nothing.
    Check,
    /// Rewrite them from the journal, finish the checkpoint, then check again.
    Rebuild,
}

impl<B: Book> Lanes<B> {
    /// Every book that has a journal or is registered.
    pub async fn all_books(&self) -> Result<Vec<BookId>, Error> {
        let read = |store: Arc<dyn Store>, _| async move { store.progress(B::FAMILY, None).await };
        let journals = self.shared.call(Patience::BULK, read).await?;
        let mut books: BTreeSet<_> = journals.into_iter().map(|progress| progress.book).collect();
        let limit = self.shared.config.page_length;
        let mut page = self.books("", limit).await?;
        while let Some(last) = page.last().cloned() {
            books.extend(page);
            page = self.books(last.name(), limit).await?;
        }
        Ok(books.into_iter().collect())
    }

    /// Audits the book `name`. An error means that the audit could not run.
    pub async fn verify(&self, name: &str, mode: VerifyMode) -> Result<Report, Error> {
        let store = self.store(name);
        let first = verify::<B>(&store, mode).await?;
        if mode == VerifyMode::Check || first.is_clean() {
            return Ok(first);
        }
        Ok(Report { repaired: first.repaired, ..verify::<B>(&store, VerifyMode::Check).await? })
    }
}

async fn verify<B: Book>(store: &BookStore, mode: VerifyMode) -> Result<Report, Error> {
    let mut report = Report::new(&store.book);
    match run::<B>(store, mode, &mut report).await {
        Err(Error::Damaged(cause)) => report.add_problem(cause),
        result => result?,
    }
    Ok(report)
}

async fn run<B: Book>(
    store: &BookStore,
    mode: VerifyMode,
    report: &mut Report,
) -> Result<(), Error> {
    let watermark = store.watermark().await?;
    report.watermark = watermark.unwrap_or(0);
    let mut history = History::<B>::new(store, report.watermark);
    history.read_on(report).await?;

    let limit = store.shared.config.page_length * PAGES_PER_SCAN;
    for (shelf, kind) in B::KINDS.iter().enumerate() {
        let mut page = store.scan(kind, "", limit).await?;
        while let Some(last) = page.last() {
            if page.iter().any(|record| record.n > history.head()) {
                history.read_on(report).await?;
            }
            report.records += page.len() as u64;
            page.iter().for_each(|record| history.compare(shelf, record, report));
            page = store.scan(kind, &last.key, limit).await?;
        }
        history.find_missing(shelf, report);
    }

    let head = history.head();
    report.entries = head;
    if watermark.is_none() && head == 0 && report.records == 0 {
        return Err(Rejection::not_found("book", store.book.as_str()).into());
    }
    if head == 0 && report.records > 0 {
        // The records are all that is left, so a rebuild must not remove them.
        return Err(Error::Damaged("the book has records, but its journal is gone".to_owned()));
    }
    // The watermark was read first, so a book that was created meanwhile is registered by now.
    let is_unlisted = watermark.is_none() && head > 0 && store.watermark().await?.is_none();
    if is_unlisted {
        report.add_problem("the book has a journal, but is not in the list of books".to_owned());
    }
    if report.watermark > head {
        report.add_problem(format!(
            "the watermark is {}, but the journal ends at entry {head}",
            report.watermark
        ));
    }

    let is_rebuild = mode == VerifyMode::Rebuild;
    recount::<B>(store, &history, is_rebuild, report).await?;
    if is_rebuild {
        for (kind, key, seen) in history.strays() {
            repair(store, kind, key, seen, None).await?;
            report.repaired += 1;
        }
        repair_watermark(store, report, is_unlisted).await?;
    }
    Ok(())
}

/// Reads the journal again, and feeds each record's last version to the book's own audit and,
/// in a rebuild, to the store where that has another.
async fn recount<B: Book>(
    store: &BookStore,
    history: &History<'_, B>,
    is_rebuild: bool,
    report: &mut Report,
) -> Result<(), Error> {
    let mut audit = B::Audit::default();
    let mut reader = Reader::new(store);
    while reader.head.n < history.head() {
        let page = reader.next_page().await?;
        if page.is_empty() {
            return Err(Error::Damaged("the journal shrank during the audit".to_owned()));
        }
        let mut unsaved: Vec<_> = B::KINDS.iter().map(|_| Vec::new()).collect();
        for entry in &page {
            let n = entry.link.n;
            for record in entry.records(B::KINDS)? {
                let Some((shelf, drift)) = history.if_last(&record, n) else { continue };
                if let Err(problem) = audit.add(record.kind, &record.key, record.json) {
                    report.add_problem(format!("entry {n}: {problem}"));
                }
                let Some(drift) = drift.filter(|_| is_rebuild) else { continue };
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
    let (totals, problems) = audit.finish();
    report.totals = totals;
    problems.into_iter().for_each(|problem| report.add_problem(problem));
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

async fn repair_watermark(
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
