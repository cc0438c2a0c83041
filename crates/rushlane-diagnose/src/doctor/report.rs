//! The output of an examination.

use serde::Serialize;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Data is wrong or can be lost, or a traffic spike will cause failures.
    Serious,
    /// It costs speed or safety margin.
    Warning,
}

/// Something that is wrong.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// A stable name for its kind.
    pub code: &'static str,
    /// What it is about.
    pub subject: String,
    /// The evidence.
    pub detail: String,
    /// Commands for mongosh or a shell, one per line, or a description of what to change.
    pub fix: String,
}

/// A check that was skipped or did not finish.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unchecked {
    /// What was to be checked.
    pub check: String,
    /// Why it was not checked.
    pub reason: String,
}

/// The result of an examination.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// The problems that were found, with the serious ones first.
    pub findings: Vec<Finding>,
    /// The checks that did not finish. There may be further problems in these areas.
    pub unchecked: Vec<Unchecked>,
}

/// Formats a size for a finding's text.
pub fn megabytes(bytes: f64) -> String {
    format!("{:.1} MB", bytes / 1e6)
}
