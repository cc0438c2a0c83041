//! One transaction for many takes of one document.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::TryStreamExt;
use mongodb::ClientSession;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, Document, doc};
use mongodb::error::Error as DriverError;
use tokio::time::Instant;

use super::queue::{QueuedTake, StockState};
use super::{Take, Taken};
use crate::optimistic::version_of;
use crate::value::{integer_at, smallest_integer};
use crate::{Error, Key, by_id, path};
use rushlane_mongo::codes::UNAUTHORIZED;
use rushlane_mongo::errors::has_code;

pub(super) async fn run(state: &Arc<StockState>, batch: Vec<QueuedTake>) {
    let (began, mut parts) = (Instant::now(), vec![batch]);
    while let Some(mut part) = parts.pop() {
        let takes: Arc<[Take]> = part.iter().map(|queued| queued.take.clone()).collect();
        let context = Arc::clone(state);
        let time_left = state.fields.deadline.saturating_sub(began.elapsed());
        let transactions = state.transactions.clone().deadline(time_left);
        let ran = transactions.run(move |session| {
            let (state, takes) = (Arc::clone(&context), Arc::clone(&takes));
            Box::pin(async move { state.decide(session, &takes).await })
        });
        let answers = match ran.await.result {
            Ok(answers) => answers.into_iter().map(Ok).collect(),
            Err(Error::OutcomeUnknown(_)) => vec![Ok(Taken::Unknown); part.len()],
            Err(Error::Database(error)) if error.get_custom::<Error>().is_some() => {
                vec![Err(Error::from_driver(error)); part.len()]
            }
            // One bad filter or record aborts the whole transaction. Splitting the batch in halves
            // isolates that take, so that the others can succeed.
            Err(Error::Database(error)) if part.len() > 1 && !has_code(&error, UNAUTHORIZED) => {
                let later = part.split_off(part.len() / 2);
                parts.extend([later, part]);
                continue;
            }
            Err(error) => vec![Err(error); part.len()],
        };
        for (queued, answer) in part.into_iter().zip(answers) {
            _ = queued.reply.send(answer);
        }
    }
}

/// The stock document, updated with the batch's wins so far.
struct StockSnapshot {
    document: Document,
    available: i64,
    version: i64,
}

impl StockState {
    async fn decide(
        &self,
        session: &mut ClientSession,
        takes: &[Take],
    ) -> Result<Vec<Taken>, DriverError> {
        let by_id = doc! { "_id": { "$eq": &takes[0].id } };
        let mut snapshot = self.read_snapshot(session, &by_id).await?;
        let mut records = self.records_of(session, takes).await?;
        let mut filters = vec![(Document::new(), true)];
        for Take { filter, .. } in takes {
            if filters.iter().all(|(known, _)| known != filter) {
                let read = self.stock.find_one(doc! { "$and": [&by_id, filter] });
                let found = read.projection(doc! { "_id": 1 }).session(&mut *session).await?;
                filters.push((filter.clone(), found.is_some()));
            }
        }

        let (mut answers, mut new_records, mut units) = (Vec::new(), Vec::new(), 0);
        for take in takes {
            let key = Key::of([&take.key]);
            let matches =
                filters.iter().any(|(filter, matches)| *matches && *filter == take.filter);
            let answer = match (records.get(&key), snapshot.as_mut().filter(|_| matches)) {
                (Some(record), _) => Taken::Replayed(record.clone()),
                (None, None) => Taken::NotFound,
                (None, Some(snapshot)) => self.take_from(snapshot, take),
            };
            if matches!(answer, Taken::Won(_)) {
                units += i64::from(take.quantity);
                new_records
                    .push(records.entry(key).or_insert_with(|| self.record_of(take)).clone());
            }
            answers.push(answer);
        }
        if !new_records.is_empty() {
            self.write(session, by_id, units, new_records).await?;
        }
        Ok(answers)
    }

    /// Once the transaction's snapshot has shown one document, `filter` can match no other.
    async fn read_snapshot(
        &self,
        session: &mut ClientSession,
        filter: &Document,
    ) -> Result<Option<StockSnapshot>, DriverError> {
        let find = self.stock.find(filter.clone()).limit(by_id::LIMIT);
        let found = find.session(&mut *session).await?.stream(session).try_collect().await?;
        let found = by_id::only(&self.stock.namespace(), found);
        found.and_then(|it| it.map(|it| self.snapshot(it)).transpose()).map_err(Error::into_driver)
    }

    fn snapshot(&self, document: Document) -> Result<StockSnapshot, Error> {
        let field = &self.fields.stock;
        let available = integer_at(&document, field).ok_or_else(|| {
            Error::Unsuitable(format!("the field {field:?} is missing, or not a whole number"))
        })?;
        let version = self.fields.version.as_ref().map_or(Ok(0), |it| version_of(&document, it))?;
        Ok(StockSnapshot { document, available, version })
    }

    async fn records_of(
        &self,
        session: &mut ClientSession,
        takes: &[Take],
    ) -> Result<HashMap<Key, Document>, DriverError> {
        let [item_field, key_field, _] = &self.fields.record;
        let keys: Vec<_> = takes.iter().map(|take| &take.key).collect();
        let filter = doc! { item_field: { "$eq": &takes[0].id }, key_field: { "$in": keys } };
        let find = self.records.find(filter).batch_size(takes.len() as u32 + 1);
        let mut cursor = find.session(&mut *session).await?;
        let keyed = |record: Document| (Key::of(path::get(&record, key_field)), record);
        cursor.stream(session).map_ok(keyed).try_collect().await
    }

    fn take_from(&self, snapshot: &mut StockSnapshot, take: &Take) -> Taken {
        if take.expected_version.is_some_and(|expected| expected != snapshot.version) {
            return Taken::VersionMismatch { version: snapshot.version };
        }
        if snapshot.available < take.quantity.into() {
            return Taken::SoldOut { available: snapshot.available };
        }
        snapshot.available -= i64::from(take.quantity);
        snapshot.version = snapshot.version.saturating_add(1);
        set_number(&mut snapshot.document, &self.fields.stock, snapshot.available);
        if let Some(field) = &self.fields.version {
            set_number(&mut snapshot.document, field, snapshot.version);
        }
        Taken::Won(snapshot.document.clone())
    }

    fn record_of(&self, take: &Take) -> Document {
        let mut record = doc! { "_id": ObjectId::new() };
        record.extend(take.record.clone());
        let values = [take.id.clone(), take.key.clone(), smallest_integer(take.quantity.into())];
        for (field, value) in self.fields.record.iter().zip(values) {
            path::set(&mut record, field, value);
        }
        record
    }

    /// Every competing transaction also updates the stock document, so if two read the same version
    /// of it, only one commits.
    async fn write(
        &self,
        session: &mut ClientSession,
        mut guard: Document,
        units: i64,
        records: Vec<Document>,
    ) -> Result<(), DriverError> {
        guard.insert(&self.fields.stock, doc! { "$gte": units });
        let mut change = doc! { &self.fields.stock: smallest_integer(-units) };
        change.extend(
            self.fields.version.clone().map(|it| (it, smallest_integer(records.len() as i64))),
        );
        let taken =
            self.stock.update_one(guard, doc! { "$inc": change }).session(&mut *session).await?;
        if taken.matched_count != 1 {
            return Err(Error::GaveUp("the stock document changed".to_owned()).into_driver());
        }
        self.records.insert_many(records).session(session).await.map(drop)
    }
}

/// Sets a number in the type that the field has, as `$inc` does.
fn set_number(document: &mut Document, field: &str, number: i64) {
    let value = match path::get(document, field) {
        Some(Bson::Int64(_)) => Bson::Int64(number),
        Some(Bson::Double(_)) => Bson::Double(number as f64),
        Some(Bson::Decimal128(_)) => {
            number.to_string().parse().map_or(number.into(), Bson::Decimal128)
        }
        _ => smallest_integer(number),
    };
    path::set(document, field, value);
}
