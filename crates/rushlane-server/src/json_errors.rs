//! Rewording serde's errors so that they name the invalid field.

use rushlane::Rejection;
use serde::{Deserialize, Deserializer};
use serde_json::error::Category;

const MAX_MESSAGE_CHARS: usize = 300;

/// Deserializes the input a second time, from `again`, to find the path of the field that failed.
pub fn explain<'a, T: Deserialize<'a>, D: Deserializer<'a>>(
    again: D,
    error: &serde_json::Error,
) -> Rejection {
    let path =
        serde_path_to_error::deserialize::<_, T>(again).err().map(|it| it.path().to_string());
    let field = path.map(|path| path.trim_end_matches(['.', '?']).to_owned());
    let field = field.filter(|path| !path.is_empty()).unwrap_or_else(|| "body".to_owned());
    let reason = match error.classify() {
        Category::Data => reason(error),
        _ => format!("is not valid JSON: {error}"),
    };
    Rejection::invalid(shorten(&field), reason)
}

/// Serde's message, without its position and without Rust's names for types.
pub fn reason(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    let message = message.strip_suffix(&position).unwrap_or(&message);
    let message =
        message.replace("expected u64", "expected a whole number, not negative and below 2^53");
    let message = message.replace("expected i64", "expected a whole number within ±(2^53 - 1)");
    shorten(&message.replace("expected a sequence", "expected an array"))
}

/// Cuts the middle out of a long message. Messages quote the input, which may be megabytes long,
/// and the useful parts are at the start and the end.
fn shorten(text: &str) -> String {
    let length = text.chars().count();
    if length <= MAX_MESSAGE_CHARS {
        return text.to_owned();
    }
    let half = MAX_MESSAGE_CHARS / 2;
    text.chars().take(half).chain(['…']).chain(text.chars().skip(length - half)).collect()
}
