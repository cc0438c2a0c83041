//! Keys that are equal exactly when a unique index says so.
//!
//! `Bson`'s own equality does not do: it tells 1 from 1.0, and ignores the order of fields.

use std::cmp::Ordering;

use mongodb::bson::{Bson, Document, RawBsonRef, RawDocument, doc};

use super::Error;

/// The values of a row's key fields, in a form that compares as the server compares them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(Vec<u8>);

impl Key {
    /// The key of these values, in the order of the key's fields.
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Bson>) -> Self {
        let mut bytes = Vec::with_capacity(32);
        values.into_iter().for_each(|value| encode(value, &mut bytes));
        Self(bytes)
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

fn encode(value: &Bson, out: &mut Vec<u8>) {
    let mut put = |tag: u8, bytes: &[u8]| {
        out.push(tag);
        out.extend((bytes.len() as u32).to_le_bytes());
        out.extend(bytes);
    };
    match (value, whole(value)) {
        (_, Some(number)) => put(b'i', &number.to_le_bytes()),
        (Bson::String(text), _) => put(b's', text.as_bytes()),
        (Bson::ObjectId(id), _) => put(b'o', &id.bytes()),
        (Bson::DateTime(time), _) => put(b't', &time.timestamp_millis().to_le_bytes()),
        (Bson::Double(number), _) => put(b'f', number.to_string().as_bytes()),
        (Bson::Decimal128(number), _) => put(b'd', without_zeros(&number.to_string()).as_bytes()),
        (Bson::Binary(binary), _) => {
            put(b'b', &[&[binary.subtype.into()], &*binary.bytes].concat())
        }
        (Bson::Document(document), _) => {
            let names = document.keys().map(|name| Bson::from(name.as_str())).collect::<Vec<_>>();
            put(b'{', Key::of(names.iter().chain(document.values())).as_bytes());
        }
        (Bson::Array(values), _) => put(b'[', Key::of(values).as_bytes()),
        (other, _) => put(b'?', other.to_string().as_bytes()),
    }
}

fn without_zeros(decimal: &str) -> &str {
    let is_plain_fraction = decimal.contains('.') && !decimal.contains('E');
    if is_plain_fraction { decimal.trim_end_matches('0').trim_end_matches('.') } else { decimal }
}

/// A number of any type, if it is whole and fits.
pub(super) fn whole(value: &Bson) -> Option<i64> {
    match *value {
        Bson::Int32(number) => Some(number.into()),
        Bson::Int64(number) => Some(number),
        Bson::Double(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            Some(number as i64)
        }
        Bson::Decimal128(number) => without_zeros(&number.to_string()).parse().ok(),
        _ => None,
    }
}

/// The smallest integer type that holds `number`, so that `$inc` keeps a field's own type.
pub(super) fn integer(number: i64) -> Bson {
    i32::try_from(number).map_or(Bson::Int64(number), Bson::Int32)
}

/// The type as comparisons see it: values of different ones are never equal.
pub(super) fn type_name(value: &Bson) -> &'static str {
    match value {
        Bson::Int32(_) | Bson::Int64(_) | Bson::Double(_) | Bson::Decimal128(_) => "number",
        Bson::String(_) => "string",
        Bson::DateTime(_) => "date",
        Bson::ObjectId(_) => "objectId",
        Bson::Boolean(_) => "bool",
        Bson::Binary(_) => "binary",
        Bson::Timestamp(_) => "timestamp",
        Bson::Document(_) => "object",
        Bson::Array(_) => "array",
        Bson::Null => "null",
        _ => "special value",
    }
}

/// The server's order of two values of one type. `None` if they have none.
pub(super) fn compare(a: &Bson, b: &Bson) -> Option<Ordering> {
    let float = |value: &Bson| match value {
        Bson::Double(number) => Some(*number),
        Bson::Decimal128(number) => number.to_string().parse().ok(),
        other => whole(other).map(|number| number as f64),
    };
    match (a, b) {
        (Bson::String(a), Bson::String(b)) => Some(a.cmp(b)),
        (Bson::DateTime(a), Bson::DateTime(b)) => Some(a.cmp(b)),
        (Bson::ObjectId(a), Bson::ObjectId(b)) => Some(a.cmp(b)),
        (Bson::Timestamp(a), Bson::Timestamp(b)) => Some(a.cmp(b)),
        _ => match whole(a).zip(whole(b)) {
            Some((a, b)) => Some(a.cmp(&b)),
            None => float(a)?.partial_cmp(&float(b)?),
        },
    }
}

/// Says what keeps `value` from being part of a key.
pub(super) fn usable(value: Option<&Bson>) -> Result<&Bson, String> {
    match value {
        None => Err("is missing".to_owned()),
        Some(Bson::String(text)) if text.trim().is_empty() => Err("is blank".to_owned()),
        Some(Bson::Document(parts)) if parts.keys().any(|name| name.starts_with('$')) => {
            Err("holds a name that starts with $".to_owned())
        }
        Some(value) => match type_name(value) {
            "null" => Err("is null".to_owned()),
            name @ ("array" | "special value") => Err(format!("cannot be of the type {name}")),
            _ => Ok(value),
        },
    }
}

/// The value at a dotted path.
pub(super) fn get<'a>(document: &'a Document, path: &str) -> Option<&'a Bson> {
    match path.split_once('.') {
        Some((first, rest)) => get(document.get(first)?.as_document()?, rest),
        None => document.get(path),
    }
}

pub(super) fn get_raw(document: &RawDocument, path: &str) -> Option<Bson> {
    match path.split_once('.') {
        Some((first, rest)) => get_raw(document.get_document(first).ok()?, rest),
        None => document.get(path).ok()?.and_then(|value: RawBsonRef| value.try_into().ok()),
    }
}

/// Sets the value at a dotted path.
pub(super) fn set(document: &mut Document, path: &str, value: Bson) {
    let Some((first, rest)) = path.split_once('.') else {
        document.insert(path, value);
        return;
    };
    if document.get_document(first).is_err() {
        document.insert(first, Document::new());
    }
    if let Ok(inner) = document.get_document_mut(first) {
        set(inner, rest, value);
    }
}

/// A filter in which each value stays a value, whatever it looks like.
pub(super) fn equal_to(fields: &[String], values: &[Bson]) -> Document {
    fields
        .iter()
        .zip(values)
        .map(|(field, it)| (field.clone(), doc! { "$eq": it }.into()))
        .collect()
}

/// Checks names of fields that go into commands, and that none of them contains another.
pub(super) fn check_paths<'a>(paths: impl IntoIterator<Item = &'a String>) -> Result<(), Error> {
    let mut earlier = Vec::new();
    for path in paths {
        let is_name =
            |part: &str| !part.is_empty() && !part.starts_with('$') && !part.contains('\0');
        if !path.split('.').all(is_name) {
            return Err(Error::Invalid(format!("{path:?} cannot be the name of a field")));
        }
        if let Some(other) = earlier.iter().find(|other: &&&String| overlap(other, path)) {
            return Err(Error::Invalid(format!("{other:?} and {path:?} name the same field")));
        }
        earlier.push(path);
    }
    Ok(())
}

/// Whether two dotted paths are equal, or one lies within the other.
pub(super) fn overlap(a: &str, b: &str) -> bool {
    a.split('.').zip(b.split('.')).all(|(a, b)| a == b)
}
