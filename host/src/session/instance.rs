//! One browser as the daemon knows it: its record, its connection, and who uses which tab.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::boundary::Proxy;
use crate::browser::launch;
use crate::browser::registry::{self, Claim, Holder, Launched, Origin, Record, Registry};
use crate::browser::remote::Remote;
use crate::engine::{EngineKind, TabId};
use crate::error::{Error, Kind, Result, fail};
use crate::page::{Browser, Refs};

/// How stale the registry's time of last use may be, in milliseconds.
const USE_PRECISION: u64 = 5000;

pub struct Instance {
    pub name: String,
    pub origin: Origin,
    pub(super) record: Mutex<Record>,
    pub(super) registry: Arc<Registry>,
    pub(super) refs: Arc<Refs>,
    /// Whether this daemon launched it.
    pub(super) is_child: bool,
    pub(super) socket_url: OnceCell<String>,
    /// An attached browser's credentials, once a client has brought them.
    pub(super) remote: OnceLock<Remote>,
    pub(super) connecting: tokio::sync::Mutex<()>,
    pub(super) connection: Mutex<Option<Arc<Browser>>>,
    /// Of a bounded browser, for as long as that runs.
    pub(super) proxy: Mutex<Option<Arc<Proxy>>>,
    pub(super) claims: Mutex<BTreeMap<Holder, Claim>>,
    /// The tabs that are followed, each with the document whose fingerprint is on record.
    pub(super) fingerprinted: Mutex<BTreeMap<TabId, Option<u64>>>,
    /// Blank tabs of our own making that nobody has taken yet.
    pub(super) spare_tabs: Mutex<Vec<TabId>>,
    /// Held while opening a named tab, so that a name gets only one.
    pub(super) naming: tokio::sync::Mutex<()>,
    pub(super) calls: AtomicUsize,
    pub(super) stopping: AtomicBool,
    pub(super) gone: CancellationToken,
    /// What to tell whoever is still waiting for it to start.
    last_words: OnceLock<Error>,
    saved_use: Mutex<u64>,
}

impl Instance {
    pub(super) fn new(record: Record, registry: Arc<Registry>, refs: Arc<Refs>, is_child: bool) -> Result<Arc<Self>> {
        let claims = registry.claims(&record.name)?.into_iter().map(|claim| (claim.holder.clone(), claim)).collect();
        Ok(Arc::new(Self {
            name: record.name.clone(),
            origin: record.origin.clone(),
            saved_use: Mutex::new(record.used),
            record: Mutex::new(record),
            registry,
            refs,
            is_child,
            socket_url: OnceCell::new(),
            remote: OnceLock::new(),
            connecting: tokio::sync::Mutex::default(),
            connection: Mutex::default(),
            proxy: Mutex::default(),
            claims: Mutex::new(claims),
            fingerprinted: Mutex::default(),
            spare_tabs: Mutex::default(),
            naming: tokio::sync::Mutex::default(),
            calls: AtomicUsize::new(0),
            stopping: AtomicBool::new(false),
            gone: CancellationToken::new(),
            last_words: OnceLock::new(),
        }))
    }

    pub fn record(&self) -> Record {
        self.record.lock().clone()
    }

    pub fn launched(&self) -> Option<&Launched> {
        match &self.origin {
            Origin::Launched(launched) => Some(launched),
            Origin::Attached(_) => None,
        }
    }

    pub fn engine(&self) -> EngineKind {
        match &self.origin {
            Origin::Launched(launched) => launched.kind.engine(),
            Origin::Attached(attached) => attached.engine,
        }
    }

    /// Where it listens, without credentials.
    pub fn address(&self) -> Option<String> {
        match &self.origin {
            Origin::Launched(launched) => launched.endpoint(),
            Origin::Attached(attached) => Some(attached.address.clone()),
        }
    }

    pub fn connection(&self) -> Option<Arc<Browser>> {
        self.connection.lock().clone().filter(|browser| browser.is_connected())
    }

    pub(super) fn is_running(&self) -> bool {
        let has_process = || self.launched().is_none_or(|launched| launched.process.is_alive());
        !self.gone.is_cancelled() && (self.connection().is_some() || has_process())
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    /// The key of the session that it was made for, if it goes with that session.
    pub fn owner(&self) -> Option<String> {
        self.record.lock().lifetime.owner.as_ref().map(|owner| owner.session.clone())
    }

    pub(super) fn is_isolated(&self) -> bool {
        self.launched().is_some_and(|launched| launched.profile.starts_with(&launched.scratch))
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = self.record.lock();
        change(&mut record);
        if self.gone.is_cancelled() { Ok(()) } else { self.registry.save_browser(&record) }
    }

    /// Starts its idle time again.
    pub(super) fn touch(&self) {
        let now = registry::now();
        self.record.lock().used = now;
        let mut saved = self.saved_use.lock();
        if now.abs_diff(*saved) > USE_PRECISION && self.update(|_| {}).is_ok() {
            *saved = now;
        }
    }

    /// Its WebSocket URL, once it listens.
    pub async fn ready(&self, patience: Duration) -> Result<String> {
        let listening = self.socket_url.get_or_try_init(|| self.find_socket());
        match tokio::time::timeout(patience, self.gone.run_until_cancelled(listening)).await {
            Ok(Some(url)) => url.cloned(),
            Ok(None) => Err(self.last_words.get().cloned().unwrap_or_else(|| self.lost())),
            Err(_) => {
                let patience = humantime::format_duration(patience);
                fail!(
                    LaunchFailed,
                    "{} is not ready after {patience}; wait again, or run `browser-control stop`",
                    self.name
                )
            }
        }
    }

    async fn find_socket(&self) -> Result<String> {
        match &self.origin {
            Origin::Launched(launched) => {
                let url = launched.announced_endpoint().await?;
                if self.is_child {
                    launched.finish_start(&url).await?;
                }
                Ok(url)
            }
            Origin::Attached(attached) => match (&attached.webdriver, self.remote.get()) {
                (Some(session), _) => Ok(session.socket_url.clone()),
                (None, Some(remote)) => remote.discover().await?.map(|(_, url)| url).ok_or_else(|| self.lost()),
                (None, None) => {
                    fail!(BrowserGone, "the daemon restarted; give {} to --browser again", attached.address)
                }
            },
        }
    }

    pub(super) fn lost(&self) -> Error {
        Kind::BrowserGone.error(format!("{} has ended and its tabs are gone; navigate to start again", self.name))
    }

    /// Records that it has ended, and deletes what was made for it. Safe to repeat.
    pub(super) fn bury(&self) {
        let _no_more_saves = self.record.lock();
        if self.gone.is_cancelled() {
            return;
        }
        if let Some(launched) = self.launched() {
            if !self.socket_url.initialized() && !self.is_stopping() {
                self.last_words.get_or_init(|| launch::exited_early(&launched.executable, &launched.scratch));
            }
            launched.clear_up();
        }
        if let Err(error) = self.registry.remove_browser(&self.name) {
            tracing::warn!("{error}");
        }
        self.proxy.lock().take();
        self.connection.lock().take();
        self.gone.cancel();
    }
}
