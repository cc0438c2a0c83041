//! Parsing durations in query parameters and command-line flags.

use std::time::Duration;

/// Parses a time span of at most a day, such as `500ms`, `2s` or `1m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let span = text.parse::<jiff::SignedDuration>().ok();
    span.and_then(|span| Duration::try_from(span).ok())
        .filter(|span| !span.is_zero() && span.as_secs() <= 24 * 3_600)
        .ok_or_else(|| "expected a time of up to 24h with its unit, such as 500ms or 2s".to_owned())
}
