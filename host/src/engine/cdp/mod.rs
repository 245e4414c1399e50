//! Chromium, over the Chrome DevTools Protocol.

mod emulation;
mod events;
mod input;
mod network;
mod script;
mod targets;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::targets::Targets;
use super::event::failure_reason;
use super::json::{Fields, decode_base64};
use super::popups::DetachedOpener;
use super::transport::{Identity, Pending};
use super::*;
use crate::error::fail;

pub struct Cdp {
    connection: Arc<Connection>,
    sink: Sink,
    capture: bool,
    download_folder: Option<PathBuf>,
    targets: Mutex<Targets>,
    detached_opener: DetachedOpener,
}

impl Cdp {
    pub async fn connect(endpoint: &Endpoint, sink: Sink) -> Result<Arc<Self>> {
        let (connection, inbox) = Connection::open(endpoint).await?;
        let cdp = Arc::new(Self {
            connection,
            sink,
            capture: endpoint.capture,
            download_folder: endpoint.download_folder.clone(),
            targets: Mutex::default(),
            detached_opener: DetachedOpener::default(),
        });
        let listener = Arc::downgrade(&cdp);
        inbox.start(move |notice| {
            if let Some(cdp) = listener.upgrade() {
                cdp.on_event(&notice);
            }
        });
        let downloads = match &endpoint.download_folder {
            Some(folder) => json!({"behavior": "allowAndName", "downloadPath": folder, "eventsEnabled": true}),
            None => json!({"behavior": "default", "eventsEnabled": true}),
        };
        // Every new tab waits for us, which is the only way to see a popup's first load.
        let attach =
            json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": "page"}]});
        let (version, ..) = tokio::try_join!(
            cdp.to_browser("Browser.getVersion", json!({})),
            cdp.to_browser("Target.setAutoAttach", attach),
            cdp.to_browser("Browser.setDownloadBehavior", downloads),
        )?;
        let number = version.text("product").rsplit('/').next().unwrap_or_default();
        cdp.connection.introduce(Identity { version: number.into(), user_agent: version.text("userAgent").into() });
        Ok(cdp)
    }

    /// No person can be using the browser: only a headless one that we launched has its downloads staged.
    fn is_unattended(&self) -> bool {
        self.download_folder.is_some()
    }

    fn to_browser(&self, method: &str, params: Value) -> Pending {
        self.connection.send(None, method, params)
    }

    async fn to_frame(&self, frame: &FrameId, method: &str, params: Value) -> Result<Value> {
        let session = self.targets.lock().session_of(frame)?;
        Ok(self.connection.send(Some(&session), method, params).await?)
    }

    async fn traverse(&self, tab: &TabId, step: i64, direction: &str) -> Result<()> {
        let history = self.to_frame(tab, "Page.getNavigationHistory", json!({})).await?;
        let index = usize::try_from(history["currentIndex"].as_i64().unwrap_or_default() + step);
        let Some(entry) = index.ok().and_then(|index| history.list("entries").get(index)) else {
            fail!(NavigationFailed, "there is no page to go {direction} to");
        };
        self.to_frame(tab, "Page.navigateToHistoryEntry", json!({"entryId": entry["id"]})).await.map(drop)
    }
}

impl Drop for Cdp {
    fn drop(&mut self) {
        self.connection.close();
    }
}

#[async_trait]
impl Engine for Cdp {
    fn kind(&self) -> EngineKind {
        EngineKind::Chromium
    }

    fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The page's own process sends both, in order.
    fn event_lag(&self) -> Duration {
        Duration::ZERO
    }

    async fn end_session(&self) {
        self.connection.close();
    }

    async fn close_browser(&self) -> Result<()> {
        // The browser may hang up before it answers.
        self.to_browser("Browser.close", json!({})).await.ok();
        Ok(())
    }

    async fn tabs(&self) -> Result<Vec<TabInfo>> {
        let targets = self.to_browser("Target.getTargets", json!({})).await?;
        let pages =
            targets.list("targetInfos").iter().filter(|target| target["type"] == "page" && target["subtype"].is_null());
        let info = |page: &Value| {
            let (url, title) = (page.text("url"), page.text("title"));
            // Chromium shows the address where a page has no title.
            let untitled =
                url == title || url.split_once("://").is_some_and(|(_, rest)| rest.trim_end_matches('/') == title);
            TabInfo {
                id: page.text("targetId").into(),
                url: url.into(),
                title: if untitled { "" } else { title }.into(),
            }
        };
        Ok(pages.map(info).collect())
    }

    async fn open_tab(&self) -> Result<TabId> {
        self.detached_opener.take();
        let background = !self.is_unattended();
        let created =
            self.to_browser("Target.createTarget", json!({"url": "about:blank", "background": background})).await?;
        Ok(created.text("targetId").into())
    }

    async fn close_tab(&self, tab: &TabId) -> Result<()> {
        self.to_browser("Target.closeTarget", json!({"targetId": tab}))
            .await
            .map_err(|fault| targets::missing(tab, fault))?;
        Ok(())
    }

    async fn watch(&self, tab: &TabId) -> Result<String> {
        self.attach(tab).await
    }

    async fn activate(&self, tab: &TabId) -> Result<()> {
        self.to_browser("Target.activateTarget", json!({"targetId": tab}))
            .await
            .map_err(|fault| targets::missing(tab, fault))?;
        Ok(())
    }

    /// Every watched tab has focus emulation on already.
    async fn focus(&self, _: &TabId) -> Result<()> {
        Ok(())
    }

    async fn travel(&self, tab: &TabId, travel: Travel<'_>) -> Result<()> {
        self.confirm_prepared(tab).await;
        match travel {
            Travel::To(url) => {
                let outcome = self.to_frame(tab, "Page.navigate", json!({"url": url})).await?;
                match failure_reason(outcome.text("errorText")).as_str() {
                    // An error status with an empty body is still the server's answer.
                    "" | ABORTED | "http response code failure" => Ok(()),
                    reason => fail!(NavigationFailed, "{reason}"),
                }
            }
            Travel::Back => self.traverse(tab, -1, "back").await,
            Travel::Forward => self.traverse(tab, 1, "forward").await,
            Travel::Reload => self.to_frame(tab, "Page.reload", json!({})).await.map(drop),
        }
    }

    async fn answer_dialog(&self, tab: &TabId, accept: bool, text: Option<&str>) -> Result<()> {
        let answer = json!({"accept": accept, "promptText": text.unwrap_or_default()});
        self.to_frame(tab, "Page.handleJavaScriptDialog", answer).await.map(drop)
    }

    async fn invoke(&self, frame: &FrameId, invocation: Invocation<'_>) -> Result<String> {
        match self.call_isolated(frame, invocation, false).await?.take_at("/value") {
            Value::String(text) => Ok(text),
            _ => Ok(String::new()),
        }
    }

    async fn inspect(&self, frame: &FrameId, invocation: Invocation<'_>) -> Result<Vec<Inspected>> {
        let mut found = remote::inspected(&self.call_isolated(frame, invocation, true).await?["deepSerializedValue"]);
        self.drop_browser_roots(frame, &mut found).await;
        let mut targets = self.targets.lock();
        for child in found.iter().filter_map(|element| element.content_frame.as_ref()) {
            targets.note_child(frame, child);
        }
        Ok(found)
    }

    async fn evaluate(&self, frame: &FrameId, script: Script<'_>) -> Result<Evaluated> {
        self.run_in_page(frame, script).await
    }

    async fn input(&self, frame: &FrameId, steps: &[Input]) -> Result<()> {
        let tab = self.targets.lock().tab_of(frame)?;
        self.detached_opener.note(&tab, steps);
        let session = self.targets.lock().session_of(&tab)?;
        let sent: Vec<_> = input::commands(steps)
            .map(|(method, params)| self.connection.send(Some(&session), method, params))
            .collect();
        futures_util::future::try_join_all(sent).await?;
        Ok(())
    }

    async fn insert_text(&self, frame: &FrameId, text: &str) -> Result<()> {
        let tab = self.targets.lock().tab_of(frame)?;
        self.to_frame(&tab, "Input.insertText", json!({"text": text})).await.map(drop)
    }

    fn drags_natively(&self) -> bool {
        true
    }

    async fn intercept_choosers(&self, frame: &FrameId, on: bool) -> Result<()> {
        let on = on || self.is_unattended();
        self.to_frame(frame, "Page.setInterceptFileChooserDialog", json!({"enabled": on})).await.map(drop)
    }

    async fn set_files(&self, frame: &FrameId, input: &NativeNode, paths: &[PathBuf]) -> Result<()> {
        let params = json!({"files": paths, "backendNodeId": script::backend_id(input)});
        self.to_frame(frame, "DOM.setFileInputFiles", params).await.map(drop)
    }

    async fn screenshot(&self, tab: &TabId, shot: Shot) -> Result<Vec<u8>> {
        let mut params = json!({"format": shot.format, "optimizeForSpeed": true});
        if shot.format == ImageFormat::Jpeg {
            params["quality"] = shot.quality.into();
        }
        if let Some(Rect { x, y, width, height }) = shot.clip {
            params["clip"] = json!({"x": x, "y": y, "width": width, "height": height, "scale": 1});
            params["captureBeyondViewport"] = true.into();
        }
        decode_base64(self.to_frame(tab, "Page.captureScreenshot", params).await?.text("data"))
    }

    async fn pdf(&self, tab: &TabId) -> Result<Vec<u8>> {
        decode_base64(self.to_frame(tab, "Page.printToPDF", json!({"printBackground": true})).await?.text("data"))
    }

    async fn body(&self, request: &RequestKey, part: BodyPart) -> Result<Vec<u8>> {
        let (method, field) = match part {
            BodyPart::Request => ("Network.getRequestPostData", "postData"),
            BodyPart::Response => ("Network.getResponseBody", "body"),
        };
        let found = self.connection.send(request.source.as_deref(), method, json!({"requestId": request.id})).await?;
        if found["base64Encoded"] == true { decode_base64(found.text(field)) } else { Ok(found.text(field).into()) }
    }

    async fn cookies(&self) -> Result<Vec<Cookie>> {
        Ok(self
            .to_browser("Storage.getCookies", json!({}))
            .await?
            .list("cookies")
            .iter()
            .map(network::cookie)
            .collect())
    }

    async fn set_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        let cookies: Vec<_> = cookies.iter().map(network::cookie_param).collect();
        self.to_browser("Storage.setCookies", json!({"cookies": cookies})).await?;
        Ok(())
    }

    async fn emulate(&self, tab: &TabId, before: &Emulation, after: &Emulation) -> Result<()> {
        let commands = |settings| emulation::commands(settings, &self.connection.identity().user_agent);
        for command in super::emulation::changed(commands(before), commands(after)) {
            self.configure(tab, command).await?;
        }
        Ok(())
    }

    async fn permit(&self, origin: &str, permission: &str, granted: bool) -> Result<()> {
        let setting = if granted { "granted" } else { "prompt" };
        self.to_browser(
            "Browser.setPermission",
            json!({"permission": {"name": permission}, "setting": setting, "origin": origin}),
        )
        .await?;
        Ok(())
    }

    async fn intercept(&self, tab: &TabId, on: bool) -> Result<()> {
        self.configure(tab, emulation::interception(on)).await
    }

    fn resume(&self, request: &RequestKey, ruling: Ruling) {
        let (method, params) = emulation::ruling(&request.id, ruling);
        self.connection.tell(request.source.as_deref(), method, params);
    }

    async fn send_raw(&self, frame: &FrameId, method: &str, params: Value) -> Result<Value> {
        self.to_frame(frame, method, params).await
    }
}
