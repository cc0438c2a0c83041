//! Checks what a relay did with one book's events, after it has caught up.
//!
//! An event is *handled* once the handler has accepted it, it has been durably set aside, or the
//! operator has asked to skip it. The relay may offer an event, or save a position, only when every
//! wanted event before that point is handled.

use rushlane_core::{Book, Event, events};
use rushlane_engine::store::BookId;

use super::committed::Committed;
use crate::coverage::{Coverage, count};
use crate::data::{Data, Time};
use crate::instance::MAX_SKEW;
use crate::relays::log::{Action, Log, Replay, Step};
use crate::relays::{Relays, Settings, records};
use crate::require::require;

/// The clocks of two copies of the relay differ by at most this.
const CLOCK_DIFFERENCE: Time = 2 * (MAX_SKEW.unsigned_abs() + 20);

/// An event of a type that the relay wants, and when each thing happened to it. `Time::MAX` means
/// never.
struct TrackedEvent {
    event: Event,
    entry: u64,
    durable: Time,
    skipped: Time,
    set_aside: Time,
    is_on_set_aside_list: bool,
    first_accepted: Time,
    last_accepted: Option<Time>,
    first_refused: Time,
    last_refused: Option<Time>,
    was_resent: bool,
}

impl TrackedEvent {
    fn handled_at(&self) -> Time {
        self.first_accepted.min(self.set_aside).min(self.skipped)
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
    let mut tracked = wanted_events::<B>(data, book, journal, settings, &replays)?;
    deliveries_are_durable_and_in_order(&mut tracked, book, &log, coverage)?;
    positions_cover_only_handled_events(&tracked, data, book)?;
    for it in &tracked {
        require!(it.handled_at() != Time::MAX, "the relay never delivered {}", it.event.id);
        if it.set_aside != Time::MAX {
            count(coverage, "relay: set aside");
            check_set_aside(it, settings)?;
        }
    }
    the_last_replay_took_effect(&tracked, &replays)
}

fn wanted_events<B: Book>(
    data: &Data,
    book: &BookId,
    journal: &[Committed],
    settings: &Settings,
    replays: &[&Replay],
) -> Result<Vec<TrackedEvent>, String> {
    let (mut tracked, begun_at) = (Vec::new(), records::begun_at(data));
    for &Committed { entry, durable_time: durable, .. } in journal {
        let id = |index| format!("{:012}-{index:06}-{:016x}", entry.link.n, entry.link.token);
        let events = events::read::<B>(&entry.body, entry.at, usize::MAX, &id)?;
        for event in events.into_iter().filter(|it| settings.types.contains(&&*it.kind)) {
            let skipping = replays.iter().filter(|it| may_skip(it, &event.id, durable));
            let precedes_start = settings.starts_now && durable <= begun_at;
            let skipped = skipping.map(|it| it.started).chain(precedes_start.then_some(0)).min();
            let (set_aside, is_on_set_aside_list) =
                records::set_aside(data, book, &event.id).unwrap_or((Time::MAX, false));
            tracked.push(TrackedEvent {
                event,
                entry: entry.link.n,
                durable,
                skipped: skipped.unwrap_or(Time::MAX),
                set_aside,
                is_on_set_aside_list,
                first_accepted: Time::MAX,
                last_accepted: None,
                first_refused: Time::MAX,
                last_refused: None,
                was_resent: false,
            });
        }
    }
    Ok(tracked)
}

fn may_skip(replay: &Replay, id: &str, durable: Time) -> bool {
    match &*replay.cursor {
        "0" => false,
        "now" => durable <= replay.ended,
        cursor => id <= cursor,
    }
}

/// Goes through the log in order, and records in `tracked` what happened to each event.
fn deliveries_are_durable_and_in_order(
    tracked: &mut [TrackedEvent],
    book: &BookId,
    log: &Log,
    coverage: &mut Coverage,
) -> Result<(), String> {
    let mut done = 0;
    for Step { time, events, action, .. } in log.steps.iter().filter(|it| it.book == book.as_str())
    {
        let first = tracked.partition_point(|it| it.event.id < events[0].id);
        done += tracked[done..].iter().take_while(|it| it.handled_at() <= *time).count();
        require!(
            first <= done,
            "the relay delivered {} before {}",
            events[0].id,
            tracked[done].event.id
        );
        for (index, event) in (first..).zip(events) {
            let it = tracked.get_mut(index).filter(|it| is_same(&it.event, event));
            let it = it.ok_or_else(|| {
                format!("the relay delivered {}, which is not the next wanted event", event.id)
            })?;
            require!(it.durable <= *time, "the relay delivered {} before it was durable", event.id);
            match action {
                Action::Offered => {}
                Action::Accepted => {
                    let is_repeat = it.last_accepted.replace(*time).is_some();
                    count(coverage, if is_repeat { "relay: repeated" } else { "relay: delivered" });
                    it.first_accepted = it.first_accepted.min(*time);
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

/// Any copy of the relay may start from any saved position, so every position must be safe, even
/// one that no copy used.
fn positions_cover_only_handled_events(
    tracked: &[TrackedEvent],
    data: &Data,
    book: &BookId,
) -> Result<(), String> {
    for (time, saved) in records::positions(data, book) {
        let mut covered = tracked
            .iter()
            .take_while(|it| it.entry <= saved.through || it.event.id <= saved.cursor);
        if let Some(early) = covered.find(|it| it.handled_at() > time) {
            return Err(format!("the relay saved {saved:?} while it owed {}", early.event.id));
        }
    }
    Ok(())
}

fn check_set_aside(it: &TrackedEvent, settings: &Settings) -> Result<(), String> {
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

/// The events after the last replay's cursor must be delivered again. If replays overlap in time,
/// any one of them may be the one that takes effect.
fn the_last_replay_took_effect(
    tracked: &[TrackedEvent],
    replays: &[&Replay],
) -> Result<(), String> {
    let Some(last) = replays.iter().rfind(|it| it.has_succeeded) else { return Ok(()) };
    let overlapping = replays.iter().filter(|it| !it.has_succeeded || it.ended >= last.started);
    let since = overlapping.clone().map(|it| it.started).min();
    for it in tracked {
        let was_redelivered =
            it.last_accepted >= since || it.set_aside != Time::MAX && it.last_refused >= since;
        require!(
            was_redelivered
                || overlapping.clone().any(|replay| may_skip(replay, &it.event.id, it.durable)),
            "{} did not come again after {last:?}",
            it.event.id
        );
    }
    Ok(())
}
