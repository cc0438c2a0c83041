//! The user's settings for reading files.

use std::ops::RangeInclusive;

use serde::Serialize;

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Rows of cells with any delimiter.
    Csv,
    /// Plain or Extended JSON, as JSON Lines, an array, or concatenated objects.
    Json,
    /// An Excel workbook.
    Xlsx,
}

/// The user's settings for reading files. Whatever is not set is detected.
#[derive(Clone, Default)]
pub struct ReadOptions {
    /// The kind of file.
    pub format: Option<Format>,
    /// A label of the WHATWG Encoding Standard, such as `gbk`.
    pub encoding: Option<String>,
    /// The byte between cells.
    pub delimiter: Option<u8>,
    /// Whether a CSV file writes one and a half as `1,5`.
    pub has_decimal_comma: bool,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The columns' names, for a file without a header.
    pub fields: Option<Vec<String>>,
    /// Whether the first row is the header, even if it looks like a title.
    pub starts_with_header: bool,
    /// The lines of the header. The names on several lines are joined.
    pub header_lines: Option<RangeInclusive<u64>>,
    /// The lines that hold data. No row among them is then taken for units, a total or a footnote.
    pub data_lines: Option<RangeInclusive<u64>>,
    /// The dotted path of the array that holds a JSON file's rows.
    pub rows_at: Option<String>,
    /// Whether JSON may use the syntax of MongoDB's shell.
    pub accepts_shell_syntax: bool,
    /// Column names that the header is known to contain. They help to tell it from a title.
    pub expected_columns: Vec<String>,
    /// Whether a workbook's numbers are read as Excel shows them, because they may be codes.
    pub reads_as_shown: bool,
}
