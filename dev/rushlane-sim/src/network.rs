//! Calls on their way to the store and back, and everything that can happen to them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::coverage::{Coverage, count};
use crate::data::{Data, Position, Time};

/// The guarantee that a call is given, and no more.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Answered once durable.
    Write,
    /// A write that later reads of this client include.
    CausalWrite,
    /// Durable, but as stale as this client's earlier reads allow.
    Read,
    /// A read that later reads of this client include.
    CausalRead,
    /// Current, and answered once what it saw is durable.
    Linearizable,
    Advice,
}

pub type Operation = Box<dyn FnOnce(&mut Data, Position) + Send>;

pub struct Call {
    pub access: Access,
    pub operation: Operation,
    pub caller: Caller,
}

pub struct Caller {
    /// The position that the client's reads may not go behind.
    pub floor: Arc<AtomicU64>,
    /// Whether the client may use the operation's result.
    pub verdict: oneshot::Sender<bool>,
}

/// Chances per call, or per tick for the last two. The default is a healthy store.
#[derive(Default)]
pub struct Faults {
    pub lost_request: f64,
    pub lost_reply: f64,
    pub late_write: f64,
    pub slow_call: f64,
    pub stale_read: f64,
    pub rollback: f64,
    pub majority_stall: f64,
}

impl Faults {
    /// Each run leaves some faults out, so that the others get deep.
    pub fn random(rng: &mut Rng) -> Self {
        let mut up_to = |most: f64| if rng.u8(..3) == 0 { 0.0 } else { rng.f64() * most };
        Self {
            lost_request: up_to(0.05),
            lost_reply: up_to(0.15),
            late_write: up_to(0.08),
            slow_call: up_to(0.03),
            stale_read: up_to(0.7),
            rollback: up_to(0.03),
            majority_stall: up_to(0.002),
        }
    }
}

enum Step {
    Arrive(Access, Operation, Option<Caller>),
    /// `Some` position raises the client's floor.
    Answer(Caller, bool, Option<Position>),
}

pub struct Network {
    pub data: Data,
    pub faults: Faults,
    pub inbox: Arc<Mutex<Vec<Call>>>,
    rng: Rng,
    steps: BTreeMap<(Time, u64), Step>,
    scheduled: u64,
    awaiting_majority: Vec<(Position, Access, Caller)>,
    stalled_until: Time,
}

impl Network {
    pub fn new(rng: Rng) -> Self {
        Self {
            data: Data::default(),
            faults: Faults::default(),
            inbox: Arc::default(),
            rng,
            steps: BTreeMap::new(),
            scheduled: 0,
            awaiting_majority: Vec::new(),
            stalled_until: 0,
        }
    }

    pub fn heal(&mut self) {
        (self.faults, self.stalled_until) = (Faults::default(), 0);
    }

    pub fn tick(&mut self, now: Time, coverage: &mut Coverage) {
        let calls = std::mem::take(&mut *self.inbox.lock());
        for call in calls {
            self.send(call, now, coverage);
        }
        while let Some(step) = self.steps.first_entry().filter(|step| step.key().0 <= now) {
            match step.remove() {
                Step::Arrive(access, operation, caller) => {
                    self.execute(access, operation, caller, now, coverage);
                }
                Step::Answer(caller, is_ok, seen) => {
                    caller.floor.fetch_max(seen.unwrap_or(0), Relaxed);
                    _ = caller.verdict.send(is_ok);
                }
            }
        }
        self.replicate(now, coverage);
    }

    fn send(
        &mut self,
        Call { access, operation, caller }: Call,
        now: Time,
        coverage: &mut Coverage,
    ) {
        let is_write = matches!(access, Access::Write | Access::CausalWrite);
        if self.strikes(self.faults.lost_request, "fault: lost request", coverage) {
            self.fail(caller, now);
        } else if is_write && self.strikes(self.faults.late_write, "fault: late write", coverage) {
            self.fail(caller, now);
            let delay = self.rng.u64(..2_500);
            self.schedule(now + delay, Step::Arrive(access, operation, None));
        } else {
            let delay = self.delay(coverage);
            self.schedule(now + delay, Step::Arrive(access, operation, Some(caller)));
        }
    }

    fn execute(
        &mut self,
        access: Access,
        operation: Operation,
        caller: Option<Caller>,
        now: Time,
        coverage: &mut Coverage,
    ) {
        let position = match (access, &caller) {
            (Access::Write | Access::CausalWrite, _) => {
                self.data.applied += 1;
                self.data.applied
            }
            (Access::Read | Access::CausalRead, Some(caller))
                if self.strikes(self.faults.stale_read, "fault: stale read", coverage) =>
            {
                self.rng.u64(caller.floor.load(Relaxed)..=self.data.durable)
            }
            (Access::Read | Access::CausalRead, _) => self.data.durable,
            (Access::Linearizable | Access::Advice, _) => self.data.applied,
        };
        operation(&mut self.data, position);
        let Some(caller) = caller else { return };
        if self.strikes(self.faults.lost_reply, "fault: lost reply", coverage) {
            self.fail(caller, now);
        } else if position > self.data.durable && access != Access::Advice {
            self.awaiting_majority.push((position, access, caller));
        } else {
            self.succeed(position, access, caller, now, coverage);
        }
    }

    fn replicate(&mut self, now: Time, coverage: &mut Coverage) {
        if self.strikes(self.faults.majority_stall, "fault: majority held back", coverage) {
            self.stalled_until = now + self.rng.u64(..2_500);
        }
        if self.data.durable == self.data.applied {
            return;
        }
        if self.strikes(self.faults.rollback, "fault: rollback", coverage) {
            self.data.roll_back();
            for (_, _, caller) in std::mem::take(&mut self.awaiting_majority) {
                self.fail(caller, now);
            }
        } else if now >= self.stalled_until {
            let position = self.rng.u64(self.data.durable..self.data.applied + 3);
            self.data.replicate(position.min(self.data.applied), now);
            let durable = self.data.durable;
            let done: Vec<_> =
                self.awaiting_majority.extract_if(.., |it| it.0 <= durable).collect();
            for (position, access, caller) in done {
                self.succeed(position, access, caller, now, coverage);
            }
        }
    }

    fn succeed(
        &mut self,
        position: Position,
        access: Access,
        caller: Caller,
        now: Time,
        coverage: &mut Coverage,
    ) {
        let seen = matches!(access, Access::CausalRead | Access::CausalWrite).then_some(position);
        let delay = self.delay(coverage);
        self.schedule(now + delay, Step::Answer(caller, true, seen));
    }

    /// Mostly a prompt error, and sometimes a long silence.
    fn fail(&mut self, caller: Caller, now: Time) {
        let delay = if self.rng.u8(..10) == 0 { 20_000 } else { self.rng.u64(..10) };
        self.schedule(now + delay, Step::Answer(caller, false, None));
    }

    fn delay(&mut self, coverage: &mut Coverage) -> Time {
        let is_slow = self.strikes(self.faults.slow_call, "fault: slow call", coverage);
        if is_slow { self.rng.u64(..1_500) } else { self.rng.u64(..3) / 2 }
    }

    fn schedule(&mut self, time: Time, step: Step) {
        self.scheduled += 1;
        self.steps.insert((time, self.scheduled), step);
    }

    fn strikes(&mut self, chance: f64, fault: &str, coverage: &mut Coverage) -> bool {
        let strikes = self.rng.f64() < chance;
        if strikes {
            count(coverage, fault);
        }
        strikes
    }
}
