//! One connected browser and the tabs of it that we watch.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::downloads::Downloads;
use super::tab::Ending;
use super::{Refs, Secrets, Tab};
use crate::boundary::Gate;
use crate::engine::{self, Endpoint, Engine, Event, FrameEvent, TabId};
use crate::error::Result;

/// How long a closed tab may stay in the browser's list before we stop waiting for it to go.
const CLOSE_PATIENCE: Duration = Duration::from_secs(3);

pub struct Browser {
    engine: Arc<dyn Engine>,
    tabs: Mutex<HashMap<TabId, Arc<Tab>>>,
    /// Held while a tab is being adopted, so that it is attached to once.
    adopting: tokio::sync::Mutex<()>,
    /// Orders all events, so that a session can be told what happened since its last reply.
    clock: AtomicU64,
    visited: Mutex<BTreeSet<String>>,
    pub(super) requests_seen: AtomicU64,
    pub(super) captures: bool,
    pub(super) refs: Arc<Refs>,
    pub(super) downloads: Mutex<Downloads>,
    /// Set if the browser is behind a boundary.
    pub(super) gate: OnceLock<Arc<Gate>>,
    pub secrets: Secrets,
}

impl Browser {
    pub async fn connect(endpoint: Endpoint, refs: Arc<Refs>) -> Result<Arc<Self>> {
        let this: Arc<OnceLock<Weak<Self>>> = Arc::default();
        let listener = this.clone();
        let sink = Arc::new(move |tab: &TabId, event| {
            if let Some(browser) = listener.get().and_then(Weak::upgrade) {
                browser.on_event(tab, event);
            }
        });
        let browser = Arc::new(Self {
            engine: engine::connect(&endpoint, sink).await?,
            tabs: Mutex::default(),
            adopting: tokio::sync::Mutex::default(),
            clock: AtomicU64::new(0),
            visited: Mutex::default(),
            requests_seen: AtomicU64::new(0),
            captures: endpoint.capture,
            refs,
            downloads: Mutex::default(),
            gate: OnceLock::new(),
            secrets: Secrets::default(),
        });
        this.get_or_init(|| Arc::downgrade(&browser));
        let watcher = browser.clone();
        tokio::spawn(async move {
            watcher.closed().await;
            let tabs = std::mem::take(&mut *watcher.tabs.lock());
            tabs.values().for_each(|tab| tab.end(Ending::Disconnected));
        });
        Ok(browser)
    }

    pub fn engine(&self) -> &dyn Engine {
        &*self.engine
    }

    /// Has requests that this gate's proxy refuses reported with their cause.
    pub fn screen_with(&self, gate: Arc<Gate>) {
        self.gate.get_or_init(|| gate);
    }

    /// Why the proxy, if there is one, could not reach this URL's server.
    pub(super) fn obstacle_to(&self, url: &str) -> Option<&'static str> {
        self.gate.get()?.obstacle(url)
    }

    pub fn is_connected(&self) -> bool {
        self.engine.connection().is_open()
    }

    pub async fn closed(&self) {
        self.engine.connection().closed().await;
    }

    pub async fn open_tab(self: &Arc<Self>) -> Result<Arc<Tab>> {
        self.adopt(&self.engine.open_tab().await?).await
    }

    /// The tab, watched from now on if it was not yet.
    pub async fn adopt(self: &Arc<Self>, id: &TabId) -> Result<Arc<Tab>> {
        let _one_at_a_time = self.adopting.lock().await;
        if let Some(tab) = self.watched(id).filter(|tab| tab.state().attached) {
            return Ok(tab);
        }
        // Registered first, since events start before the answer comes.
        let tab = self.register(id, None);
        let url = self.engine.watch(id).await.inspect_err(|_| drop(self.tabs.lock().remove(id)))?;
        tab.update(|state| {
            state.attached = true;
            state.url = url;
        });
        Ok(tab)
    }

    pub fn watched(&self, id: &TabId) -> Option<Arc<Tab>> {
        self.tabs.lock().get(id).cloned()
    }

    pub async fn close_tab(&self, id: &TabId) -> Result<()> {
        let watched = self.watched(id);
        self.engine.close_tab(id).await?;
        if let Some(tab) = watched {
            tokio::time::timeout(CLOSE_PATIENCE, tab.until(|state| state.ending)).await.ok();
        }
        Ok(())
    }

    /// The time of the latest event.
    pub(super) fn now(&self) -> u64 {
        self.clock.load(Ordering::Relaxed)
    }

    /// The origins of the pages that watched tabs show or have shown. No protocol lists those that have storage.
    pub fn visited_origins(&self) -> BTreeSet<String> {
        let tabs: Vec<_> = self.tabs.lock().values().cloned().collect();
        tabs.iter().for_each(|tab| self.note_visit(&tab.url()));
        self.visited.lock().clone()
    }

    fn note_visit(&self, url: &str) {
        let origin = url::Url::parse(url).map(|url| url.origin()).ok().filter(url::Origin::is_tuple);
        self.visited.lock().extend(origin.map(|origin| origin.ascii_serialization()));
    }

    fn register(self: &Arc<Self>, id: &TabId, opener: Option<&Arc<Tab>>) -> Arc<Tab> {
        let tab = Tab::new(self.clone(), id.clone(), opener);
        self.refs.register(&tab);
        self.tabs.lock().insert(id.clone(), tab.clone());
        tab
    }

    fn on_event(self: &Arc<Self>, id: &TabId, event: Event) {
        let time = self.clock.fetch_add(1, Ordering::Relaxed) + 1;
        // A download may outlive its tab.
        if let Event::DownloadEnded { id, file } = event {
            let owner = self.downloads.lock().end(&id, file, time);
            return owner.iter().for_each(|owner| owner.update(|_| ()));
        }
        let Some(tab) = self.watched(id) else { return };
        match event {
            Event::Popup(popup) => {
                let popup = self.register(&popup, Some(&tab));
                tab.update(|state| state.note_popup(time, &popup));
            }
            Event::Closed => {
                self.tabs.lock().remove(id);
                tab.end(Ending::Closed);
            }
            Event::DownloadStarted { id, url, name } => {
                // A tab that a link opened only to download from stays blank; the download is its opener's.
                let owner = tab.opener().filter(|_| tab.url() == "about:blank").unwrap_or(tab.clone());
                self.downloads.lock().start(id, &owner, url, name, time);
                tab.update(super::tab::State::stop_navigations);
                owner.update(|_| ());
            }

            Event::Paused(key, request) => tab.on_paused(key, &request),
            Event::Challenged(key, url) => tab.on_challenge(&key, &url),
            event => {
                if let Event::Frame(frame, FrameEvent::Committed { url }) = &event
                    && frame == id
                {
                    self.note_visit(url);
                }
                tab.update(|state| state.apply(&tab, time, event));
            }
        }
    }
}
