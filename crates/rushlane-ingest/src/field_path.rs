//! Fields by their dotted names.

use mongodb::bson::{Bson, Document};

/// The parts of a dotted name. One such as `No.` is not a path.
pub fn path(name: &str) -> impl Iterator<Item = &str> {
    let is_path = name.split('.').all(|part| !part.is_empty() && part.trim() == part);
    name.split(move |letter| is_path && letter == '.')
}

pub fn find<'a>(document: &'a Document, name: &str) -> Option<&'a Bson> {
    let mut parts = path(name);
    let first = document.get(parts.next()?)?;
    parts.try_fold(first, |value, part| value.as_document()?.get(part))
}

pub fn slot<'a>(document: &'a mut Document, name: &str) -> &'a mut Bson {
    let mut parts = path(name);
    let first = document.entry(parts.next().unwrap_or(name)).or_insert(Bson::Null);
    parts.fold(first, |value, part| {
        if value.as_document().is_none() {
            *value = Document::new().into();
        }
        value.as_document_mut().expect("it has just become one").entry(part).or_insert(Bson::Null)
    })
}
