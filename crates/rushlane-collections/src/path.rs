//! Reading, setting and checking fields by their dotted paths.

use mongodb::bson::{Bson, Document, RawBsonRef, RawDocument, doc};

use crate::Error;

/// The value at a dotted path.
pub(crate) fn get<'a>(document: &'a Document, path: &str) -> Option<&'a Bson> {
    match path.split_once('.') {
        Some((first, rest)) => get(document.get(first)?.as_document()?, rest),
        None => document.get(path),
    }
}

pub(crate) fn get_raw(document: &RawDocument, path: &str) -> Option<Bson> {
    match path.split_once('.') {
        Some((first, rest)) => get_raw(document.get_document(first).ok()?, rest),
        None => document.get(path).ok()?.and_then(|value: RawBsonRef| value.try_into().ok()),
    }
}

/// Sets the value at a dotted path.
pub(crate) fn set(document: &mut Document, path: &str, value: Bson) {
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

/// Builds an equality filter. It uses `$eq`, so that no value is interpreted as an operator or a
/// pattern.
pub(crate) fn equal_to(fields: &[String], values: &[Bson]) -> Document {
    fields
        .iter()
        .zip(values)
        .map(|(field, it)| (field.clone(), doc! { "$eq": it }.into()))
        .collect()
}

/// Checks names of fields that go into commands, and that none of them contains another.
pub(crate) fn check_paths<'a>(paths: impl IntoIterator<Item = &'a String>) -> Result<(), Error> {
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
pub(crate) fn overlap(a: &str, b: &str) -> bool {
    a.split('.').zip(b.split('.')).all(|(a, b)| a == b)
}
