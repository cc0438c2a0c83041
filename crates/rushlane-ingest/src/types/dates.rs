//! Dates as files spell them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// mongoimport's three kinds of layout, as `strptime` directives. Longer tokens come first.
const GO: &[(&str, &str)] = &[
    ("January", "%B"),
    ("Monday", "%A"),
    ("Z07:00", "%:z"),
    ("-07:00", "%:z"),
    ("-0700", "%z"),
    ("2006", "%Y"),
    ("Jan", "%b"),
    ("Mon", "%a"),
    ("01", "%m"),
    ("02", "%d"),
    ("15", "%H"),
    ("03", "%I"),
    ("04", "%M"),
    ("05", "%S"),
    ("06", "%y"),
    ("PM", "%p"),
    ("1", "%m"),
    ("2", "%d"),
    ("3", "%I"),
];
const DOT_NET: &[(&str, &str)] = &[
    ("yyyy", "%Y"),
    ("MMMM", "%B"),
    ("MMM", "%b"),
    ("zzz", "%:z"),
    ("yy", "%y"),
    ("MM", "%m"),
    ("dd", "%d"),
    ("HH", "%H"),
    ("hh", "%I"),
    ("mm", "%M"),
    ("ss", "%S"),
    ("tt", "%p"),
    ("M", "%m"),
    ("d", "%d"),
    ("H", "%H"),
    ("h", "%I"),
];
const ORACLE: &[(&str, &str)] = &[
    ("MONTH", "%B"),
    ("YYYY", "%Y"),
    ("HH24", "%H"),
    ("HH12", "%I"),
    ("MON", "%b"),
    ("YY", "%y"),
    ("MM", "%m"),
    ("DD", "%d"),
    ("HH", "%I"),
    ("MI", "%M"),
    ("SS", "%S"),
    ("AM", "%p"),
    ("PM", "%p"),
];

/// Translates the layout of mongoimport's type `kind`. One that has a `%` is `strptime` already.
pub fn strptime_of(kind: &str, layout: &str) -> String {
    let (tokens, layout) = match kind {
        _ if layout.contains('%') => return layout.to_owned(),
        "date_ms" => (DOT_NET, layout.to_owned()),
        "date_oracle" => (ORACLE, layout.to_uppercase()),
        _ => (GO, layout.to_owned()),
    };
    let (mut rest, mut format) = (layout.as_str(), String::new());
    while let Some(letter) = rest.chars().next() {
        if let Some(after) = after_fraction(rest) {
            (rest, format) = (after, format + "%.f");
            continue;
        }
        let token = tokens.iter().find(|(token, _)| rest.starts_with(token));
        let (taken, written) = token
            .map_or((letter.len_utf8(), &rest[..letter.len_utf8()]), |(token, it)| {
                (token.len(), *it)
            });
        format += written;
        rest = &rest[taken..];
    }
    format
}

/// The layout after a leading `.000`, `.999` or `.fff` of any length. `.01` is a dot and a month.
fn after_fraction(layout: &str) -> Option<&str> {
    let digits = layout.strip_prefix('.')?;
    let after = digits.trim_start_matches(digits.chars().next().filter(|it| "09f".contains(*it))?);
    (!after.starts_with(|it: char| it.is_ascii_digit())).then_some(after)
}

/// How a padded ISO 8601 time is spelt. Times of one spelling sort as text.
#[derive(Clone, PartialEq)]
pub struct Spelling {
    /// Between the date and the time, if there is a time.
    separator: Option<u8>,
    zone: String,
}

impl Spelling {
    pub fn of(text: &str) -> Option<Self> {
        let fits = |(letter, pattern): (u8, u8)| match pattern {
            b'0' => letter.is_ascii_digit(),
            b'T' => matches!(letter, b'T' | b' '),
            _ => letter == pattern,
        };
        let is_padded = text.len() >= 10 && text.bytes().zip(*b"0000-00-00T00:00").all(fits);
        let time = text.get(11..).unwrap_or_default();
        let zone = time.trim_start_matches(|it: char| it.is_ascii_digit() || ":.".contains(it));
        (is_padded && lenient(text, &TimeZone::UTC).is_some())
            .then(|| Self { separator: text.as_bytes().get(10).copied(), zone: zone.to_owned() })
    }

    pub fn sorts_with(&self, other: &Self) -> bool {
        self == other || self.separator.and(other.separator).is_none()
    }
}

/// A time with its offset, to the millisecond: the only spelling that needs no guess.
pub fn exact(text: &str) -> Option<Timestamp> {
    let looks_right = text.len() >= 17 && text.as_bytes()[4] == b'-';
    looks_right
        .then(|| text.parse::<Timestamp>().ok())?
        .filter(|it| it.subsec_nanosecond() % 1_000_000 == 0)
}

/// Any date that starts with its year, such as `2026/1/5 8:30` or `2026年1月5日`.
pub fn lenient(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let civil = || {
        let is_allowed =
            |letter: char| letter.is_ascii_digit() || "-/.: 年月日时分秒".contains(letter);
        let parts: Vec<_> =
            text.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty()).collect();
        if !text.chars().all(is_allowed) || !(3..=6).contains(&parts.len()) || parts[0].len() != 4 {
            return None;
        }
        let part = |index: usize| parts.get(index).map_or(Some(0), |part| part.parse().ok());
        DateTime::new(parts[0].parse().ok()?, part(1)?, part(2)?, part(3)?, part(4)?, part(5)?, 0)
            .ok()
    };
    text.parse().ok().or_else(|| zone.to_timestamp(text.parse().ok().or_else(civil)?).ok())
}

pub fn by_format(text: &str, format: &str, zone: &TimeZone) -> Option<Timestamp> {
    let text = text
        .strip_suffix('Z')
        .filter(|_| format.ends_with("%:z"))
        .map_or(text.to_owned(), |it| format!("{it}+00:00"));
    let parts = jiff::fmt::strtime::parse(format, text).ok()?;
    parts.to_timestamp().ok().or_else(|| zone.to_timestamp(parts.to_datetime().ok()?).ok())
}
