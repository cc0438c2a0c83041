//! One value of an exported row.

use rushlane::{Metadata, Timestamp};
use serde::Serialize;

/// A spreadsheet keeps no more digits than this.
pub const EXACT_DIGITS: usize = 15;

pub enum Cell {
    Empty,
    /// Users' text. Several texts are written on separate lines of the cell.
    Text(Vec<String>),
    /// Rushlane's own text, such as a state.
    Word(String),
    Json(String),
    /// A number of units, and how many of its digits are decimal places.
    Number(i128, u64),
    Time(Timestamp),
}

impl Cell {
    /// The name that a value has in JSON.
    pub fn name_of(value: impl Serialize) -> Self {
        Self::Word(serde_json::json!(value).as_str().unwrap_or_default().to_owned())
    }

    pub fn json_unless_empty(value: &impl Serialize) -> Self {
        Some(serde_json::json!(value).to_string())
            .filter(|it| it.len() > "[]".len())
            .map_or(Self::Empty, Self::Json)
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        Self::Text(vec![text.clone()])
    }
}

impl From<&Metadata> for Cell {
    fn from(metadata: &Metadata) -> Self {
        Self::Json(metadata.as_json().to_owned())
    }
}

impl From<u64> for Cell {
    fn from(number: u64) -> Self {
        Self::Number(number.into(), 0)
    }
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Number(number.into(), 0)
    }
}

impl From<bool> for Cell {
    fn from(flag: bool) -> Self {
        Self::Word(flag.to_string())
    }
}

impl From<Timestamp> for Cell {
    fn from(time: Timestamp) -> Self {
        Self::Time(time)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}
