//! Requests that add or withdraw coupon codes, and how codes are generated and normalised.

use std::fmt::Display;

use sha2::{Digest, Sha256};

use crate::{Rejection, check};

const MAX_CODE_BYTES: usize = 64;
/// The characters of generated codes. 0, 1, I and O are left out because people confuse them.
const ALPHABET: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
/// Each character carries 5 bits, so a generated code has 80.
const GENERATED_CHARS: usize = 16;

/// Up to 1,000 codes to add to an item. Each new one adds a unit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NewCodes {
    /// Adds these codes, of at most 64 bytes each. Codes that the item already has are skipped.
    Listed(Vec<String>),
    /// Generates this many unguessable codes, such as `7KQM-X2PD-9WRT-HC4N`.
    Generated(usize),
}

/// Well-formed codes to add or to withdraw.
#[derive(Clone, Debug)]
pub(in crate::sale) struct CheckedCodes {
    /// Each code as it is shown to callers.
    pub codes: Vec<String>,
    origin: Origin,
}

#[derive(Clone, Copy, Debug)]
enum Origin {
    Generated,
    /// The request lists the codes in the field with this name.
    Listed(&'static str),
}

impl NewCodes {
    /// Checks one code as a request would.
    #[doc(hidden)]
    pub fn check_code(code: &str) -> Result<(), Rejection> {
        check_code("code", code)
    }

    /// Generated codes are derived from `secret`, which must be new random bytes for each call.
    pub(in crate::sale) fn checked(self, secret: [u8; 32]) -> Result<CheckedCodes, Rejection> {
        match self {
            Self::Listed(codes) => CheckedCodes::listed("codes", &codes),
            Self::Generated(count) => {
                check::integer("generate", count as u64, 1)?;
                if count > check::MAX_ELEMENTS {
                    let reason = format!("must be at most 1000 per request, not {count}");
                    return Err(Rejection::too_large("generate", reason));
                }
                let codes = (0..count).map(|index| generate(&secret, index));
                Ok(CheckedCodes { codes: codes.collect(), origin: Origin::Generated })
            }
        }
    }
}

impl CheckedCodes {
    pub fn listed(field: &'static str, codes: &[String]) -> Result<Self, Rejection> {
        check::count(field, codes.len(), 1)?;
        for (index, code) in codes.iter().enumerate() {
            check_code(format_args!("{field}[{index}]"), code)?;
        }
        let codes = codes.iter().map(|code| trimmed(code).to_owned());
        Ok(Self { codes: codes.collect(), origin: Origin::Listed(field) })
    }

    /// The [`canonical`] form of each code.
    pub fn canonical(&self, exact_codes: bool) -> Vec<String> {
        self.codes.iter().map(|code| canonical(code, exact_codes)).collect()
    }

    /// Tells a replay from a different request. The order of the codes does not matter.
    pub fn request_hash(&self, exact_codes: bool) -> String {
        let text = match self.origin {
            Origin::Generated => format!("generate {}", self.codes.len()),
            Origin::Listed(field) => {
                let mut keys = self.canonical(exact_codes);
                keys.sort_unstable();
                format!("{field} {}", keys.join(" "))
            }
        };
        hex::encode(Sha256::digest(text))
    }
}

fn generate(secret: &[u8; 32], index: usize) -> String {
    let bytes = Sha256::new().chain_update(secret).chain_update(index.to_le_bytes()).finalize();
    let letter = |byte: &u8| char::from(ALPHABET[usize::from(byte % 32)]);
    let groups = bytes[..GENERATED_CHARS].chunks(4).map(|group| group.iter().map(letter).collect());
    groups.collect::<Vec<String>>().join("-")
}

pub(in crate::sale) fn check_code(field: impl Display, code: &str) -> Result<(), Rejection> {
    let code = trimmed(code);
    let reason = if code.len() > MAX_CODE_BYTES {
        "must be at most 64 bytes of UTF-8"
    } else if code.chars().any(char::is_control) {
        "must not contain control characters"
    } else if code.chars().all(is_separator) {
        "must hold more than spaces and hyphens"
    } else {
        return Ok(());
    };
    Err(Rejection::invalid(field, reason))
}

/// The form in which an item's codes are compared. It is the [`normalised`] form, in upper case unless
/// the item has `exact_codes`.
pub(in crate::sale) fn canonical(code: &str, exact_codes: bool) -> String {
    let code = normalised(code);
    if exact_codes { code } else { code.chars().flat_map(char::to_uppercase).collect() }
}

/// The code without spaces or hyphens. The full-width letters and digits that a Chinese input method
/// produces are converted to ASCII.
pub(in crate::sale) fn normalised(code: &str) -> String {
    const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
    let narrow = |letter: char| match letter {
        '！'..='～' => char::from_u32(letter as u32 - FULL_WIDTH_OFFSET).unwrap_or(letter),
        _ => letter,
    };
    let letters = code.chars().filter(|&letter| !is_separator(letter));
    letters.map(narrow).collect()
}

fn trimmed(code: &str) -> &str {
    code.trim_matches(is_blank)
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{200b}' | '\u{feff}')
}

fn is_separator(letter: char) -> bool {
    is_blank(letter) || matches!(letter, '-' | '\u{2010}'..='\u{2015}' | '\u{2212}' | '－')
}
