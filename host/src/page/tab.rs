//! A watched tab: what its events have told us, and a way to wait for more.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::console::ConsoleLog;
use super::network::NetworkLog;
use super::reading::Reading;
use super::refs::RefTable;
use super::runtime::Document;
use super::text::{clip, quote};
use super::{Browser, Rules, Secrets};
use crate::engine::{Dialog, Emulation, Event, FrameEvent, FrameId, NativeNode, NetworkEvent, Point, TabId};
use crate::error::{Error, Kind, Result};

const MAX_POPUPS_REMEMBERED: usize = 20;
const MAX_DIALOG_CHARS: usize = 1000;

pub struct Tab {
    pub id: TabId,
    browser: Arc<Browser>,
    opener: Weak<Tab>,
    state: Mutex<State>,
    changed: Notify,
    /// Held for a whole action, so that the input of two never mixes.
    pub(super) acting: tokio::sync::Mutex<()>,
    /// Held while the snapshot source reads.
    pub(super) reading: tokio::sync::Mutex<()>,
    pub(super) latest: Mutex<Reading>,
    pub(super) refs: Mutex<RefTable>,
    /// The script library that a top document asked for first, and that the next is likely to.
    pub(super) first_library: Mutex<Option<Arc<str>>>,
    /// The session that used it last writes no files.
    pub(super) discards_downloads: AtomicBool,
}

#[derive(Default)]
pub(super) struct State {
    pub attached: bool,
    pub url: String,
    pub ending: Option<Ending>,
    pub crashed: bool,
    pub dialog: Option<Dialog>,
    pub chooser: Option<Chooser>,
    pub frames: HashMap<FrameId, Frame>,
    pub popups: VecDeque<(u64, Weak<Tab>)>,
    /// When the browser last announced a popup that has not appeared yet.
    pub popup_coming: Option<u64>,
    /// The latest URL that this document wanted another program to open, and when.
    pub handoff: Option<(u64, String)>,
    pub console: ConsoleLog,
    pub network: NetworkLog,
    pub pointer: Option<Point>,
    pub rules: Rules,

    pub emulation: Emulation,
    pub permissions: BTreeSet<(String, String)>,
    held_until: Option<Instant>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Closed,
    Disconnected,
}

#[derive(Clone)]
pub(super) struct Chooser {
    pub time: u64,
    pub frame: FrameId,
    pub input: NativeNode,
    pub multiple: bool,
}

#[derive(Default)]
pub(super) struct Frame {
    pub document: Option<Arc<Document>>,
    /// Its URL, if that is a file's.
    pub local_url: Option<String>,
    /// It shows the browser's own error page, which says nothing that the failed request does not.
    pub is_unreachable: bool,
    /// When the navigation that has yet to bring a document began.
    pub navigating_since: Option<u64>,
    /// When the current document came; 0 if before we watched.
    pub committed_at: u64,
    /// When a navigation last ended, in whatever way.
    pub arrived_at: u64,
    pub stage: Stage,
    /// It was waited for in vain once, and is not again.
    pub given_up: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Committed,
    Parsed,
    #[default]
    Loaded,
}

impl Tab {
    pub(super) fn new(browser: Arc<Browser>, id: TabId, opener: Option<&Arc<Tab>>) -> Arc<Self> {
        Arc::new(Self {
            id,
            browser,
            opener: opener.map(Arc::downgrade).unwrap_or_default(),
            state: Mutex::new(State { attached: opener.is_some(), url: "about:blank".into(), ..State::default() }),
            changed: Notify::new(),
            acting: tokio::sync::Mutex::default(),
            reading: tokio::sync::Mutex::default(),
            latest: Mutex::default(),
            refs: Mutex::default(),
            first_library: Mutex::default(),
            discards_downloads: opener.is_some_and(|opener| opener.discards_downloads.load(Ordering::Relaxed)).into(),
        })
    }

    pub fn browser(&self) -> &Arc<Browser> {
        &self.browser
    }

    pub fn url(&self) -> String {
        self.state().url.clone()
    }

    /// Whether its URL is only that of a page which did not load.
    pub fn shows_error_page(&self) -> bool {
        self.state().is_unreachable(&self.id)
    }

    pub fn is_closed(&self) -> bool {
        self.state().ending.is_some()
    }

    /// Changes whenever the tab gets a new document.
    pub fn document_number(&self) -> u64 {
        self.state().document_number(&self.id)
    }

    /// Waits for a document other than the one with this number. False if the tab ends first.
    pub async fn leaves_document(&self, number: u64) -> bool {
        let has_left = |state: &State| (state.document_number(&self.id) != number).then_some(true);
        self.until(|state| state.ending.map(|_| false).or(has_left(state))).await
    }

    /// The tab that opened this one, while it is open.
    pub fn opener(&self) -> Option<Arc<Tab>> {
        self.opener.upgrade().filter(|opener| !opener.is_closed())
    }

    /// Keeps the page running as a foreground one for `duration`; `None` ends the hold.
    pub async fn hold_foreground(&self, duration: Option<Duration>) -> Result<()> {
        if duration.is_some() {
            self.browser.engine().focus(&self.id).await?;
        }
        self.state().held_until = duration.and_then(|duration| Instant::now().checked_add(duration));
        Ok(())
    }

    pub fn is_held(&self) -> bool {
        self.state().held_until.is_some_and(|until| until > Instant::now())
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.changed.notify_waiters();
    }

    /// Waits for the first state of which `probe` makes something.
    pub(super) async fn until<T>(&self, probe: impl Fn(&State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = probe(&self.state()) {
                return found;
            }
            changed.await;
        }
    }

    /// Waits until `holds`, the tab can no longer answer, or `limit`. Gives whether it holds.
    pub(super) async fn wait(&self, limit: Instant, holds: impl Fn(&State) -> bool) -> bool {
        let waiting = self.until(|state| holds(state).then_some(true).or(state.is_blocked().then_some(false)));
        tokio::time::timeout_at(limit, waiting).await.unwrap_or(false)
    }

    pub(super) fn end(&self, ending: Ending) {
        self.update(|state| {
            state.ending = Some(ending);
            state.drop_documents();
        });
    }
}

impl State {
    pub fn document_number(&self, frame: &FrameId) -> u64 {
        self.frames.get(frame).map_or(0, |frame| frame.committed_at)
    }

    pub fn is_blocked(&self) -> bool {
        self.ending.is_some() || self.crashed || self.dialog.is_some()
    }

    /// Why the tab cannot answer a command now.
    pub fn obstacle(&self, secrets: &Secrets) -> Option<Error> {
        Some(match (self.ending, &self.dialog) {
            (Some(Ending::Closed), _) => Kind::TabNotFound.error("the tab has closed; select or open another"),
            (Some(Ending::Disconnected), _) => Kind::BrowserGone
                .error("the connection to the browser ended; the next call connects again or starts a new one"),
            _ if self.crashed => {
                Kind::TabCrashed.error("the page's process has died; navigate or reload to revive the tab")
            }
            (None, Some(dialog)) => Kind::DialogOpen.error(describe_dialog(dialog, secrets)),
            (None, None) => return None,
        })
    }

    pub fn is_navigating(&self, frame: &FrameId) -> bool {
        self.frames.get(frame).is_some_and(|frame| frame.navigating_since.is_some())
    }

    pub fn is_unreachable(&self, frame: &FrameId) -> bool {
        self.frames.get(frame).is_some_and(|frame| frame.is_unreachable)
    }

    pub fn stage(&self, frame: &FrameId) -> Stage {
        self.frames.get(frame).map(|frame| frame.stage).unwrap_or_default()
    }

    pub fn stop_navigations(&mut self) {
        for frame in self.frames.values_mut() {
            if let Some(since) = frame.navigating_since.take() {
                frame.arrived_at = since;
            }
        }
    }

    pub fn note_popup(&mut self, time: u64, popup: &Arc<Tab>) {
        self.popup_coming = None;
        if self.popups.len() == MAX_POPUPS_REMEMBERED {
            self.popups.pop_front();
        }
        self.popups.push_back((time, Arc::downgrade(popup)));
    }

    pub fn apply(&mut self, tab: &Tab, time: u64, event: Event) {
        match event {
            Event::Frame(frame, event) => self.apply_to_frame(tab, time, frame, event),
            Event::Crashed => {
                self.crashed = true;
                self.dialog = None;
                self.drop_documents();
            }
            Event::PopupComing => self.popup_coming = Some(time),
            Event::Handoff(url) => self.handoff = Some((time, url)),
            Event::DialogOpened(dialog) => self.dialog = Some(dialog),
            Event::DialogClosed => self.dialog = None,
            Event::FileChooser { frame, input, multiple } => {
                self.chooser = Some(Chooser { time, frame, input, multiple })
            }
            Event::Console { payload, uncaught } => self.console.record_event(time, &self.url, payload, uncaught),
            Event::Network(key, event) => {
                let in_action = tab.acting.try_lock().is_err();
                // A navigation that is answered with no content leaves the old page, and Firefox never says that it is over.
                if matches!(&event, NetworkEvent::Response(response) if matches!(response.status, 204 | 205))
                    && let Some(frame) = self.network.frame_navigating_by(&key)
                {
                    self.apply_to_frame(tab, time, frame, FrameEvent::NavigationStopped);
                }
                if let Some(failed) = self.network.apply(tab, time, &self.url, in_action, key, event) {
                    self.console.record_failed_request(time, &self.url, failed);
                }
            }
            // The browser handles those that concern more than the state.
            _ => {}
        }
    }

    fn apply_to_frame(&mut self, tab: &Tab, time: u64, id: FrameId, event: FrameEvent) {
        let is_top = id == tab.id;
        let navigating_since = self.frames.get(&id).and_then(|frame| frame.navigating_since);
        if let FrameEvent::Committed { .. } | FrameEvent::Detached = event {
            self.network.abandon(time, (!is_top).then_some(&id));
            self.frames.remove(&id).into_iter().for_each(Frame::retire);
        }
        match event {
            FrameEvent::Detached => {}
            FrameEvent::Unreachable => self.frames.entry(id).or_default().is_unreachable = true,
            FrameEvent::NavigationStarted => {
                let frame = self.frames.entry(id).or_default();
                (frame.navigating_since, frame.given_up) = (Some(time), false);
            }
            FrameEvent::Committed { url } => {
                let local_url = super::file_rules::is_local(&url).then(|| url.clone());
                // Firefox's error page has a URL of its own, and fires no load event.
                let failed = navigating_since.and_then(|since| self.network.failed_document(&id, since));
                let (url, stage) = failed.map_or((url, Stage::Committed), |url| (url, Stage::Loaded));
                if is_top {
                    self.drop_documents();
                    (self.url, self.crashed, self.dialog, self.chooser, self.handoff) = (url, false, None, None, None);
                }
                self.frames
                    .insert(id, Frame { local_url, committed_at: time, arrived_at: time, stage, ..Frame::default() });
            }
            FrameEvent::NavigationStopped => {
                let frame = self.frames.entry(id).or_default();
                if frame.navigating_since.take().is_some() {
                    frame.arrived_at = time;
                }
            }
            FrameEvent::Moved { url } => {
                // The old page may rewrite its URL while a new one is being fetched.
                let fetching = self.network.is_fetching_document(&id);
                let frame = self.frames.entry(id).or_default();
                if !fetching {
                    (frame.navigating_since, frame.arrived_at) = (None, time);
                }
                if is_top {
                    self.url = url;
                }
            }
            FrameEvent::Parsed | FrameEvent::Loaded => {
                let frame = self.frames.entry(id).or_default();
                frame.stage =
                    frame.stage.max(if matches!(event, FrameEvent::Parsed) { Stage::Parsed } else { Stage::Loaded });
            }
        }
    }

    fn drop_documents(&mut self) {
        self.frames.drain().for_each(|(_, frame)| frame.retire());
    }
}

impl Frame {
    fn retire(self) {
        self.document.iter().for_each(|document| document.gone.cancel());
    }
}

pub(super) fn describe_dialog(dialog: &Dialog, secrets: &Secrets) -> String {
    let shown = |text| quote(&clip(&secrets.mask(text), MAX_DIALOG_CHARS));
    let what = match dialog.kind.as_str() {
        "beforeunload" => "asks whether to leave the page".into(),
        "prompt" if !dialog.default_text.is_empty() => {
            format!("{} [value={}]", shown(&dialog.message), shown(&dialog.default_text))
        }
        _ => shown(&dialog.message),
    };
    format!("{} dialog {what}; answer it with handle_dialog", dialog.kind)
}
