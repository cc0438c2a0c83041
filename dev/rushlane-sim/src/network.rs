//! Carries calls to the store and back, and injects faults into them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::coverage::{Coverage, count};
use crate::data::{Data, Position, Time};

/// The consistency that a call gets. The simulated store never gives more than this.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// A write that is answered once it is durable.
    Write,
    /// A write that this client's later reads are guaranteed to see.
    CausalWrite,
    /// A read of durable data, which may be as stale as this client's earlier causal calls allow.
    Read,
    /// A read that this client's later reads never fall behind.
    CausalRead,
    /// A read of the newest data, which is answered once that data is durable.
    Linearizable,
    /// A call that is answered without waiting for durability, such as for a lease or a ticket.
    BestEffort,
}

pub type Operation = Box<dyn FnOnce(&mut Data, Position) + Send>;

pub struct Call {
    pub access: Access,
    pub operation: Operation,
    pub caller: Caller,
}

pub struct Caller {
    /// The oldest position that this client's reads may be served from.
    pub min_position: Arc<AtomicU64>,
    /// Whether the client may use the operation's result.
    pub succeeded: oneshot::Sender<bool>,
}

/// The probability of each fault: per tick for the last two, and per call for the others. The
/// default is a healthy store.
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
    /// Each run turns some faults off, so that it can reach the rare states that the others cause.
    fn random(rng: &mut Rng) -> Self {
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

/// The probability of each fault that concerns a call about several books, and how often those
/// calls met them.
#[derive(Default)]
pub struct GroupFaults {
    /// The call is split in two parts that fail separately.
    pub split: f64,
    /// The store does a part of the call, and refuses the rest.
    pub refusal: f64,
    /// The store asks for a request to be sent alone.
    pub sent_alone: f64,
    pub coverage: Coverage,
}

enum Message {
    Request(Access, Operation, Option<Caller>),
    /// Says whether the call succeeded. A position, if any, raises the client's `min_position`.
    Reply(Caller, bool, Option<Position>),
}

pub struct Network {
    pub data: Data,
    pub faults: Faults,
    pub group_faults: Arc<Mutex<GroupFaults>>,
    pub inbox: Arc<Mutex<Vec<Call>>>,
    rng: Rng,
    messages: BTreeMap<(Time, u64), Message>,
    scheduled: u64,
    awaiting_majority: Vec<(Position, Access, Caller)>,
    stalled_until: Time,
}

impl Network {
    pub fn new(rng: Rng) -> Self {
        Self {
            data: Data::default(),
            faults: Faults::default(),
            group_faults: Arc::default(),
            inbox: Arc::default(),
            rng,
            messages: BTreeMap::new(),
            scheduled: 0,
            awaiting_majority: Vec::new(),
            stalled_until: 0,
        }
    }

    pub fn start_faults(&mut self, rng: &mut Rng) {
        self.faults = Faults::random(rng);
        let faults = &mut *self.group_faults.lock();
        faults.split = rng.f64();
        faults.refusal = rng.f64() * 0.2;
        faults.sent_alone = if rng.u8(..4) == 0 { rng.f64() } else { 0.0 };
    }

    pub fn heal(&mut self, coverage: &mut Coverage) {
        coverage.append(&mut std::mem::take(&mut *self.group_faults.lock()).coverage);
        (self.faults, self.stalled_until) = (Faults::default(), 0);
    }

    pub fn tick(&mut self, now: Time, coverage: &mut Coverage) {
        let calls = std::mem::take(&mut *self.inbox.lock());
        for call in calls {
            self.send(call, now, coverage);
        }
        while let Some(message) =
            self.messages.first_entry().filter(|message| message.key().0 <= now)
        {
            match message.remove() {
                Message::Request(access, operation, caller) => {
                    self.execute(access, operation, caller, now, coverage);
                }
                Message::Reply(caller, is_ok, seen) => {
                    caller.min_position.fetch_max(seen.unwrap_or(0), Relaxed);
                    _ = caller.succeeded.send(is_ok);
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
        if self.injects(self.faults.lost_request, "fault: lost request", coverage) {
            self.fail(caller, now);
        } else if is_write && self.injects(self.faults.late_write, "fault: late write", coverage) {
            self.fail(caller, now);
            let delay = self.rng.u64(..2_500);
            self.schedule(now + delay, Message::Request(access, operation, None));
        } else {
            let delay = self.delay(coverage);
            self.schedule(now + delay, Message::Request(access, operation, Some(caller)));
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
                if self.injects(self.faults.stale_read, "fault: stale read", coverage) =>
            {
                self.rng.u64(caller.min_position.load(Relaxed)..=self.data.durable)
            }
            (Access::Read | Access::CausalRead, _) => self.data.durable,
            (Access::Linearizable | Access::BestEffort, _) => self.data.applied,
        };
        operation(&mut self.data, position);
        let Some(caller) = caller else { return };
        if self.injects(self.faults.lost_reply, "fault: lost reply", coverage) {
            self.fail(caller, now);
        } else if position > self.data.durable && access != Access::BestEffort {
            self.awaiting_majority.push((position, access, caller));
        } else {
            self.succeed(position, access, caller, now, coverage);
        }
    }

    fn replicate(&mut self, now: Time, coverage: &mut Coverage) {
        if self.injects(self.faults.majority_stall, "fault: majority held back", coverage) {
            self.stalled_until = now + self.rng.u64(..2_500);
        }
        if self.data.durable == self.data.applied {
            return;
        }
        if self.injects(self.faults.rollback, "fault: rollback", coverage) {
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
        self.schedule(now + delay, Message::Reply(caller, true, seen));
    }

    /// Fails the call, usually at once and sometimes after a long delay.
    fn fail(&mut self, caller: Caller, now: Time) {
        let delay = if self.rng.u8(..10) == 0 { 20_000 } else { self.rng.u64(..10) };
        self.schedule(now + delay, Message::Reply(caller, false, None));
    }

    fn delay(&mut self, coverage: &mut Coverage) -> Time {
        let is_slow = self.injects(self.faults.slow_call, "fault: slow call", coverage);
        if is_slow { self.rng.u64(..1_500) } else { self.rng.u64(..3) / 2 }
    }

    fn schedule(&mut self, time: Time, message: Message) {
        self.scheduled += 1;
        self.messages.insert((time, self.scheduled), message);
    }

    /// Decides at random whether to inject the fault, and counts it if so.
    fn injects(&mut self, chance: f64, fault: &str, coverage: &mut Coverage) -> bool {
        let injects = self.rng.f64() < chance;
        if injects {
            count(coverage, fault);
        }
        injects
    }
}
