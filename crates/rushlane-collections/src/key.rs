//! Keys that are equal exactly when a unique index treats them as equal. The one exception is a
//! decimal with a fraction or an exponent, which never equals a number of another type here.
//!
//! `Bson`'s own equality is unsuitable: it distinguishes 1 from 1.0, and ignores the order of
//! fields.

use mongodb::bson::Bson;

use crate::value::{as_integer, trim_trailing_zeros, type_name};

/// The values of a row's key fields, in a form that compares as the server compares them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(Vec<u8>);

impl Key {
    /// The key of these values, in the order of the key's fields.
    #[doc(hidden)]
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Bson>) -> Self {
        let mut bytes = Vec::with_capacity(32);
        values.into_iter().for_each(|value| encode(value, &mut bytes));
        Self(bytes)
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

fn encode(value: &Bson, out: &mut Vec<u8>) {
    let mut put = |tag: u8, bytes: &[u8]| {
        out.push(tag);
        out.extend((bytes.len() as u32).to_le_bytes());
        out.extend(bytes);
    };
    match (value, as_integer(value)) {
        (_, Some(number)) => put(b'i', &number.to_le_bytes()),
        (Bson::String(text), _) => put(b's', text.as_bytes()),
        (Bson::ObjectId(id), _) => put(b'o', &id.bytes()),
        (Bson::DateTime(time), _) => put(b't', &time.timestamp_millis().to_le_bytes()),
        (Bson::Double(number), _) => put(b'f', number.to_string().as_bytes()),
        (Bson::Decimal128(number), _) => {
            put(b'd', trim_trailing_zeros(&number.to_string()).as_bytes())
        }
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

/// Returns `value` if it can be part of a key, and otherwise the reason why not.
pub(crate) fn check_value(value: Option<&Bson>) -> Result<&Bson, String> {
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
