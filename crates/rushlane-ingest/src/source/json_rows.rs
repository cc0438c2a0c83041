//! Splits JSON text into rows. A row is a line, an element of an array, or one of several
//! concatenated objects.

use std::io::{self, BufRead};

use super::lines::{Lines, MAX_ROW_BYTES};
use super::row::{RowContent, SourceRow, UNDECODABLE_REASON};

const SAMPLED_LINES: usize = 20;

/// Whether the text looks like JSON Lines. In that format a malformed line does not affect the rows
/// after it.
pub fn is_json_lines(start: &[u8]) -> bool {
    let lines = start.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).take(SAMPLED_LINES).collect();
    let whole = lines.iter().filter(|line| line.starts_with(b"{") && line.ends_with(b"}")).count();
    let is_array = lines.first().is_some_and(|line| line.starts_with(b"["));
    !is_array && lines.len() > 1 && whole * 2 >= lines.len() && lines[0] != b"{"
}

fn parse_row(line: u64, text: Vec<u8>) -> SourceRow {
    let content = match str::from_utf8(&text) {
        _ if text.len() > MAX_ROW_BYTES => Err("it is far over the limit of 16 MiB".to_owned()),
        Ok(json) => rushlane_mongo::json::document(json).map(RowContent::Document),
        Err(_) => Err(UNDECODABLE_REASON.to_owned()),
    };
    SourceRow { line, text, content }
}

pub fn next_line(lines: &mut Lines) -> io::Result<Option<SourceRow>> {
    while let Some(line) = lines.next()? {
        if !line.bytes.trim_ascii().is_empty() {
            return Ok(Some(parse_row(line.number, line.bytes)));
        }
    }
    Ok(None)
}

/// Splits an array or concatenated objects by tracking brackets and strings, so that an array of
/// any size is read one element at a time.
pub struct JsonValueReader {
    text: Box<dyn BufRead>,
    scanner: Scanner,
}

#[derive(Default)]
struct Scanner {
    lines_passed: u64,
    is_in_array: bool,
    /// The bytes of the current row so far.
    row: Vec<u8>,
    /// The line on which the current row starts.
    line: u64,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The last byte outside strings that was not white space.
    previous: u8,
}

impl JsonValueReader {
    pub fn new(text: Box<dyn BufRead>) -> Self {
        Self { text, scanner: Scanner::default() }
    }

    pub fn next(&mut self) -> io::Result<Option<SourceRow>> {
        loop {
            let buffer = self.text.fill_buf()?;
            let mut is_unclosed = false;
            let end = buffer.iter().position(|&byte| {
                is_unclosed = self.scanner.starts_next_row(byte);
                is_unclosed || self.scanner.ends_row(byte)
            });
            let taken = end.map_or(buffer.len(), |end| end + usize::from(!is_unclosed));
            self.text.consume(taken);
            let Scanner { row, line, is_in_array, lines_passed, .. } = &mut self.scanner;
            if end.is_some() || taken == 0 && !row.is_empty() {
                *is_in_array &= end.is_some();
                return Ok(Some(parse_row(*line, std::mem::take(row))));
            }
            if taken == 0 {
                let content =
                    Err("the array does not close, so the file may be cut short".to_owned());
                let cut_short = SourceRow { line: *lines_passed + 1, text: Vec::new(), content };
                return Ok(std::mem::take(is_in_array).then_some(cut_short));
            }
        }
    }
}

impl Scanner {
    /// Whether `byte` starts a new row although the current one lacks its closing brace. Inside an
    /// object, a nested object always follows a colon, so any other opening brace starts the next
    /// row.
    fn starts_next_row(&mut self, byte: u8) -> bool {
        let is_in_object = self.depth == 1 && !self.is_in_string && self.row.starts_with(b"{");
        let starts_next = is_in_object && byte == b'{' && self.previous != b':';
        if starts_next {
            self.depth = 0;
        } else if !self.is_in_string && !byte.is_ascii_whitespace() {
            self.previous = byte;
        }
        starts_next
    }

    /// Consumes one byte, and returns whether the current row is complete.
    fn ends_row(&mut self, byte: u8) -> bool {
        let line = self.lines_passed + 1;
        self.lines_passed += u64::from(byte == b'\n');
        if self.depth == 0 && !self.is_in_string {
            let is_between_rows = match byte {
                b'[' if !self.is_in_array && self.row.is_empty() => {
                    !std::mem::replace(&mut self.is_in_array, true)
                }
                b']' if self.is_in_array => std::mem::take(&mut self.is_in_array),
                b',' | b'\n' => true,
                _ => byte.is_ascii_whitespace() && self.row.is_empty(),
            };
            if is_between_rows {
                return !self.row.is_empty();
            }
        }
        if self.row.is_empty() {
            self.line = line;
        }
        if self.row.len() <= MAX_ROW_BYTES {
            self.row.push(byte);
        }
        match byte {
            _ if std::mem::take(&mut self.is_escaped) => {}
            b'\\' if self.is_in_string => self.is_escaped = true,
            b'"' => self.is_in_string = !self.is_in_string,
            // A JSON string cannot span lines. Ending it here limits the effect of a missing quote
            // to one line.
            b'\n' => self.is_in_string = false,
            _ if self.is_in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                return self.depth == 0;
            }
            _ => {}
        }
        false
    }
}
