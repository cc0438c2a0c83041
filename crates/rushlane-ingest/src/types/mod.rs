//! From records to documents: the columns' names and types.

mod column;
mod dates;
mod profile;

use std::collections::BTreeMap;

use anyhow::{Context, anyhow, bail, ensure};
use jiff::tz::TimeZone;
use mongodb::bson::{Bson, Document};

pub use column::ColumnType;
pub(crate) use profile::Role;

use crate::field_path::{find, path, slot};
use crate::json;
use crate::source::{Content, Format, Source};
use column::{is_no_value, with_decimal_point};
use dates::Spelling;
use profile::{Profile, is_plain_integer};

/// What the user has said about the columns.
#[derive(Clone)]
pub struct TypeOptions {
    /// Types that are not to be inferred, by column.
    pub stated: BTreeMap<String, ColumnType>,
    /// Whether names end in their type, as in `zip.string()`.
    pub names_have_types: bool,
    /// Whether a cell without a value leaves its field out.
    pub ignores_blanks: bool,
    /// The zone of times that have no offset.
    pub zone: TimeZone,
}

/// The columns of all sources. One name has one type throughout, so that keys match across files.
pub(crate) struct Schema {
    options: TypeOptions,
    /// Per source and cell; `None` for a column with neither a name nor values.
    columns: Vec<Vec<Option<Column>>>,
    pub types: BTreeMap<String, ColumnType>,
    pub rows: u64,
    /// Columns that would be numbers if their commas were decimal.
    pub comma_columns: Vec<String>,
    /// For an order column of dates that stay text: how they must be spelt.
    spelling: Option<Spelling>,
}

/// How one source's cells become one field.
struct Column {
    name: String,
    kind: ColumnType,
    role: Role,
    has_decimal_comma: bool,
}

impl Schema {
    /// Reads every source once. `roles` are the columns that the import needs, and `stored` gives
    /// a key or order field's types in the collection. `stored_order` is one of the order field's texts.
    pub fn infer<'a>(
        sources: &[Source],
        mut options: TypeOptions,
        roles: &[(String, Role)],
        stored: impl Fn(&str) -> &'a [&'static str],
        stored_order: Option<&str>,
    ) -> anyhow::Result<Self> {
        let (mut profiles, mut fields, mut rows) =
            (BTreeMap::<String, Profile>::new(), Vec::new(), 0);
        for source in sources {
            let names =
                field_names(source, &mut options, roles).with_context(|| source.name.clone())?;
            let mut own: Vec<_> =
                names.iter().map(|name| profiles.remove(name).unwrap_or_default()).collect();
            for (name, profile) in names.iter().zip(&mut own) {
                profile.role = role_of(name, roles);
                profile.has_decimal_comma = source.has_decimal_comma;
            }
            source.read(|record| {
                if let Ok(Content::Cells(cells)) = &record.content {
                    own.iter_mut().zip(cells).for_each(|(profile, cell)| profile.add(cell));
                }
                rows += 1;
                Ok(true)
            })?;
            let columns = names.iter().zip(source.names()).zip(&own);
            let used = columns.map(|((name, written), it)| {
                (!written.is_empty() || !it.is_blank()).then(|| name.clone())
            });
            fields.push(used.collect::<Vec<_>>());
            profiles.extend(names.into_iter().zip(own));
        }
        profiles.retain(|name, _| fields.iter().flatten().flatten().any(|used| used == name));
        let has_only_tables = !profiles.is_empty() && fields.iter().all(|it| !it.is_empty());
        if let Some(unknown) =
            options.stated.keys().find(|it| has_only_tables && !profiles.contains_key(*it))
        {
            bail!("a type is given for {unknown:?}, but there is no such column");
        }
        let (mut types, mut comma_columns, mut spelling) =
            (options.stated.clone(), Vec::new(), None);
        let has_workbook = sources.iter().any(|it| it.format == Format::Xlsx);
        for (name, profile) in
            profiles.into_iter().filter(|(name, _)| !options.stated.contains_key(name))
        {
            if let Some(doubt) = profile.doubt() {
                bail!("{name} {doubt}");
            }
            let decided = profile.decide(stored(&name)).map_err(|own| {
                let stored = stored(&name).join(" or ");
                anyhow!(
                    "the key field {name} has the type {own} in the file, but {stored} in the collection, so \
                     every row would be a new document; nothing was written. If they are the same keys, \
                     convert them with --column {name}=TYPE"
                )
            })?;
            if profile.suggests_decimal_comma() && !has_workbook {
                comma_columns.push(name.clone());
            }
            if decided == ColumnType::String && profile.orders_by_date() {
                spelling = stored_order
                    .and_then(Spelling::of)
                    .or(profile.spelling)
                    .or_else(|| Spelling::of("2026-01-05"));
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
        Ok(Self { columns: columns.collect(), options, types, rows, comma_columns, spelling })
    }

    /// Makes a document of a record of the source with this index.
    pub fn document(
        &self,
        source: usize,
        content: Content,
        text: &[u8],
    ) -> Result<Document, String> {
        let mut document = Document::new();
        match content {
            Content::Cells(cells) => {
                for (column, cell) in self.columns[source].iter().zip(cells) {
                    let Some(column) = column else { continue };
                    let value = self.value(column, &cell)?;
                    if !self.options.ignores_blanks || !cell.is_empty() && value != Bson::Null {
                        *slot(&mut document, &column.name) = value;
                    }
                }
            }
            Content::Document(read) => document = self.options.apply(read, text)?,
        }
        Ok(document)
    }

    fn value(&self, column: &Column, cell: &str) -> Result<Bson, String> {
        let Column { name, kind, role, has_decimal_comma } = column;
        let convert = |text: &str| {
            kind.convert(text, &self.options.zone).ok_or_else(|| misfit(name, kind, cell))
        };
        let plain = || if *has_decimal_comma { with_decimal_point(cell) } else { cell.into() };
        let sorts = |model| Spelling::of(cell).is_some_and(|own| own.sorts_with(model));
        match role {
            // A database's dump spells a missing key so, and such rows are not one key.
            Role::Key | Role::Event if ["NULL", "null", "\\N"].contains(&cell) => Ok(Bson::Null),
            // As text, it would sort after every time and version.
            Role::Order if is_no_value(cell) => Ok(Bson::Null),
            Role::Order if self.spelling.as_ref().is_some_and(|model| !sorts(model)) => {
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
    /// Gives the fields of a document that was read from `json` their stated types.
    pub fn apply(&self, mut document: Document, json: &[u8]) -> Result<Document, String> {
        for (name, kind) in &self.stated {
            let cell = match find(&document, name) {
                Some(Bson::String(text)) => text.clone(),
                Some(Bson::Double(_))
                    if *kind == ColumnType::Decimal
                        && let Some(digits) = json::number_at(json, path(name)) =>
                {
                    digits.to_owned()
                }
                Some(number @ (Bson::Int32(_) | Bson::Int64(_) | Bson::Double(_))) => {
                    number.to_string()
                }
                _ => continue,
            };
            *slot(&mut document, name) =
                kind.convert(&cell, &self.zone).ok_or_else(|| misfit(name, kind, &cell))?;
        }
        Ok(document)
    }
}

fn misfit(name: &str, kind: &ColumnType, cell: &str) -> String {
    format!("{name}: {:?} is not of the type {kind}", cell.chars().take(60).collect::<String>())
}

fn role_of(name: &str, roles: &[(String, Role)]) -> Role {
    roles.iter().find(|(it, _)| it == name).map(|it| it.1).unwrap_or_default()
}

fn field_names(
    source: &Source,
    options: &mut TypeOptions,
    roles: &[(String, Role)],
) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::<String>::new();
    for (index, written) in source.names().iter().enumerate() {
        let mut name =
            if written.is_empty() { format!("field{}", index + 1) } else { written.clone() };
        if options.names_have_types && !written.is_empty() {
            let dot = written.find('(').and_then(|open| written[..open].rfind('.'));
            let dot = dot.ok_or_else(|| {
                anyhow!("the column {written:?} lacks a type, as in zip.string()")
            })?;
            name.truncate(dot);
            if &written[dot..] != ".auto()" {
                let kind = written[dot + 1..].parse().map_err(|cause: String| anyhow!(cause))?;
                options.stated.entry(name.clone()).or_insert(kind);
            }
        }
        ensure!(path(&name).count() <= 100, "column {} is nested over 100 deep", index + 1);
        let overlaps = |other: &&String| path(other).zip(path(&name)).all(|(a, b)| a == b);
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
