//! An import reads its sources up to three times: for the types, for repeated keys, and to write.
//! It keeps no state of its own, because running it again is always right.

mod observer;
mod repeats;
mod results;
mod tally;

use std::collections::{BTreeMap, HashSet};

use anyhow::bail;
use mongodb::Collection;
use mongodb::bson::{Document, doc};
use rushlane::collections::{BulkOptions, BulkWriter, Error, Mode, Outcome, Row};
use serde::Serialize;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;

pub use observer::{Observer, Reject};
pub use tally::Tally;

use crate::field_path::find;
use crate::types::{Role, Schema};
use crate::{Source, TypeOptions};
use repeats::Repeats;
use results::{Answer, Origin, Results};

/// If this many rows all have keys of the wrong type, the rest will too.
const PROBED_ROWS: usize = 100;

/// One import.
pub struct Import<'a> {
    /// What to read, in order.
    pub sources: &'a [Source],
    /// Where to write.
    pub collection: Collection<Document>,
    /// The writer's settings, which hold the next four too.
    pub options: BulkOptions,
    /// What a row does to its key's document.
    pub mode: Mode,
    /// Whether to stop at the first rejected row.
    pub is_ordered: bool,
    /// Whether to change nothing.
    pub is_dry_run: bool,
    /// The key's fields.
    pub key: Vec<String>,
    /// The fields that are summed.
    pub sums: Vec<String>,
    /// The field that names an event.
    pub event_id: Option<String>,
    /// What is known about the columns.
    pub types: TypeOptions,
    /// Identifies the sources in place of their content.
    pub source_name: Option<String>,
    /// Whether to drop the collection first.
    pub drops: bool,
}

/// What an import did.
#[derive(Serialize)]
pub struct Report {
    /// The rows by result.
    #[serde(flatten)]
    pub tally: Tally,
    /// Each column's type.
    pub columns: BTreeMap<String, String>,
}

impl Import<'_> {
    /// Runs it. This blocks, and needs `runtime` to have other threads.
    pub fn run(&self, runtime: &Handle, observer: &mut dyn Observer) -> anyhow::Result<Report> {
        let open = |options| runtime.block_on(BulkWriter::open(&self.collection, options));
        // Until the files have passed, nothing may change: not even an index.
        let probe = open(self.options.clone().dry_run())?;
        if self.drops && !self.is_dry_run {
            runtime.block_on(BulkWriter::check_may_replace(&self.collection, &self.options))?;
        }
        let order = self.order().filter(|it| *it != "_id");
        let by_order = order.map(|it| open(BulkOptions::new(Mode::Insert).key([it]).dry_run()));
        let by_order = by_order.transpose()?;
        let stored = |field: &str| match &by_order {
            _ if self.drops => &[][..],
            Some(by_order) if order.is_some_and(|it| it == field) => by_order.stored_types(field),
            _ => probe.stored_types(field),
        };
        let order_as_text = order.filter(|field| stored(field).contains(&"string"));
        let sample = order_as_text.map(|field| runtime.block_on(self.stored_text(field)));
        let sample = sample.transpose()?.flatten();
        let schema = Schema::infer(
            self.sources,
            self.types.clone(),
            &self.roles(),
            stored,
            sample.as_deref(),
        )?;
        self.check_first_rows(&schema, &probe)?;
        if self.drops && !self.is_dry_run {
            runtime.block_on(self.collection.drop().into_future())?;
        }
        let writer = open(self.options.clone())?;
        let columns =
            schema.types.iter().map(|(name, kind)| (name.clone(), kind.to_string())).collect();
        schema.comma_columns.iter().for_each(|column| observer.commas_in(column));
        observer.start(&columns, schema.rows);

        let repeats = self.find_repeats(&schema, &writer)?;
        let is_folded = matches!(self.mode, Mode::Merge | Mode::Count(_));
        let repeated = if is_folded { Outcome::Updated } else { Outcome::Duplicate };
        let mut results = Results::new(runtime.clone(), observer, self.is_ordered);
        self.read(&schema, |origin, row| {
            let is_malformed = row.is_err();
            let answer = match row {
                Err(reason) => Answer::Known(Outcome::Rejected(reason)),
                Ok(_) if repeats.contains(origin.number) => Answer::Known(repeated.clone()),
                Ok(row) => Answer::Awaited(runtime.block_on(writer.send(row))),
            };
            results.push(origin, answer)?;
            Ok(!(results.has_stopped() || self.is_ordered && is_malformed))
        })?;
        results.finish()?;
        if !self.is_dry_run && !repeats.is_empty() && !results.refused.is_empty() {
            self.write_understudies(&schema, &writer, &repeats, runtime, &mut results)?;
        }
        Ok(Report { tally: results.tally, columns })
    }

    fn order(&self) -> Option<&String> {
        if let Mode::Newest(field) = &self.mode { Some(field) } else { None }
    }

    async fn stored_text(&self, field: &str) -> Result<Option<String>, Error> {
        let found = self.collection.find_one(doc! { field: { "$type": "string" } }).await?;
        Ok(found.and_then(|document| Some(find(&document, field)?.as_str()?.to_owned())))
    }

    fn roles(&self) -> Vec<(String, Role)> {
        let has_ids = self.key.is_empty()
            && self.sources.iter().all(|it| it.names().iter().any(|name| name == "_id"));
        let keys = self.key.iter().cloned().chain(has_ids.then(|| "_id".to_owned()));
        let sums = self.sums.iter().map(|field| (field.clone(), Role::Sum));
        keys.map(|field| (field, Role::Key))
            .chain(sums)
            .chain(self.order().map(|it| (it.clone(), Role::Order)))
            .chain(self.event_id.clone().map(|it| (it, Role::Event)))
            .collect()
    }

    /// Gives `each` every row of every source, until it returns `false`.
    fn read<'s>(
        &'s self,
        schema: &Schema,
        mut each: impl FnMut(Origin<'s>, Result<Row, String>) -> anyhow::Result<bool>,
    ) -> anyhow::Result<()> {
        let (mut number, mut goes_on) = (0, true);
        for (index, source) in self.sources.iter().enumerate() {
            let (mut identity, first) = (source.digest, number);
            if let Some(name) = &self.source_name {
                identity.copy_from_slice(&Sha256::digest(format!("{index} {name}"))[..16]);
            }
            source.read(|record| {
                let document = record
                    .content
                    .and_then(|content| schema.document(index, content, &record.text));
                let row = document.map(|document| Row::at(identity, number - first, document));
                goes_on = each(
                    Origin { file: &source.name, number, line: record.line, text: record.text },
                    row,
                )?;
                number += 1;
                Ok(goes_on)
            })?;
            if !goes_on {
                break;
            }
        }
        Ok(())
    }

    fn check_first_rows(&self, schema: &Schema, probe: &BulkWriter) -> anyhow::Result<()> {
        let (mut mismatches, mut has_fit) = (Vec::new(), false);
        self.read(schema, |_, row| {
            match row.map(|row| probe.check(row)) {
                Ok(Ok(_)) => has_fit = true,
                Ok(Err(unfit)) if unfit.is_type_mismatch && self.drops => has_fit = true,
                Ok(Err(unfit)) if unfit.is_type_mismatch => mismatches.push(unfit),
                _ => {}
            }
            Ok(!has_fit && mismatches.len() < PROBED_ROWS)
        })?;
        match mismatches.first().filter(|_| !has_fit) {
            Some(unfit) => bail!(
                "{unfit}, so every row would be a new document; nothing was written. If they are \
                 the same keys, convert them with --column NAME=TYPE"
            ),
            None if self.drops && !has_fit => {
                bail!("no row can be written, so the collection was not dropped")
            }
            None => Ok(()),
        }
    }

    /// A dry run needs them in every mode, because its batches do not see each other's rows.
    fn find_repeats(&self, schema: &Schema, writer: &BulkWriter) -> anyhow::Result<Repeats> {
        let mut repeats = Repeats::new(self.mode != Mode::Upsert);
        if self.is_dry_run || self.mode == Mode::Upsert && !self.is_ordered {
            self.read(schema, |origin, row| {
                if let Some(key) = row.ok().and_then(|row| writer.check(row).ok()) {
                    repeats.add(origin.number, &key);
                }
                Ok(true)
            })?;
            repeats.settle();
        }
        Ok(repeats)
    }

    /// Where the server refused a key's last row, the earlier ones get their turn after all.
    fn write_understudies<'s>(
        &'s self,
        schema: &Schema,
        writer: &BulkWriter,
        repeats: &Repeats,
        runtime: &Handle,
        results: &mut Results<'s>,
    ) -> anyhow::Result<()> {
        let mut keys = HashSet::new();
        self.read(schema, |origin, row| {
            let refused = row.ok().filter(|_| results.refused.contains(&origin.number));
            keys.extend(refused.and_then(|row| writer.check(row).ok()));
            Ok(true)
        })?;
        self.read(schema, |origin, row| {
            if let Some(row) =
                row.ok().filter(|_| !keys.is_empty() && repeats.contains(origin.number))
                && writer.check(row.clone()).is_ok_and(|key| keys.contains(&key))
            {
                results.tally.read -= 1;
                results.tally.duplicate -= 1;
                results.push(origin, Answer::Awaited(runtime.block_on(writer.send(row))))?;
            }
            Ok(true)
        })?;
        results.finish()
    }
}
