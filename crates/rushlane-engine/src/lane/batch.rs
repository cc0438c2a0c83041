//! One batch: load, decide, append or confirm, answer.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use rushlane_core::body::BodyWriter;
use rushlane_core::{Audit, Book, Halt};
use tokio::time::Instant;

use super::requests::Wait;
use super::state::Lane;
use crate::Error;
use crate::journal::Outcome;
use crate::mailbox::{Answer, Job, Request};
use crate::store::{Entry, FORMAT, Link};

/// After a longer silence the store may have been restored, so the head is checked before an append.
const HEAD_TRUSTED_FOR: Duration = Duration::from_secs(1);
const CONCURRENT_LOADS: usize = 4;

/// One per job; `None` for a job that is not a command.
type Replies<B> = Vec<Option<Result<<B as Book>::Reply, Error>>>;

/// A batch's decisions. Nobody hears them before the journal has confirmed them (invariant 1).
struct Decisions<B: Book> {
    replies: Replies<B>,
    body: Option<Bytes>,
    /// Kept only so that freeing it can wait until the entry is on its way.
    draft: B,
}

impl<B: Book> Lane<B> {
    /// Answers the whole batch. After an error, none of it is on its way to the store.
    pub(super) async fn serve_batch(&mut self) -> Result<(), Error> {
        self.ensure_open().await?;
        // Whether the head includes everything that was acknowledged before the batch arrived.
        let mut is_current = false;
        let mut is_admitted = !self.cache.lag.is_full();
        // Every instance ends the same holds. If a rival has, a ticket would only hold others up.
        let mut may_be_done = self.requests.batch.iter().all(Job::is_urgent);
        // Any wait may move the head or outlast a caller, so the batch is then decided again.
        loop {
            let Some(Decisions { replies, body, draft }) = self.decide().await? else { continue };
            if self.requests.batch.is_empty() {
                break;
            }
            let Some(body) = body else {
                let (decided_at, began) = (self.head, Instant::now());
                is_current = is_current || self.confirm_head().await?;
                if is_current && self.head == decided_at {
                    self.plan_linger(began);
                    self.requests.raise_batch_limit(0.0);
                    self.answer_commands(replies);
                    self.answer_queries();
                    break;
                }
                continue;
            };
            let share = body.len() as f64 / self.store.shared.config.entry_bytes as f64;
            if share > 1.0 && replies.len() > 1 {
                self.requests.shrink_batch(share);
                continue;
            }
            self.requests.raise_batch_limit(share);
            if !is_admitted {
                is_admitted = self.admit(&replies).await?;
            } else if !is_current && self.head_seen.elapsed() > HEAD_TRUSTED_FOR {
                is_current = self.confirm_head().await?;
            } else if self.tickets.needs_ticket() && may_be_done {
                self.catch_up().await?;
                may_be_done = false;
            } else if self.tickets.needs_ticket() {
                self.wait_for_ticket().await?;
                self.requests.take_more(!self.cache.lag.is_full());
                is_current = false;
            } else if self.head.n == 0 && !self.is_registered {
                self.requests.wait_for(Wait::Store, self.store.register()).await?;
                self.is_registered = true;
            } else if self.commit(body, replies, draft).await? {
                break;
            }
        }
        Ok(())
    }

    /// Decides the batch in order, loading what it needs. `None` means: start again.
    async fn decide(&mut self) -> Result<Option<Decisions<B>>, Error> {
        self.requests.drop_abandoned();
        let now = self.now();
        let mut draft = B::default();
        let mut replies = Vec::with_capacity(self.requests.batch.len());
        let (mut effort, max_effort) = (0, self.store.shared.config.batch_weight * 2);
        while let Some(job) = self.requests.batch.get(replies.len()) {
            if effort >= max_effort {
                self.requests.cut_batch(replies.len());
                break;
            }
            let Request::Command(command) = &job.request else {
                replies.push(None);
                continue;
            };
            let effort_before = draft.effort();
            match draft.decide(&mut self.cache, command, now) {
                Ok(reply) => replies.push(Some(Ok(reply))),
                Err(Halt::Rejected(rejection)) => replies.push(Some(Err(rejection.into()))),
                Err(Halt::Damaged(cause)) => replies.push(Some(Err(self.store.unreadable(&cause)))),
                Err(Halt::NeedsLoad) => {
                    for job in &self.requests.batch[replies.len()..] {
                        if let Request::Command(command) = &job.request
                            && draft.effort() - effort_before <= max_effort
                        {
                            draft.look_ahead(&mut self.cache, command);
                        }
                    }
                    // A caller who was told "nothing happened" must not stay in the draft.
                    if !self.load_wanted().await? || self.requests.drop_abandoned() {
                        return Ok(None);
                    }
                    continue;
                }
            }
            effort += draft.effort() - effort_before;
        }
        let mut body = BodyWriter::default();
        draft.write(&mut body);
        if self.resets_clock() {
            body.reset_clock();
        }
        Ok(Some(Decisions { replies, body: body.finish().map(Bytes::from), draft }))
    }

    /// Loads what deciding asked for. Returns `false` if the head had to move first.
    async fn load_wanted(&mut self) -> Result<bool, Error> {
        let wanted = self.cache.take_wanted(self.store.shared.config.page_length);
        let store = &self.store;
        let loads: Vec<_> =
            wanted.iter().map(|(kind, keys)| store.load(kind, keys.clone())).collect();
        let loads = stream::iter(loads).buffered(CONCURRENT_LOADS).try_collect();
        let loaded: Vec<Vec<_>> = self.requests.wait_for(Wait::Store, loads).await?;

        let newest = loaded.iter().flatten().map(|record| record.n).max().unwrap_or(0);
        if newest > self.head.n {
            self.catch_up_with_record(newest).await?;
            return Ok(false);
        }
        for ((kind, keys), mut records) in wanted.iter().zip(loaded) {
            for record in &mut records {
                // A change of a record that does not add up would carry its damage into the journal.
                // With the cause in its place it cannot be decoded, so only its own requests fail.
                if let Err(cause) = B::Audit::check_version(kind, &record.key, &record.json) {
                    record.json = serde_json::Value::from(cause).to_string().into();
                }
            }
            self.cache.loaded(kind, keys, records);
        }
        Ok(true)
    }

    /// Appends the batch's entry. Returns `false` if a rival took its number.
    async fn commit(&mut self, body: Bytes, replies: Replies<B>, draft: B) -> Result<bool, Error> {
        let entry = Entry {
            // An earlier release would keep the later time, and take every new hold for overdue.
            format: if self.resets_clock() { FORMAT } else { self.head_format },
            link: Link { n: self.head.n + 1, token: self.store.shared.token() },
            previous: self.head.token,
            at: self.time,
            ticket: self.tickets.ticket_to_record(),
            body,
        };
        let sent = Instant::now();
        // The cache takes the entry in while the store does. Nothing reads it in the meantime.
        let apply = async {
            tokio::task::yield_now().await;
            drop(draft);
            self.cache.apply(&entry)
        };
        let both = async { tokio::join!(biased; self.store.append(&entry), apply) };
        let (outcome, applied) = self.requests.wait_for(Wait::Append, both).await;
        if applied.is_ok() && !matches!(outcome, Ok(Outcome::Mine)) {
            self.cache.roll_back();
        }
        match outcome {
            Ok(Outcome::Mine) => {
                self.head_seen = Instant::now();
                let mut metrics = self.store.shared.metrics.lock();
                metrics.batch_size.add(replies.len() as f64);
                metrics.append_seconds.add(sent.elapsed().as_secs_f64());
                drop(metrics);
                self.answer_commands(replies);
                applied?;
                self.set_head(&entry);
                self.answer_queries();
                self.checkpointer.note_append();
                self.tickets.note_append(&self.store);
                Ok(true)
            }
            Ok(Outcome::Taken(entries)) => {
                self.store.shared.metrics.lock().conflicts += 1;
                self.apply_pages(entries).await?;
                Ok(false)
            }
            // If the entry lands after all, this lane meets it like any rival's.
            Err(error) => {
                self.requests.fail_batch(&Error::OutcomeUnknown);
                Err(error)
            }
        }
    }

    fn answer_commands(&mut self, replies: Replies<B>) {
        let jobs = self.requests.batch.iter_mut().zip(replies);
        self.requests
            .mailbox
            .answer(jobs.filter_map(|(job, reply)| Some((job, reply?.map(Answer::Reply)))));
    }

    /// Answers the jobs that ask about the lane itself, and ends the batch.
    fn answer_queries(&mut self) {
        for mut job in self.requests.batch.drain(..) {
            let answer = match &job.request {
                Request::Command(_) => continue,
                Request::Head => Answer::Head(self.head.n),
                Request::Pinned { kind, after, limit } => {
                    Answer::Pinned(self.cache.pinned_after(kind, after, *limit))
                }
            };
            job.answer(Ok(answer));
        }
    }
}
