//! Writes a batch in counting mode. One transaction adds to the counters and marks the rows as
//! counted, so no retry, restart or concurrent writer can count a row twice.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use futures_util::TryStreamExt;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Bson, DateTime, Document, RawDocumentBuf, doc, rawdoc};
use mongodb::{ClientSession, Collection};

use super::row::{CheckedRow, RowIdentity};
use super::state::{Responder, WriterState};
use super::{Counting, Outcome};
use crate::command::{Refusal, WriteCommand, WriteKind, WriteResults};
use crate::path::{equal_to, get_raw};
use crate::retry::Retries;
use crate::target::Target;
use crate::value::smallest_integer;
use crate::{Backoff, Error, Key, Transactions};
use rushlane_mongo::codes::{DUPLICATE_KEY, UNAUTHORIZED};
use rushlane_mongo::errors::has_code;

type Result<T, E = mongodb::error::Error> = std::result::Result<T, E>;

/// The collection of marks, which record the rows that have been counted. It is in the counters'
/// database, so that one transaction can write both.
pub(super) const MARKS: &str = "rushlane_counted";
/// This many consecutive rows of a source share one mark, which has a bit for each.
const POSITIONS_PER_MARK: u64 = 4_096;
/// A duplicate key is retried this many times in a row. After that, the cause is assumed to be
/// another unique index rather than a lost race.
const MAX_CONSECUTIVE_RACES: usize = 3;

/// Refuses a deployment on which a row could count twice.
pub(super) async fn check(target: &Target, counting: &Counting) -> Result<(), Error> {
    if !target.has_transactions && !counting.is_at_least_once {
        return Err(target.unsuitable(
            "is on a standalone server, which has no transactions and so cannot count exactly; make \
             it a replica set, or accept that a retry counts twice with --at-least-once",
        ));
    }
    match target.shard_key(MARKS).await {
        // A mark's `_id` determines its `collection`, but not its other fields.
        Ok(Some(key)) if key.keys().any(|field| field != "_id" && field != "collection") => {
            Err(target.unsuitable(format_args!(
                "cannot count exactly, because {MARKS} is sharded by {key} and could hold one mark \
                 on two shards; reshard that by {{ _id: \"hashed\" }}"
            )))
        }
        // The marks are sharded only if an operator has done that, so a user who may not read the
        // shard keys skips this check.
        Err(error) if !has_code(&error, UNAUTHORIZED) => Err(error.into()),
        _ => Ok(()),
    }
}

/// The rows of one `$inc`.
struct Sum {
    rows: Vec<usize>,
    amounts: Vec<Bson>,
}

/// The server refused the `$inc` of these rows, which aborted the transaction.
#[derive(Clone)]
struct RefusedSum(Vec<usize>, Refusal);

struct Batch {
    state: Arc<WriterState>,
    counting: Counting,
    rows: Vec<CheckedRow>,
    /// The prefix of every mark's id. It holds the collection's UUID and the counter's name, so
    /// another counter, or a collection that is dropped and created again, starts with no marks.
    scope: Key,
}

pub(super) async fn write(
    state: &Arc<WriterState>,
    counting: &Counting,
    batch: Vec<(CheckedRow, Responder)>,
) {
    let (rows, responders): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
    let scope = Key::of(state.uuid.iter().chain([&counting.field.as_str().into()]));
    let batch =
        Arc::new(Batch { state: Arc::clone(state), counting: counting.clone(), rows, scope });
    let mut answers = vec![Ok(Outcome::Skipped); responders.len()];
    let all = Vec::from_iter((0..responders.len()).filter(|_| !state.has_stopped()));
    // When a sum is refused, its rows run one at a time, so that only the bad ones are rejected.
    let (mut parts, mut races) = (VecDeque::from([all]), 0);
    while let Some(mut pending) = parts.pop_front() {
        if pending.is_empty() {
            continue;
        }
        let result = batch.attempt(pending.clone()).await;
        let refused = match &result {
            Err(Error::Database(error)) => error.get_custom::<RefusedSum>().cloned(),
            _ => None,
        };
        let may_be_race = refused.as_ref().is_some_and(|it| it.1.code == DUPLICATE_KEY);
        races = if may_be_race && races < MAX_CONSECUTIVE_RACES { races + 1 } else { 0 };
        match (refused, result) {
            _ if races > 0 => parts.push_front(pending),
            (Some(RefusedSum(rows, _)), _) if rows.len() > 1 => {
                let has_key = |row: &mut usize| batch.rows[*row].key == batch.rows[rows[0]].key;
                parts.extend(pending.extract_if(.., has_key).map(|row| vec![row]));
                parts.push_front(pending);
            }
            (Some(RefusedSum(rows, refusal)), _) => {
                if state.options.is_ordered {
                    answers[rows[0]..].fill(Ok(Outcome::Skipped));
                }
                answers[rows[0]] = Ok(Outcome::Rejected(refusal.message));
                pending.retain(|&row| row < rows[0] || row > rows[0] && !state.options.is_ordered);
                parts.push_front(pending);
            }
            (None, Ok(mut outcomes)) => {
                for row in pending {
                    match outcomes[row].take() {
                        Some(outcome) => answers[row] = Ok(outcome),
                        None => parts.push_back(vec![row]),
                    }
                }
            }
            (None, Err(error)) => {
                let unwritten = parts.drain(..).flatten().chain(pending);
                unwritten.for_each(|row| answers[row] = Err(error.clone()));
            }
        }
    }
    responders
        .into_iter()
        .zip(answers)
        .for_each(|(responder, answer)| state.answer(responder, answer));
}

impl Batch {
    /// Counts the `pending` rows, and returns each one's outcome at its index in the batch. On a
    /// server without transactions, the rows of a refused sum get `None`.
    async fn attempt(self: &Arc<Self>, pending: Vec<usize>) -> Result<Vec<Option<Outcome>>, Error> {
        let WriterState { collection, options, concern, has_transactions, .. } = &*self.state;
        if *has_transactions && !options.is_dry_run {
            let transactions =
                Transactions::new(collection.client()).write_concern(concern.clone());
            let transactions = transactions.backoff(Backoff::PERSISTENT).deadline(options.deadline);
            let batch = Arc::clone(self);
            let ran = transactions.run(move |session| {
                let (batch, pending) = (Arc::clone(&batch), pending.clone());
                Box::pin(async move { batch.count(session, &pending).await })
            });
            return ran.await.result;
        }
        let mut retries = Retries::with_limit(options.deadline);
        loop {
            let mut session = collection.client().start_session().await?;
            match self.count(&mut session, &pending).await {
                Ok(outcomes) => return Ok(outcomes),
                Err(error) => retries.wait_after(error).await.map_err(Error::from_write)?,
            }
        }
    }

    async fn count(
        &self,
        session: &mut ClientSession,
        pending: &[usize],
    ) -> Result<Vec<Option<Outcome>>> {
        let WriterState { collection, options, concern, has_transactions, .. } = &*self.state;
        let mut uncounted = pending.to_vec();
        if *has_transactions {
            uncounted = self.mark(session, pending).await?;
        }
        let sums = self.sums(&uncounted);
        let results = if options.is_dry_run {
            self.dry_run(session, &sums).await?
        } else {
            let statements =
                sums.iter().map(|sum| self.statement(sum)).collect::<Result<Vec<_>>>()?;
            let concern = Some(concern).filter(|_| !has_transactions);
            let writes = WriteCommand {
                collection,
                concern,
                is_ordered: *has_transactions || options.is_ordered,
            };
            writes.run(session, WriteKind::Update, &Vec::from_iter(&statements)).await?
        };

        let first_refused = results.refused.keys().min().copied();
        let mut outcomes = vec![Some(Outcome::Duplicate); self.rows.len()];
        for (index, Sum { rows, .. }) in sums.iter().enumerate() {
            let outcome = match results.refused.get(&index) {
                Some(it) if *has_transactions => {
                    return Err(mongodb::error::Error::custom(RefusedSum(
                        rows.clone(),
                        it.clone(),
                    )));
                }
                Some(_) if rows.len() > 1 => None,
                Some(refusal) => Some(Outcome::Rejected(refusal.message.clone())),
                None if options.is_ordered && first_refused.is_some_and(|it| it < index) => {
                    Some(Outcome::Skipped)
                }
                None => Some(Outcome::Updated),
            };
            rows.iter().for_each(|&row| outcomes[row] = outcome.clone());
            if results.upserted.contains(&index) {
                outcomes[rows[0]] = Some(Outcome::Inserted);
            }
        }
        Ok(outcomes)
    }

    /// The id of a row's mark, and its bit there.
    fn mark_of(&self, row: usize) -> Option<(Vec<u8>, usize)> {
        let (name, bit) = match &self.rows[row].identity {
            RowIdentity::Event(id) => ([b"e", id.as_bytes()].concat(), 0),
            RowIdentity::Position(origin) => {
                let number = (origin.position / POSITIONS_PER_MARK).to_be_bytes();
                (
                    [&b"p"[..], &origin.source, &number].concat(),
                    origin.position % POSITIONS_PER_MARK,
                )
            }
            RowIdentity::None => return None,
        };
        Some(([self.scope.as_bytes(), &name].concat(), bit as usize))
    }

    /// Marks the rows that are not counted yet, and returns them.
    async fn mark(&self, session: &mut ClientSession, pending: &[usize]) -> Result<Vec<usize>> {
        let collection = &self.state.collection;
        let marks: Collection<Document> =
            collection.client().database(&collection.namespace().db).collection(MARKS);
        let binary = |bytes: Vec<u8>| Binary { subtype: BinarySubtype::Generic, bytes };
        let ids: HashSet<_> =
            pending.iter().filter_map(|&row| self.mark_of(row)).map(|it| it.0).collect();
        let filter = doc! { "_id": { "$in": Vec::from_iter(ids.into_iter().map(binary)) } };
        let mut cursor =
            marks.find(filter).batch_size(pending.len() as u32 + 1).session(&mut *session).await?;
        let bytes =
            |mark: &Document, field| mark.get_binary_generic(field).cloned().unwrap_or_default();
        let stored =
            cursor.stream(&mut *session).map_ok(|it| (bytes(&it, "_id"), bytes(&it, "rows")));
        let stored: HashMap<_, _> = stored.try_collect().await?;

        let mut current = stored.clone();
        let uncounted = pending.iter().copied().filter(|&row| {
            let Some((id, bit)) = self.mark_of(row) else { return true };
            let bits = current.entry(id).or_default();
            bits.resize(bits.len().max(bit / 8 + 1), 0);
            let before = bits[bit / 8];
            bits[bit / 8] |= 1 << (bit % 8);
            bits[bit / 8] != before
        });
        let uncounted = uncounted.collect();
        let (mut new, mut changed) = (Vec::new(), Vec::new());
        for (id, bits) in current {
            let old = stored.get(&id);
            if old != Some(&bits) && !self.state.options.is_dry_run {
                let (id, at) = (binary(id), DateTime::now());
                let mark = doc! { "_id": id, "collection": collection.name(), "at": at, "rows": binary(bits) };
                if old.is_some() { changed.push(mark) } else { new.push(mark) }
            }
        }
        if !new.is_empty() {
            marks.insert_many(new).session(&mut *session).await?;
        }
        for mark in changed {
            marks
                .replace_one(doc! { "_id": mark.get("_id") }, &mark)
                .session(&mut *session)
                .await?;
        }
        Ok(uncounted)
    }

    /// Folds the rows of each key into one sum, or more where their amounts cannot be added here.
    fn sums(&self, rows: &[usize]) -> Vec<Sum> {
        let (mut sums, mut latest) = (Vec::<Sum>::new(), HashMap::<&Key, usize>::new());
        for &row in rows {
            let CheckedRow { key, document, .. } = &self.rows[row];
            let amount = |field: &String| get_raw(document, field).filter(|it| *it != Bson::Null);
            let amounts =
                self.counting.sums.iter().map(|field| amount(field).unwrap_or(Bson::Int32(0)));
            let amounts: Vec<_> = amounts.collect();
            let earlier = latest.get(key).filter(|_| !self.state.options.is_ordered);
            let added = earlier.and_then(|&index| {
                let added = sums[index].amounts.iter().zip(&amounts).map(|(a, b)| add(a, b));
                Some((index, added.collect::<Option<Vec<_>>>()?))
            });
            if let Some((index, added)) = added {
                sums[index].amounts = added;
                sums[index].rows.push(row);
            } else {
                latest.insert(key, sums.len());
                sums.push(Sum { rows: vec![row], amounts });
            }
        }
        sums
    }

    fn statement(&self, Sum { rows, amounts }: &Sum) -> Result<RawDocumentBuf> {
        let mut change = doc! { &self.counting.field: smallest_integer(rows.len() as i64) };
        change.extend(self.counting.sums.iter().cloned().zip(amounts.iter().cloned()));
        let filter = equal_to(&self.state.key, &self.rows[rows[0]].key_values);
        let (filter, change) =
            (RawDocumentBuf::try_from(&filter)?, RawDocumentBuf::try_from(&change)?);
        Ok(rawdoc! { "q": filter, "u": { "$inc": change }, "upsert": true })
    }

    async fn dry_run(&self, session: &mut ClientSession, sums: &[Sum]) -> Result<WriteResults> {
        let rows: Vec<_> = sums.iter().map(|sum| &self.rows[sum.rows[0]]).collect();
        let stored = self.state.look_up(session, &rows, usize::MAX).await?;
        let mut known: HashSet<_> = stored.unwrap_or_default().into_keys().collect();
        let upserted = (0..rows.len()).filter(|&index| known.insert(rows[index].key.clone()));
        Ok(WriteResults { upserted: upserted.collect(), ..WriteResults::default() })
    }
}

/// Returns `None` if only the server can add the values exactly: for a decimal, or a sum beyond 64
/// bits.
fn add(a: &Bson, b: &Bson) -> Option<Bson> {
    let long = |value: &Bson| value.as_i64().or(value.as_i32().map(i64::from));
    let float = |value: &Bson| value.as_f64().or(value.as_i32().map(f64::from));
    match (a, b, long(a).zip(long(b))) {
        (Bson::Int32(_), Bson::Int32(_), Some((a, b))) => Some(smallest_integer(a + b)),
        (_, _, Some((a, b))) => a.checked_add(b).map(Bson::Int64),
        _ => Some(Bson::Double(float(a)? + float(b)?)),
    }
}
