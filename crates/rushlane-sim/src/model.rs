//! The auditor's own idea of a kind of book. A model shares no rule with the real one.

use std::fmt::Debug;
use std::hash::Hash;

use fastrand::Rng;
use rushlane_core::{Book, Kind, Rejection};
use serde_json::Value;

pub trait Model: Clone + Default + 'static {
    type Book: Book;
    /// What a client asks for.
    type Request: Clone + Debug + Hash + Send + 'static;
    /// The kinds of record that clients list.
    const LISTED: &'static [&'static Kind];

    /// Requests that make a new book usable. They may be repeated.
    fn set_up() -> Vec<Self::Request>;
    fn random_request(rng: &mut Rng, now: i64) -> Self::Request;
    /// A request that must change a usable book. No other request has its `number`.
    fn sure_write(number: u64) -> Self::Request;
    fn command(book: &str, request: &Self::Request) -> <Self::Book as Book>::Command;

    /// The real answer, in the model's words. Its first word names its kind.
    fn describe(reply: Result<<Self::Book as Book>::Reply, Rejection>) -> String;
    /// A real event, in the model's words. `body` is its entry's.
    fn describe_event(event: &Value, body: &Value) -> String;
    /// A real record, in the model's words. `None` for a kind that the model does not keep.
    fn describe_record(kind: &str, record: &Value) -> Option<String>;

    /// What the request must be answered at `now`, and what it must change.
    fn decide(&self, request: &Self::Request, now: i64) -> Decision<Self>;
    /// The times at which an answer can change with no change of the book.
    fn turning_points(&self) -> Vec<i64>;
    /// The book's records of a kind, by key.
    fn records(&self, kind: &str) -> Vec<(String, String)>;
}

pub struct Decision<M> {
    pub answer: String,
    /// The book afterwards, and the events.
    pub change: Option<(M, Vec<String>)>,
}

impl<M> Decision<M> {
    pub fn unchanged(answer: impl Into<String>) -> Self {
        Self { answer: answer.into(), change: None }
    }
}

/// The code of a rejection, followed by the named fields.
pub fn describe_rejection(rejection: &Rejection, fields: &[&str]) -> String {
    let json = serde_json::json!(rejection);
    let present = fields.iter().filter(|&&field| !json[field].is_null());
    words(&json, &["code"].iter().chain(present).copied().collect::<Vec<_>>())
}

/// The named fields of an object, separated by spaces.
pub fn words(object: &Value, fields: &[&str]) -> String {
    let word = |field: &&str| match &object[field] {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    fields.iter().map(word).collect::<Vec<_>>().join(" ")
}
