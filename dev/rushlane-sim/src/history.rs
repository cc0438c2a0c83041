//! The history of a run: what each client sent, and what it got back.

use crate::data::Time;

pub const EVENTS_PER_PAGE: usize = 20;

#[derive(Clone, Debug, Hash)]
pub enum Input<R> {
    Request(R),
    /// Every record of the kind with this name.
    List(&'static str),
    /// A page of the events after this cursor.
    Events(Option<String>),
    Verify {
        rebuild: bool,
    },
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub enum Output {
    Answer(String),
    /// Records by key, in the model's text format.
    List(Vec<(String, String)>),
    /// Each event's id, and the event in the model's text format.
    Events(Vec<(String, String)>),
    /// An error which guarantees that the request had no effect.
    NoEffect,
    /// `outcome_unknown`, or no answer: the caller left or the instance crashed.
    Unknown,
    /// Something that must never happen here, such as a damaged book.
    Violation(String),
}

/// One request and its result.
#[derive(Debug, Hash)]
pub struct Exchange<R> {
    pub book: &'static str,
    pub input: Input<R>,
    pub started: Time,
    /// `Time::MAX` while there is no answer.
    pub finished: Time,
    pub output: Output,
}
