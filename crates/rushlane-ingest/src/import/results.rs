//! Collects the rows' results, in the order of the rows.

use std::collections::{HashSet, VecDeque};

use anyhow::Context;
use futures_util::FutureExt;
use rushlane::collections::{Outcome, Receipt};
use tokio::runtime::Handle;

use super::observer::{Observer, Reject};
use super::tally::Tally;

/// The text of rows without a result is kept for the reject file, up to this much.
const WAITING_BYTES: usize = 32 << 20;
const ROW_OVERHEAD_BYTES: usize = 200;
/// A reject shows this much of a row that is too long to be a document.
const SHOWN_BYTES: usize = 16 << 20;

pub struct Origin<'a> {
    pub file: &'a str,
    /// Counted through all sources.
    pub number: u64,
    pub line: u64,
    pub text: Vec<u8>,
}

pub enum Answer {
    Known(Outcome),
    Awaited(Receipt),
}

pub struct Results<'a> {
    runtime: Handle,
    observer: &'a mut dyn Observer,
    waiting: VecDeque<(Origin<'a>, Answer)>,
    waiting_bytes: usize,
    is_ordered: bool,
    pub tally: Tally,
    /// The numbers of the rows that the server rejected.
    pub refused: HashSet<u64>,
}

impl<'a> Results<'a> {
    pub fn new(runtime: Handle, observer: &'a mut dyn Observer, is_ordered: bool) -> Self {
        let (waiting, tally, refused) = Default::default();
        Self { runtime, observer, waiting, waiting_bytes: 0, is_ordered, tally, refused }
    }

    pub fn has_stopped(&self) -> bool {
        self.is_ordered && self.tally.rejected > 0
    }

    pub fn push(&mut self, mut origin: Origin<'a>, answer: Answer) -> anyhow::Result<()> {
        origin.text.truncate(SHOWN_BYTES);
        self.waiting_bytes += origin.text.len() + ROW_OVERHEAD_BYTES;
        self.waiting.push_back((origin, answer));
        self.collect(WAITING_BYTES)
    }

    pub fn finish(&mut self) -> anyhow::Result<()> {
        self.collect(0)
    }

    /// Takes the results that are there, and waits for more while over `allowed_bytes`.
    fn collect(&mut self, allowed_bytes: usize) -> anyhow::Result<()> {
        while let Some((origin, answer)) = self.waiting.front_mut() {
            let result = match answer {
                Answer::Known(outcome) => Ok(outcome.clone()),
                Answer::Awaited(receipt) if self.waiting_bytes > allowed_bytes => {
                    self.runtime.block_on(receipt)
                }
                Answer::Awaited(receipt) => {
                    match tokio::task::unconstrained(receipt).now_or_never() {
                        Some(result) => result,
                        None => break,
                    }
                }
            };
            let Origin { file, line, number, ref text } = *origin;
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
                    self.refused.extend(matches!(answer, Answer::Awaited(_)).then_some(number));
                }
                self.observer.progress(&self.tally);
            }
            self.waiting_bytes -= text.len() + ROW_OVERHEAD_BYTES;
            self.waiting.pop_front();
        }
        Ok(())
    }
}
