//! Pages as tools see them: refs, frames, actions that check themselves, and replies that say what changed.
//!
//! Everything here is written once for both engines.

mod action;
mod aim;
mod arms;
mod browser;
mod condition;
mod console;
mod downloads;
mod drag;
mod emulation;
mod evaluate;
mod file_rules;
mod forms;
mod happenings;
mod identity;
mod keyboard;
mod locate;
mod look;
mod navigate;
mod network;
mod pointer;
mod reading;
mod refs;
mod report;
mod routes;
mod runtime;
mod screenshot;
mod scroll;
mod secrets;
mod selector;
mod settle;
mod tab;
pub mod text;
pub mod tree;
mod viewer;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

pub use self::arms::*;
pub use self::browser::Browser;
pub use self::condition::{Condition, ElementState, LoadState};
pub use self::console::LoggedEntry;
pub use self::downloads::{Download, DownloadState};
pub use self::file_rules::FileRules;
pub use self::navigate::Destination;
pub use self::network::{Exchange, Progress};
pub use self::pointer::{Click, Spot};
pub use self::refs::{Ref, Refs};
pub use self::routes::{Route, Rules};
pub use self::screenshot::ShotOptions;
pub use self::secrets::Secrets;
pub use self::selector::{Element, Form, Selector};
pub use self::tab::Tab;
use self::tree::NodeId;
pub use self::viewer::Viewer;
use crate::engine::{Engine, EngineKind, FrameId};
use crate::error::{Kind, Result};

/// The size of a snapshot that nobody gave a size for.
pub const DEFAULT_MAX_CHARS: u32 = 12_000;
/// Each command gets this long even after the deadline, so that a call that ran out of time can still say why.
const COMMAND_GRACE: Duration = Duration::from_secs(1);
/// How often in a row a document or an element may be replaced under us before we give up on it.
const MAX_REPLACEMENTS: usize = 8;
/// A browser may refuse a command for a new document's sake just before it tells of that document, or just after.
const REPLACEMENT_PATIENCE: Duration = Duration::from_millis(100);

/// One call's handle on a tab.
#[derive(Clone)]
pub struct Page {
    tab: Arc<Tab>,
    viewer: Arc<Viewer>,
    arms: Arc<dyn Arms>,
    files: Arc<dyn FileRules>,
    timeout: Duration,
    deadline: Instant,
    step: Arc<Mutex<action::Step>>,
    skims: bool,
}

impl Page {
    pub fn new(
        tab: Arc<Tab>,
        viewer: Arc<Viewer>,
        arms: Arc<dyn Arms>,
        files: Arc<dyn FileRules>,
        timeout: Duration,
    ) -> Self {
        tab.discards_downloads.store(files.check_writing().is_err(), std::sync::atomic::Ordering::Relaxed);
        Self {
            tab,
            viewer,
            arms,
            files,
            timeout,
            deadline: Instant::now() + timeout,
            step: Arc::default(),
            skims: false,
        }
    }

    /// With `skims`, a reply has only the title and messages of a new page, because the caller is about to look at it.
    pub fn skimming(self, skims: bool) -> Self {
        Self { skims, ..self }
    }

    pub fn tab(&self) -> &Arc<Tab> {
        &self.tab
    }

    pub fn engine_kind(&self) -> EngineKind {
        self.engine().kind()
    }

    pub fn url(&self) -> String {
        self.tab.url()
    }

    pub fn secrets(&self) -> &Secrets {
        &self.tab.browser().secrets
    }

    /// When work that starts now has to be done.
    pub fn deadline(&self) -> Instant {
        self.deadline.max(Instant::now() + COMMAND_GRACE)
    }

    pub async fn send_raw(&self, within: NodeId, method: &str, params: Value) -> Result<Value> {
        self.guard(self.engine().send_raw(&self.frame_id(within)?, method, params)).await
    }

    pub fn frame_id(&self, within: NodeId) -> Result<FrameId> {
        Ok(self.document_of(within)?.frame.clone())
    }

    pub async fn pdf(&self) -> Result<Vec<u8>> {
        self.on_any_document(|| self.guard(self.engine().pdf(&self.tab.id))).await
    }

    fn engine(&self) -> &dyn Engine {
        self.tab.browser().engine()
    }

    /// The same call on another tab.
    fn on(&self, tab: Arc<Tab>) -> Self {
        Self { tab, step: Arc::default(), ..self.clone() }
    }

    /// Looks at whatever the tab shows, and again if that is replaced meanwhile.
    pub async fn on_any_document<T, F: Future<Output = Result<T>>>(&self, look: impl Fn() -> F) -> Result<T> {
        let top = &self.tab.id;
        for _ in 0..MAX_REPLACEMENTS {
            let document = self.tab.document_number();
            let is_replaced = |state: &tab::State| state.document_number(top) != document;
            // Chromium never answers for a picture of a document that goes, and Firefox gives an error without a cause.
            let outcome = tokio::select! {
                biased;
                () = self.tab.until(|state| is_replaced(state).then_some(())) => continue,
                outcome = look() => outcome,
            };
            match outcome.as_ref().map_err(|error| error.kind) {
                Err(Kind::NodeGone) => {}
                Err(Kind::ProtocolError) if self.tab.state().is_navigating(top) => {}
                _ => return outcome,
            }
            self.tab.wait(self.soon(REPLACEMENT_PATIENCE), is_replaced).await;
            self.tab.wait(self.deadline, |state| !state.is_navigating(top)).await;
        }
        look().await
    }

    /// Awaits a command, unless the tab cannot answer or shows a file that the session may not read.
    async fn guard<T>(&self, command: impl Future<Output = Result<T>>) -> Result<T> {
        self.check_documents()?;
        let outcome = self.unless_stuck(command).await;
        self.check_documents().and(outcome)
    }

    /// Awaits a command, unless the tab has closed, crashed or hung, or shows a dialog.
    async fn unless_stuck<T>(&self, command: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = tokio::select! {
            biased;
            obstacle = self.tab.until(|state| state.obstacle(self.secrets())) => return Err(obstacle),
            outcome = command => outcome,
            () = tokio::time::sleep_until(self.deadline()) => return Err(self.unanswered()),
        };
        outcome.map_err(|error| self.tab.state().obstacle(self.secrets()).unwrap_or(error))
    }

    fn unanswered(&self) -> crate::error::Error {
        let waited = self.timeout.as_millis();
        if self.tab.state().is_navigating(&self.tab.id) {
            Kind::Timeout
                .error(format!("the tab is still loading a new page after {waited} ms; wait, or navigate elsewhere"))
        } else {
            Kind::TabHung.error(format!("the page gave no answer in {waited} ms; try again, or close the tab"))
        }
    }
}
