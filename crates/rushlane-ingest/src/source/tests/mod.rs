//! Files in, documents out, with no server.

mod files;
mod fuzzed;
mod types;

use std::io::Write;

use mongodb::bson::{Bson, DateTime, Document, doc};

use super::*;
use crate::types::{Role, Schema};
use crate::{ColumnType, TypeOptions};

/// Each row's document, or its line and the reason.
type Rows = Vec<Result<Document, (u64, String)>>;

fn read_with(
    bytes: &[u8],
    stated: &[(&str, &str)],
    key: (&str, &[&'static str]),
) -> anyhow::Result<Rows> {
    read_as(Role::Key, bytes, stated, key)
}

/// `key` is the column with the role, and its types in the collection.
fn read_as(
    role: Role,
    bytes: &[u8],
    stated: &[(&str, &str)],
    key: (&str, &[&'static str]),
) -> anyhow::Result<Rows> {
    read_told(&ReadOptions::default(), role, bytes, stated, key)
}

fn read_told(
    told: &ReadOptions,
    role: Role,
    bytes: &[u8],
    stated: &[(&str, &str)],
    key: (&str, &[&'static str]),
) -> anyhow::Result<Rows> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    let zone = TimeZone::get("Asia/Shanghai")?;
    let sources = [Source::open(file.path(), told, &zone)?];
    let stated =
        stated.iter().map(|(name, kind)| ((*name).to_owned(), kind.parse::<ColumnType>().unwrap()));
    let names_have_types = bytes.starts_with(b"typed.");
    let options =
        TypeOptions { stated: stated.collect(), names_have_types, ignores_blanks: false, zone };
    let roles = Vec::from_iter((!key.0.is_empty()).then(|| (key.0.to_owned(), role)));
    let sample = key.1.contains(&"string").then_some("2026-01-05 23:00:00");
    let schema = Schema::infer(
        &sources,
        options,
        &roles,
        |name| if name == key.0 { key.1 } else { &[] },
        sample,
    )?;
    let mut rows = Vec::new();
    sources[0].read(|record| {
        rows.push(
            record
                .content
                .and_then(|it| schema.document(0, it, &record.text))
                .map_err(|reason| (record.line, reason)),
        );
        Ok(true)
    })?;
    Ok(rows)
}

fn read(bytes: impl AsRef<[u8]>) -> Rows {
    read_with(bytes.as_ref(), &[], ("", &[])).unwrap()
}

fn decimal(text: &str) -> Bson {
    Bson::Decimal128(text.parse().unwrap())
}

fn column(rows: &Rows) -> Vec<Bson> {
    rows.iter().map(|row| row.as_ref().unwrap().get("a").unwrap().clone()).collect()
}

fn without_header(has_decimal_comma: bool) -> ReadOptions {
    let fields = Some(vec!["b".to_owned(), "a".to_owned()]);
    ReadOptions { fields, has_decimal_comma, ..ReadOptions::default() }
}
