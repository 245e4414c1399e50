//! Firefox, over WebDriver BiDi.

mod emulation;
mod events;
mod input;
mod network;
mod script;
mod session;
mod windows;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::{join_all, try_join_all};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::event::failure_reason;
use super::json::{Fields, decode_base64};
use super::popups::DetachedOpener;
use super::transport::{Fault, Pending};
use super::*;
use crate::error::{Error, Kind, fail};

/// A title and the like have to be read from the page, and a hung page must not hold up the list of tabs.
const READ_PATIENCE: Duration = Duration::from_millis(500);

pub struct Bidi {
    connection: Arc<Connection>,
    sink: Sink,
    capture: bool,
    /// No person can be using the browser, so its focus is ours to move.
    unattended: AtomicBool,
    /// Whether we opened the session, and so have to end it.
    owns_session: bool,
    contexts: Mutex<Contexts>,
    detached_opener: DetachedOpener,
}

#[derive(Default)]
struct Contexts {
    /// The tab of every frame of a watched tab.
    tabs: HashMap<FrameId, TabId>,
    /// The frame in which a tab's open dialog belongs.
    dialogs: HashMap<TabId, FrameId>,
    /// Each tab's collector of bodies.
    collectors: HashMap<TabId, Pending>,
    /// The latest navigation of each frame that has one under way.
    navigations: HashMap<FrameId, String>,
    intercepts: HashMap<TabId, Value>,
    /// The navigation that brought each tab its document.
    arrivals: HashMap<TabId, String>,
    active: Option<TabId>,
}

impl Bidi {
    fn send(&self, method: &str, params: Value) -> Pending {
        self.connection.send(None, method, params)
    }

    fn is_unattended(&self) -> bool {
        self.unattended.load(Relaxed)
    }

    fn start_watching(&self, tab: &TabId) {
        let mut contexts = self.contexts.lock();
        contexts.tabs.insert(tab.clone(), tab.clone());
        if self.capture {
            let params =
                json!({"dataTypes": ["request", "response"], "maxEncodedDataSize": MAX_BODY_BYTES, "contexts": [tab]});
            contexts.collectors.insert(tab.clone(), self.send("network.addDataCollector", params));
        }
    }
}

impl Drop for Bidi {
    fn drop(&mut self) {
        self.connection.close();
    }
}

fn missing(tab: &TabId, fault: Fault) -> Error {
    match fault {
        Fault::Refused { code, .. } if code == "no such frame" => {
            Kind::TabNotFound.error(format!("no tab has the id {tab}; list the tabs"))
        }
        fault => fault.into(),
    }
}

#[async_trait]
impl Engine for Bidi {
    fn kind(&self) -> EngineKind {
        EngineKind::Firefox
    }

    fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The parent process reports a request only when it has consulted the cache.
    fn event_lag(&self) -> Duration {
        Duration::from_millis(60)
    }

    async fn end_session(&self) {
        if self.owns_session {
            self.send("session.end", json!({})).await.ok();
        }
        self.connection.close();
    }

    async fn close_browser(&self) -> Result<()> {
        match self.send("browser.close", json!({})).await {
            Ok(_) | Err(Fault::Disconnected) => Ok(()),
            Err(fault) => Err(fault.into()),
        }
    }

    async fn tabs(&self) -> Result<Vec<TabInfo>> {
        let tree = self.send("browsingContext.getTree", json!({"maxDepth": 0})).await?;
        let tabs = tree.list("contexts").iter().map(|context| async {
            let id = TabId::from(context.text("context"));
            let title = self.read(&id, script::TITLE, READ_PATIENCE).await.unwrap_or_default();
            TabInfo { id, url: context.text("url").into(), title }
        });
        Ok(join_all(tabs).await)
    }

    async fn open_tab(&self) -> Result<TabId> {
        self.detached_opener.take();
        // Not a window, which would take the keyboard from a person.
        let params = json!({"type": "tab", "background": !self.is_unattended()});
        let tab = TabId::from(self.send("browsingContext.create", params).await?.text("context"));
        self.contexts.lock().active = self.is_unattended().then(|| tab.clone());
        Ok(tab)
    }

    async fn close_tab(&self, tab: &TabId) -> Result<()> {
        self.send("browsingContext.close", json!({"context": tab})).await.map_err(|fault| missing(tab, fault))?;
        Ok(())
    }

    async fn watch(&self, tab: &TabId) -> Result<String> {
        let tree =
            self.send("browsingContext.getTree", json!({"root": tab})).await.map_err(|fault| missing(tab, fault))?;
        self.start_watching(tab);
        let mut pending: Vec<_> = tree.list("contexts").iter().collect();
        while let Some(context) = pending.pop() {
            self.contexts.lock().tabs.insert(context.text("context").into(), tab.clone());
            pending.extend(context.list("children"));
        }
        Ok(tree["contexts"][0].text("url").into())
    }

    async fn activate(&self, tab: &TabId) -> Result<()> {
        self.select(tab).await?;
        if self.is_unattended() { Ok(()) } else { self.raise_window_of(tab).await }
    }

    async fn focus(&self, tab: &TabId) -> Result<()> {
        let is_selected = self.contexts.lock().active.as_ref() == Some(tab);
        if is_selected || !self.is_unattended() && self.shows_a_persons_tab().await? {
            Ok(())
        } else {
            self.select(tab).await
        }
    }

    async fn travel(&self, tab: &TabId, travel: Travel<'_>) -> Result<()> {
        let traverse = |delta| ("browsingContext.traverseHistory", json!({"context": tab, "delta": delta}));
        let (method, params) = match travel {
            Travel::To(url) => ("browsingContext.navigate", json!({"context": tab, "url": url, "wait": "none"})),
            Travel::Reload => ("browsingContext.reload", json!({"context": tab, "wait": "none"})),
            Travel::Back => traverse(-1),
            Travel::Forward => traverse(1),
        };
        match self.send(method, params).await {
            Ok(_) => Ok(()),
            Err(Fault::Refused { code, .. }) if code == "no such history entry" => {
                let direction = if matches!(travel, Travel::Back) { "back" } else { "forward" };
                fail!(NavigationFailed, "there is no page to go {direction} to")
            }
            Err(Fault::Refused { code, message }) if code == "unknown error" => match failure_reason(&message).as_str()
            {
                ABORTED => Ok(()),
                reason => fail!(NavigationFailed, "{reason}"),
            },
            Err(fault) => Err(fault.into()),
        }
    }

    async fn answer_dialog(&self, tab: &TabId, accept: bool, text: Option<&str>) -> Result<()> {
        let frame = self.contexts.lock().dialogs.get(tab).unwrap_or(tab).clone();
        let mut params = json!({"context": frame, "accept": accept});
        if let Some(text) = text {
            params["userText"] = text.into();
        }
        self.send("browsingContext.handleUserPrompt", params).await?;
        Ok(())
    }

    async fn invoke(&self, frame: &FrameId, invocation: Invocation<'_>) -> Result<String> {
        match self.call_isolated(frame, invocation).await?.take_at("/value") {
            Value::String(text) => Ok(text),
            _ => Ok(String::new()),
        }
    }

    async fn inspect(&self, frame: &FrameId, invocation: Invocation<'_>) -> Result<Vec<Inspected>> {
        Ok(remote::inspected(&self.call_isolated(frame, invocation).await?))
    }

    async fn evaluate(&self, frame: &FrameId, script: Script<'_>) -> Result<Evaluated> {
        self.run_in_page(frame, script).await
    }

    async fn input(&self, frame: &FrameId, steps: &[Input]) -> Result<()> {
        if let Some(tab) = self.contexts.lock().tabs.get(frame) {
            self.detached_opener.note(tab, steps);
        }
        self.send("input.performActions", json!({"context": frame, "actions": input::sources(steps)})).await?;
        Ok(())
    }

    async fn insert_text(&self, _: &FrameId, _: &str) -> Result<()> {
        fail!(EngineUnsupported, "WebDriver BiDi has no command that inserts text")
    }

    /// Pointer actions reach `dragover`, but never `drop`.
    fn drags_natively(&self) -> bool {
        false
    }

    /// Firefox reports every chooser, and can only hide them for a whole session.
    async fn intercept_choosers(&self, _: &FrameId, _: bool) -> Result<()> {
        Ok(())
    }

    async fn set_files(&self, frame: &FrameId, input: &NativeNode, paths: &[PathBuf]) -> Result<()> {
        self.send("input.setFiles", json!({"context": frame, "element": {"sharedId": input.0}, "files": paths}))
            .await?;
        Ok(())
    }

    async fn screenshot(&self, tab: &TabId, shot: Shot) -> Result<Vec<u8>> {
        let mut params = json!({"context": tab});
        if shot.format == ImageFormat::Jpeg {
            params["format"] = json!({"type": "image/jpeg", "quality": f64::from(shot.quality) / 100.0});
        }
        if let Some(Rect { x, y, width, height }) = shot.clip {
            params["origin"] = "document".into();
            params["clip"] = json!({"type": "box", "x": x, "y": y, "width": width, "height": height});
        }
        decode_base64(self.send("browsingContext.captureScreenshot", params).await?.text("data"))
    }

    async fn pdf(&self, tab: &TabId) -> Result<Vec<u8>> {
        decode_base64(
            self.send("browsingContext.print", json!({"context": tab, "background": true})).await?.text("data"),
        )
    }

    async fn body(&self, request: &RequestKey, part: BodyPart) -> Result<Vec<u8>> {
        let data_type = if part == BodyPart::Request { "request" } else { "response" };
        network::bytes(
            &self.send("network.getData", json!({"request": request.id, "dataType": data_type})).await?["bytes"],
        )
    }

    async fn cookies(&self) -> Result<Vec<Cookie>> {
        Ok(self.send("storage.getCookies", json!({})).await?.list("cookies").iter().map(network::cookie).collect())
    }

    async fn set_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        try_join_all(
            cookies
                .iter()
                .map(|cookie| self.send("storage.setCookie", json!({"cookie": network::cookie_param(cookie)}))),
        )
        .await?;
        Ok(())
    }

    async fn emulate(&self, tab: &TabId, before: &Emulation, after: &Emulation) -> Result<()> {
        for (method, params) in
            super::emulation::changed(emulation::commands(tab, before)?, emulation::commands(tab, after)?)
        {
            self.send(method, params).await?;
        }
        Ok(())
    }

    async fn permit(&self, origin: &str, permission: &str, granted: bool) -> Result<()> {
        let state = if granted { "granted" } else { "prompt" };
        self.send(
            "permissions.setPermission",
            json!({"descriptor": {"name": permission}, "state": state, "origin": origin}),
        )
        .await?;
        Ok(())
    }

    async fn intercept(&self, tab: &TabId, on: bool) -> Result<()> {
        let old = self.contexts.lock().intercepts.remove(tab);
        if let Some(old) = old {
            self.send("network.removeIntercept", old).await?;
        }
        if on {
            let added = self
                .send(
                    "network.addIntercept",
                    json!({"phases": ["beforeRequestSent", "authRequired"], "contexts": [tab]}),
                )
                .await?;
            self.contexts.lock().intercepts.insert(tab.clone(), added);
        }
        Ok(())
    }

    fn resume(&self, request: &RequestKey, ruling: Ruling) {
        let (method, params) = emulation::ruling(&request.id, ruling);
        self.connection.tell(None, method, params);
    }

    async fn send_raw(&self, frame: &FrameId, method: &str, params: Value) -> Result<Value> {
        Ok(self.send(method, script::addressed(frame, method, params)?).await?)
    }
}
