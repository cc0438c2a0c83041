//! Sends consecutive events of a book in one request.

use rushlane::Event;
use rushlane::relay::Failure;

use super::sender::Sender;
use crate::envelope::Envelope;

/// This stays below nginx's default limit of 1 MiB. Only a batch of one event may be larger.
const MAX_BODY_BYTES: usize = 1_000_000;

/// Returns how many of the first `events` were delivered. A batch that is refused is halved until it
/// is accepted, so that a refusal is finally about one event.
pub async fn deliver(sender: &Sender, book: &str, events: &[Event]) -> Result<usize, Failure> {
    let (mut envelopes, mut bytes) = (Vec::new(), 0);
    for event in events {
        let json = Envelope::for_webhook(book, event).json();
        bytes += json.len() + 1;
        if bytes > MAX_BODY_BYTES && !envelopes.is_empty() {
            break;
        }
        envelopes.push(json);
    }
    loop {
        let count = envelopes.len();
        let id = format!("{}_{}", events[0].id, events[count - 1].id);
        let body = [br#"{"events":["#, &envelopes.join(&b',')[..], b"]}"].concat();
        match sender.send(&id, body, None).await {
            Ok(()) => return Ok(count),
            Err(failure) if failure.is_refusal() && count > 1 => envelopes.truncate(count / 2),
            Err(failure) => return Err(failure),
        }
    }
}
