//! Decides a column's type from all its cells, so that no value loses anything.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::column::{ColumnType, is_no_value, with_decimal_point};
use super::dates::{self, Spelling};

/// Any number of up to this many significant digits survives as a double.
const DOUBLE_DIGITS: usize = 15;
/// A double that is printed in full has this many.
const PRINTED_DIGITS: usize = 17;

/// What the import does with a column.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Data,
    Key,
    Sum,
    Order,
    Event,
}

/// How many of a column's cells are of each sort.
#[derive(Default)]
pub struct Profile {
    pub role: Role,
    /// Whether the file that is being read has them.
    pub has_decimal_comma: bool,
    values: u64,
    /// `NA` and its like, but not blanks.
    markers: u64,
    integers: u64,
    /// Of the integers, those beyond 32 bits.
    longs: u64,
    /// Numbers that a double would change, and of those the fractions of 16 or 17 digits.
    inexact: u64,
    nearly_exact: u64,
    fractions: u64,
    /// Of the fractions, those like `17850.0`.
    round_fractions: u64,
    /// Like `1e3`, which is a number only among fractions.
    powers: u64,
    /// Like `1,5` or `1,200`, beside which a point may well group thousands.
    with_comma: u64,
    /// Of those, the ones that a decimal comma would explain.
    comma_fractions: u64,
    /// Digits that no number would give back, such as `007`.
    lookalikes: u64,
    bools: u64,
    exact_dates: u64,
    /// Counted only where the role needs them.
    dates: u64,
    /// Of the dates, those finer than BSON's millisecond, and those that would not sort as text.
    fine_dates: u64,
    unsortable_dates: u64,
    /// That of the first date that has one.
    pub spelling: Option<Spelling>,
    ambiguous_dates: u64,
    object_ids: u64,
}

pub fn is_plain_integer(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    digits.bytes().all(|it| it.is_ascii_digit())
        && (digits == "0" || digits.starts_with(|it| it != '0'))
}

/// `12E3` is more often a code than a number, so an exponent needs a sign or a point.
fn is_plain_fraction(text: &str) -> bool {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, ""));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    (is_plain_integer(whole) || matches!(whole, "" | "-"))
        && (!fraction.is_empty() || exponent.starts_with(['+', '-']))
        && text.parse().is_ok_and(f64::is_finite)
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '+', '.'], "").trim_matches('0').to_owned()
}

/// Whether a double gives other digits back, both in its shortest form and rounded to as many.
fn is_changed_by_a_double(text: &str) -> bool {
    let Some(number) = text.parse().ok().filter(|it: &f64| it.is_finite()) else { return false };
    // Only an exponent can take a short number below a double's range.
    if text.len() <= DOUBLE_DIGITS && (number.is_normal() || !text.contains(['e', 'E'])) {
        return false;
    }
    let digits = significant_digits(text);
    let precision = digits.len().clamp(1, PRINTED_DIGITS) - 1;
    [format!("{number:e}"), format!("{number:.precision$e}")]
        .iter()
        .all(|it| significant_digits(it) != digits)
}

/// As in 12/1/2010, where only the user knows which is the month.
fn ends_in_year(text: &str) -> bool {
    let parts: Vec<_> = text.split(' ').next().unwrap_or_default().split(['/', '.', '-']).collect();
    matches!(parts[..], [a, b, year] if a.len() <= 2 && b.len() <= 2 && year.len() == 4)
        && parts.iter().all(|part| part.parse::<u16>().is_ok())
}

/// As in 5 Jan 2026 or January 5, 2026.
fn names_a_month(text: &str) -> bool {
    const MONTHS: &str =
        "january february march april may june july august september october november december";
    let is_month = |word: &str| {
        let word = word.to_ascii_lowercase();
        word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&word))
    };
    text.contains(|it: char| it.is_ascii_digit())
        && text.split(|it: char| !it.is_ascii_alphanumeric()).any(is_month)
}

impl Profile {
    /// What the user must settle before the column can play its role.
    pub fn doubt(&self) -> Option<&'static str> {
        let is_mixed = self.with_comma > 0 && self.fractions > 0;
        match self.role {
            Role::Order if self.is_most(self.ambiguous_dates) => Some(
                "holds dates that would be ordered as text; give their form, as in \
                 --column 'NAME=date(%m/%d/%Y %H:%M)'",
            ),
            Role::Order
                if !self.is_most(self.numbers())
                    && self.is_most(self.numbers() + self.with_comma) =>
            {
                Some(
                    "has numbers that would be ordered as text; save them without grouping, and give \
                 --decimal-comma if, and only if, their decimal mark is a comma",
                )
            }
            Role::Sum if is_mixed && self.has_decimal_comma => Some(
                "has numbers with only a point, which may group thousands or not; save them plainly",
            ),
            Role::Sum if is_mixed => Some(
                "has numbers with commas and with points, which may group thousands; save them \
                 plainly, or read the points as decimals with --column NAME=double",
            ),
            _ => None,
        }
    }

    pub fn add(&mut self, cell: &str) {
        let cell = if self.has_decimal_comma { with_decimal_point(cell) } else { cell.into() };
        let text = cell.trim();
        if is_no_value(text) {
            return self.markers += u64::from(!text.is_empty());
        }
        self.values += 1;
        let (is_inexact, mut whole) = (is_changed_by_a_double(text), None);
        match text.parse::<i64>() {
            Ok(number) if is_plain_integer(text) && text != "-0" => {
                self.integers += 1;
                whole = Some(number);
            }
            _ if is_plain_fraction(text) => {
                whole = text.strip_suffix(".0").and_then(|it| it.parse::<i64>().ok());
                self.fractions += 1;
                self.nearly_exact +=
                    u64::from(is_inexact && significant_digits(text).len() <= PRINTED_DIGITS);
                self.round_fractions += u64::from(whole.is_some());
            }
            _ if is_plain_fraction(&text.replacen(['e', 'E'], "e+", 1)) => self.powers += 1,
            _ if text.contains(',') && text.replace(['.', ','], "").parse::<i64>().is_ok() => {
                self.with_comma += 1;
                self.comma_fractions += u64::from(
                    !self.has_decimal_comma && is_plain_fraction(&with_decimal_point(text)),
                );
            }
            _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => {
                self.bools += 1
            }
            _ if dates::exact(text).is_some() => self.exact_dates += 1,
            _ => self.lookalikes += u64::from(text.bytes().all(|it| it.is_ascii_digit())),
        }
        self.longs += u64::from(whole.is_some_and(|it| i32::try_from(it).is_err()));
        self.inexact +=
            u64::from(is_inexact || whole.is_some_and(|it| it.unsigned_abs() > 1 << 53));
        if matches!(self.role, Role::Key | Role::Order) {
            if text.contains(['-', '/', '.', '年'])
                && let Some(time) = dates::lenient(text, &TimeZone::UTC)
            {
                self.note_date(text, time);
            }
            self.ambiguous_dates +=
                u64::from(ends_in_year(text) || self.role == Role::Order && names_a_month(text));
            self.object_ids +=
                u64::from(text.len() == 24 && text.bytes().all(|it| it.is_ascii_hexdigit()));
        }
    }

    fn note_date(&mut self, text: &str, time: Timestamp) {
        self.dates += 1;
        if self.role == Role::Order {
            let own = Spelling::of(text);
            self.spelling = self.spelling.take().or_else(|| own.clone());
            let sorts =
                own.zip(self.spelling.as_ref()).is_some_and(|(own, first)| own.sorts_with(first));
            self.unsortable_dates += u64::from(!sorts);
            self.fine_dates += u64::from(time.subsec_nanosecond() % 1_000_000 != 0);
        }
    }

    fn is_most(&self, count: u64) -> bool {
        count * 2 > self.values
    }

    fn numbers(&self) -> u64 {
        self.integers + self.fractions + if self.fractions > 0 { self.powers } else { 0 }
    }

    fn integer(&self) -> ColumnType {
        if self.longs > 0 { ColumnType::Long } else { ColumnType::Int }
    }

    pub fn is_blank(&self) -> bool {
        self.values + self.markers == 0
    }

    /// Whether the column would be numbers if its commas were decimal.
    pub fn suggests_decimal_comma(&self) -> bool {
        self.comma_fractions > 0 && self.comma_fractions + self.integers == self.values
    }

    pub fn orders_by_date(&self) -> bool {
        self.role == Role::Order && self.is_most(self.dates)
    }

    /// `stored` are the types that a key or order field has in the collection. An error names the type
    /// that the column has instead.
    pub fn decide(&self, stored: &[&str]) -> Result<ColumnType, ColumnType> {
        let numbers = self.numbers();
        let inferred = match self.infer() {
            // Rows that are the odd ones out are rejected, rather than spoiling the column.
            _ if self.role == Role::Sum => self.number(),
            // Its type must not depend on the file's other rows.
            _ if self.role == Role::Event => ColumnType::String,
            ColumnType::String
                if self.role == Role::Order && self.is_most(numbers) && self.lookalikes == 0 =>
            {
                self.number()
            }
            // As dates, times within one millisecond would tie.
            _ if self.orders_by_date() && self.fine_dates > 0 && self.unsortable_dates == 0 => {
                ColumnType::String
            }
            _ if self.orders_by_date() => ColumnType::Date(None),
            ColumnType::Double
                if self.role == Role::Key && numbers == self.integers + self.round_fractions =>
            {
                self.integer()
            }
            // As keys, 1.10 and 1.1 are two.
            ColumnType::Double | ColumnType::Decimal if self.role == Role::Key => {
                ColumnType::String
            }
            inferred => inferred,
        };
        let family = match inferred {
            ColumnType::String => "string",
            ColumnType::Bool => "bool",
            ColumnType::Date(_) => "date",
            _ => "number",
        };
        let has = |name| stored.contains(&name);
        match () {
            () if stored.is_empty() || has(family) || self.values == 0 => Ok(inferred),
            // As text, 9 would come after 10.
            () if self.role == Role::Order && family == "number" => Ok(inferred),
            () if has("string") => Ok(ColumnType::String),
            () if has("number") && self.is_most(numbers) && self.lookalikes == 0 => {
                Ok(self.number())
            }
            () if has("date") && self.is_most(self.dates) => Ok(ColumnType::Date(None)),
            () if has("objectId") && self.is_most(self.object_ids) => Ok(ColumnType::ObjectId),
            // Only the rows whose own document has another type are rejected.
            () if self.role == Role::Order => Ok(inferred),
            () => Err(inferred),
        }
    }

    fn infer(&self) -> ColumnType {
        match self.values {
            0 => ColumnType::String,
            all if all == self.integers
                || all == self.numbers() && self.inexact == self.nearly_exact =>
            {
                self.number()
            }
            all if all == self.bools => ColumnType::Bool,
            all if all == self.exact_dates => ColumnType::Date(None),
            _ => ColumnType::String,
        }
    }

    fn number(&self) -> ColumnType {
        match self.fractions {
            0 => self.integer(),
            _ if self.inexact > 0 => ColumnType::Decimal,
            _ => ColumnType::Double,
        }
    }
}
