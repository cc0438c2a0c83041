//! Decides the columns' names and types, and converts rows to documents.

mod column;
mod dates;
mod profile;

use std::collections::BTreeMap;

use anyhow::{Context, anyhow, bail, ensure};
use jiff::tz::TimeZone;
use mongodb::bson::{Bson, Document};

pub use column::ColumnType;
pub(crate) use profile::Role;

use crate::field_path::{field_mut, get_field, split_path};
use rushlane_mongo::json;
use crate::source::{Format, RowContent, Source};
use column::{is_null_marker, with_decimal_point};
use dates::IsoFormat;
use profile::{ColumnProfile, is_plain_integer};

/// The user's settings for the columns' types.
#[derive(Clone)]
pub struct TypeOptions {
    /// The types that the user has given, by column name. The other columns' types are inferred.
    pub explicit_types: BTreeMap<String, ColumnType>,
    /// Whether column names end in their type, as in `zip.string()`.
    pub names_have_types: bool,
    /// Whether to omit the field for a cell that has no value.
    pub ignores_blanks: bool,
    /// The time zone of times that have no offset.
    pub zone: TimeZone,
}

/// The columns of all sources. A name has the same type in every source, so that keys match across
/// files.
pub(crate) struct Schema {
    options: TypeOptions,
    /// The columns of each source, in the order of its cells. A column with neither a name nor
    /// values is `None`.
    columns: Vec<Vec<Option<Column>>>,
    pub types: BTreeMap<String, ColumnType>,
    pub rows: u64,
    /// Columns that would be numbers if their commas were decimal.
    pub comma_columns: Vec<String>,
    /// If the order column holds dates that are stored as text, the format that they must all have.
    iso_format: Option<IsoFormat>,
}

/// How the cells of one column of one source become a field.
struct Column {
    name: String,
    kind: ColumnType,
    role: Role,
    has_decimal_comma: bool,
}

impl Schema {
    /// Infers the types by reading every source once. `roles` names the columns that the import
    /// needs. `stored_types` returns the types that a key or order field has in the collection, and
    /// `stored_order_sample` is a string that the collection holds in the order field.
    pub fn infer<'a>(
        sources: &[Source],
        mut options: TypeOptions,
        roles: &[(String, Role)],
        stored_types: impl Fn(&str) -> &'a [&'static str],
        stored_order_sample: Option<&str>,
    ) -> anyhow::Result<Self> {
        let (mut profiles, mut fields, mut rows) =
            (BTreeMap::<String, ColumnProfile>::new(), Vec::new(), 0);
        for source in sources {
            let names =
                field_names(source, &mut options, roles).with_context(|| source.name.clone())?;
            let mut source_profiles: Vec<_> =
                names.iter().map(|name| profiles.remove(name).unwrap_or_default()).collect();
            for (name, profile) in names.iter().zip(&mut source_profiles) {
                profile.role = role_of(name, roles);
                profile.has_decimal_comma = source.has_decimal_comma;
            }
            source.read(|row| {
                if let Ok(RowContent::Cells(cells)) = &row.content {
                    source_profiles
                        .iter_mut()
                        .zip(cells)
                        .for_each(|(profile, cell)| profile.add(cell));
                }
                rows += 1;
                Ok(true)
            })?;
            let columns = names.iter().zip(source.names()).zip(&source_profiles);
            let used = columns.map(|((name, heading), it)| {
                (!heading.is_empty() || !it.is_blank()).then(|| name.clone())
            });
            fields.push(used.collect::<Vec<_>>());
            profiles.extend(names.into_iter().zip(source_profiles));
        }
        profiles.retain(|name, _| fields.iter().flatten().flatten().any(|used| used == name));
        let has_only_tables = !profiles.is_empty() && fields.iter().all(|it| !it.is_empty());
        if let Some(unknown) =
            options.explicit_types.keys().find(|it| has_only_tables && !profiles.contains_key(*it))
        {
            bail!("a type is given for {unknown:?}, but there is no such column");
        }
        let (mut types, mut comma_columns, mut iso_format) =
            (options.explicit_types.clone(), Vec::new(), None);
        let has_workbook = sources.iter().any(|it| it.format == Format::Xlsx);
        for (name, profile) in
            profiles.into_iter().filter(|(name, _)| !options.explicit_types.contains_key(name))
        {
            if let Some(ambiguity) = profile.ambiguity() {
                bail!("{name} {ambiguity}");
            }
            let decided = profile.choose_type(stored_types(&name)).map_err(|inferred| {
                let stored = stored_types(&name).join(" or ");
                anyhow!(
                    "the key field {name} has the type {inferred} in the file, but {stored} in the collection, so \
                     every row would be a new document; nothing was written. If they are the same keys, \
                     convert them with --column {name}=TYPE"
                )
            })?;
            if profile.suggests_decimal_comma() && !has_workbook {
                comma_columns.push(name.clone());
            }
            if decided == ColumnType::String && profile.orders_by_date() {
                iso_format = stored_order_sample
                    .and_then(IsoFormat::of)
                    .or(profile.iso_format)
                    .or_else(|| IsoFormat::of("2026-01-05"));
            }
            types.insert(name, decided);
        }
        let columns = sources.iter().zip(fields).map(|(source, names)| {
            let column = |name: String| Column {
                kind: types[&name].clone(),
                role: role_of(&name, roles),
                has_decimal_comma: source.has_decimal_comma,
                name,
            };
            names.into_iter().map(|name| name.map(column)).collect()
        });
        Ok(Self { columns: columns.collect(), options, types, rows, comma_columns, iso_format })
    }

    /// Converts a row to a document. `source` is the index of the row's source.
    pub fn document(
        &self,
        source: usize,
        content: RowContent,
        text: &[u8],
    ) -> Result<Document, String> {
        let mut document = Document::new();
        match content {
            RowContent::Cells(cells) => {
                for (column, cell) in self.columns[source].iter().zip(cells) {
                    let Some(column) = column else { continue };
                    let value = self.value(column, &cell)?;
                    if !self.options.ignores_blanks || !cell.is_empty() && value != Bson::Null {
                        *field_mut(&mut document, &column.name) = value;
                    }
                }
            }
            RowContent::Document(read) => document = self.options.apply(read, text)?,
        }
        Ok(document)
    }

    fn value(&self, column: &Column, cell: &str) -> Result<Bson, String> {
        let Column { name, kind, role, has_decimal_comma } = column;
        let convert = |text: &str| {
            kind.convert(text, &self.options.zone).ok_or_else(|| type_mismatch(name, kind, cell))
        };
        let plain = || if *has_decimal_comma { with_decimal_point(cell) } else { cell.into() };
        let is_sortable =
            |required| IsoFormat::of(cell).is_some_and(|format| format.sorts_with(required));
        match role {
            // Database dumps write a missing key like this, and such rows must not count as having
            // the same key.
            Role::Key | Role::Event if ["NULL", "null", "\\N"].contains(&cell) => Ok(Bson::Null),
            // As text, a null marker would sort after every time and version.
            Role::Order if is_null_marker(cell) => Ok(Bson::Null),
            Role::Order
                if self.iso_format.as_ref().is_some_and(|required| !is_sortable(required)) =>
            {
                Err(format!(
                    "{name} is ordered as text, so its times must be padded and spelt alike; {cell:.60} is not"
                ))
            }
            Role::Event => {
                let plain = plain();
                let whole = plain.strip_suffix(".0").or(cell.strip_suffix(".0"));
                convert(whole.filter(|it| is_plain_integer(it)).unwrap_or(cell))
            }
            _ if kind.is_number() => convert(&plain()),
            _ => convert(cell),
        }
    }
}

impl TypeOptions {
    /// Converts a document's fields to their explicit types. `json` is the text that the document
    /// was parsed from, which still has all the digits of its decimals.
    pub fn apply(&self, mut document: Document, json: &[u8]) -> Result<Document, String> {
        for (name, kind) in &self.explicit_types {
            let cell = match get_field(&document, name) {
                Some(Bson::String(text)) => text.clone(),
                Some(Bson::Double(_))
                    if *kind == ColumnType::Decimal
                        && let Some(digits) = json::number_at(json, split_path(name)) =>
                {
                    digits.to_owned()
                }
                Some(number @ (Bson::Int32(_) | Bson::Int64(_) | Bson::Double(_))) => {
                    number.to_string()
                }
                _ => continue,
            };
            *field_mut(&mut document, name) =
                kind.convert(&cell, &self.zone).ok_or_else(|| type_mismatch(name, kind, &cell))?;
        }
        Ok(document)
    }
}

fn type_mismatch(name: &str, kind: &ColumnType, cell: &str) -> String {
    format!("{name}: {:?} is not of the type {kind}", cell.chars().take(60).collect::<String>())
}

fn role_of(name: &str, roles: &[(String, Role)]) -> Role {
    roles.iter().find(|(it, _)| it == name).map(|it| it.1).unwrap_or_default()
}

/// The field name of each of a source's columns. Types that are part of the names are added to
/// `options`.
fn field_names(
    source: &Source,
    options: &mut TypeOptions,
    roles: &[(String, Role)],
) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::<String>::new();
    for (index, heading) in source.names().iter().enumerate() {
        let mut name =
            if heading.is_empty() { format!("field{}", index + 1) } else { heading.clone() };
        if options.names_have_types && !heading.is_empty() {
            let dot = heading.find('(').and_then(|open| heading[..open].rfind('.'));
            let dot = dot.ok_or_else(|| {
                anyhow!("the column {heading:?} lacks a type, as in zip.string()")
            })?;
            name.truncate(dot);
            if &heading[dot..] != ".auto()" {
                let kind = heading[dot + 1..].parse().map_err(|cause: String| anyhow!(cause))?;
                options.explicit_types.entry(name.clone()).or_insert(kind);
            }
        }
        ensure!(split_path(&name).count() <= 100, "column {} is nested over 100 deep", index + 1);
        let overlaps =
            |other: &&String| split_path(other).zip(split_path(&name)).all(|(a, b)| a == b);
        if let Some(other) = names.iter().find(overlaps) {
            bail!("the columns {other:?} and {name:?} would be the same field");
        }
        names.push(name);
    }
    for (needed, _) in roles.iter().filter(|_| !names.is_empty()) {
        ensure!(names.contains(needed), "there is no column {needed:?}; the columns are {names:?}");
    }
    Ok(names)
}
