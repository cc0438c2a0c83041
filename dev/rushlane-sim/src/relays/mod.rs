//! A real relay, with a copy in every instance, a faulty receiver and an operator.

pub mod log;
mod operator;
mod receiver;
pub mod records;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use rushlane_core::Book;
use rushlane_engine::relay::Relay;
use tokio::time::sleep;

use crate::data::{Data, Time};
use crate::instance::Instance;
use crate::model::Model;
use log::Log;
use receiver::{Faults, Receiver};

/// The settings that all copies of the relay share.
pub struct Settings {
    pub types: Vec<&'static str>,
    pub set_aside_after: Time,
    pub starts_now: bool,
}

pub struct Relays {
    pub settings: Settings,
    pub log: Arc<Mutex<Log>>,
    rng: Rng,
    faults: Faults,
    /// The chance per tick of an outage or of an operator's command.
    disruption_chance: f64,
    /// No copy runs before then, so the relay starts with a backlog.
    first_start: Time,
}

impl Relays {
    pub fn random<B: Book>(mut rng: Rng, now: Time) -> Self {
        let wants_all = rng.bool();
        // The list must not be empty, because that would mean every type.
        let types = B::EVENT_TYPES.iter().enumerate();
        let types = types.filter(|(index, _)| wants_all || *index == 0 || rng.bool());
        Self {
            settings: Settings {
                types: types.map(|(_, kind)| *kind).collect(),
                set_aside_after: rng.u64(100..1_200),
                starts_now: rng.u8(..3) == 0,
            },
            log: Arc::new(Mutex::new(Log { now, ..Log::default() })),
            faults: Faults::random(&mut rng),
            disruption_chance: 0.002 + rng.f64() * 0.008,
            first_start: now + rng.u64(..2_000),
            rng,
        }
    }

    /// Runs a copy of the relay in `instance`. During the fault phase, it is restarted at random
    /// times.
    pub fn start_copy<M: Model>(&mut self, instance: &mut Instance<M>) {
        let relay = Relay::new(records::NAME, vec![instance.lanes.feed()], Arc::new(()))
            .and_then(|relay| relay.types(self.settings.types.iter().copied()))
            .expect("a good name and known types")
            .set_aside_after(Duration::from_millis(self.settings.set_aside_after));
        let relay = if self.settings.starts_now { relay.starting_now() } else { relay };
        instance.relay = Some(relay.clone());

        let (log, mut rng) = (Arc::clone(&self.log), self.rng.fork());
        let receiver = Receiver::new(Arc::clone(&log), self.faults, rng.fork());
        let delay = Duration::from_millis(self.first_start.saturating_sub(log.lock().now));
        instance.spawn(async move {
            sleep(delay).await;
            loop {
                let stop = async {
                    sleep(Duration::from_millis(rng.u64(..12_000))).await;
                    if log.lock().is_healed {
                        std::future::pending::<()>().await;
                    }
                    log.lock().count("copy is stopped");
                };
                relay.run(receiver.clone(), stop).await;
            }
        });
    }

    /// May start an outage or an operator's command. It is called in every tick of the fault phase.
    pub fn maybe_disrupt<M: Model>(&mut self, instances: &[Instance<M>]) {
        if self.rng.f64() >= self.disruption_chance {
            return;
        }
        let instance = &instances[self.rng.usize(..instances.len())];
        let Some(relay) = instance.relay.clone() else { return };
        let (shared, mut log) = (Arc::clone(&self.log), self.log.lock());
        match self.rng.u8(..10) {
            0 => log.down_until = log.now + self.rng.u64(..2_500),
            1 => log.refuses_until = log.now + self.rng.u64(..2_500),
            2..7 => instance.spawn(operator::resend(relay, shared)),
            _ => {
                // The latest step may concern a failing event, so that the replay skips that event.
                let back = if self.rng.bool() { 0 } else { self.rng.usize(..=log.steps.len()) };
                let Some(step) = log.steps.iter().rev().nth(back) else { return };
                let cursor = ["0", "now"].get(self.rng.usize(..6)).copied();
                let cursor = cursor.unwrap_or(&step.events[0].id).to_owned();
                instance.spawn(operator::replay(relay, shared, step.book.clone(), cursor));
            }
        }
    }

    pub fn heal(&self) {
        let mut log = self.log.lock();
        (log.is_healed, log.down_until, log.refuses_until) = (true, 0, 0);
    }

    /// Whether exactly one copy is active, and the saved positions show that it has caught up.
    pub fn is_up_to_date<M: Model>(&self, data: &Data, instances: &[Instance<M>]) -> bool {
        let mut books = data.books.iter().filter(|(_, book)| !book.journal.0.is_empty());
        active_copies(instances) == 1
            && data.durable == data.applied
            && self.log.lock().replays.iter().all(|replay| replay.ended != Time::MAX)
            && books.all(|(id, book)| {
                records::positions(data, id).next_back().is_some_and(|(_, saved)| {
                    saved.through == book.journal.0.len() as u64 && !saved.is_failing
                })
            })
    }

    /// Is called before the instances run. It returns any violation from the previous tick.
    pub fn tick<M: Model>(&self, now: Time, instances: &[Instance<M>]) -> Result<(), String> {
        let mut log = self.log.lock();
        log.now = now;
        if active_copies(instances) > 1 {
            log.count("ticks with several active copies");
        }
        log.violations.pop().map_or(Ok(()), Err)
    }
}

fn active_copies<M: Model>(instances: &[Instance<M>]) -> usize {
    instances.iter().flat_map(|it| &it.relay).filter(|relay| relay.gauges().is_active).count()
}
