//! One row of a file, before its cells are given types.

use std::io;

use mongodb::bson::Document;

use super::row_notice::RowNotice;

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
    /// It is not data, as a comment or a row of units.
    Skipped,
}

/// Reads the rows of one kind of file.
pub(crate) trait RowReader {
    fn next_row(&mut self) -> io::Result<Option<SourceRow>>;

    /// What the user should know about the rows, once all of them have been read.
    fn notices(&self) -> Vec<RowNotice> {
        Vec::new()
    }
}
