//! The life of a claim or a transfer, as the models see it.

use fastrand::Rng;
use jiff::Timestamp;
use rushlane_core::Millis;
use rushlane_core::hold::Settlement;

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Verb {
    Confirm,
    Reacquire,
    Release,
    Extend(i64),
}

impl Verb {
    pub fn random(rng: &mut Rng, now: i64) -> Self {
        let extend = Self::Extend(now + rng.i64(0..3_000));
        [Self::Confirm, Self::Confirm, Self::Reacquire, Self::Release, extend][rng.usize(..5)]
    }

    pub fn settlement(self) -> Settlement {
        match self {
            Self::Confirm => Settlement::Confirm,
            Self::Reacquire => Settlement::ConfirmOrReacquire,
            Self::Release => Settlement::Release,
            Self::Extend(until) => Settlement::Extend(Millis(until).into()),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Life {
    pub state: &'static str,
    ends_at: i64,
}

impl Life {
    pub fn new(hold_seconds: Option<u64>, now: i64) -> Self {
        match hold_seconds {
            Some(seconds) => Self { state: "held", ends_at: now + seconds.cast_signed() * 1_000 },
            None => Self::in_state("confirmed"),
        }
    }

    pub fn in_state(state: &'static str) -> Self {
        Self { state, ends_at: 0 }
    }

    /// No answer may show such a hold, or act on it, before it has expired.
    pub fn is_overdue(self, now: i64) -> bool {
        self.state == "held" && self.ends_at <= now
    }

    pub fn expired(self) -> Self {
        Self { state: "expired", ..self }
    }

    /// The next life and the verb of its event, nothing if it stays, or the code of the refusal.
    pub fn after(self, verb: Verb, now: i64) -> Result<Option<(Self, &'static str)>, &'static str> {
        let enter = |state| Ok(Some((Self::in_state(state), state)));
        match (self.state, verb) {
            ("held", Verb::Confirm) | ("held" | "expired", Verb::Reacquire) => enter("confirmed"),
            ("held", Verb::Release) => enter("released"),
            ("held", Verb::Extend(until)) if until <= now => Err("invalid_request"),
            ("held", Verb::Extend(ends_at)) => {
                Ok((ends_at > self.ends_at).then_some((Self { ends_at, ..self }, "extended")))
            }
            ("confirmed", Verb::Confirm | Verb::Reacquire) => Ok(None),
            ("expired" | "released" | "refused", Verb::Release) => Ok(None),
            ("expired", _) => Err("hold_expired"),
            _ => Err("wrong_state"),
        }
    }

    pub fn describe(self) -> String {
        match self.state {
            "held" | "expired" => {
                format!("{} {}", self.state, Timestamp::from(Millis(self.ends_at)))
            }
            state => format!("{state} null"),
        }
    }
}

/// The number of a claim or transfer: half of the time a new one, and else one of the last seconds.
/// A number implies its request, so most repeats are retries.
pub fn random_number(rng: &mut Rng, now: i64) -> u64 {
    let window = if rng.bool() { 10 } else { 80 };
    (now.unsigned_abs() / 40).saturating_sub(rng.u64(..window))
}
