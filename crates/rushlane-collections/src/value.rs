//! BSON values as the server compares them.

use std::cmp::Ordering;

use mongodb::bson::Bson;

pub(crate) fn trim_trailing_zeros(decimal: &str) -> &str {
    let is_plain_fraction = decimal.contains('.') && !decimal.contains('E');
    if is_plain_fraction { decimal.trim_end_matches('0').trim_end_matches('.') } else { decimal }
}

/// A number of any type, if it is whole and fits.
pub(crate) fn as_integer(value: &Bson) -> Option<i64> {
    match *value {
        Bson::Int32(number) => Some(number.into()),
        Bson::Int64(number) => Some(number),
        Bson::Double(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            Some(number as i64)
        }
        Bson::Decimal128(number) => trim_trailing_zeros(&number.to_string()).parse().ok(),
        _ => None,
    }
}

/// The smallest integer type that holds `number`, so that `$inc` keeps a field's own type.
pub(crate) fn smallest_integer(number: i64) -> Bson {
    i32::try_from(number).map_or(Bson::Int64(number), Bson::Int32)
}

/// The name of the value's type, with all numbers as one type. Values with different names are
/// never equal.
pub(crate) fn type_name(value: &Bson) -> &'static str {
    match value {
        Bson::Int32(_) | Bson::Int64(_) | Bson::Double(_) | Bson::Decimal128(_) => "number",
        Bson::String(_) => "string",
        Bson::DateTime(_) => "date",
        Bson::ObjectId(_) => "objectId",
        Bson::Boolean(_) => "bool",
        Bson::Binary(_) => "binary",
        Bson::Timestamp(_) => "timestamp",
        Bson::Document(_) => "object",
        Bson::Array(_) => "array",
        Bson::Null => "null",
        _ => "special value",
    }
}

/// The server's order of two values of one type. `None` if they have none.
pub(crate) fn compare(a: &Bson, b: &Bson) -> Option<Ordering> {
    let float = |value: &Bson| match value {
        Bson::Double(number) => Some(*number),
        Bson::Decimal128(number) => number.to_string().parse().ok(),
        other => as_integer(other).map(|number| number as f64),
    };
    match (a, b) {
        (Bson::String(a), Bson::String(b)) => Some(a.cmp(b)),
        (Bson::DateTime(a), Bson::DateTime(b)) => Some(a.cmp(b)),
        (Bson::ObjectId(a), Bson::ObjectId(b)) => Some(a.cmp(b)),
        (Bson::Timestamp(a), Bson::Timestamp(b)) => Some(a.cmp(b)),
        _ => match as_integer(a).zip(as_integer(b)) {
            Some((a, b)) => Some(a.cmp(&b)),
            None => {
                let (x, y) = (float(a)?, float(b)?);
                let by_digits = || match magnitude(a).zip(magnitude(b)) {
                    Some((a, b)) if x < 0.0 => b.cmp(&a),
                    Some((a, b)) => a.cmp(&b),
                    None => Ordering::Equal,
                };
                Some(x.partial_cmp(&y)?.then_with(by_digits))
            }
        },
    }
}

/// The power of ten and the digits of an integer or a decimal, which may have more digits than a
/// double can hold.
fn magnitude(value: &Bson) -> Option<(i32, String)> {
    let text = match value {
        Bson::Decimal128(number) => number.to_string(),
        Bson::Int64(number) => number.to_string(),
        _ => return None,
    };
    let (mantissa, power) = text.split_once('E').unwrap_or((&text, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let digits = mantissa.replace(['-', '.'], "");
    let digits = Some(digits.trim_start_matches('0')).filter(|it| !it.is_empty())?;
    let power = power.parse::<i32>().ok()? + digits.len() as i32 - places as i32;
    Some((power, digits.trim_end_matches('0').to_owned()))
}

/// The whole number at a dotted `path`, whichever numeric type holds it.
pub fn integer_at(document: &mongodb::bson::Document, path: &str) -> Option<i64> {
    crate::path::get(document, path).and_then(as_integer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_ordered_beyond_a_doubles_digits() {
        let decimal = |text: &str| Bson::Decimal128(text.parse().unwrap());
        for (a, b, order) in [
            ("1700000000.123456701", "1700000000.123456789", Ordering::Less),
            ("-1700000000.123456701", "-1700000000.123456789", Ordering::Greater),
            ("9.99999999999999999999", "1E+1", Ordering::Less),
            ("0.50", "5E-1", Ordering::Equal),
            ("0.0", "0E+3", Ordering::Equal),
        ] {
            assert_eq!(compare(&decimal(a), &decimal(b)), Some(order), "{a} {b}");
        }
    }
}
