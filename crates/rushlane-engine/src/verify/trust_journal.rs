//! Prepares the repair of `--trust-journal`: it makes checksums, links and times agree with the
//! entries as they are. It writes nothing, because the audit first checks that the book balances
//! with the result.

use rushlane_core::checksum::{self, Integrity};
use rushlane_core::{Millis, body};

use super::reader::Replacements;
use crate::Error;
use crate::book_store::BookStore;
use crate::store::Entry;

pub(super) async fn entries(store: &BookStore) -> Result<Replacements, Error> {
    let (mut replacements, mut has_more) = (Replacements::new(), true);
    // These are the previous entry, and the time of the entry before that one.
    let (mut last, mut time_before_last) = (None::<Entry>, Millis::default());
    while has_more {
        let after = last.as_ref().map_or(0, |last| last.link.n);
        let page = store.page_after(after).await?;
        has_more = store.is_full_page(&page);
        for stored in page {
            stored.check_format()?;
            let previous = last.as_ref().map_or(0, |last| last.link.token);
            let mut entry = Entry { previous, ..stored.clone() };
            if checksum::check(&entry.body) == Integrity::Damaged {
                entry.body = checksum::renew(&entry.body).into();
            }
            if let Some(last) = &mut last {
                if entry.at < last.at && !body::resets_clock(&entry.body) {
                    // The wrong time is the one that does not fit between its neighbours.
                    if entry.at >= time_before_last {
                        last.at = entry.at;
                        replacements.insert(last.link.n, last.clone());
                    } else {
                        entry.at = last.at;
                    }
                }
                time_before_last = last.at;
            }
            if entry != stored {
                replacements.insert(entry.link.n, entry.clone());
            }
            last = Some(entry);
        }
    }
    Ok(replacements)
}
