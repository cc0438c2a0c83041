//! Reads coupon codes from one column, or from a plain list without a header.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use rushlane::sale::NewCodes;
use rushlane_ingest::TextTable;
use serde::Serialize;

use super::remarks::{HEADINGS, find_remarks, heading_below_title};
use super::sheet::{Findings, SheetOptions, find_column, identifier, read_rows};

const MAX_CODES: usize = 1_000_000;

/// The codes of a file.
#[derive(Serialize)]
pub struct Codes {
    /// The codes that can be used, each once.
    pub codes: Vec<String>,
    /// Everything else about the file.
    #[serde(flatten)]
    pub findings: Findings,
}

/// Reads the column that `options` names, or else one with a usual heading, or else a list of one column.
pub fn read_codes(path: &Path, options: &SheetOptions) -> anyhow::Result<Codes> {
    let (table, column, read) = find_codes(path, options)?;
    // Remarks are found by comparing all the codes. If there are any, a second reading reports their lines.
    let remarks = find_remarks(&read.codes);
    if remarks.is_empty() { Ok(read) } else { read_column(&table, column, &remarks) }
}

/// The table, its column of codes, and everything in that column that is valid as a code.
fn find_codes(path: &Path, options: &SheetOptions) -> anyhow::Result<(TextTable, usize, Codes)> {
    let read = |table, column| {
        read_column(&table, column, &HashSet::new()).map(|codes| (table, column, codes))
    };
    let as_list = || read(options.open(path, Some(vec!["code".to_owned()]))?, 0);
    if options.header_line == Some(0) {
        return as_list();
    }
    let with_header = options.open(path, None).and_then(|table| {
        let column = choose_column(table.names(), options)
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok((table, column))
    });
    let error = match with_header {
        Ok((table, column)) => return read(table, column),
        Err(error) if options.header_line.is_some() || options.column.is_some() => {
            return Err(error);
        }
        Err(error) => error,
    };
    let (table, column, list) = as_list()?;
    if let Some(heading) = heading_below_title(&list.codes) {
        return find_codes(
            path,
            &SheetOptions { column: Some(heading.clone()), ..options.clone() },
        );
    }
    // The rows of a table with several columns are all malformed as a list.
    if list.findings.problem_count > list.codes.len()
        && !list.findings.problems[0].reason.contains("rounded")
    {
        return Err(error);
    }
    if let [first, rest @ ..] = &list.codes[..]
        && may_be_heading(first, rest)
    {
        bail!(
            "the first line of {}, {first:?}, may be a heading or a code; give --header-line 1 if it is a heading, \
             or --header-line 0 if the file has none",
            path.display()
        );
    }
    Ok((table, column, list))
}

fn choose_column(names: &[String], options: &SheetOptions) -> anyhow::Result<usize> {
    if let Some(name) = &options.column {
        return find_column(names, &[name])?
            .with_context(|| format!("it has no column {name:?}, only {names:?}"));
    }
    let column = find_column(names, HEADINGS)?;
    ensure!(
        column.is_some() || names.len() == 1 && options.header_line.is_some(),
        "none of its columns {names:?} is named code; choose one with --column"
    );
    Ok(column.unwrap_or(0))
}

/// A heading that became a code would be given to a buyer. So the first line is in doubt if it has no digit and
/// differs from the rest in length or in case, or if it is in another script.
fn may_be_heading(first: &str, rest: &[String]) -> bool {
    let rest = &rest[..rest.len().min(100)];
    let has_digit = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit());
    rest.iter().all(|code| code.len() != first.len()) && !has_digit(first) && !rest.is_empty()
        || !first.is_ascii() && rest.iter().any(|code| code.is_ascii())
        || !has_digit(first)
            && first.chars().any(char::is_lowercase)
            && rest.iter().any(|code| !code.chars().any(char::is_lowercase))
}

/// The cells that are among `remarks` are refused.
fn read_column(
    table: &TextTable,
    column: usize,
    remarks: &HashSet<String>,
) -> anyhow::Result<Codes> {
    let (mut seen, mut repeats) = (HashSet::new(), 0);
    let (codes, mut findings) = read_rows(table, MAX_CODES, |_, cells| {
        let code = cells
            .get(column)
            .map(|cell| cell.trim())
            .filter(|it| !it.is_empty())
            .ok_or("the code is blank")?;
        let code = identifier(code, table)?;
        NewCodes::check_code(code).map_err(|rejection| rejection.to_string())?;
        if remarks.contains(code) {
            return Err(format!(
                "{code:?} looks like a heading, a total or a note; remove it, or load it from a file of \
                 its own if it is a code"
            ));
        }
        let is_new = seen.insert(code.to_owned());
        repeats += usize::from(!is_new);
        Ok(is_new.then(|| code.to_owned()))
    })?;
    if repeats > 0 {
        findings
            .notices
            .push(format!("codes that repeat an earlier line were left out: {repeats}"));
    }
    Ok(Codes { codes, findings })
}
