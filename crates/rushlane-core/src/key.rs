//! Keys of records that belong to another record.

/// Joins two ids into one key. Ids hold no control characters, so the tab is unambiguous.
pub(crate) fn pair_key(owner: &str, part: &str) -> String {
    format!("{owner}\t{part}")
}

/// The owner in a key made by [`pair_key`].
pub(crate) fn pair_owner(key: &str) -> &str {
    key.split('\t').next().unwrap_or(key)
}
