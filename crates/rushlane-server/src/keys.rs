//! API keys, their scopes and their books.

use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::ensure;
use parking_lot::RwLock;
use rushlane_core::check;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::rate::KeyRate;

/// What a pattern of books may start with. Stocks and streams are named in the same way.
const FAMILIES: [&str; 4] = ["sales", "ledgers", "stocks", "streams"];
/// A list of books costs a read for each pattern.
const MAX_PATTERNS: usize = 100;

/// What a key may do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Make claims, transfers and takes.
    Claim,
    /// Confirm, release and extend holds.
    Settle,
    /// Refund claims and transfers.
    Refund,
    /// Read books, events and metrics.
    Read,
    /// Write rows to streams.
    Ingest,
    /// Do everything that the other scopes allow, and administer books.
    Admin,
}

/// An API key, as the config file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyConfig {
    /// Names the key in error messages.
    pub name: String,
    /// The bearer token.
    pub secret: String,
    /// What the key may do.
    pub scopes: Vec<Scope>,
    /// The limit in requests per second, counted separately on each instance.
    pub rate: Option<NonZeroU32>,
    /// The only books that the key may see and change, as `sales/NAME` or `sales/PREFIX*`.
    pub books: Option<Vec<String>>,
}

impl KeyConfig {
    /// The error does not quote a pattern, because it could be a secret in the wrong place.
    pub fn check_books(&self) -> anyhow::Result<()> {
        let Some(books) = &self.books else { return Ok(()) };
        ensure!(
            (1..=MAX_PATTERNS).contains(&books.len()),
            "its books must be a list of 1 to {MAX_PATTERNS}; leave it out to allow every book"
        );
        for (index, pattern) in books.iter().enumerate() {
            let (family, name) = pattern.split_once('/').unwrap_or_default();
            let is_name = check::book_name("", name.strip_suffix('*').unwrap_or(name)).is_ok();
            ensure!(
                FAMILIES.contains(&family) && (is_name || name == "*"),
                "book {} must be FAMILY/NAME or FAMILY/PREFIX*, where FAMILY is one of {}",
                index + 1,
                FAMILIES.join(", ")
            );
        }
        Ok(())
    }
}

pub struct Key {
    pub name: String,
    pub rate: KeyRate,
    /// The secret's SHA-256. All digests have the same length, so comparing them reveals neither a
    /// secret's bytes nor its length.
    digest: [u8; 32],
    pub scopes: Vec<Scope>,
    pub books: Option<Vec<String>>,
}

impl Key {
    /// The patterns of the names that this key may use in one family, unless it may use all.
    pub fn names_in(&self, family: &str) -> Option<impl Iterator<Item = &str>> {
        let books = self.books.as_ref()?.iter();
        Some(books.filter_map(move |book| book.strip_prefix(family)?.strip_prefix('/')))
    }

    /// Whether the key's books allow a request for `path`. A name is compared as it was sent. No
    /// pattern contains a percent sign, so decoding cannot turn a match into another book's name.
    pub fn reaches(&self, path: &str) -> bool {
        if self.books.is_none() {
            return true;
        }
        let mut parts = path.strip_prefix("/console/api").unwrap_or(path).split('/').skip(1);
        match std::array::from_fn(|_| parts.next()) {
            [Some("v1" | "archives"), Some(family), Some(name)] => {
                (self.names_in(family).into_iter().flatten())
                    .any(|pattern| check::matches_pattern(pattern, name))
            }
            // These apply the key's books themselves. The metrics name books, so they are left out.
            [Some("v1"), Some("sales" | "ledgers" | "batch" | "key"), None] => true,
            // This reads only what the caller has sent.
            [Some("spreadsheets"), ..] => true,
            _ => false,
        }
    }

    pub fn allows(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope) || self.scopes.contains(&Scope::Admin)
    }
}

pub struct Keys {
    /// This is fixed at startup, so that a bad reload cannot turn authentication off.
    pub are_required: bool,
    current: RwLock<Vec<Arc<Key>>>,
}

impl Keys {
    pub fn new(keys: &[KeyConfig]) -> Self {
        Self { are_required: !keys.is_empty(), current: RwLock::new(build(keys)) }
    }

    /// Replaces all keys at once, and returns their number.
    pub fn replace(&self, keys: &[KeyConfig]) -> anyhow::Result<usize> {
        ensure!(self.are_required != keys.is_empty(), "turning keys on or off takes a restart");
        *self.current.write() = build(keys);
        Ok(keys.len())
    }

    /// Finds the key with this secret. It compares with every key, in constant time.
    pub fn find(&self, secret: &[u8]) -> Option<Arc<Key>> {
        let digest = Sha256::digest(secret);
        let keys = self.current.read();
        let matching = keys.iter().filter(|key| key.digest.ct_eq(&digest).into());
        matching.fold(None, |_, key| Some(Arc::clone(key)))
    }
}

fn build(keys: &[KeyConfig]) -> Vec<Arc<Key>> {
    let key = |config: &KeyConfig| Key {
        name: config.name.clone(),
        rate: KeyRate::new(config.rate),
        digest: Sha256::digest(&config.secret).into(),
        scopes: config.scopes.clone(),
        books: config.books.clone(),
    };
    keys.iter().map(key).map(Arc::new).collect()
}
