//! Finds the totals and notes in a column of codes. A buyer would otherwise be given one as a coupon.
//!
//! A code may be any text, so a cell is in doubt only if it is also unlike the file's other codes.

use std::collections::HashSet;

use rushlane_ingest::{is_surely_a_note, starts_as_total};

/// The codes that look like a total or a note, and unlike the others.
pub(super) fn find_remarks(codes: &[String]) -> HashSet<String> {
    let mut remarks = HashSet::new();
    for is_remark in [starts_as_total, may_be_note] {
        let (doubtful, others): (Vec<_>, Vec<_>) = codes.iter().partition(|code| is_remark(code));
        if (1..=others.len()).contains(&doubtful.len()) {
            let shapes: HashSet<_> = others.into_iter().map(|code| Shape::of(code)).collect();
            remarks.extend(
                doubtful.into_iter().filter(|it| !shapes.contains(&Shape::of(it))).cloned(),
            );
        }
    }
    remarks
}

fn may_be_note(code: &str) -> bool {
    let is_chinese = |letter| ('\u{4e00}'..='\u{9fff}').contains(&letter);
    is_surely_a_note(code, true) || code.contains(is_chinese)
}

/// What the codes from one generator have in common.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    length: usize,
    is_ascii: bool,
    has_lowercase: bool,
    has_digit: bool,
    has_space: bool,
}

impl Shape {
    fn of(code: &str) -> Self {
        Self {
            length: code.chars().count(),
            is_ascii: code.is_ascii(),
            has_lowercase: code.contains(char::is_lowercase),
            has_digit: code.contains(char::is_numeric),
            has_space: code.contains(char::is_whitespace),
        }
    }
}
