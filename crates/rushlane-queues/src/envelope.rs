//! The JSON in which an event is sent.

use rushlane::{Event, Timestamp};
use serde::Serialize;

#[derive(Serialize)]
pub struct Envelope<'a> {
    book: &'a str,
    #[serde(flatten)]
    event: &'a Event,
    /// The event's `at` again, under the name that Standard Webhooks expects.
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<Timestamp>,
}

impl<'a> Envelope<'a> {
    pub fn for_queue(book: &'a str, event: &'a Event) -> Self {
        Self { book, event, timestamp: None }
    }

    pub fn for_webhook(book: &'a str, event: &'a Event) -> Self {
        Self { book, event, timestamp: Some(event.at) }
    }

    pub fn json(&self) -> Vec<u8> {
        let mut json = Vec::with_capacity(self.event.data_json().len() + 200);
        serde_json::to_writer(&mut json, self).expect("events are plain data");
        json
    }
}
