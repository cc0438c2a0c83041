//! Cuts JSON text into its rows: one per line, the elements of an array, or objects in a row.

use std::io::{self, BufRead};

use super::lines::{Lines, MAX_ROW_BYTES};
use super::row::{Content, Record, UNDECODABLE};

const SAMPLED_LINES: usize = 20;

/// Whether each line is a row. A broken one then costs only itself.
pub fn has_a_row_per_line(start: &[u8]) -> bool {
    let lines = start.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).take(SAMPLED_LINES).collect();
    let whole = lines.iter().filter(|line| line.starts_with(b"{") && line.ends_with(b"}")).count();
    let is_array = lines.first().is_some_and(|line| line.starts_with(b"["));
    !is_array && lines.len() > 1 && whole * 2 >= lines.len() && lines[0] != b"{"
}

fn record(line: u64, text: Vec<u8>) -> Record {
    let content = match str::from_utf8(&text) {
        _ if text.len() > MAX_ROW_BYTES => Err("it is far over the limit of 16 MiB".to_owned()),
        Ok(json) => crate::json::document(json).map(Content::Document),
        Err(_) => Err(UNDECODABLE.to_owned()),
    };
    Record { line, text, content }
}

pub fn next_line(lines: &mut Lines) -> io::Result<Option<Record>> {
    while let Some(line) = lines.next()? {
        if !line.bytes.trim_ascii().is_empty() {
            return Ok(Some(record(line.number, line.bytes)));
        }
    }
    Ok(None)
}

/// Follows brackets and strings, so that an array of any size is read an element at a time.
pub struct Values {
    text: Box<dyn BufRead>,
    scanner: Scanner,
}

#[derive(Default)]
struct Scanner {
    lines_passed: u64,
    is_in_array: bool,
    /// The row so far, and the line that it starts on.
    row: Vec<u8>,
    line: u64,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The last byte outside strings that was not white space.
    previous: u8,
}

impl Values {
    pub fn new(text: Box<dyn BufRead>) -> Self {
        Self { text, scanner: Scanner::default() }
    }

    pub fn next(&mut self) -> io::Result<Option<Record>> {
        loop {
            let buffer = self.text.fill_buf()?;
            let mut is_unclosed = false;
            let end = buffer.iter().position(|&byte| {
                is_unclosed = self.scanner.gives_up_before(byte);
                is_unclosed || self.scanner.ends_row(byte)
            });
            let taken = end.map_or(buffer.len(), |end| end + usize::from(!is_unclosed));
            self.text.consume(taken);
            let Scanner { row, line, is_in_array, lines_passed, .. } = &mut self.scanner;
            if end.is_some() || taken == 0 && !row.is_empty() {
                *is_in_array &= end.is_some();
                return Ok(Some(record(*line, std::mem::take(row))));
            }
            if taken == 0 {
                let content =
                    Err("the array does not close, so the file may be cut short".to_owned());
                let cut_short = Record { line: *lines_passed + 1, text: Vec::new(), content };
                return Ok(std::mem::take(is_in_array).then_some(cut_short));
            }
        }
    }
}

impl Scanner {
    /// Within an object, only a colon comes before another. Else this is the next row, and the
    /// current one lacks a bracket.
    fn gives_up_before(&mut self, byte: u8) -> bool {
        let is_in_object = self.depth == 1 && !self.is_in_string && self.row.starts_with(b"{");
        let gives_up = is_in_object && byte == b'{' && self.previous != b':';
        if gives_up {
            self.depth = 0;
        } else if !self.is_in_string && !byte.is_ascii_whitespace() {
            self.previous = byte;
        }
        gives_up
    }

    fn ends_row(&mut self, byte: u8) -> bool {
        let line = self.lines_passed + 1;
        self.lines_passed += u64::from(byte == b'\n');
        if self.depth == 0 && !self.is_in_string {
            let is_between = match byte {
                b'[' if !self.is_in_array && self.row.is_empty() => {
                    !std::mem::replace(&mut self.is_in_array, true)
                }
                b']' if self.is_in_array => std::mem::take(&mut self.is_in_array),
                b',' | b'\n' => true,
                _ => byte.is_ascii_whitespace() && self.row.is_empty(),
            };
            if is_between {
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
            // No string spans lines, so a missing quote does not turn the rest inside out.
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
