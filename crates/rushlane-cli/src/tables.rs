//! Shows the API's objects to people.

use comfy_table::{CellAlignment, Table, presets};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::output;

/// What stands for a value that is not set.
const NONE: &str = "-";

/// Prints aligned rows. A heading that starts with `>` marks a column of numbers.
pub fn print(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> anyhow::Result<()> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows);
    if headings.iter().any(|heading| !heading.is_empty()) {
        table.set_header(headings.iter().map(|heading| heading.trim_start_matches('>')));
    }
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    output::line(table.trim_fmt())
}

/// Prints one name and its value on each line.
pub fn print_fields<const N: usize>(fields: [(&str, String); N]) -> anyhow::Result<()> {
    print(&["", ""], fields.map(|(name, value)| vec![name.to_owned(), value]))
}

/// A count has thousands separators, and text cannot control the terminal.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => NONE.to_owned(),
        Value::String(text) => output::printable(text),
        other => {
            other.as_u64().map_or_else(|| output::printable(&other.to_string()), output::count)
        }
    }
}

pub fn timestamp(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// A time with its date and its offset.
pub fn time(value: &Value, zone: &TimeZone) -> String {
    let show = |time: Timestamp| {
        time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M:%S %:z").to_string()
    };
    timestamp(value).map_or_else(|| NONE.to_owned(), show)
}

/// An amount in major units.
pub fn amount(value: &Value, scale: u64) -> String {
    value.as_i64().map_or_else(|| NONE.to_owned(), |units| output::decimal(units.into(), scale))
}
