//! The config file, and API keys from the environment.

mod relays;
mod resending;
mod stocks;
mod streams;

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use rushlane_server::{KeyConfig, Scope};
use serde::Deserialize;
use serde::de::IntoDeserializer;

pub use relays::Relays;
pub use resending::Resent;
pub use stocks::open_stocks;
pub use streams::open_streams;

use crate::flags::{RelaySettings, Size};
use stocks::StockConfig;
use streams::StreamConfig;

const KEYS_VARIABLE: &str = "RUSHLANE_KEYS";
const MIN_SECRET_LENGTH: usize = 16;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub memory: Option<Size>,
    #[serde(default)]
    pub keys: Vec<KeyConfig>,
    #[serde(default)]
    pub streams: Vec<StreamConfig>,
    #[serde(default)]
    pub stocks: Vec<StockConfig>,
    #[serde(default)]
    pub relays: Vec<RelaySettings>,
}

impl Config {
    /// Loads the file and the environment's keys. Errors never quote a value, because it could be a
    /// secret that was put in the wrong place.
    pub fn load(path: Option<&Path>) -> anyhow::Result<Self> {
        let mut config = match path {
            Some(path) => read(path).with_context(|| format!("cannot use {}", path.display()))?,
            None => Self::default(),
        };
        let listed = std::env::var(KEYS_VARIABLE).unwrap_or_default();
        let listed = listed.split([',', '\n']).map(str::trim).filter(|key| !key.is_empty());
        for (index, key) in listed.enumerate() {
            let key =
                parse_key(key).with_context(|| format!("key {} in {KEYS_VARIABLE}", index + 1));
            config.keys.push(key?);
        }
        for (index, key) in config.keys.iter().enumerate() {
            check_key(key, &config.keys[..index]).with_context(|| format!("key {}", index + 1))?;
        }
        Ok(config)
    }
}

fn read(path: &Path) -> anyhow::Result<Config> {
    let bytes = std::fs::read(path)?;
    let text = str::from_utf8(&bytes).map_err(|_| anyhow!("it is not UTF-8; save it as UTF-8"))?;
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("line {}: {}", before.matches('\n').count() + 1, without_value(error.message()))
    })
}

/// Removes the value from a serde message such as `invalid type: string "…", expected a sequence`.
fn without_value(message: &str) -> String {
    let message = message.replace('\n', " ");
    let quotes_value = ["invalid type", "invalid value", "unknown variant"];
    match (
        quotes_value.iter().find(|&start| message.starts_with(start)),
        message.rfind(", expected"),
    ) {
        (Some(start), Some(expected)) => format!("{start}{}", &message[expected..]),
        _ => message,
    }
}

fn parse_key(text: &str) -> anyhow::Result<KeyConfig> {
    let [name, scopes, secret] = text.splitn(3, ':').collect::<Vec<_>>()[..] else {
        bail!("expected NAME:SCOPE+SCOPE:SECRET");
    };
    let scope = |name: &str| {
        Scope::deserialize(name.into_deserializer())
            .map_err(|error: serde::de::value::Error| anyhow!(without_value(&error.to_string())))
    };
    let scopes = scopes.split('+').map(scope).collect::<Result<_, _>>()?;
    Ok(KeyConfig {
        name: name.to_owned(),
        secret: secret.to_owned(),
        scopes,
        rate: None,
        books: None,
    })
}

fn check_key(key: &KeyConfig, earlier: &[KeyConfig]) -> anyhow::Result<()> {
    ensure!(!key.name.is_empty(), "it needs a name");
    ensure!(!key.scopes.is_empty(), "it needs at least one scope");
    ensure!(
        key.secret.len() >= MIN_SECRET_LENGTH && key.secret.bytes().all(|it| it.is_ascii_graphic()),
        "its secret must be at least {MIN_SECRET_LENGTH} printable ASCII characters, without \
         spaces; `openssl rand -hex 32` makes one"
    );
    key.check_books()?;
    ensure!(earlier.iter().all(|other| other.secret != key.secret), "another key has its secret");
    Ok(())
}
