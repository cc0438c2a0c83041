//! What clients asked, and what they heard.

use crate::data::Time;

pub const EVENTS_PER_PAGE: usize = 20;

#[derive(Clone, Debug, Hash)]
pub enum Ask<R> {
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
pub enum Heard {
    Answer(String),
    /// Records by key, in the model's words.
    List(Vec<(String, String)>),
    /// Each event's id, and the event in the model's words.
    Events(Vec<(String, String)>),
    /// A promise that the request did nothing.
    NothingDone,
    /// `outcome_unknown`, or no answer: the caller left or the instance crashed.
    Unknown,
    /// Something that must never happen here, such as a damaged book.
    Alarm(String),
}

#[derive(Debug, Hash)]
pub struct Exchange<R> {
    pub book: &'static str,
    pub ask: Ask<R>,
    pub started: Time,
    /// `Time::MAX` while there is no answer.
    pub finished: Time,
    pub heard: Heard,
}
