//! `config.toml`. Each part of the host reads its own keys with [`read`] and changes them with [`edit`].

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use toml_edit::DocumentMut;

use crate::disk;
use crate::error::{Error, Kind, Result, fail};

const VERSION: i64 = 1;

/// The keys about browsers.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Config {
    /// The browser to use when a request names none.
    pub default: Option<String>,
    /// How long a browser that nobody asked to keep may go unused.
    #[serde(deserialize_with = "duration")]
    pub idle_timeout: Duration,
    /// How long to wait for another program to end its Firefox session.
    #[serde(deserialize_with = "duration")]
    pub bidi_wait: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self { default: None, idle_timeout: Duration::from_secs(3600), bidi_wait: Duration::from_secs(30) }
    }
}

pub fn path(folder: &Path) -> PathBuf {
    folder.join("config.toml")
}

/// Reads the keys that `T` declares. A missing file reads like an empty one.
pub fn read<T: DeserializeOwned>(folder: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<i64>,
    }
    let path = path(folder);
    let text = disk::read_or_empty(&path)?;
    let damaged = |error: toml::de::Error| damaged(&path, &text, error.span().map(|span| span.start), error.message());
    if toml::from_str::<Versioned>(&text).map_err(damaged)?.version > Some(VERSION) {
        fail!(FileError, "{} is from a newer browser-control; upgrade, or move the file away", path.display());
    }
    toml::from_str(&text).map_err(damaged)
}

/// Changes the file in one step, keeping its comments and layout. A damaged or newer file is left as it is.
pub fn edit<T>(folder: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<T>) -> Result<T> {
    disk::create_private_folder(folder)?;
    let _turn = disk::lock(&folder.join(".config.lock"))?;
    read::<Config>(folder)?;
    let path = path(folder);
    let text = disk::read_or_empty(&path)?;
    let mut document = text
        .parse::<DocumentMut>()
        .map_err(|error| damaged(&path, &text, error.span().map(|span| span.start), error.message()))?;
    let outcome = change(&mut document)?;
    document.entry("version").or_insert(toml_edit::value(VERSION));
    disk::replace(&path, document.to_string().as_bytes())?;
    Ok(outcome)
}

fn damaged(path: &Path, text: &str, offset: Option<usize>, cause: &str) -> Error {
    let line = text.bytes().take(offset.unwrap_or(0)).filter(|&byte| byte == b'\n').count() + 1;
    Kind::FileError.error(format!("{}, line {line}: {cause}; correct or delete the file", path.display()))
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    humantime::parse_duration(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}
