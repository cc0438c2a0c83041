//! What must be true of one order. Each function returns the problem that it finds.

use rushlane::sale::ClaimState::{self, Confirmed, Expired, Held};

use super::orders::{Effect, History};

/// Compares the stored claim with the responses, once every hold should have ended.
pub fn check_stored(history: &History) -> Result<(), &'static str> {
    match (history.claim, history.confirm, history.stored) {
        (Effect::Acknowledged, _, None) => Err("was acknowledged, but is not stored"),
        (_, _, None) => Ok(()),
        (Effect::Nothing, ..) => Err("was turned down or never sent, but is stored"),
        (_, Effect::Acknowledged | Effect::Unknown, Some(Confirmed)) => Ok(()),
        (_, Effect::Acknowledged, _) => Err("had its confirm acknowledged, but is not confirmed"),
        (_, _, Some(Expired)) => Ok(()),
        (_, _, Some(Held)) => Err("was not paid, but is still held"),
        _ => Err("was not paid, but did not expire"),
    }
}

/// Records the delivery of an event that announces `state`. Returns whether it is the first.
pub fn note_event(history: &mut History, id: u32, state: ClaimState) -> Result<bool, &'static str> {
    let earlier = match state {
        Held => history.held_event.replace(id).map(|id| (id, Held)),
        _ => history.final_event.replace((id, state)),
    };
    match earlier {
        Some(earlier) if earlier == (id, state) => Ok(false),
        Some(_) => Err("has two different events for one change"),
        None if history.held_event.is_none() => Err("had its events delivered out of order"),
        None => Ok(true),
    }
}

/// Whether the relay still has to deliver an event of the stored claim.
pub fn lacks_events(history: &History) -> bool {
    history.stored.is_some_and(|state| {
        history.held_event.is_none() || state != Held && history.final_event.is_none()
    })
}

/// Compares the delivered events with the stored claim.
pub fn check_events(history: &History) -> Result<(), &'static str> {
    match (history.stored, history.final_event) {
        _ if lacks_events(history) => Err("has an event that the relay did not deliver"),
        (None, _) if history.held_event.is_some() => Err("has an event, but is not stored"),
        (stored, Some((_, announced))) if stored != Some(announced) => {
            Err("is not in the state that its last event announced")
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::Effect::{Acknowledged, Nothing, Unknown};
    use super::*;

    #[test]
    fn responses_allow_only_these_stored_states() {
        let states = [None, Some(Held), Some(Confirmed), Some(Expired), Some(ClaimState::Released)];
        for (claim, confirm, allowed) in [
            (Nothing, Nothing, &[None][..]),
            (Unknown, Nothing, &[None, Some(Expired)]),
            (Acknowledged, Nothing, &[Some(Expired)]),
            (Acknowledged, Unknown, &[Some(Confirmed), Some(Expired)]),
            (Acknowledged, Acknowledged, &[Some(Confirmed)]),
        ] {
            let passes = |&stored: &_| {
                check_stored(&History { claim, confirm, stored, ..History::default() }).is_ok()
            };
            let passed = Vec::from_iter(states.into_iter().filter(passes));
            assert_eq!(passed, allowed, "{claim:?}, {confirm:?}");
        }
    }

    #[test]
    fn events_must_be_complete_in_order_and_true() {
        for (events, stored, problem) in [
            (&[][..], None, None),
            (&[(1, Held), (2, Confirmed), (1, Held), (2, Confirmed)], Some(Confirmed), None),
            (&[], Some(Expired), Some("did not deliver")),
            (&[(1, Held)], Some(Expired), Some("did not deliver")),
            (&[(1, Held)], None, Some("not stored")),
            (&[(2, Expired), (1, Held)], Some(Expired), Some("out of order")),
            (&[(1, Held), (2, Held)], Some(Held), Some("two different")),
            (&[(1, Held), (2, Expired), (3, Confirmed)], Some(Confirmed), Some("two different")),
            (&[(1, Held), (2, Confirmed)], Some(Expired), Some("announced")),
        ] {
            let mut history = History { stored, ..History::default() };
            let noted = events
                .iter()
                .try_for_each(|&(id, state)| note_event(&mut history, id, state).map(drop));
            match (noted.and_then(|()| check_events(&history)), problem) {
                (Ok(()), None) => {}
                (Err(found), Some(problem)) if found.contains(problem) => {}
                other => panic!("{events:?}: {other:?}"),
            }
        }
    }
}
