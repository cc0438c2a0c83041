//! Requests that add coupon codes, and how codes are generated and normalised.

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

/// Well-formed [`NewCodes`].
#[derive(Clone, Debug)]
pub(in crate::sale) struct CheckedCodes {
    /// Each code as it is shown to callers, and in its [`canonical`] form.
    pub codes: Vec<(String, String)>,
    pub request_hash: String,
}

impl NewCodes {
    /// Generated codes are derived from `secret`, which must be new random bytes for each call.
    pub(in crate::sale) fn checked(self, secret: [u8; 32]) -> Result<CheckedCodes, Rejection> {
        let with_key = |code: String| {
            let key = canonical(&code);
            (code, key)
        };
        let (codes, hashed_text): (Vec<_>, _) = match self {
            Self::Listed(codes) => {
                check::count("codes", codes.len(), 1)?;
                for (index, code) in codes.iter().enumerate() {
                    check_code(format_args!("codes[{index}]"), code)?;
                }
                let codes = codes.iter().map(|code| with_key(trimmed(code).to_owned()));
                let codes: Vec<_> = codes.collect();
                let mut keys: Vec<_> = codes.iter().map(|(_, key)| key.as_str()).collect();
                keys.sort_unstable();
                let hashed_text = format!("codes {}", keys.join(" "));
                (codes, hashed_text)
            }
            Self::Generated(count) => {
                check::integer("generate", count as u64, 1)?;
                if count > check::MAX_ELEMENTS {
                    let reason = format!("must be at most 1000 per request, not {count}");
                    return Err(Rejection::too_large("generate", reason));
                }
                let codes = (0..count).map(|index| with_key(generate(&secret, index)));
                (codes.collect(), format!("generate {count}"))
            }
        };
        Ok(CheckedCodes { codes, request_hash: format!("{:x}", Sha256::digest(hashed_text)) })
    }
}

fn generate(secret: &[u8; 32], index: usize) -> String {
    let bytes = Sha256::new().chain_update(secret).chain_update(index.to_le_bytes()).finalize();
    let letter = |byte: &u8| char::from(ALPHABET[usize::from(byte % 32)]);
    let groups = bytes[..GENERATED_CHARS].chunks(4).map(|group| group.iter().map(letter).collect());
    groups.collect::<Vec<String>>().join("-")
}

pub(super) fn check_code(field: impl Display, code: &str) -> Result<(), Rejection> {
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

/// The form in which codes are compared. It is in upper case and has no spaces or hyphens. The
/// full-width letters and digits that a Chinese input method produces are converted to ASCII.
pub(in crate::sale) fn canonical(code: &str) -> String {
    const FULL_WIDTH_OFFSET: u32 = '！' as u32 - '!' as u32;
    let narrow = |letter: char| match letter {
        '！'..='～' => char::from_u32(letter as u32 - FULL_WIDTH_OFFSET).unwrap_or(letter),
        _ => letter,
    };
    let letters = code.chars().filter(|&letter| !is_separator(letter));
    letters.map(narrow).flat_map(char::to_uppercase).collect()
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
