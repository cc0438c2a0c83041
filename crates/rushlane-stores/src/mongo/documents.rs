//! Converts entries and records to BSON documents and back, without any loss.

use mongodb::bson::raw::cstr;
use mongodb::bson::{Bson, DateTime, Document, RawBson, RawDocumentBuf, rawdoc};
use rushlane_core::body::Members;
use rushlane_core::{Kind, Millis};
use rushlane_engine::store::{
    Alarm, BookId, Due, Entry, Link, Status, StoreError, StoreResult, Stored,
};
use rushlane_mongo::json::{field_name, raw_value};
use serde_json::value::RawValue;

const METADATA: &str = "metadata";

pub(super) fn from_entry(book: &BookId, entry: &Entry) -> StoreResult<RawDocumentBuf> {
    let body =
        str::from_utf8(&entry.body).map_err(|cause| StoreError::Damaged(cause.to_string()))?;
    let mut document = rawdoc! {
        "_id": format!("{book}/{:012}", entry.link.n),
        "book": book.as_str(),
        "n": entry.link.n.cast_signed(),
        "format": entry.format.cast_signed(),
        "token": entry.link.token,
        "previous": entry.previous,
        "at": DateTime::from_millis(entry.at.0),
        "ticket": entry.ticket.cast_signed(),
    };
    document.append(cstr!("body"), body);
    Ok(document)
}

/// An entry without its body or its time reads as one with an empty body, which the engine reports
/// as damaged. An error here would also hide the good entries on its page.
pub(super) fn to_entry(mut document: Document) -> Entry {
    let (body, at) = match (document.remove("body"), document.get_datetime("at")) {
        (Some(Bson::String(body)), Ok(at)) => (body, at.timestamp_millis()),
        (_, at) => (String::new(), at.map_or(0, |at| at.timestamp_millis())),
    };
    Entry {
        format: u32::try_from(read_count(&document, "format")).unwrap_or(u32::MAX),
        link: to_link(&document),
        previous: document.get("previous").and_then(integer).unwrap_or(0),
        at: Millis(at),
        ticket: read_count(&document, "ticket"),
        body: body.into(),
    }
}

pub(super) fn to_status(document: &Document) -> Status {
    let cause = |alarm: Alarm| document.get_str(alarm.field()).ok().map(str::to_owned);
    Status {
        watermark: read_count(document, "watermark"),
        stopped: cause(Alarm::Stopped),
        checkpoint_refused: cause(Alarm::CheckpointRefused),
    }
}

pub(super) fn to_link(document: &Document) -> Link {
    Link {
        n: read_count(document, "n"),
        token: document.get("token").and_then(integer).unwrap_or(0),
    }
}

pub(super) fn to_due(document: &Document) -> Option<Due> {
    let (book, key) = Some(split_id(id_of(document))).filter(|(_, key)| !key.is_empty())?;
    let at = Millis(document.get_datetime("expires_at").ok()?.timestamp_millis());
    Some(Due { at, book: book.into(), key: key.into() })
}

pub(super) fn id_of(document: &Document) -> &str {
    document.get_str("_id").unwrap_or_default()
}

pub(super) fn record_id(book: &BookId, key: &str) -> String {
    [book.as_str(), "/", key].concat()
}

/// The book and the key in a record's id. A book's id holds one slash, and a key any number.
pub(super) fn split_id(id: &str) -> (&str, &str) {
    id.match_indices('/').nth(1).map_or((id, ""), |(slash, _)| (&id[..slash], &id[slash + 1..]))
}

pub(super) fn from_record(
    book: &BookId,
    kind: &Kind,
    record: &Stored,
) -> StoreResult<RawDocumentBuf> {
    let convert = || {
        let mut document = RawDocumentBuf::new();
        document.append(cstr!("_id"), record_id(book, &record.key).as_str());
        document.append(cstr!("book"), book.as_str());
        document.append(field_name(kind.key_field)?, record.key.as_str());
        document.append(cstr!("n"), record.n.cast_signed());
        let Members::<&RawValue>(fields) = serde_json::from_slice(&record.json).ok()?;
        for (name, value) in fields {
            let value = if name == METADATA {
                from_metadata(value)
            } else if name.ends_with("_at") {
                DateTime::from_millis(value.get().parse().ok()?).into()
            } else {
                raw_value(value)?
            };
            document.append(field_name(&name)?, value);
        }
        Some(document)
    };
    convert().ok_or_else(|| {
        StoreError::Damaged(format!("record {:?} in {} is malformed", record.key, kind.name))
    })
}

/// Anything that differs from what [`from_record`] wrote appears in the JSON, where `verify` finds
/// it.
pub(super) fn to_record(kind: &Kind, document: &Document) -> Stored {
    let (book, key) = split_id(id_of(document));
    let labels = [("book", book), (kind.key_field, key)];
    let is_envelope = |name: &str| matches!(name, "_id" | "n" | "book") || name == kind.key_field;
    let mislabelled = labels.iter().any(|&(name, text)| document.get_str(name).ok() != Some(text));

    let mut json = Vec::with_capacity(128);
    let fields = document.iter().filter(|(name, _)| mislabelled || !is_envelope(name));
    write_object(&mut json, fields, |json, name, value| match value {
        Bson::String(text) if name == METADATA => json.extend_from_slice(text.as_bytes()),
        _ => write_json(json, value),
    });
    Stored { key: key.into(), n: read_count(document, "n"), json: json.into() }
}

/// Reads a non-negative integer field. A missing field or any other value reads as 0.
pub(super) fn read_count(document: &Document, field: &str) -> u64 {
    document.get(field).and_then(integer).and_then(|it| it.try_into().ok()).unwrap_or(0)
}

pub(super) fn integer(value: &Bson) -> Option<i64> {
    match *value {
        Bson::Int32(number) => Some(number.into()),
        Bson::Int64(number) => Some(number),
        Bson::Double(number) if number.fract() == 0.0 => Some(number as i64),
        _ => None,
    }
}

/// Stores the user's JSON as a sub-document if BSON can hold it exactly, and otherwise as text.
fn from_metadata(json: &RawValue) -> RawBson {
    let is_exact = |converted: &RawBson| {
        Bson::try_from(converted.clone()).is_ok_and(|value| {
            let mut again = Vec::new();
            write_json(&mut again, &value);
            again == json.get().as_bytes()
        })
    };
    raw_value(json).filter(is_exact).unwrap_or_else(|| json.get().into())
}

fn write_json(out: &mut Vec<u8>, value: &Bson) {
    match value {
        Bson::Document(document) => {
            write_object(out, document.iter(), |out, _, value| write_json(out, value));
        }
        Bson::Array(elements) => {
            out.push(b'[');
            for (index, element) in elements.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write_json(out, element);
            }
            out.push(b']');
        }
        Bson::DateTime(time) => write_scalar(out, &time.timestamp_millis()),
        scalar => write_scalar(out, scalar),
    }
}

fn write_object<'a>(
    out: &mut Vec<u8>,
    fields: impl Iterator<Item = (&'a String, &'a Bson)>,
    write_value: impl Fn(&mut Vec<u8>, &str, &Bson),
) {
    out.push(b'{');
    for (index, (name, value)) in fields.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_scalar(out, name);
        out.push(b':');
        write_value(out, name, value);
    }
    out.push(b'}');
}

fn write_scalar(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    // Only a type that Rushlane never stores can fail, and broken JSON reports that as drift.
    _ = serde_json::to_writer(out, value);
}
