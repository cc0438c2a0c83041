//! JSON and Extended JSON as BSON.

use mongodb::bson::{Bson, Document};
use rushlane_core::body::Members;
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 100;
/// An object that starts with one of these is a value in Extended JSON.
const WRAPPERS: [&str; 16] = [
    "$oid",
    "$date",
    "$numberInt",
    "$numberLong",
    "$numberDouble",
    "$numberDecimal",
    "$binary",
    "$uuid",
    "$timestamp",
    "$regularExpression",
    "$minKey",
    "$maxKey",
    "$code",
    "$symbol",
    "$undefined",
    "$dbPointer",
];

/// Reads one object. An integer beyond 64 bits becomes text, and a fraction a double.
pub fn document(json: &str) -> Result<Document, String> {
    let raw: &RawValue =
        serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(malformed)?;
    match value(raw, 1)? {
        Bson::Document(document) => Ok(document),
        _ => Err("it is not a JSON object".to_owned()),
    }
}

/// The number at `path` in an object, as it is written.
pub(crate) fn number_at<'a, 'p>(
    json: &'a [u8],
    mut path: impl Iterator<Item = &'p str>,
) -> Option<&'a str> {
    let whole = str::from_utf8(json).ok()?.trim_start_matches('\u{feff}');
    let found = path.try_fold(whole, |object, part| {
        let Members::<&RawValue>(members) = serde_json::from_str(object).ok()?;
        members.into_iter().find(|(name, _)| name == part).map(|(_, value)| value.get())
    });
    found.filter(|value| !value.starts_with('{'))
}

/// The row's own line numbers would mislead.
fn malformed(error: serde_json::Error) -> String {
    let message = error.to_string();
    format!("it is not valid JSON: {}", message.split(" at line ").next().unwrap_or_default())
}

fn value(raw: &RawValue, depth: usize) -> Result<Bson, String> {
    let text = raw.get();
    Ok(match text.as_bytes().first() {
        Some(b'{' | b'[') if depth > MAX_DEPTH => {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        Some(b'{') => object(text, depth)?,
        Some(b'[') => {
            let elements = serde_json::from_str::<Vec<&RawValue>>(text).map_err(malformed)?;
            elements
                .into_iter()
                .map(|element| value(element, depth + 1))
                .collect::<Result<Vec<_>, _>>()?
                .into()
        }
        Some(b'"') => Bson::String(serde_json::from_str(text).map_err(malformed)?),
        Some(b't' | b'f') => Bson::Boolean(text == "true"),
        Some(b'n') => Bson::Null,
        _ if text.contains(['.', 'e', 'E']) => match text.parse::<f64>() {
            Ok(number) if number.is_finite() => number.into(),
            _ => return Err(format!("the number {text:.40} is too large")),
        },
        _ => text
            .parse()
            .map(Bson::Int32)
            .or_else(|_| text.parse().map(Bson::Int64))
            .unwrap_or_else(|_| text.into()),
    })
}

fn object(text: &str, depth: usize) -> Result<Bson, String> {
    let Members::<&RawValue>(members) = serde_json::from_str(text).map_err(malformed)?;
    if let Some((name, inner)) =
        members.first().filter(|(name, _)| WRAPPERS.contains(&name.as_str()))
    {
        return wrapped(name, inner, text, members.len())
            .ok_or_else(|| format!("{text:.80} is not valid Extended JSON"));
    }
    let mut document = Document::new();
    for (name, raw) in members {
        if document.insert(name.as_str(), value(raw, depth + 1)?).is_some() {
            return Err(format!("it has the field {name:?} twice"));
        }
    }
    Ok(document.into())
}

fn wrapped(name: &str, inner: &RawValue, whole: &str, members: usize) -> Option<Bson> {
    let text = serde_json::from_str::<String>(inner.get()).ok();
    let date = |millis| Some(mongodb::bson::DateTime::from_millis(millis).into());
    match (name, text, inner.get().parse::<i64>()) {
        _ if members > 1 && name != "$code" => None,
        ("$date", Some(text), _) => date(text.parse::<jiff::Timestamp>().ok()?.as_millisecond()),
        ("$date", _, Ok(millis)) => date(millis),
        _ => serde_json::from_str(whole).ok().filter(|value| !matches!(value, Bson::Document(_))),
    }
}
