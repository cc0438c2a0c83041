//! The checksum of an entry's body.
//!
//! It is the body's last member, `"crc32":"0badf00d"`, and covers every byte before its comma.
//! Inside the body it needs no column of its own, and readers that do not know it skip it.

const START: &[u8] = br#","crc32":""#;
const END: &[u8] = br#""}"#;
const DIGITS: usize = 8;
/// The bytes that [`append_to`] adds.
pub(crate) const LENGTH: usize = START.len() + DIGITS + END.len();

/// What a body's checksum says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integrity {
    /// It is as it was written.
    Intact,
    /// It was written without a checksum.
    Unchecked,
    /// It has changed since it was written.
    Damaged,
}

/// Compares a body with its checksum.
pub fn check(body: &[u8]) -> Integrity {
    match split(body) {
        Some((covered, stored)) if stored == digits(covered).as_bytes() => Integrity::Intact,
        // A body without a checksum ends with its list of events.
        None if body.ends_with(b"]}") => Integrity::Unchecked,
        _ => Integrity::Damaged,
    }
}

/// The same body with a checksum that matches it.
pub fn renew(body: &[u8]) -> Vec<u8> {
    let without_brace = || body.trim_ascii_end().strip_suffix(b"}").unwrap_or(body);
    append_to(split(body).map_or_else(without_brace, |(covered, _)| covered).to_vec())
}

/// Ends a body, which still lacks its closing brace, with its checksum.
pub(crate) fn append_to(mut body: Vec<u8>) -> Vec<u8> {
    let digits = digits(&body);
    for part in [START, digits.as_bytes(), END] {
        body.extend_from_slice(part);
    }
    body
}

/// The bytes that the checksum covers, and its digits.
fn split(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let (rest, digits) = body.strip_suffix(END)?.split_last_chunk::<DIGITS>()?;
    Some((rest.strip_suffix(START)?, digits))
}

fn digits(covered: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(covered))
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNCHECKED: &[u8] = br#"{"created":{"a":{"k":{}}},"changed":{},"events":[]}"#;

    #[test]
    fn the_checksum_is_the_crc32_of_zlib() {
        assert_eq!(append_to(b"123456789".to_vec()), br#"123456789,"crc32":"cbf43926"}"#);
    }

    #[test]
    fn every_changed_byte_and_every_truncation_is_detected() {
        let body = renew(UNCHECKED);
        assert_eq!([check(UNCHECKED), check(&body)], [Integrity::Unchecked, Integrity::Intact]);
        assert_eq!(renew(&body), body);
        for index in 0..body.len() {
            assert_eq!(check(&body[..index]), Integrity::Damaged, "cut at {index}");
            let mut changed = body.clone();
            changed[index] ^= 1;
            assert_eq!(check(&changed), Integrity::Damaged, "byte {index}");
        }
    }
}
