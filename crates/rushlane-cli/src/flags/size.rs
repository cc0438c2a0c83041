//! Sizes in flags and in the config file.

use std::str::FromStr;

use bytesize::ByteSize;
use serde::Deserialize;

/// A number of bytes, written with its unit.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Size(pub usize);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = text.parse().ok().and_then(|ByteSize(bytes)| bytes.try_into().ok());
        bytes.map(Self).ok_or("expected a size with its unit, such as 512MiB or 2GiB")
    }
}

impl TryFrom<String> for Size {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
