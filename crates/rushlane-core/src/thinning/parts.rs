//! A body that has been taken apart, so that it can be changed and put together again.

use std::borrow::Cow;

use compact_str::CompactString;
use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use super::tables;
use crate::Kind;
use crate::body::{self, BodyWriter, Section, append_member};
use crate::events::{self, StoredEvent};

pub(super) struct Parts<'a> {
    pub records: Vec<Part<'a>>,
    pub events: Vec<StoredEvent<'a, Cow<'a, RawValue>, Cow<'a, RawValue>>>,
    pub is_thinned: bool,
}

/// One record.
pub(super) struct Part<'a> {
    pub kind: &'static Kind,
    pub key: CompactString,
    pub json: Cow<'a, [u8]>,
    section: Section,
}

impl Parts<'_> {
    /// Lets `change` edit a body, and returns the new body if `change` returns true. A compacted body
    /// stays compacted.
    pub fn edit(
        original: &[u8],
        kinds: &[&'static Kind],
        change: impl FnOnce(&mut Parts) -> Result<bool, String>,
    ) -> Result<Option<Vec<u8>>, String> {
        let dropped_events = tables::dropped_events(original);
        let expanded = dropped_events.map(|_| tables::expand(original, kinds)).transpose()?;
        let text = expanded.as_deref().unwrap_or(original);
        let records = body::records(text, kinds)?.into_iter().map(|record| Part {
            kind: record.kind,
            key: record.key,
            json: record.json.into(),
            section: record.section,
        });
        let events = events::stored(text)?.into_iter().map(
            |StoredEvent { r#type, key, data, before, traceparent }| StoredEvent {
                r#type,
                key,
                data: data.map(Cow::Borrowed),
                before: before.map(Cow::Borrowed),
                traceparent,
            },
        );
        let is_thinned = body::is_marked_thinned(text);
        let mut parts = Parts { records: records.collect(), events: events.collect(), is_thinned };
        if !change(&mut parts)? {
            return Ok(None);
        }
        let records = parts.records.iter().map(|record| (record.kind, &*record.key, &*record.json));
        match dropped_events {
            Some(count) => tables::encode(records, count, body::resets_clock(text)).map(Some),
            None => parts.encode(text, kinds).map(Some),
        }
    }

    fn encode(&self, original: &[u8], kinds: &[&'static Kind]) -> Result<Vec<u8>, String> {
        let (mut events, mut writer) = (Vec::new(), BodyWriter::default());
        for &kind in kinds {
            for section in [Section::Created, Section::Changed] {
                let records =
                    self.records.iter().filter(|it| it.section == section && it.kind == kind);
                let records = records.map(|it| Ok((&*it.key, raw(&it.json)?)));
                writer.records(
                    section,
                    kind,
                    records.collect::<Result<Vec<_>, String>>()?.into_iter(),
                );
            }
        }
        self.events.iter().for_each(|event| append_member(&mut events, event));
        writer.events(&events);
        body::totals(original).inspect(|totals| writer.totals(totals));
        if body::resets_clock(original) {
            writer.reset_clock();
        }
        if self.is_thinned {
            writer.mark_thinned();
        }
        Ok(writer.into_body().text)
    }
}

pub(super) fn raw(json: &[u8]) -> Result<&RawValue, String> {
    serde_json::from_slice(json).map_err(|cause| cause.to_string())
}

/// A JSON object in which the member `name`, if it has one, is set to `text` or left out.
pub(super) fn with_member(
    object: &RawValue,
    name: &str,
    text: Option<&str>,
) -> Result<Cow<'static, RawValue>, String> {
    let edit = || {
        let mut members: IndexMap<String, Box<RawValue>> = serde_json::from_str(object.get())?;
        match members.get_mut(name).zip(text) {
            Some((value, text)) => *value = to_raw_value(text)?,
            None => _ = members.shift_remove(name),
        }
        to_raw_value(&members)
    };
    edit().map(Cow::Owned).map_err(|cause| cause.to_string())
}
