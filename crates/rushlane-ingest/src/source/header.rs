//! Finds the row that names a table's columns, or says why that is ambiguous.

use anyhow::{bail, ensure};

use super::cell_kind::{CellKind, is_filled, is_marked_as_note};
use super::sample::{Sample, SampledRow};
use super::units;

/// The index of the header in a sample that is not empty. `by_names` is the result of [`find_by_names`], and
/// `samples` has the sample of each delimiter.
pub fn find(sample: &Sample, by_names: Option<usize>, samples: &[Sample]) -> anyhow::Result<usize> {
    let index = match by_names {
        Some(index) => index,
        None => {
            samples.iter().try_for_each(|other| check_no_later_table(sample, other))?;
            let index = first_after_titles(sample);
            check_no_later_header(sample, index)?;
            check_guess(sample, index)?
        }
    };
    check_one_line(sample, index)?;
    Ok(index)
}

/// The index of the first row that has all the `expected` names, if there are any.
pub fn find_by_names(sample: &Sample, expected: &[String]) -> Option<usize> {
    let has_names = |row: &SampledRow| {
        expected.iter().all(|name| row.cells.iter().any(|cell| cell.trim() == name))
    };
    sample.rows.iter().position(has_names).filter(|_| !expected.is_empty())
}

/// The number of columns that several rows use. Trailing delimiters and stray cells do not count.
fn used_columns(sample: &Sample, width: usize) -> usize {
    let is_used = |column: &usize| {
        let rows = sample.rows.iter().filter(|row| row.cells.len() == width);
        rows.filter(|row| row.is_filled_at(*column)).nth(1).is_some()
    };
    (0..width).filter(is_used).count()
}

fn first_after_titles(sample: &Sample) -> usize {
    let width = sample.shape().width;
    let used = used_columns(sample, width);
    let Some(first) = sample.rows.iter().position(|row| !is_title(row, width, used)) else {
        return 0;
    };
    // A row such as `Account,123` is too full for a title, but a fuller row of names may follow it.
    let (row, filled) = (&sample.rows[first], sample.rows[first].filled_cells());
    let is_short = row.is_filled_at(0) && !(filled..width).any(|column| row.is_filled_at(column));
    let fuller =
        (first..sample.rows.len()).find(|&index| sample.rows[index].filled_cells() > filled);
    let is_header = |&index: &usize| {
        let row = &sample.rows[index];
        row.cells.len() == width && row.has_only_names() && sample.names_values(index)
    };
    fuller.filter(|index| is_short && is_header(index)).unwrap_or(first)
}

/// Whether a row looks like a title or a comment. A spreadsheet pads a title with empty cells, so only
/// the filled cells count.
fn is_title(row: &SampledRow, width: usize, used: usize) -> bool {
    let (Some(first), filled) = (row.cells.first(), row.filled_cells()) else { return false };
    let is_comment = first.starts_with('#') && row.cells.len() != width;
    let is_label = first.trim_end().ends_with([':', '：']) && filled < width;
    is_comment
        || is_label
        || filled == 1 && is_filled(first) && used > 1
        || filled * 2 < used
        || filled * 2 <= width && row.cells.len() < width
}

/// Checks the first row that is no title, and returns the header's index.
fn check_guess(sample: &Sample, index: usize) -> anyhow::Result<usize> {
    let row = &sample.rows[index];
    let line = row.line;
    // A header whose cells are mostly blank looks like a title.
    let above = index.checked_sub(1).map(|index| &sample.rows[index]).filter(|above| {
        let is_like_header = !above.is_filled_at(0) || above.filled_cells() > 1;
        above.line + 1 == line
            && above.cells.len() == row.cells.len()
            && is_like_header
            && !above.cells.iter().any(|cell| is_marked_as_note(cell))
    });
    if looks_like_data(sample, index) {
        ensure!(
            above.is_some_and(SampledRow::has_only_names),
            "line {line} looks like data, and not like a header; give the header's line with \
             --header-line or, in an import, name the columns with --fields"
        );
        return Ok(index - 1);
    }
    if let Some(above) = above.filter(|above| !above.is_filled_at(0) || spans(above, row)) {
        bail!(ambiguous_lines(above.line, line));
    }
    let table_rows = sample.rows[index..].iter().filter(|it| it.cells.len() == row.cells.len());
    ensure!(
        index <= table_rows.count() + 2 || sample.names_values(index),
        "its table seems to begin only on line {line}; give --header-line {line}, or the line of \
         the real header"
    );
    Ok(index)
}

fn check_one_line(sample: &Sample, index: usize) -> anyhow::Result<()> {
    if let [upper, lower, _, ..] = &sample.rows[index..] {
        let names_groups = covers(upper, lower)
            && sample.names_values(index + 1)
            && !units::is_row_of_units(sample, index + 1);
        ensure!(!spans(upper, lower) && !names_groups, ambiguous_lines(upper.line, lower.line));
    }
    Ok(())
}

fn ambiguous_lines(upper: u64, lower: u64) -> String {
    format!(
        "its header may be on line {upper}, on line {lower} or on both; give --header-line with one of \
         them or, in an import, --header-line {upper}-{lower} to join their names"
    )
}

/// Whether two rows look like a header with merged cells: each has a name where the other is blank.
fn spans(upper: &SampledRow, lower: &SampledRow) -> bool {
    let is_merged_down = |column| upper.is_filled_at(column) && !lower.is_filled_at(column);
    covers(upper, lower) && (0..upper.cells.len()).any(is_merged_down)
}

/// Whether a name in the upper row seems to cover several in the lower one.
fn covers(upper: &SampledRow, lower: &SampledRow) -> bool {
    let is_merged_across = |column: usize| {
        !upper.is_filled_at(column) && lower.is_filled_at(column) && lower.is_filled_at(column - 1)
    };
    upper.filled_cells() > 1
        && lower.has_only_names()
        && (1..lower.cells.len()).any(is_merged_across)
}

/// Whether a row has cells of the same kind as those below it, and none that names a column of values.
fn looks_like_data(sample: &Sample, index: usize) -> bool {
    let row = &sample.rows[index];
    let fits_column = |(column, cell): (usize, &String)| {
        let repeats_cell =
            |other: &&SampledRow| other.cells.get(column) == Some(cell) && other.cells != row.cells;
        match (CellKind::of(cell), sample.kind_below(index, column)) {
            (CellKind::Blank, _) => false,
            (CellKind::Text, _) => sample.rows_below(index).filter(repeats_cell).nth(1).is_some(),
            // A name such as `sha256` is shorter than the codes below it.
            (CellKind::Code, CellKind::Code) => {
                let is_as_long = |other: &SampledRow| {
                    other.cells.get(column).is_some_and(|it| it.len() == cell.len())
                };
                cell.contains('@') || sample.rows_below(index).any(is_as_long)
            }
            (CellKind::Number, CellKind::Year) => true,
            (CellKind::Number | CellKind::Date, CellKind::Blank) => index + 1 == sample.rows.len(),
            (own, below) => own == below,
        }
    };
    row.cells.iter().enumerate().any(fits_column) && !sample.names_values(index)
}

/// Fails if a wider table begins after the last row of the one that was chosen, which may then be a preamble.
fn check_no_later_table(chosen: &Sample, other: &Sample) -> anyhow::Result<()> {
    let width = chosen.shape().width;
    let end = chosen.rows.iter().rfind(|row| row.cells.len() == width).map_or(0, |row| row.line);
    let starts_table = |&index: &usize| {
        let (row, next) = (&other.rows[index], &other.rows[index + 1]);
        row.line > end
            && row.cells.len() > width
            && row.cells.len() == next.cells.len()
            && row.has_only_names()
            && other.names_values(index)
    };
    if let Some(index) = (0..other.rows.len().saturating_sub(1)).find(starts_table) {
        bail!(another_table(other.rows[index].line));
    }
    Ok(())
}

/// Fails if a blank line and another header follow the rows under the header at `index`, which may then be a
/// preamble.
fn check_no_later_header(sample: &Sample, index: usize) -> anyhow::Result<()> {
    let starts_table = |&later: &usize| {
        let [before, row, next] = [later - 1, later, later + 1].map(|it| &sample.rows[it]);
        row.follows_blank
            && !next.follows_blank
            && before.line > sample.rows[index].line
            && row.cells != sample.rows[index].cells
            && row.cells.len() == next.cells.len()
            && row.filled_cells() > 1
            && row.has_only_names()
            && sample.names_values(later)
    };
    match (index + 1..sample.rows.len().saturating_sub(1)).find(starts_table) {
        Some(later) => bail!(another_table(sample.rows[later].line)),
        None => Ok(()),
    }
}

fn another_table(line: u64) -> String {
    format!("another table begins on line {line}; give --header-line with the line of the header")
}

/// The names in a header of one or more rows. A name in an upper row also covers the blank cells to its
/// right, as a merged cell does.
pub fn names(rows: &[SampledRow]) -> Vec<String> {
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let mut parts = vec![""; rows.len()];
    let name = |column: usize| {
        let cells =
            Vec::from_iter(rows.iter().map(|row| row.cells.get(column).map_or("", |it| it.trim())));
        let Some(top) = cells.iter().position(|cell| !cell.is_empty()) else {
            return String::new();
        };
        parts[top..].copy_from_slice(&cells[top..]);
        Vec::from_iter(parts.iter().copied().filter(|part| !part.is_empty())).join(" ")
    };
    (0..width).map(name).collect()
}
