//! Collects the outcomes of an import's rows, in the order of the rows.

use std::collections::{HashSet, VecDeque};

use anyhow::Context;
use futures_util::FutureExt;
use rushlane_collections::{Outcome, Receipt};
use tokio::runtime::Handle;

use super::observer::{Observer, Reject};
use super::tally::Tally;

/// A row's text is kept until its outcome is known, in case it goes to the reject file. Reading
/// waits while more than this much is kept.
const MAX_PENDING_BYTES: usize = 32 << 20;
const ROW_OVERHEAD_BYTES: usize = 200;
/// The reject file gets only this much of a row that is too long to be a document.
const MAX_REJECT_TEXT_BYTES: usize = 16 << 20;

/// Where a row came from, and its text there.
pub struct RowOrigin<'a> {
    pub file: &'a str,
    /// The row's number, counted from 0 across all sources.
    pub number: u64,
    pub line: u64,
    pub text: Vec<u8>,
}

/// A row's outcome, or the receipt that will give it once the row is written.
pub enum RowOutcome {
    Known(Outcome),
    Pending(Receipt),
}

pub struct OutcomeCollector<'a> {
    runtime: Handle,
    observer: &'a mut dyn Observer,
    pending: VecDeque<(RowOrigin<'a>, RowOutcome)>,
    pending_bytes: usize,
    is_ordered: bool,
    pub tally: Tally,
    /// The numbers of the rows that the server rejected.
    pub rejected_by_server: HashSet<u64>,
}

impl<'a> OutcomeCollector<'a> {
    pub fn new(runtime: Handle, observer: &'a mut dyn Observer, is_ordered: bool) -> Self {
        let (pending, tally, rejected_by_server) = Default::default();
        Self { runtime, observer, pending, pending_bytes: 0, is_ordered, tally, rejected_by_server }
    }

    pub fn has_stopped(&self) -> bool {
        self.is_ordered && self.tally.rejected > 0
    }

    pub fn push(
        &mut self,
        mut origin: RowOrigin<'a>,
        row_outcome: RowOutcome,
    ) -> anyhow::Result<()> {
        origin.text.truncate(MAX_REJECT_TEXT_BYTES);
        self.pending_bytes += origin.text.len() + ROW_OVERHEAD_BYTES;
        self.pending.push_back((origin, row_outcome));
        self.collect(MAX_PENDING_BYTES)
    }

    pub fn finish(&mut self) -> anyhow::Result<()> {
        self.collect(0)
    }

    /// Reports the outcomes that are ready. While the pending rows take more than `allowed_bytes`,
    /// it also waits for further outcomes.
    fn collect(&mut self, allowed_bytes: usize) -> anyhow::Result<()> {
        while let Some((origin, row_outcome)) = self.pending.front_mut() {
            let result = match row_outcome {
                RowOutcome::Known(outcome) => Ok(outcome.clone()),
                RowOutcome::Pending(receipt) if self.pending_bytes > allowed_bytes => {
                    self.runtime.block_on(receipt)
                }
                RowOutcome::Pending(receipt) => {
                    match tokio::task::unconstrained(receipt).now_or_never() {
                        Some(result) => result,
                        None => break,
                    }
                }
            };
            let RowOrigin { file, line, number, ref text } = *origin;
            let outcome = result.with_context(|| {
                format!("stopped at line {line} of {file}; run it again to go on")
            })?;
            if !self.is_ordered || self.tally.rejected == 0 {
                self.tally.add(&outcome);
                if let Outcome::Rejected(reason) = &outcome {
                    let row = String::from_utf8_lossy(text);
                    self.observer.reject(&Reject {
                        file,
                        line,
                        reason,
                        row: row.trim_end_matches(['\r', '\n']),
                    })?;
                    self.rejected_by_server
                        .extend(matches!(row_outcome, RowOutcome::Pending(_)).then_some(number));
                }
                self.observer.progress(&self.tally);
            }
            self.pending_bytes -= text.len() + ROW_OVERHEAD_BYTES;
            self.pending.pop_front();
        }
        Ok(())
    }
}
