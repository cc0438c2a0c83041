//! The invariants that the store's contents must keep at every moment.

use std::collections::BTreeMap;

use rushlane_engine::Config;
use serde_json::Value;

use super::committed::Committed;
use crate::data::BookData;
use crate::require::require;

pub fn check(
    book: &BookData,
    journal: &[Committed],
    config: &Config,
    instances: usize,
) -> Result<(), String> {
    for pair in journal.windows(2) {
        let (earlier, later) = (pair[0].entry, pair[1].entry);
        require!(earlier.at <= later.at, "time runs backwards at entry {}", later.link.n);
    }
    records_come_from_the_journal(book, journal)?;
    watermarks_cover_their_records(book, journal)?;
    lag_is_bounded(book, journal, config, instances)
}

fn records_come_from_the_journal(book: &BookData, journal: &[Committed]) -> Result<(), String> {
    for ((kind, key), versions) in &book.records {
        for (_, stored) in &versions.0 {
            let mut records = journal[stored.n as usize - 1].records();
            let original = records.find(|record| (record.0, record.1) == (kind, key));
            let saved = serde_json::from_slice::<Value>(&stored.json).ok();
            require!(
                original.map(|it| it.2) == saved.as_ref(),
                "{stored:?} is not what its entry holds"
            );
        }
    }
    Ok(())
}

fn watermarks_cover_their_records(book: &BookData, journal: &[Committed]) -> Result<(), String> {
    let mut covered = 0;
    for &(position, watermark) in &book.watermark.0 {
        let mut unsaved = BTreeMap::new();
        for committed in &journal[covered..watermark as usize] {
            unsaved.extend(
                committed.records().map(|(kind, key, _)| ((kind, key), committed.entry.link.n)),
            );
        }
        for ((kind, key), versions) in &book.records {
            if let Some(stored) = versions.at(position)
                && unsaved.get(&(kind, key)).is_some_and(|&n| n <= stored.n)
            {
                unsaved.remove(&(kind, key));
            }
        }
        require!(
            unsaved.is_empty(),
            "the watermark rose to {watermark} before {unsaved:?} were saved"
        );
        covered = watermark as usize;
    }
    Ok(())
}

/// Each instance that starts a batch below the lag's bound may add one entry beyond it. The bound
/// is twice as high for an entry without a new claim or transfer.
fn lag_is_bounded(
    book: &BookData,
    journal: &[Committed],
    config: &Config,
    instances: usize,
) -> Result<(), String> {
    for (index, committed) in journal.iter().enumerate() {
        let watermark = book.watermark.at(committed.position).copied().unwrap_or(0) as usize;
        let admitted = journal.get(watermark..(index + 1).saturating_sub(instances * 2));
        let lag: usize = admitted.unwrap_or_default().iter().map(|it| it.entry.body.len()).sum();
        let is_attempt = |(_, record): (_, &Value)| record["state"] != "released";
        let created =
            ["claims", "transfers"].map(|kind| committed.body["created"][kind].as_object());
        let has_attempts = created.into_iter().flatten().flatten().any(is_attempt);
        require!(
            lag <= config.lag_bytes * if has_attempts { 1 } else { 2 },
            "the checkpoint lags by {lag} bytes at entry {}",
            index + 1
        );
    }
    Ok(())
}
