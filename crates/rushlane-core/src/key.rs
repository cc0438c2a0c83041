//! Keys of records that belong to another record.

/// Joins two ids with a tab to make one key. This is unambiguous because ids contain no control
/// characters.
pub(crate) fn pair_key(owner: &str, part: &str) -> String {
    format!("{owner}\t{part}")
}

/// The owner in a key made by [`pair_key`].
pub(crate) fn pair_owner(key: &str) -> &str {
    key.split('\t').next().unwrap_or(key)
}
