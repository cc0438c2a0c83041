//! A column's type, and its cells as values of it.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use jiff::tz::TimeZone;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Binary, Bson, DateTime};

use super::dates;

/// What programs write for "no value". In a column of text they stay text: NA is also Namibia.
const NO_VALUE: [&str; 10] = ["", "NA", "N/A", "#N/A", "n/a", "NaN", "nan", "null", "NULL", "\\N"];

/// The BSON type that a column's cells become.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "they are BSON's own")]
pub enum ColumnType {
    String,
    Int,
    Long,
    Double,
    Decimal,
    Bool,
    ObjectId,
    Base64,
    /// With a `strptime` format, or else in any spelling that starts with the year.
    Date(Option<String>),
}

pub fn is_no_value(cell: &str) -> bool {
    NO_VALUE.contains(&cell.trim())
}

/// A cell of a file with decimal commas, as a file with decimal points would have it. `1.200` may
/// be either kind's, so it becomes `1,200`, which is no number.
pub fn with_decimal_point(cell: &str) -> Cow<'_, str> {
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let Some((whole, fraction)) = cell.trim().split_once(',') else {
        return if is_number(cell.trim()) { cell.replace('.', ",").into() } else { cell.into() };
    };
    let is_grouped = whole.split('.').skip(1).all(|group| group.len() == 3);
    let plain = format!("{}.{fraction}", whole.replace('.', ""));
    if is_grouped && is_number(&plain) { plain.into() } else { cell.into() }
}

impl ColumnType {
    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Long | Self::Double | Self::Decimal)
    }

    pub(crate) fn convert(&self, cell: &str, zone: &TimeZone) -> Option<Bson> {
        let text = cell.trim();
        // Tables with gaps write their integers as 17850.0.
        let whole = || text.strip_suffix(".0").unwrap_or(text);
        match self {
            Self::String => Some(cell.into()),
            _ if is_no_value(text) => Some(Bson::Null),
            Self::Int => whole().parse().ok().map(Bson::Int32),
            Self::Long => whole().parse().ok().map(Bson::Int64),
            Self::Double => text.parse().ok().filter(|it: &f64| it.is_finite()).map(Bson::Double),
            Self::Decimal => text.parse().ok().map(Bson::Decimal128),
            Self::Bool => match text.to_ascii_lowercase().as_str() {
                "true" | "1" => Some(true.into()),
                "false" | "0" => Some(false.into()),
                _ => None,
            },
            Self::ObjectId => ObjectId::parse_str(text).ok().map(Bson::ObjectId),
            Self::Base64 => Binary::from_base64(text, None).ok().map(Bson::Binary),
            Self::Date(format) => {
                let time = match format {
                    Some(format) => dates::by_format(text, format, zone),
                    None => dates::lenient(text, zone),
                };
                Some(DateTime::from_millis(time?.as_millisecond()).into())
            }
        }
    }
}

/// Reads Rushlane's names and mongoimport's: `long`, `int64()`, `date(%d.%m.%Y)`.
impl FromStr for ColumnType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, argument) =
            text.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((text, ""));
        Ok(match (name, argument) {
            ("string", "") => Self::String,
            ("int" | "int32", "") => Self::Int,
            ("long" | "int64", "") => Self::Long,
            ("double", "") => Self::Double,
            ("decimal", "") => Self::Decimal,
            ("bool" | "boolean", "") => Self::Bool,
            ("objectId", "") => Self::ObjectId,
            ("binary", "base64") => Self::Base64,
            ("date", "") => Self::Date(None),
            ("date" | "date_go" | "date_ms" | "date_oracle", _) => {
                Self::Date(Some(dates::strptime_of(name, argument)))
            }
            _ => {
                return Err(format!(
                    "{text:?} is not one of string, int, long, double, decimal, bool, date, date(FORMAT), objectId and binary(base64)"
                ));
            }
        })
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::String => "string",
            Self::Int => "int",
            Self::Long => "long",
            Self::Double => "double",
            Self::Decimal => "decimal",
            Self::Bool => "bool",
            Self::ObjectId => "objectId",
            Self::Base64 => "binary",
            Self::Date(_) => "date",
        })
    }
}
