//! What the user should know about the rows of a table that may not be data.

use std::fmt;

/// A finding about some rows. Its `Display` gives no advice, because only `import` has the flag to advise.
pub(crate) enum RowNotice {
    /// This line was left out as a row of units.
    Units(u64),
    /// The lines from this one, which has this text, were left out as totals or notes.
    Footer(u64, String),
    /// This line looks like a total, but has data after it.
    InnerTotal(u64),
    /// This line is the last row of data, but could also be a note or a total.
    DoubtfulEnd(u64),
}

impl RowNotice {
    /// The notice, with the flag that makes an import treat the line the other way.
    pub fn with_advice(&self, first_data_line: u64) -> String {
        let flag = format!("--data-lines {first_data_line}-");
        match self {
            Self::Units(_) => format!("{self}; to import it, give {flag}"),
            Self::Footer(..) => format!("{self}; to import them, give {flag}"),
            Self::InnerTotal(_) => self.to_string(),
            Self::DoubtfulEnd(line) => format!("{self}; to leave it out, give {flag}{}", line - 1),
        }
    }
}

impl fmt::Display for RowNotice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Units(line) => write!(formatter, "line {line} was left out as a row of units"),
            Self::Footer(line, text) => write!(
                formatter,
                "the lines from {line} ({text:.40}) to the end were left out as totals or notes"
            ),
            Self::InnerTotal(line) => write!(
                formatter,
                "line {line} looks like a total, but was read as data, because more data follows it"
            ),
            Self::DoubtfulEnd(line) => {
                write!(formatter, "line {line} was read as data, but may be a note or a total")
            }
        }
    }
}
