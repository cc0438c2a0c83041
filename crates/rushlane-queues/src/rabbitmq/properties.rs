//! The properties with which a message is published.

use lapin::BasicProperties;
use lapin::types::{AMQPValue, FieldTable, ShortString};

use crate::queue::OutgoingMessage;

const PERSISTENT: u8 = 2;
/// With the first two, the server would also route a copy to other queues. It sets the others itself.
const DROPPED_HEADERS: [&str; 4] = ["CC", "BCC", "x-delivery-count", "x-acquired-count"];
/// A dead letter's own headers, which replace those of its original.
const REPLACED_HEADERS: [&str; 2] = ["reason", "origin"];

pub fn properties(message: &OutgoingMessage) -> BasicProperties {
    let OutgoingMessage { id, kind, original, .. } = message;
    let as_json = || BasicProperties::default().with_content_type("application/json".into());
    let mut it = original.map_or_else(as_json, copy).with_delivery_mode(PERSISTENT);
    it = id.and_then(short).into_iter().fold(it, BasicProperties::with_message_id);
    it = kind.and_then(short).into_iter().fold(it, BasicProperties::with_type);
    if message.headers.is_empty() { it } else { it.with_headers(headers(message)) }
}

/// It leaves out `expiration`, by which the copy would be lost, and `user_id`, which must be the publisher's.
fn copy(original: &BasicProperties) -> BasicProperties {
    type Set = fn(BasicProperties, ShortString) -> BasicProperties;
    let texts: [(_, Set); 6] = [
        (original.content_type(), BasicProperties::with_content_type),
        (original.content_encoding(), BasicProperties::with_content_encoding),
        (original.correlation_id(), BasicProperties::with_correlation_id),
        (original.reply_to(), BasicProperties::with_reply_to),
        (original.kind(), BasicProperties::with_type),
        (original.app_id(), BasicProperties::with_app_id),
    ];
    let copy = texts
        .into_iter()
        .fold(BasicProperties::default(), |copy, (text, set)| text.iter().cloned().fold(copy, set));
    original.priority().iter().copied().fold(copy, BasicProperties::with_priority)
}

/// A header that the original has keeps its type. Any other is text.
fn headers(OutgoingMessage { headers, original, .. }: &OutgoingMessage) -> FieldTable {
    let (typed, mut table) = (original.and_then(|it| it.headers().as_ref()), FieldTable::default());
    for &(name, text) in headers.iter().filter(|(name, _)| !DROPPED_HEADERS.contains(name)) {
        let Some(key) = short(name) else { continue };
        let value = typed.filter(|_| !REPLACED_HEADERS.contains(&name));
        let value = value.and_then(|all| all.inner().get(&key).cloned());
        table.insert(key, value.unwrap_or_else(|| AMQPValue::LongString(text.to_vec().into())));
    }
    table
}

fn short(text: &str) -> Option<ShortString> {
    ShortString::try_new(text).ok()
}
