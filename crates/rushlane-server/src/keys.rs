//! API keys and their scopes.

use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::ensure;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::rate::KeyRate;

/// What a key may do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Make claims and transfers.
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
}

pub struct Key {
    pub name: String,
    pub rate: KeyRate,
    /// The secret's SHA-256. All digests have the same length, so comparing them reveals neither a
    /// secret's bytes nor its length.
    digest: [u8; 32],
    pub scopes: Vec<Scope>,
}

impl Key {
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
    };
    keys.iter().map(key).map(Arc::new).collect()
}
