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

use crate::source::{Content, Source};
use profile::Profile;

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
    /// Per source and column: the field, or `None` for a column with neither a name nor values.
    fields: Vec<Vec<Option<String>>>,
    pub types: BTreeMap<String, ColumnType>,
    pub rows: u64,
    keys: Vec<String>,
}

impl Schema {
    /// Reads every source once. `roles` are the columns that the import needs, and `stored` gives
    /// a key field's types in the collection.
    pub fn infer<'a>(
        sources: &[Source],
        mut options: TypeOptions,
        roles: &[(String, Role)],
        stored: impl Fn(&str) -> &'a [&'static str],
    ) -> anyhow::Result<Self> {
        let (mut profiles, mut fields, mut rows) =
            (BTreeMap::<String, Profile>::new(), Vec::new(), 0);
        for source in sources {
            let names =
                field_names(source, &mut options, roles).with_context(|| source.name.clone())?;
            let mut own: Vec<_> =
                names.iter().map(|name| profiles.remove(name).unwrap_or_default()).collect();
            for (name, profile) in names.iter().zip(&mut own) {
                profile.role =
                    roles.iter().find(|(it, _)| it == name).map(|it| it.1).unwrap_or_default();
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
        let mut types = options.stated.clone();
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
            });
            types.insert(name, decided?);
        }
        let keys = roles.iter().filter(|it| matches!(it.1, Role::Key | Role::Event));
        Ok(Self { options, fields, types, rows, keys: keys.map(|it| it.0.clone()).collect() })
    }

    /// Makes a document of a record of the source with this index.
    pub fn document(&self, source: usize, content: Content) -> Result<Document, String> {
        let mut document = Document::new();
        match content {
            Content::Cells(cells) => {
                for (name, cell) in self.fields[source].iter().zip(cells) {
                    let Some(name) = name else { continue };
                    // A database's dump spells a missing key so, and such rows are not one key.
                    let is_missing =
                        ["NULL", "null", "\\N"].contains(&&*cell) && self.keys.contains(name);
                    let value = if is_missing {
                        Bson::Null
                    } else {
                        self.options.convert(name, &self.types[name], &cell)?
                    };
                    if !self.options.ignores_blanks || !cell.is_empty() && value != Bson::Null {
                        *slot(&mut document, name) = value;
                    }
                }
            }
            Content::Document(read) => document = self.options.apply(read)?,
        }
        Ok(document)
    }
}

impl TypeOptions {
    /// Gives the fields of a document that was read as JSON their stated types.
    pub fn apply(&self, mut document: Document) -> Result<Document, String> {
        for (name, kind) in &self.stated {
            let cell = match find(&document, name) {
                Some(Bson::String(text)) => text.clone(),
                Some(number @ (Bson::Int32(_) | Bson::Int64(_) | Bson::Double(_))) => {
                    number.to_string()
                }
                _ => continue,
            };
            *slot(&mut document, name) = self.convert(name, kind, &cell)?;
        }
        Ok(document)
    }

    fn convert(&self, name: &str, kind: &ColumnType, cell: &str) -> Result<Bson, String> {
        kind.convert(cell, &self.zone).ok_or_else(|| {
            format!(
                "{name}: {:?} is not of the type {kind}",
                cell.chars().take(60).collect::<String>()
            )
        })
    }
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

/// The parts of a dotted name. One such as `No.` is not a path.
fn path(name: &str) -> impl Iterator<Item = &str> {
    let is_path = name.split('.').all(|part| !part.is_empty() && part.trim() == part);
    name.split(move |letter| is_path && letter == '.')
}

fn find<'a>(document: &'a Document, name: &str) -> Option<&'a Bson> {
    let mut parts = path(name);
    let first = document.get(parts.next()?)?;
    parts.try_fold(first, |value, part| value.as_document()?.get(part))
}

fn slot<'a>(document: &'a mut Document, name: &str) -> &'a mut Bson {
    let mut parts = path(name);
    let first = document.entry(parts.next().unwrap_or(name)).or_insert(Bson::Null);
    parts.fold(first, |value, part| {
        if value.as_document().is_none() {
            *value = Document::new().into();
        }
        value.as_document_mut().expect("it has just become one").entry(part).or_insert(Bson::Null)
    })
}
