//! CSV and its kin.
//!
//! The usual parsers let one unclosed quote swallow the rest of the file. This one gives up only
//! the line on which such a quote opens.

use std::io;

use super::lines::{Line, Lines, MAX_ROW_BYTES};
use super::row::{Content, Record, UNDECODABLE};

pub struct Delimited {
    pub lines: Lines,
    pub delimiter: u8,
    /// How many cells a row must have. `None` while that is being found out.
    pub width: Option<usize>,
    /// Whether spaces around a cell without quotes are only padding.
    pub is_spaced: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    AtCell,
    Bare,
    Quoted,
    AfterQuote,
}

struct Cells {
    done: Vec<Vec<u8>>,
    current: Vec<u8>,
    state: State,
    is_spaced: bool,
}

impl Cells {
    /// Returns `false` if text follows a closing quote.
    fn feed(&mut self, line: &[u8], delimiter: u8) -> bool {
        for &byte in line {
            match (self.state, byte) {
                (State::Quoted, b'"') => self.state = State::AfterQuote,
                (State::Quoted, _) => self.current.push(byte),
                (_, b'\r' | b'\n') => {}
                _ if byte == delimiter => self.end_cell(),
                (State::AtCell, b'"') => (self.state, self.current) = (State::Quoted, Vec::new()),
                (State::AfterQuote, b'"') => {
                    self.current.push(byte);
                    self.state = State::Quoted;
                }
                (State::AfterQuote, b' ') => {}
                (State::AfterQuote, _) => return false,
                (State::AtCell, b' ') => self.current.push(byte),
                (State::AtCell | State::Bare, _) => {
                    self.current.push(byte);
                    self.state = State::Bare;
                }
            }
        }
        true
    }

    fn end_cell(&mut self) {
        let cell = std::mem::take(&mut self.current);
        let is_padded = self.is_spaced && self.state != State::AfterQuote;
        self.done.push(if is_padded { cell.trim_ascii().to_vec() } else { cell });
        self.state = State::AtCell;
    }
}

impl Delimited {
    /// A reader that knows nothing of the table yet.
    pub fn new(lines: Lines, delimiter: u8) -> Self {
        Self { lines, delimiter, width: None, is_spaced: false }
    }

    /// The next row that is not blank.
    pub fn next(&mut self) -> io::Result<Option<Record>> {
        while let Some(first) = self.lines.next()? {
            let mut more = Vec::new();
            let mut cells = self.read(&first, &mut more)?;
            if cells.is_err() && !more.is_empty() {
                self.lines.put_back(std::mem::take(&mut more));
                cells = self
                    .read_bare(&first)
                    .ok_or_else(|| "a quote opens and does not close".to_owned());
            }
            if !cells.as_ref().is_ok_and(|cells| cells.iter().all(|cell| cell.trim().is_empty())) {
                let text = more.into_iter().fold(first.bytes, |mut text, line| {
                    text.extend(line.bytes);
                    text
                });
                return Ok(Some(Record {
                    line: first.number,
                    text,
                    content: cells.map(Content::Cells),
                }));
            }
        }
        Ok(None)
    }

    fn read(
        &mut self,
        first: &Line,
        more: &mut Vec<Line>,
    ) -> io::Result<Result<Vec<String>, String>> {
        if first.is_too_long() {
            return Ok(Err("it is far over the limit of 16 MiB".to_owned()));
        }
        let mut cells = Cells {
            done: Vec::new(),
            current: Vec::new(),
            state: State::AtCell,
            is_spaced: self.is_spaced,
        };
        let (mut is_sound, mut bytes) = (cells.feed(&first.bytes, self.delimiter), 0);
        while is_sound && cells.state == State::Quoted && bytes < MAX_ROW_BYTES {
            let Some(line) = self.lines.next()? else { break };
            is_sound = cells.feed(&line.bytes, self.delimiter);
            bytes += line.bytes.len() + size_of::<Line>();
            more.push(line);
        }
        if !is_sound || cells.state == State::Quoted {
            let bare = self.read_bare(first).filter(|_| more.is_empty());
            return Ok(
                bare.ok_or_else(|| "a quote does not close at the end of its cell".to_owned())
            );
        }
        cells.end_cell();
        Ok(self.finish(cells.done))
    }

    /// Many programs write tab-separated text without quoting, and then a quote is only a quote.
    fn read_bare(&self, line: &Line) -> Option<Vec<String>> {
        let end = line.bytes.iter().rposition(|byte| !matches!(byte, b'\r' | b'\n'))?;
        let cells = line.bytes[..=end].split(|&byte| byte == b'\t').map(<[u8]>::to_vec);
        self.finish(cells.collect()).ok().filter(|_| self.delimiter == b'\t')
    }

    fn finish(&self, mut cells: Vec<Vec<u8>>) -> Result<Vec<String>, String> {
        let width = self.width.unwrap_or(cells.len());
        while cells.len() > width && cells.last().is_some_and(|cell| cell.trim_ascii().is_empty()) {
            cells.pop();
        }
        if cells.len() != width && !cells.iter().all(|cell| cell.trim_ascii().is_empty()) {
            return Err(format!("it has {} cells, and the header has {width}", cells.len()));
        }
        cells
            .into_iter()
            .map(|cell| String::from_utf8(cell).map_err(|_| UNDECODABLE.to_owned()))
            .collect()
    }
}
