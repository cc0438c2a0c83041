//! Serves one batch. These are steps 2 to 4 of "A lane's loop" in ARCHITECTURE.md.

use std::time::Duration;

use rushlane_core::body::{Body, BodyWriter};
use rushlane_core::{Book, Halt, Head};
use tokio::time::Instant;

use super::requests::Wait;
use super::state::Lane;
use crate::Error;
use crate::journal::Outcome;
use crate::mailbox::{Answer, Job, Request};
use crate::store::{Entry, FORMAT, Link};

/// If the lane has not seen its head in the store for this long, the store may have been restored
/// from a backup. The head is then checked before an append.
const HEAD_TRUSTED_FOR: Duration = Duration::from_secs(1);

/// There is one reply per job. It is `None` for a job that is not a command. The list is empty if the
/// batch's only command was preempted, and must be decided again after the entry.
type Replies<B> = Vec<Option<Result<<B as Book>::Reply, Error>>>;

/// The result of deciding a batch. No caller gets a reply before the journal has confirmed it
/// (invariant 1).
struct Decisions<B: Book> {
    replies: Replies<B>,
    /// How often a command was preempted by other work.
    preemptions: usize,
    /// This is kept only so that it can be freed after the entry has been sent.
    draft: B,
}

/// What the lane does next for a batch. The numbers are those of "A lane's loop" in
/// ARCHITECTURE.md, whose step 1 has filled the batch.
enum Step<B: Book> {
    /// Step 2: decide every command, and load the records that this needs.
    Decide,
    /// Before step 3: the batch changes something, but cannot be appended yet. While the lane
    /// waits, the head may move or a caller may time out, so the batch is then decided again.
    Prepare(Precondition, Decisions<B>),
    /// Step 3: append an entry with this body, and answer once it is durable.
    Append(Body, Decisions<B>),
    /// Step 4: the batch changes nothing. Answer once the head is known to be current.
    Confirm(Decisions<B>),
    /// The batch is empty: every job has been answered, abandoned or returned to the mailbox.
    Done,
}

/// What may have to happen before an append, in the order in which it happens.
enum Precondition {
    /// The checkpoint is too far behind, so some jobs may have to wait or be refused.
    Admission,
    /// The head has not been seen in the store lately, so it must be checked.
    RecentHead,
    /// Another instance may have done this batch's work already, so its entries must be read.
    CatchUp,
    /// Another instance writes to the book, so the lane must take a ticket and wait for it.
    Ticket,
    /// This is the book's first entry, so the book must be registered.
    Registration,
}

/// The checks that a batch has passed. They stay passed when the batch is decided again.
struct Checks {
    /// The checkpoint's lag allows the batch to be appended.
    admission: Check,
    /// The head includes everything that was acknowledged before the batch's jobs arrived.
    head: Check,
    /// The lane has looked for entries in which another instance did the same work. Only a batch of
    /// urgent jobs needs this, because every instance expires the same holds. If another instance
    /// has done so already, taking a ticket would only delay the other writers.
    duplicate_work: Check,
    /// The number of preemptions after which the batch is cut. It falls if their work makes the entry
    /// too large.
    max_preemptions: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Check {
    Pending,
    Passed,
}

impl Check {
    fn passed_if(condition: bool) -> Self {
        if condition { Self::Passed } else { Self::Pending }
    }
}

impl<B: Book> Lane<B> {
    /// Answers the whole batch. After an error, no job that is left in the batch has been sent to
    /// the store.
    pub(super) async fn serve_batch(&mut self) -> Result<(), Error> {
        self.ensure_open().await?;
        let mut checks = Checks {
            admission: Check::passed_if(!self.cache.lag.is_full()),
            head: Check::Pending,
            duplicate_work: Check::passed_if(!self.requests.batch.iter().all(Job::is_urgent)),
            max_preemptions: self.store.shared.config.batch_weight * 2,
        };
        let mut step = Step::Decide;
        loop {
            step = match step {
                Step::Decide => self.decide(&mut checks).await?,
                Step::Prepare(unmet, decisions) => {
                    self.prepare(unmet, decisions, &mut checks).await?
                }
                Step::Append(body, decisions) => self.append(body, decisions).await?,
                Step::Confirm(decisions) => self.confirm(decisions, &mut checks).await?,
                Step::Done => return Ok(()),
            };
        }
    }

    /// Decides the batch in order, and loads the records that it needs.
    async fn decide(&mut self, checks: &mut Checks) -> Result<Step<B>, Error> {
        self.requests.drop_abandoned();
        let now = self.now();
        let mut draft = B::after(&Head { n: self.head.n, totals: self.head_totals.clone() });
        let mut replies = Vec::with_capacity(self.requests.batch.len());
        let (mut effort, max_effort) = (0, self.store.shared.config.batch_weight * 2);
        let mut preemptions = 0;
        while let Some(job) = self.requests.batch.get(replies.len()) {
            if effort >= max_effort || preemptions >= checks.max_preemptions {
                // One job stays even without a reply, so that the batch can be decided again.
                self.requests.cut_batch(replies.len().max(1));
                break;
            }
            let Request::Command(command) = &job.request else {
                replies.push(None);
                continue;
            };
            let effort_before = draft.effort();
            draft.set_trace(job.trace.clone());
            match draft.decide(&mut self.cache, command, now) {
                Ok(reply) => replies.push(Some(Ok(reply))),
                Err(Halt::Rejected(rejection)) => replies.push(Some(Err(rejection.into()))),
                Err(Halt::Damaged(cause)) => replies.push(Some(Err(Error::Damaged(cause)))),
                Err(Halt::Preempted) => preemptions += 1,
                Err(Halt::NeedsLoad) => {
                    for job in &self.requests.batch[replies.len()..] {
                        if let Request::Command(command) = &job.request
                            && draft.effort() - effort_before <= max_effort
                        {
                            draft.look_ahead(&mut self.cache, command);
                        }
                    }
                    // A job may have timed out during the load. Its caller was told that nothing
                    // happened, so its changes must not stay in the draft.
                    if !self.load_wanted().await? || self.requests.drop_abandoned() {
                        return Ok(Step::Decide);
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
        Ok(self.step_after_deciding(
            body.finish(),
            Decisions { replies, preemptions, draft },
            checks,
        ))
    }

    /// `body` is `None` if the batch changes nothing. If it is too large, this cuts the batch.
    fn step_after_deciding(
        &mut self,
        body: Option<Body>,
        decisions: Decisions<B>,
        checks: &mut Checks,
    ) -> Step<B> {
        if self.requests.batch.is_empty() {
            return Step::Done;
        }
        let Some(body) = body else { return Step::Confirm(decisions) };
        let share = body.text.len() as f64 / self.store.shared.config.entry_bytes as f64;
        let Decisions { replies, preemptions, .. } = &decisions;
        if share > 1.0 && *preemptions > 0 && checks.max_preemptions > 1 {
            checks.max_preemptions = preemptions.div_ceil(2);
            return Step::Decide;
        }
        if share > 1.0 && replies.len() > 1 {
            self.requests.shrink_batch(share);
            return Step::Decide;
        }
        self.requests.raise_batch_limit(share);
        match self.unmet_precondition(checks) {
            Some(unmet) => Step::Prepare(unmet, decisions),
            None => Step::Append(body, decisions),
        }
    }

    fn unmet_precondition(&self, checks: &Checks) -> Option<Precondition> {
        if checks.admission == Check::Pending {
            Some(Precondition::Admission)
        } else if checks.head == Check::Pending && self.head_seen.elapsed() > HEAD_TRUSTED_FOR {
            Some(Precondition::RecentHead)
        } else if self.tickets.needs_ticket() && checks.duplicate_work == Check::Pending {
            Some(Precondition::CatchUp)
        } else if self.tickets.needs_ticket() {
            Some(Precondition::Ticket)
        } else if self.head.n == 0 && !self.is_registered {
            Some(Precondition::Registration)
        } else {
            None
        }
    }

    /// Tries to meet one precondition of the append.
    async fn prepare(
        &mut self,
        unmet: Precondition,
        decisions: Decisions<B>,
        checks: &mut Checks,
    ) -> Result<Step<B>, Error> {
        match unmet {
            Precondition::Admission => {
                checks.admission = Check::passed_if(self.admit(&decisions.replies).await?);
            }
            Precondition::RecentHead => checks.head = Check::passed_if(self.confirm_head().await?),
            Precondition::CatchUp => {
                self.catch_up().await?;
                checks.duplicate_work = Check::Passed;
            }
            Precondition::Ticket => {
                self.wait_for_ticket().await?;
                self.requests.take_more(!self.cache.lag.is_full());
                // The jobs that were just added may have arrived after the head was confirmed.
                checks.head = Check::Pending;
            }
            Precondition::Registration => {
                // Opening has skipped this read. Entry 1 must not fill a gap before other entries.
                self.catch_up().await?;
                self.requests.wait_for(Wait::Store, self.store.register()).await?;
                self.is_registered = true;
            }
        }
        Ok(Step::Decide)
    }

    /// Appends the batch's entry and answers the batch. If another instance took the entry's
    /// number, the lane applies that instance's entries and decides again.
    async fn append(&mut self, body: Body, decisions: Decisions<B>) -> Result<Step<B>, Error> {
        let Decisions { replies, draft, .. } = decisions;
        let entry = Entry {
            format: if body.needs_newest_format { FORMAT } else { self.head_format },
            link: Link { n: self.head.n + 1, token: self.store.shared.token() },
            previous: self.head.token,
            at: self.time,
            ticket: self.tickets.ticket_to_record(),
            body: body.text.into(),
        };
        let sent = Instant::now();
        // The entry is applied to the cache while the store writes it. Nothing reads the cache
        // until the outcome is known.
        let apply = async {
            tokio::task::yield_now().await;
            drop(draft);
            let records = body.positions.into_iter().map(|it| it.record_in(&entry.body));
            self.cache.apply_records(&entry, records);
        };
        let both = async { tokio::join!(biased; self.store.append(&entry), apply) };
        let (outcome, ()) = self.requests.wait_for(Wait::Append, both).await;
        if !matches!(outcome, Ok(Outcome::Mine)) {
            self.cache.roll_back();
        }
        match outcome {
            Ok(Outcome::Mine) => {
                self.head_seen = Instant::now();
                self.requests.note_append(self.head_seen - sent);
                let mut metrics = self.store.shared.metrics.lock();
                metrics.batch_size.add(replies.len() as f64);
                metrics.append_seconds.add(sent.elapsed().as_secs_f64());
                drop(metrics);
                self.answer_commands(replies);
                self.set_head(&entry);
                self.answer_queries();
                self.store.shared.checkpoints.note_append();
                self.tickets.note_append(&self.store);
                Ok(Step::Done)
            }
            Ok(Outcome::Taken(entries)) => {
                self.store.shared.metrics.lock().conflicts += 1;
                self.apply_pages(entries).await?;
                Ok(Step::Decide)
            }
            // If the entry reaches the journal after all, the lane treats it like an entry of
            // another instance.
            Err(error) => {
                self.requests.fail_batch(&Error::OutcomeUnknown);
                Err(error)
            }
        }
    }

    /// Answers a batch that changes nothing, if it was decided at the current head.
    async fn confirm(
        &mut self,
        decisions: Decisions<B>,
        checks: &mut Checks,
    ) -> Result<Step<B>, Error> {
        let (decided_at, began) = (self.head, Instant::now());
        if checks.head == Check::Pending {
            checks.head = Check::passed_if(self.confirm_head().await?);
        }
        if checks.head == Check::Pending || self.head != decided_at {
            return Ok(Step::Decide);
        }
        self.plan_linger(began);
        self.requests.raise_batch_limit(0.0);
        self.answer_commands(decisions.replies);
        self.answer_queries();
        Ok(Step::Done)
    }

    fn answer_commands(&mut self, mut replies: Replies<B>) {
        // Damage is reported only now. At an old head, a record may be missing because a cleanup has removed it.
        for error in replies.iter_mut().flatten().filter_map(|reply| reply.as_mut().err()) {
            if let Error::Damaged(cause) = error {
                *error = self.store.unreadable(cause);
            }
        }
        if replies.is_empty() {
            self.requests.cut_batch(0);
        }
        for task in replies.iter().flatten().flatten().filter_map(B::task) {
            // If the queue is full, the book asks again later.
            _ = self.registry.read().tasks.try_send((self.store.book.name().to_owned(), task));
        }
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
