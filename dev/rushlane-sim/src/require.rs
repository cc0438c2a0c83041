//! The assertion that the simulator's checks use.

/// Returns a finding unless the condition holds.
macro_rules! require {
    ($condition:expr, $($finding:tt)+) => {
        match $condition {
            true => {}
            false => return Err(format!($($finding)+)),
        }
    };
}
pub(crate) use require;
