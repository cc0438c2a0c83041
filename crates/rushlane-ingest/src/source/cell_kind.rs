//! What a cell looks like. That tells a table's data from its header and its notes.

const NOTE_STARTS: [&str; 10] = ["#", "*", "※", "--", "==", "(", "（", "[", "†", "©"];

/// The kind of a cell's text. It is much coarser than a column's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CellKind {
    Blank,
    /// A number that may also name a column.
    Year,
    Number,
    Date,
    /// An e-mail address, or an id such as `A-1001`.
    Code,
    Text,
}

impl CellKind {
    pub fn of(cell: &str) -> Self {
        let text = cell.trim();
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        let has_only = |text: &str, others: &str| {
            text.chars().all(|it| it.is_ascii_digit() || others.contains(it))
        };
        let undecorated = text.trim_matches(|it| "+-()% ¥￥$€£元".contains(it));
        match text {
            "" | "-" | "--" | "/" | "NA" | "N/A" | "NaN" | "null" | "NULL" | "\\N" => Self::Blank,
            _ if text.len() == 4 && matches!(text.parse(), Ok(1900..=2100)) => Self::Year,
            _ if digits > 0 && has_only(undecorated, ".,") => Self::Number,
            _ if digits >= 4 && has_only(text, "-/.:+ TZ年月日时分秒") => Self::Date,
            _ if (digits >= 3 || text.contains('@')) && !text.contains(' ') => Self::Code,
            _ => Self::Text,
        }
    }

    /// Whether it is a number or a date.
    pub fn is_value(self) -> bool {
        matches!(self, Self::Year | Self::Number | Self::Date)
    }
}

pub fn is_filled(cell: &str) -> bool {
    !cell.trim().is_empty()
}

/// Whether a cell starts like a note, or is a label with a colon, as in `Source: census`.
pub fn is_marked_as_note(cell: &str) -> bool {
    let text = cell.trim();
    let has_label = text.split_once([':', '：']).is_some_and(|(label, rest)| {
        !label.ends_with(|it: char| it.is_ascii_digit()) && !rest.starts_with("//")
    });
    has_label || NOTE_STARTS.iter().any(|start| text.starts_with(start))
}

/// Whether a cell is prose, or starts like a footnote. A name such as `Mission: Impossible` is neither,
/// unless a blank line sets it apart from the data.
pub fn is_surely_a_note(cell: &str, is_set_apart: bool) -> bool {
    const LABELS: [&str; 10] = [
        "note",
        "notes",
        "source",
        "sources",
        "注",
        "备注",
        "说明",
        "来源",
        "数据来源",
        "资料来源",
    ];
    let text = cell.trim();
    let label = text.split_once([':', '：']).map(|(label, _)| label.trim().to_lowercase());
    let is_prose = text.split(' ').nth(2).is_some()
        || text.chars().filter(|it| !it.is_ascii()).nth(7).is_some();
    match label {
        _ if is_set_apart => is_prose || is_marked_as_note(text),
        Some(label) if LABELS.contains(&label.as_str()) => true,
        _ => NOTE_STARTS.iter().any(|start| text.starts_with(start)),
    }
}
