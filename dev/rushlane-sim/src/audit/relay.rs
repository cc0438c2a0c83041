//! Checks what a relay did with one book's events, once it says that it owes nothing.
//!
//! An event is *done with* once the handler took it, it was durably set aside, or the operator
//! asked to pass over it. The relay may offer an event, or save a position, only when every wanted
//! event before it is done with.

use rushlane_core::{Book, Event, events};
use rushlane_engine::store::BookId;

use super::committed::Committed;
use crate::coverage::{Coverage, count};
use crate::data::{Data, Time};
use crate::instance::MAX_SKEW;
use crate::relays::log::{Action, Log, Replay, Step};
use crate::relays::{Relays, Settings, records};
use crate::require::require;

/// Two copies' clocks differ by at most this.
const CLOCK_DIFFERENCE: Time = 2 * (MAX_SKEW.unsigned_abs() + 20);

/// An event of a type that the relay wants, and what became of it. `Time::MAX` means never.
struct Owed {
    event: Event,
    entry: u64,
    durable: Time,
    passed_over: Time,
    set_aside: Time,
    is_on_set_aside_list: bool,
    first_taken: Time,
    last_taken: Option<Time>,
    first_refused: Time,
    last_refused: Option<Time>,
    was_resent: bool,
}

impl Owed {
    fn done_with(&self) -> Time {
        self.first_taken.min(self.set_aside).min(self.passed_over)
    }
}

pub(super) fn check<B: Book>(
    data: &Data,
    book: &BookId,
    journal: &[Committed],
    relays: &Relays,
    coverage: &mut Coverage,
) -> Result<(), String> {
    let (log, settings) = (relays.log.lock(), &relays.settings);
    let replays: Vec<_> = log.replays.iter().filter(|it| it.book == book.as_str()).collect();
    let mut owed = wanted_events::<B>(data, book, journal, settings, &replays)?;
    deliveries_are_durable_and_in_order(&mut owed, book, &log, coverage)?;
    positions_cover_only_what_is_done_with(&owed, data, book)?;
    for it in &owed {
        require!(it.done_with() != Time::MAX, "the relay never delivered {}", it.event.id);
        if it.set_aside != Time::MAX {
            count(coverage, "relay: set aside");
            is_rightly_set_aside(it, settings)?;
        }
    }
    the_last_replay_took_effect(&owed, &replays)
}

fn wanted_events<B: Book>(
    data: &Data,
    book: &BookId,
    journal: &[Committed],
    settings: &Settings,
    replays: &[&Replay],
) -> Result<Vec<Owed>, String> {
    let (mut owed, begun_at) = (Vec::new(), records::begun_at(data));
    for &Committed { entry, durable_time: durable, .. } in journal {
        let id = |index| format!("{:012}-{index:06}-{:016x}", entry.link.n, entry.link.token);
        let events = events::read::<B>(&entry.body, entry.at, usize::MAX, &id)?;
        for event in events.into_iter().filter(|it| settings.types.contains(&&*it.kind)) {
            let passing = replays.iter().filter(|it| may_pass_over(it, &event.id, durable));
            let precedes_start = settings.starts_now && durable <= begun_at;
            let passed_over = passing.map(|it| it.started).chain(precedes_start.then_some(0)).min();
            let (set_aside, is_on_set_aside_list) =
                records::set_aside(data, book, &event.id).unwrap_or((Time::MAX, false));
            owed.push(Owed {
                event,
                entry: entry.link.n,
                durable,
                passed_over: passed_over.unwrap_or(Time::MAX),
                set_aside,
                is_on_set_aside_list,
                first_taken: Time::MAX,
                last_taken: None,
                first_refused: Time::MAX,
                last_refused: None,
                was_resent: false,
            });
        }
    }
    Ok(owed)
}

fn may_pass_over(replay: &Replay, id: &str, durable: Time) -> bool {
    match &*replay.cursor {
        "0" => false,
        "now" => durable <= replay.ended,
        cursor => id <= cursor,
    }
}

/// Goes through the log in order, and notes in `owed` what became of each event.
fn deliveries_are_durable_and_in_order(
    owed: &mut [Owed],
    book: &BookId,
    log: &Log,
    coverage: &mut Coverage,
) -> Result<(), String> {
    let mut done = 0;
    for Step { time, events, action, .. } in log.steps.iter().filter(|it| it.book == book.as_str())
    {
        let first = owed.partition_point(|it| it.event.id < events[0].id);
        done += owed[done..].iter().take_while(|it| it.done_with() <= *time).count();
        require!(
            first <= done,
            "the relay delivered {} before {}",
            events[0].id,
            owed[done].event.id
        );
        for (index, event) in (first..).zip(events) {
            let it = owed.get_mut(index).filter(|it| is_same(&it.event, event));
            let it = it.ok_or_else(|| {
                format!("the relay delivered {}, which is not the next wanted event", event.id)
            })?;
            require!(it.durable <= *time, "the relay delivered {} before it was durable", event.id);
            match action {
                Action::Offered => {}
                Action::Taken => {
                    let is_repeat = it.last_taken.replace(*time).is_some();
                    count(coverage, if is_repeat { "relay: repeated" } else { "relay: delivered" });
                    it.first_taken = it.first_taken.min(*time);
                }
                Action::Refused => {
                    (it.first_refused, it.last_refused) =
                        (it.first_refused.min(*time), Some(*time));
                }
                Action::Resent => it.was_resent = true,
            }
        }
    }
    Ok(())
}

fn is_same(a: &Event, b: &Event) -> bool {
    (&a.id, &a.kind, a.at, a.data_json()) == (&b.id, &b.kind, b.at, b.data_json())
}

/// Any copy may start from any saved position, so each must be safe even if no copy did.
fn positions_cover_only_what_is_done_with(
    owed: &[Owed],
    data: &Data,
    book: &BookId,
) -> Result<(), String> {
    for (time, saved) in records::positions(data, book) {
        let mut covered =
            owed.iter().take_while(|it| it.entry <= saved.through || it.event.id <= saved.cursor);
        if let Some(early) = covered.find(|it| it.done_with() > time) {
            return Err(format!("the relay saved {saved:?} while it owed {}", early.event.id));
        }
    }
    Ok(())
}

fn is_rightly_set_aside(it: &Owed, settings: &Settings) -> Result<(), String> {
    let id = &it.event.id;
    require!(it.first_refused <= it.set_aside, "{id} was set aside, but had not been refused");
    let refused_for = it.set_aside - it.first_refused;
    require!(
        refused_for + CLOCK_DIFFERENCE >= settings.set_aside_after,
        "{id} was set aside after only {refused_for} ms"
    );
    require!(
        it.is_on_set_aside_list || it.was_resent,
        "{id} left the set-aside list, but was not delivered"
    );
    Ok(())
}

/// The events after the last replay's cursor come again. Of replays that overlap, any may win.
fn the_last_replay_took_effect(owed: &[Owed], replays: &[&Replay]) -> Result<(), String> {
    let Some(last) = replays.iter().rfind(|it| it.has_succeeded) else { return Ok(()) };
    let rivals = replays.iter().filter(|it| !it.has_succeeded || it.ended >= last.started);
    let since = rivals.clone().map(|it| it.started).min();
    for it in owed {
        let came_again =
            it.last_taken >= since || it.set_aside != Time::MAX && it.last_refused >= since;
        require!(
            came_again
                || rivals.clone().any(|rival| may_pass_over(rival, &it.event.id, it.durable)),
            "{} did not come again after {last:?}",
            it.event.id
        );
    }
    Ok(())
}
