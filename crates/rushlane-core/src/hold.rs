//! The life of a hold, which claims and transfers share.

use std::time::Duration;

use jiff::Timestamp;

use crate::{Millis, Rejection};

/// The longest that a hold may have left to run: a leap year.
pub const MAX_SECONDS: u64 = 366 * 24 * 3_600;

/// How the stored JSON of a hold begins. Any other record has no `expires_at`.
pub const EXPIRY_PREFIX: &str = r#"{"expires_at":"#;

/// When the hold in a record of an [expiring](crate::Kind::expires) kind runs out. The field comes
/// first, so lanes and indexes find it without decoding the record.
pub fn expiry(json: &[u8]) -> Option<Millis> {
    let digits = json.strip_prefix(EXPIRY_PREFIX.as_bytes())?.split(|&byte| byte == b',').next()?;
    str::from_utf8(digits).ok()?.parse().ok().map(Millis)
}

/// What a caller wants done with a hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Settlement {
    /// Make it final.
    Confirm,
    /// Make it final; if it has expired, take what it held again.
    ConfirmOrReacquire,
    /// Give up what it holds.
    Release,
    /// Let it run until this time.
    Extend(Timestamp),
}

/// The state of a claim or a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Held(Millis),
    Confirmed,
    Expired(Millis),
    Released,
    Refunded,
    Refused,
}

/// The change that a settlement calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Confirm,
    Reacquire,
    Release,
    Extend(Millis),
}

impl Stage {
    /// What `settlement` does in this stage; `None` if there is nothing left to do.
    pub fn step(self, settlement: Settlement, now: Millis) -> Result<Option<Step>, Rejection> {
        use Settlement::{Confirm, ConfirmOrReacquire, Extend, Release};
        match (self, settlement) {
            (Self::Held(_), Confirm | ConfirmOrReacquire) => Ok(Some(Step::Confirm)),
            (Self::Held(_), Release) => Ok(Some(Step::Release)),
            (Self::Held(expiry), Extend(until)) => extension(expiry, until.into(), now),
            (Self::Expired(_), ConfirmOrReacquire) => Ok(Some(Step::Reacquire)),
            (Self::Expired(at), Confirm | Extend(_)) => {
                Err(Rejection::HoldExpired { expired_at: at.into() })
            }
            (Self::Confirmed, Confirm | ConfirmOrReacquire)
            | (Self::Expired(_) | Self::Released | Self::Refused, Release) => Ok(None),
            _ => Err(self.wrong()),
        }
    }

    pub fn check_refundable(self) -> Result<(), Rejection> {
        if self == Self::Confirmed { Ok(()) } else { Err(self.wrong()) }
    }

    pub fn is_overdue(self, now: Millis) -> bool {
        matches!(self, Self::Held(expiry) if expiry <= now)
    }

    pub fn wrong(self) -> Rejection {
        let state = match self {
            Self::Held(_) => "held",
            Self::Confirmed => "confirmed",
            Self::Expired(_) => "expired",
            Self::Released => "released",
            Self::Refunded => "refunded",
            Self::Refused => "refused",
        };
        Rejection::WrongState { state }
    }
}

/// A hold is never shortened, so a delayed copy of an earlier extension does no harm.
fn extension(expiry: Millis, until: Millis, now: Millis) -> Result<Option<Step>, Rejection> {
    if until <= now || until > end(now, MAX_SECONDS) {
        let reason = format!("must be after {}, by at most 366 days", Timestamp::from(now));
        return Err(Rejection::invalid("expires_at", reason));
    }
    Ok((until > expiry).then_some(Step::Extend(until)))
}

pub(crate) fn end(now: Millis, hold_seconds: u64) -> Millis {
    now.plus(Duration::from_secs(hold_seconds))
}

pub(crate) fn check_seconds(hold_seconds: Option<u64>) -> Result<(), Rejection> {
    match hold_seconds {
        Some(seconds) if !(1..=MAX_SECONDS).contains(&seconds) => Err(Rejection::invalid(
            "hold_seconds",
            format!("must be from 1 to {MAX_SECONDS}, not {seconds}"),
        )),
        _ => Ok(()),
    }
}
