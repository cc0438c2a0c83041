//! The queue for one kind of call, and the tasks that send it to the store in groups.

use std::collections::{BTreeSet, VecDeque};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::store::{BookId, StoreError, StoreResult};

/// The calls of one kind that run side by side, when more is waiting than fits in one.
const MAX_SENDERS: usize = 4;
/// A call with no reply for this long no longer holds up the next one. It may hang for half a
/// minute on a frozen primary, or on a shard that is down.
const STALLED_AFTER: Duration = Duration::from_millis(100);
/// The limit on an instance's calls in flight. Only calls that hang can reach it.
const MAX_IN_FLIGHT: usize = 2_048;
/// However many books retry, a failing store gets one call of a kind in this time.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(20);
/// While no call is answered, one unanswered request in this time may be sent again.
const PROBE_INTERVAL: Duration = Duration::from_millis(50);
/// An overtaken request is sent again only for a token. A store that is short of CPU time also answers
/// out of order, and a copy of every request would keep it that way.
const MAX_HEDGE_TOKENS: f64 = 256.0;
/// The tokens for each request that is answered promptly, and for each that is answered late. After a
/// failover, the copies are answered promptly, and so pay for more.
const TOKENS_PER_PROMPT_ANSWER: f64 = 2.0;
const TOKENS_PER_LATE_ANSWER: f64 = 0.1;
/// After a quiet spell, a paced group sends this many calls without waiting.
const PACED_BURST: u32 = 10;
const MAX_REFUSED_BOOKS: usize = 100_000;

/// Runs the calls of all groups on the instance's runtime, and limits their number.
#[derive(Clone)]
pub(crate) struct Spawner {
    runtime: Handle,
    in_flight: Arc<Semaphore>,
}

impl Spawner {
    pub fn current() -> Self {
        Self { runtime: Handle::current(), in_flight: Arc::new(Semaphore::new(MAX_IN_FLIGHT)) }
    }
}

/// How large and how frequent a group's calls may be.
pub(crate) struct Limits<Q> {
    max_weight: usize,
    weight: fn(&Q) -> usize,
    interval: Duration,
}

impl<Q> Limits<Q> {
    /// At most `max` requests in a call.
    pub fn count(max: usize) -> Self {
        Self::weight(max, |_| 1)
    }

    /// A request that alone exceeds `max_weight` gets a call of its own.
    pub fn weight(max_weight: usize, weight: fn(&Q) -> usize) -> Self {
        Self { max_weight, weight, interval: Duration::ZERO }
    }

    /// On average, at most one call per `interval`.
    pub fn paced(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }
}

/// Collects requests `Q` of many books into one call, and gives each its own result `R`.
pub(crate) struct Group<Q, R>(Arc<Queue<Q, R>>);

impl<Q, R> Clone for Group<Q, R> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

type Call<Q, R> =
    Box<dyn Fn(Vec<(BookId, Q)>) -> BoxFuture<'static, StoreResult<Vec<R>>> + Send + Sync>;

struct Queue<Q, R> {
    spawner: Spawner,
    limits: Limits<Q>,
    may_group: Box<dyn Fn(&BookId) -> bool + Send + Sync>,
    call: Call<Q, R>,
    state: Mutex<State<Q, R>>,
}

struct State<Q, R> {
    waiting: VecDeque<Member<Q, R>>,
    weight: usize,
    /// The tasks that take from `waiting`. A task whose call has stalled is not one of them.
    senders: usize,
    /// The books whose last request the store refused. They are sent alone until one succeeds.
    refused: BTreeSet<BookId>,
    /// The time at which a paced group will have caught up with its average rate.
    paced_until: Instant,
    /// Among the calls that succeeded, the latest start and the latest end.
    answered: Option<(Instant, Instant)>,
    next_probe: Instant,
    hedge_tokens: f64,
}

struct Member<Q, R> {
    book: BookId,
    request: Q,
    caller: oneshot::Sender<StoreResult<R>>,
}

/// What a sender does next.
enum Next<Q, R> {
    Send(Vec<Member<Q, R>>),
    WaitUntil(Instant),
    End,
}

impl<Q: Clone + Send + Sync + 'static, R: Send + 'static> Group<Q, R> {
    /// `call` must return one result per request, in the same order.
    pub fn new<F: Future<Output = StoreResult<Vec<R>>> + Send + 'static>(
        spawner: Spawner,
        limits: Limits<Q>,
        may_group: impl Fn(&BookId) -> bool + Send + Sync + 'static,
        call: impl Fn(Vec<(BookId, Q)>) -> F + Send + Sync + 'static,
    ) -> Self {
        let state = Mutex::new(State {
            waiting: VecDeque::new(),
            weight: 0,
            senders: 0,
            refused: BTreeSet::new(),
            paced_until: Instant::now(),
            answered: None,
            next_probe: Instant::now(),
            hedge_tokens: MAX_HEDGE_TOKENS,
        });
        let call = Box::new(move |requests| call(requests).boxed());
        Self(Arc::new(Queue { spawner, limits, may_group: Box::new(may_group), call, state }))
    }

    /// Makes one attempt, in a call that starts after this method is first polled. Dropping the
    /// future withdraws a request that is still waiting, and never cancels a call.
    pub async fn call(&self, book: &BookId, request: Q) -> StoreResult<R> {
        let (caller, result) = oneshot::channel();
        self.0.push(Member { book: book.clone(), request, caller });
        let ended = |_| Err(StoreError::Unavailable("this instance has stopped".to_owned()));
        result.await.unwrap_or_else(ended)
    }

    pub fn weight(&self, request: &Q) -> usize {
        (self.0.limits.weight)(request)
    }

    /// Whether a request that has had no reply since `sent` should be sent again. This is the
    /// retry budget: on a store that is only slow, a copy of every request would slow it further.
    pub fn may_hedge(&self, weight: usize, sent: Instant, hedge_after: Duration) -> bool {
        let (mut state, now, margin) = (self.0.state.lock(), Instant::now(), hedge_after / 2);
        match state.answered {
            // A much later call has overtaken it, so its own call is probably lost.
            Some((started, _)) if started >= sent + margin && state.hedge_tokens >= 1.0 => {
                state.hedge_tokens -= 1.0;
                return true;
            }
            // The store is still working through older calls.
            Some((_, ended)) if now < ended + margin => return false,
            _ => {}
        }
        // The store is silent. A few requests find out whether a new primary has taken over.
        let is_due = now >= state.next_probe;
        if is_due {
            let share = (weight as f64 / self.0.limits.max_weight as f64).min(1.0);
            state.next_probe = now + PROBE_INTERVAL.max(hedge_after.mul_f64(share));
        }
        is_due
    }
}

impl<Q: Clone + Send + Sync + 'static, R: Send + 'static> Queue<Q, R> {
    fn push(self: &Arc<Self>, member: Member<Q, R>) {
        let may_group = (self.may_group)(&member.book);
        let mut state = self.state.lock();
        if may_group && !state.refused.contains(&member.book) {
            state.weight += (self.limits.weight)(&member.request);
            state.waiting.push_back(member);
            self.add_sender_if_needed(&mut state);
        } else {
            let queue = Arc::clone(self);
            self.spawner.runtime.spawn(async move { queue.send(vec![member]).await });
        }
    }

    fn add_sender_if_needed(self: &Arc<Self>, state: &mut State<Q, R>) {
        if self.needs_sender(state, state.senders) {
            state.senders += 1;
            self.spawner.runtime.spawn(Arc::clone(self).run_sender());
        }
    }

    /// Whether the waiting requests need a sender besides `others`.
    fn needs_sender(&self, state: &State<Q, R>, others: usize) -> bool {
        !state.waiting.is_empty()
            && (others == 0 || others < MAX_SENDERS && state.weight >= self.limits.max_weight)
    }

    async fn run_sender(self: Arc<Self>) {
        loop {
            let members = match self.next() {
                Next::Send(members) => members,
                Next::WaitUntil(time) => {
                    sleep_until(time).await;
                    continue;
                }
                Next::End => return,
            };
            let is_shared = members.len() > 1;
            let mut send = pin!(self.send(members));
            match timeout(STALLED_AFTER, &mut send).await {
                // The lanes that have just been answered get a chance to join the next call.
                Ok(true) if is_shared => tokio::task::yield_now().await,
                Ok(true) => {}
                Ok(false) => sleep(PAUSE_AFTER_FAILURE).await,
                Err(_) => {
                    self.replace_sender();
                    send.await;
                    return;
                }
            }
        }
    }

    fn replace_sender(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.senders -= 1;
        self.add_sender_if_needed(&mut state);
    }

    fn next(&self) -> Next<Q, R> {
        let (mut state, now) = (self.state.lock(), Instant::now());
        let Limits { max_weight, weight, interval } = self.limits;
        if !self.needs_sender(&state, state.senders - 1) {
            state.senders -= 1;
            return Next::End;
        }
        let burst = interval * PACED_BURST;
        if state.paced_until > now + burst && state.weight < max_weight {
            return Next::WaitUntil(state.paced_until - burst);
        }
        state.paced_until = state.paced_until.clamp(now, now + burst) + interval;
        let (mut members, mut taken) = (Vec::new(), 0);
        while let Some(member) =
            state.waiting.pop_front_if(|it| taken == 0 || taken + weight(&it.request) <= max_weight)
        {
            state.weight -= weight(&member.request);
            if !member.caller.is_closed() {
                taken += weight(&member.request);
                members.push(member);
            }
        }
        Next::Send(members)
    }

    /// Answers every member, and returns `false` if the store was unavailable.
    ///
    /// A permanent error does not say which book caused it. The group is then sent again in
    /// halves, until the error reaches only that book. Every call can be repeated safely.
    async fn send(&self, members: Vec<Member<Q, R>>) -> bool {
        let (mut groups, mut is_available) = (vec![members], true);
        while let Some(mut members) = groups.pop().filter(|members| !members.is_empty()) {
            let started = Instant::now();
            match self.call_store(&members).await {
                Ok(results) => {
                    self.note_success(started, &members);
                    for (member, result) in members.into_iter().zip(results) {
                        _ = member.caller.send(Ok(result));
                    }
                }
                Err(error @ StoreError::Unavailable(_)) => {
                    is_available = false;
                    for member in members {
                        _ = member.caller.send(Err(error.clone()));
                    }
                }
                Err(_) if members.len() > 1 => {
                    let second_half = members.split_off(members.len() / 2);
                    groups.extend([second_half, members]);
                }
                Err(error) => {
                    let Member { book, caller, .. } = members.remove(0);
                    self.note_refusal(book);
                    _ = caller.send(Err(error));
                }
            }
        }
        is_available
    }

    async fn call_store(&self, members: &[Member<Q, R>]) -> StoreResult<Vec<R>> {
        let _permit =
            self.spawner.in_flight.try_acquire().map_err(|_| StoreError::too_many_calls())?;
        let requests = members.iter().map(|it| (it.book.clone(), it.request.clone())).collect();
        let results = AssertUnwindSafe((self.call)(requests)).catch_unwind().await;
        results.unwrap_or_else(|_| Err(StoreError::Unavailable("a call panicked".to_owned())))
    }

    fn note_success(&self, started: Instant, members: &[Member<Q, R>]) {
        let mut state = self.state.lock();
        let latest_start = state.answered.map_or(started, |(earlier, _)| earlier.max(started));
        state.answered = Some((latest_start, Instant::now()));
        let is_prompt = started.elapsed() < STALLED_AFTER;
        let each = if is_prompt { TOKENS_PER_PROMPT_ANSWER } else { TOKENS_PER_LATE_ANSWER };
        state.hedge_tokens =
            (state.hedge_tokens + each * members.len() as f64).min(MAX_HEDGE_TOKENS);
        if let [member] = members {
            state.refused.remove(&member.book);
        }
    }

    fn note_refusal(&self, book: BookId) {
        let refused = &mut self.state.lock().refused;
        if refused.len() < MAX_REFUSED_BOOKS {
            refused.insert(book);
        }
    }
}
