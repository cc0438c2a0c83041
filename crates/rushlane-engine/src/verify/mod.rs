//! Recomputes a book from its journal and compares the result with the checkpointed records.
//!
//! It takes no lock. Each record is compared with the journal at the record's own entry number,
//! so a checkpoint that runs meanwhile causes no false alarm (invariant 7).

mod history;
mod rebuild;
mod report;

use std::collections::BTreeSet;
use std::sync::Arc;

use rushlane_core::{Audit, Book, Rejection};

pub use report::Report;

use crate::book_store::BookStore;
use crate::retry::Patience;
use crate::store::BookId;
use crate::{Error, Lanes, Store};
use history::{History, Reader};

const PAGES_PER_SCAN: usize = 5;

/// What to do about records that differ from the journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VerifyMode {
    /// Report them, and write nothing.
    Check,
    /// Rewrite them from the journal, finish the checkpoint, then check again. Nothing is written
    /// if the journal itself does not balance, or if records show that it has lost its end.
    Rebuild,
    /// Rebuild even if records are newer than the journal's end. What they hold is lost.
    RebuildDiscardingNewer,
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
        if first.repaired == 0 {
            return Ok(first);
        }
        Ok(Report { repaired: first.repaired, ..verify::<B>(&store, VerifyMode::Check).await? })
    }
}

async fn verify<B: Book>(store: &BookStore, mode: VerifyMode) -> Result<Report, Error> {
    let mut report = Report::new(&store.book);
    match run::<B>(store, mode, &mut report).await {
        Err(Error::Damaged(cause)) => report.add_grave_problem(cause),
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

    let balances = recount::<B>(store, &history, report).await?;
    let refusal = match mode {
        VerifyMode::Check => return Ok(()),
        _ if !balances || !history.is_sound => {
            "the journal itself is wrong; restore it from a backup"
        }
        VerifyMode::Rebuild if history.is_outrun() => {
            "records are newer than the journal, which may have lost its end; restore it, or \
             give those records up with --discard-newer"
        }
        _ => {
            rebuild::records::<B>(store, &history, report).await?;
            return rebuild::watermark(store, report, is_unlisted).await;
        }
    };
    Err(Error::Damaged(format!("nothing was rebuilt: {refusal}")))
}

/// Reads the journal again, feeds each record's last version to the book's own audit, and says
/// whether that found it balanced.
async fn recount<B: Book>(
    store: &BookStore,
    history: &History<'_, B>,
    report: &mut Report,
) -> Result<bool, Error> {
    let (mut audit, earlier_problems) = (B::Audit::default(), report.problem_count);
    let mut reader = Reader::new(store);
    while let Some(page) = reader.next_page_to(history.head()).await? {
        for entry in &page {
            let n = entry.link.n;
            for record in entry.records(B::KINDS)? {
                if history.if_last(&record, n).is_some()
                    && let Err(problem) = audit.add(record.kind, &record.key, record.json)
                {
                    report.add_grave_problem(format!("entry {n}: {problem}"));
                }
            }
        }
    }
    let (totals, problems) = audit.finish();
    report.totals = totals;
    problems.into_iter().rev().for_each(|problem| report.add_grave_problem(problem));
    Ok(report.problem_count == earlier_problems)
}
