//! Finds *remarks* in a column of codes: headings, totals and notes. A buyer would otherwise get one as a coupon.
//!
//! A code may be any text, so a cell is in doubt only if it is also unlike the file's other codes.

use std::collections::HashSet;

use rushlane_ingest::{is_surely_a_note, starts_as_total};

use super::sheet::matches_heading;

/// The usual headings of a column of codes.
pub(super) const HEADINGS: &[&str] = &[
    "code",
    "codes",
    "coupon",
    "coupon_code",
    "voucher_code",
    "券码",
    "兑换码",
    "优惠码",
    "优惠券码",
    "卡密",
];

/// A usual heading that has nothing but a title or notes above it.
pub(super) fn heading_below_title(cells: &[String]) -> Option<&String> {
    let is_title = |cell: &str| may_be_note(cell) || cell.contains(char::is_whitespace);
    cells.iter().find(|cell| is_heading(cell) || !is_title(cell)).filter(|cell| is_heading(cell))
}

/// The codes that look like a remark, and unlike the others.
pub(super) fn find_remarks(codes: &[String]) -> HashSet<String> {
    let mut remarks = HashSet::new();
    for is_remark in [is_heading, starts_as_total, may_be_note] {
        let (doubtful, others): (Vec<_>, Vec<_>) = codes.iter().partition(|code| is_remark(code));
        // If most cells look like this, it is how the codes are written.
        if (1..=others.len()).contains(&doubtful.len()) {
            let shapes: HashSet<_> = others.into_iter().map(|code| Shape::of(code)).collect();
            remarks.extend(
                doubtful.into_iter().filter(|it| !shapes.contains(&Shape::of(it))).cloned(),
            );
        }
    }
    remarks
}

fn is_heading(cell: &str) -> bool {
    matches_heading(cell, HEADINGS)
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
