//! What must outlast a daemon: the running browsers, who uses which tab, and the ref counter.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Params, TransactionBehavior};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::BrowserKind;
use crate::boundary::Boundary;
use crate::disk;
use crate::engine::{EngineKind, TabId};
use crate::error::{Error, Kind, Result, fail};
use crate::process::Process;

const FILE: &str = "browsers.sqlite";
const VERSION: i64 = 1;

/// Records are JSON, so a release can add a field without a new version.
const SCHEMA: &str = "
    CREATE TABLE browsers (name TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE claims (
        browser TEXT NOT NULL REFERENCES browsers ON DELETE CASCADE,
        holder TEXT NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (browser, holder)
    );
    CREATE TABLE sessions (
        key TEXT PRIMARY KEY,
        browser TEXT NOT NULL REFERENCES browsers ON DELETE CASCADE,
        record TEXT NOT NULL
    );
    CREATE TABLE refs (last INTEGER NOT NULL);
    INSERT INTO refs VALUES (0);
";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    pub origin: Origin,
    pub lifetime: Lifetime,
    /// Milliseconds since the epoch, like every time here.
    pub started: u64,
    pub used: u64,
    /// Set before we open Firefox's session and cleared after we end it. Only such a session is ours to free.
    pub session_owner: Option<Process>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Launched(Launched),
    Attached(Attached),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Launched {
    pub kind: BrowserKind,
    pub process: Process,
    pub executable: PathBuf,
    pub profile: PathBuf,
    pub headless: bool,
    pub scratch: PathBuf,
    pub marionette_port: Option<u16>,
    #[serde(default)]
    pub bounds: Option<Bounds>,
}

/// A browser's origin boundary, which it keeps for life, and the port of the proxy that holds it to that.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bounds {
    pub boundary: Boundary,
    pub proxy_port: u16,
}

/// Someone else's browser. Credentials are not kept; each client brings them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attached {
    /// The address that the user gave, without credentials or query.
    pub address: String,
    /// A hash of the whole address, its headers and its capabilities.
    pub identity: String,
    pub engine: EngineKind,
    /// The WebDriver session that we opened there, and must end.
    pub webdriver: Option<WebDriverSession>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WebDriverSession {
    pub id: String,
    pub socket_url: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Lifetime {
    /// Closed after this long with no client. `None` stays until it is stopped.
    pub idle_timeout: Option<Duration>,
    /// The one session that may use an isolated browser.
    pub owner: Option<Owner>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Owner {
    pub session: String,
    /// The client whose end is also the browser's. A shell session has none.
    pub process: Option<Process>,
}

/// A tab that a session uses or that has a name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub holder: Holder,
    pub tab: TabId,
    /// Tells the tab's document from every other, for when tab ids change.
    pub fingerprint: Option<String>,
    /// Whether we opened the tab, rather than being pointed at it.
    pub opened: bool,
    pub used: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Holder {
    Name(String),
    Session(String),
    /// The tab from which a session fetches on an origin that its current tab is not on.
    Fetcher {
        session: String,
        origin: String,
    },
}

/// The browser that a session used last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub session: String,
    pub browser: String,
    /// Chosen with a tool, so it outranks the configured default.
    pub selected: bool,
}

impl Record {
    pub fn launched(&self) -> Option<&Launched> {
        match &self.origin {
            Origin::Launched(launched) => Some(launched),
            Origin::Attached(_) => None,
        }
    }
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

pub struct Registry {
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl Registry {
    /// A damaged or newer file is refused and left as it is.
    pub fn open(data_folder: &Path) -> Result<Self> {
        disk::create_private_folder(data_folder)?;
        let path = data_folder.join(FILE);
        disk::open_private(&path)?;
        let connection = Connection::open(&path).map_err(|cause| unusable(&path, cause))?;
        let registry = Self { path, connection: Mutex::new(connection) };
        let version = registry.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let version: i64 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if version == 0 {
                transaction.execute_batch(SCHEMA)?;
                transaction.pragma_update(None, "user_version", VERSION)?;
            }
            transaction.commit().map(|()| version)
        })?;
        if version > VERSION {
            let path = registry.path.display();
            fail!(FileError, "{path} is from a newer browser-control; upgrade, or set BROWSER_CONTROL_DATA_DIR");
        }
        // Whatever a power cut loses described processes that it also ended.
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON";
        registry.with(|connection| connection.execute_batch(settings))?;
        Ok(registry)
    }

    /// The live browsers that we launched, oldest first. Creates nothing.
    pub fn running(data_folder: &Path) -> Result<Vec<Record>> {
        let mut records = Self::recorded(data_folder)?;
        records.retain(|record| record.launched().is_some_and(|launched| launched.process.is_alive()));
        Ok(records)
    }

    /// Every browser on record, alive or not. Creates nothing.
    pub fn recorded(data_folder: &Path) -> Result<Vec<Record>> {
        if data_folder.join(FILE).exists() { Self::open(data_folder)?.browsers() } else { Ok(Vec::new()) }
    }

    pub fn browsers(&self) -> Result<Vec<Record>> {
        self.records("SELECT record FROM browsers ORDER BY rowid", [])
    }

    pub fn save_browser(&self, record: &Record) -> Result<()> {
        let upsert = "INSERT INTO browsers VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2";
        self.execute(upsert, (&record.name, json(record)))
    }

    pub fn remove_browser(&self, name: &str) -> Result<()> {
        self.execute("DELETE FROM browsers WHERE name = ?1", [name])
    }

    pub fn claims(&self, browser: &str) -> Result<Vec<Claim>> {
        self.records("SELECT record FROM claims WHERE browser = ?1", [browser])
    }

    pub fn save_claim(&self, browser: &str, claim: &Claim) -> Result<()> {
        let upsert = "INSERT OR REPLACE INTO claims SELECT name, ?2, ?3 FROM browsers WHERE name = ?1";
        self.execute(upsert, (browser, json(&claim.holder), json(claim)))
    }

    pub fn remove_claim(&self, browser: &str, holder: &Holder) -> Result<()> {
        self.execute("DELETE FROM claims WHERE browser = ?1 AND holder = ?2", (browser, json(holder)))
    }

    pub fn seats(&self) -> Result<Vec<Seat>> {
        self.records("SELECT record FROM sessions", [])
    }

    pub fn save_seat(&self, seat: &Seat) -> Result<()> {
        let upsert = "INSERT OR REPLACE INTO sessions SELECT ?1, name, ?3 FROM browsers WHERE name = ?2";
        self.execute(upsert, (&seat.session, &seat.browser, json(seat)))
    }

    pub fn remove_seat(&self, session: &str) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE key = ?1", [session])
    }

    /// The first of `count` numbers that no ref has had.
    pub fn reserve_refs(&self, count: u64) -> Result<u64> {
        let reserve = "UPDATE refs SET last = last + ?1 RETURNING last";
        let last: i64 = self.with(|connection| connection.query_one(reserve, [count as i64], |row| row.get(0)))?;
        Ok(last as u64 - count + 1)
    }

    /// Keeps refs short: with no browser left, no old ref can be in use.
    pub fn restart_refs_if_unused(&self) -> Result<()> {
        self.execute("UPDATE refs SET last = 0 WHERE NOT EXISTS (SELECT 1 FROM browsers)", [])
    }

    fn records<T: DeserializeOwned>(&self, query: &str, params: impl Params) -> Result<Vec<T>> {
        let texts: Vec<String> =
            self.with(|connection| connection.prepare(query)?.query_map(params, |row| row.get(0))?.collect())?;
        texts.iter().map(|text| serde_json::from_str(text).map_err(|cause| damaged(&self.path, cause))).collect()
    }

    fn execute(&self, statement: &str, params: impl Params) -> Result<()> {
        self.with(|connection| connection.prepare_cached(statement)?.execute(params).map(drop))
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&mut self.connection.lock()).map_err(|cause| unusable(&self.path, cause))
    }
}

fn json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("records are plain data whose paths came as JSON")
}

fn unusable(path: &Path, cause: rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => damaged(path, cause),
        _ => Kind::FileError.error(format!("cannot use {}: {cause}; is the disk full or read-only?", path.display())),
    }
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let advice = "close the browsers that we started and delete it; profiles are not affected";
    Kind::FileError.error(format!("{} is damaged ({cause}); {advice}", path.display()))
}
