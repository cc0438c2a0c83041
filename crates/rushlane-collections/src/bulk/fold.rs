//! Folds one key's rows into at most one write, as if they had run one by one.

use std::cmp::Ordering;

use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, Document, RawDocument, RawDocumentBuf, doc, rawdoc};
use mongodb::error::Result;

use super::row::CheckedRow;
use super::{Mode, Outcome};
use crate::command::WriteKind;
use crate::path::{equal_to, get_raw};
use crate::value::{compare, type_name};

pub(super) struct Folded {
    /// The outcome of each row.
    pub outcomes: Vec<Outcome>,
    pub write: Option<(WriteKind, RawDocumentBuf)>,
}

/// The document that results from applying all the rows.
enum FinalDocument<'a> {
    AsStored,
    Row(&'a CheckedRow),
    /// The merged document, and the fields to `$set` in order to produce it.
    Merged {
        document: Document,
        changes: Document,
    },
}

/// Every write is safe whatever another process did since `stored` was read: an insert fails on
/// the unique index, and an update does not depend on what it finds or carries its own guard.
pub(super) fn fold(
    mode: &Mode,
    key: &[String],
    rows: &[&CheckedRow],
    stored: Option<&RawDocument>,
) -> Result<Folded> {
    let (outcomes, last_state) = match mode {
        Mode::Merge => merge(rows, stored)?,
        Mode::Newest(field) => newest(rows, stored, field),
        Mode::Upsert => keep_one(
            rows,
            rows.len() - 1,
            match stored {
                None => Outcome::Inserted,
                Some(stored) if is_same(stored, &rows[rows.len() - 1].document) => {
                    Outcome::Unchanged
                }
                Some(_) => Outcome::Updated,
            },
        ),
        _ => keep_one(rows, 0, stored.map_or(Outcome::Inserted, |_| Outcome::Duplicate)),
    };
    let raw = |document: &Document| RawDocumentBuf::try_from(document);
    let filter = || equal_to(key, &rows[0].key_values);
    let write = match (last_state, mode) {
        (FinalDocument::AsStored, _) => None,
        (FinalDocument::Row(row), _) if stored.is_none() => {
            Some((WriteKind::Insert, with_id(&row.document)?))
        }
        (FinalDocument::Merged { document, .. }, _) if stored.is_none() => {
            Some((WriteKind::Insert, with_id(&raw(&document)?)?))
        }
        (FinalDocument::Merged { changes, .. }, _) => Some((
            WriteKind::Update,
            raw(&doc! { "q": filter(), "u": { "$set": changes }, "upsert": true })?,
        )),
        (FinalDocument::Row(row), Mode::Newest(field)) => {
            let mut is_older = filter();
            is_older.insert(field, doc! { "$not": { "$gte": get_raw(&row.document, field) } });
            Some((WriteKind::Update, rawdoc! { "q": raw(&is_older)?, "u": row.document.clone() }))
        }
        (FinalDocument::Row(row), _) => Some((
            WriteKind::Update,
            rawdoc! { "q": raw(&filter())?, "u": row.document.clone(), "upsert": true },
        )),
    };
    Ok(Folded { outcomes, write })
}

/// Gives the row at `index` this outcome, and reports all the others as duplicates.
fn keep_one<'a>(
    rows: &[&'a CheckedRow],
    index: usize,
    outcome: Outcome,
) -> (Vec<Outcome>, FinalDocument<'a>) {
    let is_written = matches!(outcome, Outcome::Inserted | Outcome::Updated);
    let mut outcomes = vec![Outcome::Duplicate; rows.len()];
    outcomes[index] = outcome;
    (outcomes, if is_written { FinalDocument::Row(rows[index]) } else { FinalDocument::AsStored })
}

fn newest<'a>(
    rows: &[&'a CheckedRow],
    stored: Option<&RawDocument>,
    field: &str,
) -> (Vec<Outcome>, FinalDocument<'a>) {
    let mut latest = stored.map(|stored| get_raw(stored, field).unwrap_or(Bson::Null));
    let mut last_state = FinalDocument::AsStored;
    let outcome = |row: &&'a CheckedRow| {
        let own = get_raw(&row.document, field).unwrap_or(Bson::Null);
        let outcome = match latest.as_ref().map(|latest| (latest, compare(&own, latest))) {
            None => Outcome::Inserted,
            Some((Bson::Null, _) | (_, Some(Ordering::Greater))) => Outcome::Updated,
            Some((_, Some(_))) => return Outcome::Unchanged,
            Some((latest, None)) => {
                let (own, stored) = (type_name(&own), type_name(latest));
                return Outcome::Rejected(format!(
                    "{field} has the type {own} here, but {stored} in its document"
                ));
            }
        };
        (latest, last_state) = (Some(own), FinalDocument::Row(row));
        outcome
    };
    (rows.iter().map(outcome).collect(), last_state)
}

fn merge<'a>(
    rows: &[&CheckedRow],
    stored: Option<&RawDocument>,
) -> Result<(Vec<Outcome>, FinalDocument<'a>)> {
    let before = stored.map(Document::try_from).transpose()?.unwrap_or_default();
    let (mut document, mut mentioned, mut outcomes) = (before.clone(), Document::new(), Vec::new());
    for row in rows {
        let row = Document::try_from(&*row.document)?;
        overlay(&mut mentioned, &row);
        outcomes.push(match overlay(&mut document, &row) {
            _ if stored.is_none() && outcomes.is_empty() => Outcome::Inserted,
            true => Outcome::Updated,
            false => Outcome::Unchanged,
        });
    }
    if stored.is_some() && document == before {
        return Ok((outcomes, FinalDocument::AsStored));
    }
    let mut changes = Document::new();
    list_changes("", &mentioned, (&before, &document), &mut changes);
    Ok((outcomes, FinalDocument::Merged { document, changes }))
}

/// Merges `row` into `document`, and returns whether that changed it.
fn overlay(document: &mut Document, row: &Document) -> bool {
    row.iter().fold(false, |has_changed, (name, new)| match (document.get_mut(name), new) {
        (Some(Bson::Document(inner)), Bson::Document(new)) => overlay(inner, new) || has_changed,
        (Some(old), new) if old == new => has_changed,
        _ => {
            document.insert(name, new.clone());
            true
        }
    })
}

/// Lists every field that a row `mentioned`. Each gets its own dotted path where possible, so that
/// sibling fields set by a concurrent writer are kept.
fn list_changes(
    prefix: &str,
    mentioned: &Document,
    (before, after): (&Document, &Document),
    out: &mut Document,
) {
    for (name, mentioned) in mentioned {
        let path = format!("{prefix}{name}");
        let absent = Bson::Document(Document::new());
        match (mentioned, before.get(name).unwrap_or(&absent), after.get(name)) {
            (Bson::Document(mentioned), Bson::Document(old), Some(Bson::Document(new)))
                if path != "_id" && !new.is_empty() && keeps_others(mentioned, old, new) =>
            {
                list_changes(&format!("{path}."), mentioned, (old, new), out);
            }
            (_, _, value) => _ = out.insert(path, value.cloned().unwrap_or(Bson::Null)),
        }
    }
}

fn keeps_others(mentioned: &Document, old: &Document, new: &Document) -> bool {
    old.keys().all(|name| new.contains_key(name))
        && mentioned.keys().all(|name| new.contains_key(name))
}

fn is_same(stored: &RawDocument, row: &RawDocument) -> bool {
    let has_own_id = row.iter().flatten().next().is_some_and(|(name, _)| name.as_str() == "_id");
    stored
        .iter()
        .flatten()
        .filter(|(name, _)| has_own_id || name.as_str() != "_id")
        .eq(row.iter().flatten())
}

/// Adds an `_id` if there is none. Generating it here lets the writer tell its own insert from
/// another writer's after a lost reply.
fn with_id(document: &RawDocumentBuf) -> Result<RawDocumentBuf> {
    if document.get("_id")?.is_some() {
        return Ok(document.clone());
    }
    let mut whole = rawdoc! { "_id": ObjectId::new() };
    for field in document.iter() {
        let (name, value) = field?;
        whole.append(name, value);
    }
    Ok(whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_names_leaves_also_in_a_sub_document_that_it_has_not_seen() {
        let (row, before) = (doc! { "new": { "a": 1 }, "flat": { "b": 1 } }, doc! { "flat": 5 });
        let mut changes = Document::new();
        list_changes("", &row, (&before, &row), &mut changes);
        assert_eq!(changes, doc! { "new.a": 1, "flat": { "b": 1 } });
    }
}
