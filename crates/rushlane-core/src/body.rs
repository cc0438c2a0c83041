//! The body of a journal entry, which is the same JSON text in every store:
//!
//! ```json
//! {"created": {"claims": {"order-1": {}}}, "changed": {"items": {"moutai": {}}},
//!  "events": [{"type": "claim.confirmed", "key": "order-1"}], "crc32": "0badf00d"}
//! ```

use std::fmt;

use compact_str::CompactString;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::{Kind, checksum};

/// Whether an entry is the first to hold a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// No earlier entry holds the record.
    Created,
    /// The record replaces an earlier version.
    Changed,
}

/// Builds a body.
#[derive(Default)]
pub struct BodyWriter {
    created: Vec<u8>,
    changed: Vec<u8>,
    events: Vec<u8>,
    resets_clock: bool,
}

impl BodyWriter {
    /// Adds all of one section's records of one kind.
    pub fn records<'a, T: Serialize + 'a>(
        &mut self,
        section: Section,
        kind: &Kind,
        records: impl Iterator<Item = (&'a str, &'a T)>,
    ) {
        let mut records = records.peekable();
        if records.peek().is_none() {
            return;
        }
        let out = match section {
            Section::Created => &mut self.created,
            Section::Changed => &mut self.changed,
        };
        append_member(out, kind.name);
        out.push(b':');
        serde::Serializer::collect_map(&mut serde_json::Serializer::new(out), records)
            .expect("records are plain data");
    }

    /// Sets the entry's events, given as JSON objects separated by commas.
    pub(crate) fn events(&mut self, encoded: &[u8]) {
        encoded.clone_into(&mut self.events);
    }

    /// Marks the entry as deliberately having an earlier time than the entry before it.
    pub fn reset_clock(&mut self) {
        self.resets_clock = true;
    }

    /// Returns the body, or `None` if no record changed.
    pub fn finish(self) -> Option<Vec<u8>> {
        (!self.created.is_empty() || !self.changed.is_empty()).then(|| self.into_body())
    }

    /// Returns the body, even if it holds no record.
    pub fn into_body(self) -> Vec<u8> {
        let parts: [&[u8]; 7] = [
            br#"{"created":{"#,
            &self.created,
            br#"},"changed":{"#,
            &self.changed,
            br#"},"events":["#,
            &self.events,
            if self.resets_clock { br#"],"clock_reset":true"# } else { b"]" },
        ];
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let mut body = Vec::with_capacity(length + checksum::LENGTH);
        parts.iter().for_each(|part| body.extend_from_slice(part));
        checksum::append_to(body)
    }
}

/// Whether the body was written with [`BodyWriter::reset_clock`].
pub fn resets_clock(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Flag {
        clock_reset: bool,
    }

    serde_json::from_slice(body).is_ok_and(|Flag { clock_reset }| clock_reset)
}

/// Appends `value` as JSON to a comma-separated list.
pub(crate) fn append_member(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    if !out.is_empty() {
        out.push(b',');
    }
    serde_json::to_writer(out, value).expect("events and names are plain data");
}

/// One record as a body holds it.
#[derive(Debug)]
pub struct BodyRecord<'a> {
    /// The record's kind.
    pub kind: &'static Kind,
    /// The record's key.
    pub key: CompactString,
    /// Whether this is its first version.
    pub section: Section,
    /// The record, as a slice of the body.
    pub json: &'a [u8],
}

/// Splits a body into its records, without decoding them.
pub fn records<'a>(body: &'a [u8], kinds: &[&'static Kind]) -> Result<Vec<BodyRecord<'a>>, String> {
    #[derive(Deserialize)]
    struct Sections<'a> {
        #[serde(borrow)]
        created: Members<Members<&'a RawValue>>,
        #[serde(borrow)]
        changed: Members<Members<&'a RawValue>>,
    }

    let text = str::from_utf8(body).map_err(|cause| cause.to_string())?;
    let Sections { created, changed } =
        serde_json::from_str(text).map_err(|cause| cause.to_string())?;
    let mut records = Vec::new();
    for (section, groups) in [(Section::Created, created), (Section::Changed, changed)] {
        for (name, group) in groups.0 {
            let kind = kinds.iter().find(|kind| kind.name == name);
            let kind = *kind.ok_or_else(|| format!("it holds records of unknown kind {name:?}"))?;
            records.extend(group.0.into_iter().map(|(key, json)| BodyRecord {
                kind,
                key,
                section,
                json: json.get().as_bytes(),
            }));
        }
    }
    Ok(records)
}

/// The members of a JSON object, in order and without the cost of a map.
pub struct Members<V>(pub Vec<(CompactString, V)>);

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Members<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de, V: Deserialize<'de>> Visitor<'de> for Members<V> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
