//! A narrow, engine-neutral interface to a browser, with one implementation for each protocol.
//!
//! An engine translates; it never waits for a page or retries. That is written once, in `page`.

mod bidi;
mod cdp;
mod emulation;
mod event;
mod handoff;
mod json;
mod keys;
mod popups;
mod remote;
mod transport;
mod types;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

pub use self::emulation::{Emulation, Ruling, Viewport};
pub use self::event::*;
pub use self::handoff::is_handed_off;
pub use self::json::without_lone_surrogates;
pub use self::keys::{Chord, Key, Modifier};
pub use self::transport::Connection;
pub use self::types::*;
use crate::error::Result;

/// The largest body that a browser keeps for us, per request.
pub const MAX_BODY_BYTES: usize = 16 << 20;
/// The name of the isolated world (CDP) or sandbox (BiDi) that our scripts run in.
const WORLD: &str = "browser-control";

pub async fn connect(endpoint: &Endpoint, sink: Sink) -> Result<Arc<dyn Engine>> {
    Ok(match endpoint.engine {
        EngineKind::Chromium => cdp::Cdp::connect(endpoint, sink).await?,
        EngineKind::Firefox => bidi::Bidi::connect(endpoint, sink).await?,
    })
}

/// A command whose frame or document has gone fails with `NodeGone`.
#[async_trait]
pub trait Engine: Send + Sync {
    fn kind(&self) -> EngineKind;
    fn connection(&self) -> &Connection;
    /// How long the event for something that a page has started may trail the answers to later commands.
    fn event_lag(&self) -> Duration;
    /// Lets go of the browser, which keeps running.
    async fn end_session(&self);
    async fn close_browser(&self) -> Result<()>;

    async fn tabs(&self) -> Result<Vec<TabInfo>>;
    /// Opens a blank tab.
    async fn open_tab(&self) -> Result<TabId>;
    async fn close_tab(&self, tab: &TabId) -> Result<()>;
    /// Starts reporting the events of a tab, its frames, workers and popups. Gives its URL.
    async fn watch(&self, tab: &TabId) -> Result<String>;
    /// Shows the tab to the person at the screen.
    async fn activate(&self, tab: &TabId) -> Result<()>;
    /// Makes the page behave as the focused one, without disturbing a person.
    async fn focus(&self, tab: &TabId) -> Result<()>;

    /// Starts a navigation. Events tell how it goes on.
    async fn travel(&self, tab: &TabId, travel: Travel<'_>) -> Result<()>;
    async fn answer_dialog(&self, tab: &TabId, accept: bool, text: Option<&str>) -> Result<()>;

    /// Calls a function in our isolated world and awaits the string that it gives.
    async fn invoke(&self, frame: &FrameId, invocation: Invocation<'_>) -> Result<String>;
    /// Invokes a function without arguments. `None` if it fails, or the page gives no answer in time.
    async fn read(&self, frame: &FrameId, function: &str, patience: Duration) -> Option<String> {
        let reading = self.invoke(frame, Invocation { function, strings: &[], nodes: &[] });
        tokio::time::timeout(patience, reading).await.ok()?.ok()
    }
    /// Calls a function in our isolated world that gives an array of `[element, element.contentWindow]`.
    async fn inspect(&self, frame: &FrameId, invocation: Invocation<'_>) -> Result<Vec<Inspected>>;
    async fn evaluate(&self, frame: &FrameId, script: Script<'_>) -> Result<Evaluated>;

    async fn input(&self, frame: &FrameId, steps: &[Input]) -> Result<()>;
    async fn insert_text(&self, frame: &FrameId, text: &str) -> Result<()>;
    /// Whether pointer input can complete an HTML5 drag.
    fn drags_natively(&self) -> bool;
    /// While on, a file chooser is reported as an event and not shown.
    async fn intercept_choosers(&self, frame: &FrameId, on: bool) -> Result<()>;
    async fn set_files(&self, frame: &FrameId, input: &NativeNode, paths: &[PathBuf]) -> Result<()>;

    async fn screenshot(&self, tab: &TabId, shot: Shot) -> Result<Vec<u8>>;
    async fn pdf(&self, tab: &TabId) -> Result<Vec<u8>>;
    async fn body(&self, request: &RequestKey, part: BodyPart) -> Result<Vec<u8>>;
    async fn cookies(&self) -> Result<Vec<Cookie>>;
    async fn set_cookies(&self, cookies: &[Cookie]) -> Result<()>;

    /// Sends what differs between the two.
    async fn emulate(&self, tab: &TabId, before: &Emulation, after: &Emulation) -> Result<()>;
    /// Grants a permission, such as `geolocation`, or takes the grant back.
    async fn permit(&self, origin: &str, permission: &str, granted: bool) -> Result<()>;
    /// While on, each request of the tab waits as a `Paused` or `Challenged` event until it is resumed.
    async fn intercept(&self, tab: &TabId, on: bool) -> Result<()>;
    fn resume(&self, request: &RequestKey, ruling: Ruling);

    /// Sends a command of the engine's own protocol, addressed to the frame.
    async fn send_raw(&self, frame: &FrameId, method: &str, params: Value) -> Result<Value>;
}
