//! The bounded queue in front of a lane.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rushlane_core::{Book, Kind, Millis, TraceParent};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use crate::activity::ActivityLog;
use crate::budget::Meter;
use crate::order::{self, Class};
use crate::queue_limit::{Answers, QueueLimit};
use crate::store::Stored;
use crate::{Error, Metrics, trace};

/// A request with its deadline and the channel for its answer.
pub(crate) struct Job<B: Book> {
    pub request: Request<B>,
    pub deadline: Instant,
    pub trace: Option<TraceParent>,
    /// The queue in which the job waits. It is set when the job is pushed.
    pub queue: Class,
    /// `None` once the caller has its answer.
    caller: Option<oneshot::Sender<Result<Answer<B>, Error>>>,
}

pub(crate) enum Request<B: Book> {
    Command(B::Command),
    /// Asks for the number of an entry that includes everything acknowledged so far.
    Head,
    /// Asks for the records that a scan of the store would miss or find outdated.
    Pinned {
        kind: &'static Kind,
        after: String,
        limit: usize,
    },
}

pub(crate) enum Answer<B: Book> {
    Reply(B::Reply),
    Head(u64),
    Pinned(Vec<Stored>),
}

pub(crate) type AnswerReceiver<B> = oneshot::Receiver<Result<Answer<B>, Error>>;

impl<B: Book> Job<B> {
    pub fn new(request: Request<B>, deadline: Instant) -> (Self, AnswerReceiver<B>) {
        let (caller, receiver) = oneshot::channel();
        let (trace, caller) = (trace::current(), Some(caller));
        (Self { request, deadline, trace, queue: Class::Read, caller }, receiver)
    }

    pub fn answer(&mut self, answer: Result<Answer<B>, Error>) {
        if let Some(caller) = self.caller.take() {
            // A caller that has gone away needs no answer.
            _ = caller.send(answer);
        }
    }

    pub fn is_awaited(&self) -> bool {
        self.caller.as_ref().is_some_and(|caller| !caller.is_closed())
    }

    pub fn weight(&self) -> usize {
        match &self.request {
            Request::Command(command) => B::weight(command),
            Request::Head => 1,
            Request::Pinned { limit, .. } => limit.div_ceil(10).min(100),
        }
    }

    pub fn is_urgent(&self) -> bool {
        self.class() == Class::Urgent
    }

    pub fn class(&self) -> Class {
        match &self.request {
            Request::Command(command) if B::is_urgent(command) => Class::Urgent,
            Request::Command(command) if B::is_attempt(command) => Class::Attempt,
            _ => Class::Read,
        }
    }
}

pub(crate) struct Mailbox<B: Book> {
    state: Mutex<State<B>>,
    pub arrival: Arc<Notify>,
    /// This wakes the readers that are waiting for new events.
    pub head_moved: Notify,
    pub activity: Mutex<ActivityLog>,
    pub backlog: Mutex<Backlog>,
    /// A caller waits for the checkpoint to reach this entry.
    flush_through: AtomicU64,
    metrics: Arc<Mutex<Metrics>>,
    queue_limit: Arc<QueueLimit>,
    max_wait: Duration,
}

/// How far the lane's checkpoint and expiries are behind, for the metrics and background work.
#[derive(Clone, Copy, Default)]
pub(crate) struct Backlog {
    /// The lane will checkpoint the entries up to this one without being asked.
    pub head: u64,
    pub unsaved_records: usize,
    pub unsaved_since: Option<Instant>,
    pub next_expiry: Option<Millis>,
}

struct State<B: Book> {
    /// One per [`Class`], in the same order.
    queues: [Queue<B>; 3],
    lane: LaneState,
    /// Whether the claims and transfers in the queue have had to wait for the checkpoint.
    is_backlogged: bool,
    /// The weight of the claims and transfers in the queue and in the lane's batch.
    waiting: Meter,
}

#[derive(Clone, Copy, PartialEq)]
enum LaneState {
    Working,
    Idle,
    Dismissed,
}

struct Queue<B: Book> {
    jobs: VecDeque<Job<B>>,
    weight: usize,
}

impl<B: Book> Queue<B> {
    fn pop_if(&mut self, wanted: impl FnOnce(&mut Job<B>) -> bool) -> Option<Job<B>> {
        let job = self.jobs.pop_front_if(wanted)?;
        self.weight -= job.weight();
        Some(job)
    }
}

impl<B: Book> Mailbox<B> {
    pub fn new(
        metrics: Arc<Mutex<Metrics>>,
        queue_limit: Arc<QueueLimit>,
        max_wait: Duration,
    ) -> Self {
        let queues = [(); 3].map(|()| Queue { jobs: VecDeque::new(), weight: 0 });
        let waiting = queue_limit.meter();
        let state =
            Mutex::new(State { queues, lane: LaneState::Working, is_backlogged: false, waiting });
        let (arrival, head_moved, backlog, flush_through) = Default::default();
        let activity = Mutex::new(ActivityLog::new());
        Self {
            state,
            arrival,
            head_moved,
            activity,
            backlog,
            flush_through,
            metrics,
            queue_limit,
            max_wait,
        }
    }

    /// Asks the lane to checkpoint up to entry `n` now, however busy the instance is.
    pub fn request_flush(&self, n: u64) {
        self.flush_through.fetch_max(n, Relaxed);
        self.arrival.notify_one();
    }

    pub fn flush_through(&self) -> u64 {
        self.flush_through.load(Relaxed)
    }

    /// Sends jobs their answers, and counts the answers to claims and transfers in the metrics.
    pub fn answer<'a>(
        &self,
        answers: impl Iterator<Item = (&'a mut Job<B>, Result<Answer<B>, Error>)>,
    ) {
        let (now, mut activity) = (Instant::now(), self.activity.lock());
        let (mut outcomes, mut timing) = (Vec::<(&'static str, u64)>::new(), Answers::default());
        for (job, answer) in answers {
            if job.caller.is_some() && job.class() == Class::Attempt {
                let is_replay = |it: &_| matches!(it, Answer::Reply(reply) if B::is_replay(reply));
                let waited = (now + self.max_wait).saturating_duration_since(job.deadline);
                let outcome = activity.add(now, answer.as_ref().map(is_replay), waited, 1);
                timing.add(job.weight(), answer.as_ref().err(), waited > self.max_wait / 2);
                match outcomes.iter_mut().find(|(known, _)| *known == outcome) {
                    Some((_, count)) => *count += 1,
                    None => outcomes.push((outcome, 1)),
                }
            }
            job.answer(answer);
        }
        self.queue_limit.note(&timing);
        for (outcome, count) in outcomes {
            *self.metrics.lock().outcomes.entry((B::FAMILY, outcome)).or_default() += count;
        }
    }

    pub fn fail<'a>(&self, jobs: impl IntoIterator<Item = &'a mut Job<B>>, error: &Error) {
        self.answer(jobs.into_iter().map(|job| (job, Err(error.clone()))));
    }

    /// The weight of the urgent jobs that are waiting, and of the ordinary ones.
    pub fn weights(&self) -> [usize; 2] {
        let [urgent, reads, attempts] = &self.state.lock().queues;
        [urgent.weight, reads.weight + attempts.weight]
    }

    /// Whether claims or transfers have had to wait for the checkpoint.
    pub fn is_backlogged(&self) -> bool {
        self.state.lock().is_backlogged
    }

    /// The deadline of the job that has waited longest.
    pub fn first_deadline(&self) -> Option<Instant> {
        self.state.lock().queues.iter().filter_map(|it| Some(it.jobs.front()?.deadline)).min()
    }

    /// Refuses `count` claims or transfers that have no jobs yet, unless there is room for them.
    pub fn check_room(&self, count: usize) -> Result<(), Error> {
        if self.has_room(&self.state.lock(), count) {
            return Ok(());
        }
        let error = Error::Overloaded;
        self.activity.lock().add(Instant::now(), Err(&error), Duration::ZERO, count as u32);
        *self.metrics.lock().outcomes.entry((B::FAMILY, error.code())).or_default() += count as u64;
        Err(error)
    }

    /// Whether `count` claims or transfers may be queued. The instance must have room for them. Also,
    /// those before them must not have spent half of their time waiting for the checkpoint, because
    /// new ones would most likely wait in vain.
    fn has_room(&self, state: &State<B>, count: usize) -> bool {
        let oldest = state.queues[Class::Attempt as usize].jobs.front();
        let is_stuck = state.is_backlogged
            && oldest.is_some_and(|job| job.deadline < Instant::now() + self.max_wait / 2);
        !is_stuck && self.queue_limit.has_room(state.waiting.used(), count)
    }

    /// Queues jobs in order. A job is refused at once if its queue already weighs `max_weight`.
    /// So are the claims and transfers among them, if there is no room for them.
    pub fn push(&self, jobs: impl ExactSizeIterator<Item = Job<B>>, max_weight: usize) {
        let mut state = self.state.lock();
        state.lane = LaneState::Working;
        let has_room = self.has_room(&state, jobs.len());
        let before = state.queues[Class::Attempt as usize].weight;
        for mut job in jobs {
            let class = job.class();
            job.queue = order::choose_queue(&self.arrival, class);
            let queue = &mut state.queues[job.queue as usize];
            if queue.weight >= max_weight || class == Class::Attempt && !has_room {
                self.fail([&mut job], &Error::Overloaded);
            } else {
                queue.weight += job.weight();
                queue.jobs.push_back(job);
            }
        }
        let added = state.queues[Class::Attempt as usize].weight - before;
        state.waiting.add(added);
        drop(state);
        order::wake(&self.arrival);
    }

    /// Returns jobs that must wait for a later batch to the front of their queues.
    pub fn put_back(&self, jobs: Vec<Job<B>>) {
        let mut state = self.state.lock();
        for job in jobs.into_iter().rev() {
            let queue = &mut state.queues[job.queue as usize];
            queue.weight += job.weight();
            queue.jobs.push_front(job);
        }
    }

    /// Adds waiting jobs to `batch` until it weighs `max_weight`: the urgent ones, and then the
    /// others in the order of their arrival.
    pub fn fill(&self, batch: &mut Vec<Job<B>>, max_weight: usize, takes_attempts: bool) {
        let mut weight: usize = batch.iter().map(Job::weight).sum();
        let State { queues: [urgent, reads, attempts], is_backlogged, waiting, .. } =
            &mut *self.state.lock();
        while weight < max_weight {
            let attempt = attempts.jobs.front().filter(|_| takes_attempts).map(|it| it.deadline);
            let job = (urgent.pop_if(|_| true))
                .or_else(|| reads.pop_if(|read| attempt.is_none_or(|it| read.deadline <= it)))
                .or_else(|| attempts.pop_if(|_| takes_attempts));
            let Some(job) = job else { break };
            weight += job.weight();
            batch.push(job);
        }
        *is_backlogged = !takes_attempts || *is_backlogged && !attempts.jobs.is_empty();
        let taken = batch.iter().filter(|job| job.queue == Class::Attempt).map(Job::weight);
        waiting.set(attempts.weight + taken.sum::<usize>());
    }

    /// Answers with `error` the waiting jobs whose deadline is before `time`.
    pub fn expire(&self, time: Instant, error: &Error) {
        let State { queues, waiting, .. } = &mut *self.state.lock();
        let before = queues[Class::Attempt as usize].weight;
        for queue in &mut *queues {
            while let Some(mut job) = queue.pop_if(|job| job.deadline < time) {
                self.fail([&mut job], error);
            }
        }
        waiting.remove(before - queues[Class::Attempt as usize].weight);
    }

    /// Notes that the lane has nothing to do, unless jobs are waiting.
    pub fn mark_idle(&self) {
        let mut state = self.state.lock();
        if state.lane == LaneState::Working && state.queues.iter().all(|it| it.jobs.is_empty()) {
            state.lane = LaneState::Idle;
        }
    }

    /// Tells an idle lane to end, and says whether it was idle. The caller must hold the
    /// registry's write lock and remove the mailbox, so that no job can follow.
    pub fn dismiss_if_idle(&self) -> bool {
        let mut state = self.state.lock();
        if state.lane == LaneState::Working {
            return false;
        }
        state.lane = LaneState::Dismissed;
        self.arrival.notify_one();
        true
    }

    pub fn is_dismissed(&self) -> bool {
        self.state.lock().lane == LaneState::Dismissed
    }
}

#[cfg(test)]
mod tests {
    use rushlane_core::hold::Settlement;
    use rushlane_core::sale::{Command, NewClaim, SaleBook};

    use super::*;
    use crate::Config;

    fn mailbox(config: &Config) -> Mailbox<SaleBook> {
        Mailbox::new(Arc::default(), Arc::new(QueueLimit::new(config)), config.max_wait)
    }

    #[test]
    fn claims_count_against_the_instance_until_their_batch_has_ended() {
        let busy = mailbox(&Config { queue_weight: 4, ..Config::default() });
        let other =
            Mailbox::<SaleBook>::new(Arc::default(), Arc::clone(&busy.queue_limit), busy.max_wait);
        let claim = Command::claim("s", "1".into(), NewClaim::one("u", "x")).unwrap();
        let jobs = (0..4).map(|_| Job::new(Request::Command(claim.clone()), Instant::now()).0);
        busy.push(jobs, 99);
        assert!(busy.check_room(1).is_err());
        assert!(other.check_room(2).is_ok() && other.check_room(3).is_err());
        busy.fill(&mut Vec::new(), 99, true);
        assert!(busy.check_room(1).is_err());
        busy.fill(&mut Vec::new(), 99, true);
        assert!(busy.check_room(1).is_ok() && other.check_room(3).is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn claims_are_refused_at_once_while_earlier_ones_have_waited_long_for_the_checkpoint() {
        let max_wait = Duration::from_secs(2);
        let mailbox = mailbox(&Config { max_wait, ..Config::default() });
        let is_refused = || {
            let claim = Command::claim("s", "1".into(), NewClaim::one("u", "x")).unwrap();
            let (job, mut receiver) = Job::new(Request::Command(claim), Instant::now() + max_wait);
            mailbox.push([job].into_iter(), 99);
            receiver.try_recv().is_ok()
        };
        mailbox.fill(&mut Vec::new(), 99, false);
        assert!(!is_refused());
        tokio::time::advance(max_wait / 4).await;
        assert!(!is_refused());
        tokio::time::advance(max_wait / 2).await;
        assert!(is_refused());
        mailbox.fill(&mut Vec::new(), 99, true);
        assert!(!is_refused());
    }

    #[test]
    fn a_queue_full_of_claims_refuses_more_but_lets_a_confirm_go_first() {
        let claim = Command::claim("s", "1".into(), NewClaim::one("u", "x")).unwrap();
        let confirm = Command::settle("s", "1", Settlement::Confirm).unwrap();
        let job = |command| Job::<SaleBook>::new(Request::Command(command), Instant::now());
        let commands = [claim.clone(), claim.clone(), claim, confirm];
        let (jobs, mut receivers): (Vec<_>, Vec<_>) = commands.into_iter().map(job).unzip();
        let mailbox = mailbox(&Config::default());
        mailbox.push(jobs.into_iter(), 2);
        let is_refused =
            |it: &mut AnswerReceiver<_>| matches!(it.try_recv(), Ok(Err(Error::Overloaded)));
        assert_eq!(
            Vec::from_iter(receivers.iter_mut().map(is_refused)),
            [false, false, true, false]
        );

        let mut batch = Vec::new();
        mailbox.fill(&mut batch, 2, true);
        assert_eq!(Vec::from_iter(batch.iter().map(Job::is_urgent)), [true, false]);
    }
}
