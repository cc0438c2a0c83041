//! Reduces the documents of some keys to one each.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use mongodb::ClientSession;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, Document, RawDocumentBuf, doc, rawdoc};
use rushlane::collections::{Backoff, Error, Key, Transactions};

use super::settings::Dedupe;
use crate::field_path::find;

type Result<T, E = mongodb::error::Error> = std::result::Result<T, E>;

/// A step ends at either bound, and the rest of its groups wait for the next.
const STEP_DOCUMENTS: usize = 500;
const STEP_BYTES: usize = 8 << 20;
const STEP_DEADLINE: Duration = Duration::from_secs(120);
const BACKOFF: Backoff = Backoff::new(200, Duration::from_millis(10), Duration::from_millis(500));

/// Returns how many documents it removed.
pub async fn reduce(
    dedupe: &Arc<Dedupe>,
    mut keys: Vec<Vec<Bson>>,
    has_transactions: bool,
) -> Result<u64, Error> {
    let (client, mut removed) = (dedupe.collection.client(), 0);
    if !keys.is_empty() {
        // A transaction that spans shards cannot create it. If it is there already, this fails.
        _ = dedupe.database().create_collection(dedupe.removed().name()).await;
    }
    while !keys.is_empty() {
        let (done, count) = if has_transactions {
            let (dedupe, keys) = (Arc::clone(dedupe), keys.clone());
            let transactions = Transactions::new(client).backoff(BACKOFF).deadline(STEP_DEADLINE);
            let ran = transactions.run(move |session| {
                let (dedupe, keys) = (Arc::clone(&dedupe), keys.clone());
                Box::pin(async move { dedupe.step(session, &keys, true).await })
            });
            ran.await.result?
        } else {
            // Saving comes before removing, and saving twice changes nothing.
            dedupe.step(&mut client.start_session().await?, &keys, false).await?
        };
        keys.drain(..done);
        removed += count;
    }
    Ok(removed)
}

/// A document of a group.
struct Member {
    fields: Document,
    /// What is saved, because decoding can change a document, such as one that repeats a name.
    bytes: RawDocumentBuf,
}

impl Member {
    fn id(&self) -> &Bson {
        self.fields.get("_id").unwrap_or(&Bson::Null)
    }
}

fn ids(members: &[Member]) -> Document {
    doc! { "$in": Vec::from_iter(members.iter().map(Member::id)) }
}

impl Dedupe {
    /// Returns how many of the keys it has finished, and how many documents it has removed.
    async fn step(
        &self,
        session: &mut ClientSession,
        keys: &[Vec<Bson>],
        is_atomic: bool,
    ) -> Result<(usize, u64)> {
        let direction = if self.keeps_last { -1 } else { 1 };
        let order: Document = self
            .order_by
            .iter()
            .map(String::as_str)
            .chain(["_id"])
            .map(|it| (it.to_owned(), direction.into()))
            .collect();
        let (mut losers, mut removals, mut bytes, mut done) = (Vec::new(), Vec::new(), 0, 0);
        for values in keys {
            let mut filter: Document = self
                .key
                .iter()
                .zip(values)
                .map(|(field, it)| (field.clone(), doc! { "$eq": it }.into()))
                .collect();
            // Equality also matches an array that holds the value.
            let usable = doc! { "$and": [&filter], "$nor": self.key_faults() };
            let find =
                self.collection.find(usable).sort(order.clone()).limit(STEP_DOCUMENTS as i64 + 1);
            let mut cursor = find.session(&mut *session).await?;
            let (mut group, mut is_full) = (Vec::new(), false);
            while !is_full && cursor.advance(session).await? {
                bytes += cursor.current().as_bytes().len();
                let current = cursor.current();
                group.push(Member { fields: current.try_into()?, bytes: current.to_owned() });
                is_full = group.len() > 1
                    && (losers.len() + group.len() > STEP_DOCUMENTS || bytes >= STEP_BYTES);
            }
            if group.len() > 1 {
                let keeper = group.remove(0);
                self.add_up(session, filter.clone(), &keeper, &group).await?;
                // Another shard may hold the same `_id`. The key includes the shard key, so the
                // two together name one document.
                filter.insert("_id", ids(&group));
                removals.push(filter);
                losers.extend(group);
            }
            if is_full {
                break;
            }
            done += 1;
        }
        if losers.is_empty() {
            return Ok((done, 0));
        }
        self.save(session, &losers, is_atomic).await?;
        let removed =
            self.collection.delete_many(doc! { "$or": removals }).session(session).await?;
        Ok((done, removed.deleted_count))
    }

    /// The server adds, so that every type of number stays exact.
    async fn add_up(
        &self,
        session: &mut ClientSession,
        mut filter: Document,
        keeper: &Member,
        losers: &[Member],
    ) -> Result<()> {
        if self.sums.is_empty() {
            return Ok(());
        }
        let sum = |field: &String| {
            let amounts = losers.iter().filter_map(|loser| find(&loser.fields, field));
            let amounts = doc! { "$literal": Vec::from_iter(amounts) };
            (field.clone(), doc! { "$sum": [format!("${field}"), { "$sum": amounts }] }.into())
        };
        filter.insert("_id", doc! { "$eq": keeper.id() });
        let sums = vec![doc! { "$set": self.sums.iter().map(sum).collect::<Document>() }];
        self.collection.update_one(filter, sums).session(session).await.map(drop)
    }

    /// Copies documents as they are. One whose `_id` is in use there, by an earlier run's document
    /// or by one from another shard, goes under `document` in a new one.
    async fn save(
        &self,
        session: &mut ClientSession,
        losers: &[Member],
        is_atomic: bool,
    ) -> Result<()> {
        let removed = self.removed().clone_with_type::<RawDocumentBuf>();
        let mut cursor = removed.find(doc! { "_id": ids(losers) }).session(&mut *session).await?;
        let mut saved = HashMap::new();
        while let Some(document) = cursor.next(session).await.transpose()? {
            let id = document.get("_id")?.map(Bson::try_from).transpose()?;
            saved.insert(Key::of(&id), document);
        }
        let copies = losers.iter().filter_map(|loser| match saved.entry(Key::of([loser.id()])) {
            Entry::Vacant(free) => Some(free.insert(loser.bytes.clone()).clone()),
            // A run without transactions was stopped between saving and removing it.
            Entry::Occupied(copy) if !is_atomic && *copy.get() == loser.bytes => None,
            Entry::Occupied(_) => {
                Some(rawdoc! { "_id": ObjectId::new(), "document": loser.bytes.clone() })
            }
        });
        let copies: Vec<_> = copies.collect();
        if !copies.is_empty() {
            removed.insert_many(copies).session(session).await?;
        }
        Ok(())
    }
}
