//! Events: how a draft records them in an entry, and how callers see them.
//!
//! An entry already holds each claim or transfer that it changes, so an event about one stores only
//! its type and key. If one entry changes a record several times, each later event also stores the
//! record as it was `before` that event. Reading an entry's events backwards therefore gives the
//! record as it was after each event.

use compact_str::CompactString;
use foldhash::HashMap;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::body::{self, BodyWriter, Members, append_member};
use crate::{Book, Kind, Millis, Record, Row, Table, TraceParent};

/// One change of a book.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Event {
    /// The event's id. It never changes, and ids sort in the order in which the book's events
    /// happened. It is also the cursor for reading the events after this one.
    pub id: String,
    /// What happened, as `noun.verb`, such as `claim.confirmed`.
    #[serde(rename = "type")]
    pub kind: String,
    /// When it happened.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub at: Timestamp,
    /// The object that the event is about, such as the claim or the item, as it was just after the
    /// change.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    data: Box<RawValue>,
    /// The W3C `traceparent` of the request that caused the event. It is omitted if there was none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
}

impl Event {
    /// The object that the event is about, as it was just after the change, as JSON text.
    pub fn data_json(&self) -> &str {
        self.data.get()
    }

    /// Deserialises [`Event::data_json`] into `T`.
    pub fn data<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.data_json())
    }
}

/// A draft's events, in order.
#[derive(Default)]
pub struct Events {
    encoded: Vec<u8>,
    /// The trace of the command that is being decided.
    pub(crate) trace: Option<TraceParent>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredEvent<'a, D, B> {
    pub r#type: &'a str,
    pub key: CompactString,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<D>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<B>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<&'a str>,
}

/// The events of an entry's body, without decoding their data.
pub(crate) fn stored(body: &[u8]) -> Result<Vec<StoredEvent<'_, &RawValue, &RawValue>>, String> {
    #[derive(Deserialize)]
    struct Body<'a> {
        #[serde(borrow)]
        events: Vec<StoredEvent<'a, &'a RawValue, &'a RawValue>>,
    }

    serde_json::from_slice(body).map(|Body { events }| events).map_err(|it| it.to_string())
}

/// The kind of record that an event of this type is about.
pub(crate) fn subject_kind(kinds: &[&'static Kind], r#type: &str) -> Result<&'static Kind, String> {
    let noun = r#type.split('.').next();
    let kind = kinds.iter().find(|kind| kind.name.strip_suffix('s') == noun);
    kind.copied().ok_or_else(|| format!("it holds an event of unknown type {type:?}"))
}

impl Events {
    /// Records an event about a new claim or transfer.
    pub(crate) fn push(&mut self, r#type: &'static str, key: &str) {
        self.append(r#type, key, None::<()>, None::<()>);
    }

    /// Records an event that carries all of its own `data`.
    pub(crate) fn push_with_data(&mut self, r#type: &'static str, key: &str, data: impl Serialize) {
        self.append(r#type, key, Some(data), None::<()>);
    }

    /// Records an event about an existing claim or transfer, and returns the record so that the
    /// caller can make the change.
    pub(crate) fn change<'t, T: Record>(
        &mut self,
        r#type: &'static str,
        (table, row, key): (&'t mut Table<T>, Row, &str),
        extra_data: Option<serde_json::Value>,
    ) -> &'t mut T {
        self.append(r#type, key, extra_data, table.if_changed(row));
        &mut table[row]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.encoded.is_empty()
    }

    /// Writes the events to an entry's body.
    pub(crate) fn write<'a>(&'a self, body: &mut BodyWriter<'a>) {
        body.events(&self.encoded);
    }

    fn append(
        &mut self,
        r#type: &str,
        key: &str,
        data: Option<impl Serialize>,
        before: Option<impl Serialize>,
    ) {
        self.encoded.reserve(body::MIN_CAPACITY);
        let (key, traceparent) = (key.into(), self.trace.as_ref().map(TraceParent::as_str));
        append_member(&mut self.encoded, &StoredEvent { r#type, key, data, before, traceparent });
    }
}

/// Decodes up to `last` events from the end of an entry's body, and returns them in order. `id`
/// makes an event's id from its index in the entry.
pub fn read<B: Book>(
    body: &[u8],
    at: Millis,
    last: usize,
    id: &dyn Fn(usize) -> String,
) -> Result<Vec<Event>, String> {
    let holds = body::records(body, B::KINDS)?.into_iter().filter(|record| record.kind.is_hold);
    let mut holds: HashMap<_, _> = holds.map(|record| (record.key, record.json)).collect();
    let stored = stored(body)?;
    let mut events = Vec::with_capacity(stored.len().min(last));
    for (index, StoredEvent { r#type, key, data, before, traceparent }) in
        stored.into_iter().enumerate().rev().take(last)
    {
        let kind = subject_kind(B::KINDS, r#type)?;
        let subject = if kind.is_hold {
            let record = holds.get_mut(&key).ok_or_else(|| format!("it lacks record {key:?}"))?;
            let view = B::show(&key, record)?;
            *record = before.map_or(*record, |before| before.get().as_bytes());
            view
        } else {
            serde_json::json!({ kind.key_field: key }).to_string()
        };
        let data = merge(subject, data).map_err(|cause| cause.to_string())?;
        let (kind, traceparent) = (r#type.to_owned(), traceparent.map(str::to_owned));
        events.push(Event { id: id(index), kind, at: at.into(), data, traceparent });
    }
    events.reverse();
    Ok(events)
}

/// Adds the members of `extra` to a JSON object.
fn merge(object: String, extra: Option<&RawValue>) -> serde_json::Result<Box<RawValue>> {
    let Some(extra) = extra else { return RawValue::from_string(object) };
    let mut members = IndexMap::new();
    for text in [&object, extra.get()] {
        members.extend(serde_json::from_str::<Members<&RawValue>>(text)?.0);
    }
    to_raw_value(&members)
}
