//! One row of a file, before its cells are given types.

use mongodb::bson::Document;

pub const UNDECODABLE_REASON: &str = "it holds bytes that are not valid in the file's encoding";

pub(crate) struct SourceRow {
    /// The line on which the row starts.
    pub line: u64,
    /// The row as it is written in the file, converted to UTF-8.
    pub text: Vec<u8>,
    /// The parsed row, or the reason why it is malformed.
    pub content: Result<RowContent, String>,
}

pub(crate) enum RowContent {
    Cells(Vec<String>),
    Document(Document),
}
