//! CDP events as engine-neutral ones.

use serde_json::{Value, json};

use super::targets::SessionId;
use super::{Cdp, network};
use crate::engine::handoff::is_handed_off;
use crate::engine::json::Fields;
use crate::engine::transport::Notice;
use crate::engine::{Dialog, Event, FrameEvent, FrameId, NativeNode, RequestKey, TabId};

impl Cdp {
    pub(super) fn on_event(&self, notice: &Notice<'_>) {
        match notice.method {
            "Target.attachedToTarget" => return self.on_attached(notice.session, &notice.parsed()),
            "Target.detachedFromTarget" => return self.on_detached(&notice.parsed()),
            "Browser.downloadWillBegin" | "Browser.downloadProgress" => return self.on_download(&notice.parsed()),
            _ => {}
        }
        let Some((session, tab)) = notice.session.and_then(|id| self.targets.lock().session(id)) else { return };
        let emit = |event| (self.sink)(&tab, event);
        let console = |uncaught| emit(Event::Console { payload: notice.payload(), uncaught });
        match notice.method.split_once('.').unwrap_or_default() {
            // Firefox does not report these two, and they say nothing.
            ("Runtime", "consoleAPICalled") if !matches!(notice.parsed().text("type"), "endGroup" | "clear") => {
                console(false)
            }
            ("Runtime", "exceptionThrown") => console(true),
            // Failed requests and workers' messages also arrive through their own events.
            ("Log", "entryAdded") if !matches!(notice.parsed()["entry"].text("source"), "network" | "worker") => {
                console(false)
            }
            ("Inspector", "targetCrashed") if self.targets.lock().session_of(&tab).is_ok_and(|top| top == session) => {
                emit(Event::Crashed);
            }
            ("Network", name) => {
                let params = notice.parsed();
                let key = RequestKey { id: params.text("requestId").into(), source: Some(session) };
                network::translate(name, &params, |event| emit(Event::Network(key.clone(), event)));
            }
            ("Fetch", name) => {
                let params = notice.parsed();
                let key = RequestKey { id: params.text("requestId").into(), source: Some(session) };
                let request = network::request(&params);
                emit(if name == "authRequired" {
                    Event::Challenged(key, request.url)
                } else {
                    Event::Paused(key, request)
                });
            }
            ("Page", name) => self.page_event(name, &notice.parsed(), &tab, &session).into_iter().for_each(emit),
            _ => {}
        }
    }

    fn page_event(&self, name: &str, params: &Value, tab: &TabId, session: &SessionId) -> Option<Event> {
        let mut frame = FrameId::from(params.text("frameId"));
        let event = match name {
            "javascriptDialogOpening" => {
                let text = |key| params.text(key).to_owned();
                let dialog =
                    Dialog { kind: text("type"), message: text("message"), default_text: text("defaultPrompt") };
                return Some(Event::DialogOpened(dialog));
            }
            "javascriptDialogClosed" => return Some(Event::DialogClosed),
            "fileChooserOpened" => {
                let input = NativeNode(params["backendNodeId"].as_u64()?.to_string());
                return Some(Event::FileChooser { frame, input, multiple: params["mode"] == "selectMultiple" });
            }
            "windowOpen" => return Some(Event::PopupComing),
            "frameAttached" => {
                self.targets.lock().place(frame, tab, session);
                return None;
            }
            // The first comes even if our script cancels it, and only the second for a new frame.
            "frameScheduledNavigation" | "frameStartedNavigating" if is_handed_off(params.text("url")) => {
                return Some(Event::Handoff(params.text("url").into()));
            }
            "frameRequestedNavigation" => match params.text("disposition") {
                "newTab" | "newWindow" => return Some(Event::PopupComing),
                "currentTab" if params.text("url").starts_with("http") => FrameEvent::NavigationStarted,
                _ => return None,
            },
            "frameStartedNavigating" => FrameEvent::NavigationStarted,
            "frameStoppedLoading" => FrameEvent::NavigationStopped,
            "frameNavigated" => {
                let info = &params["frame"];
                frame = info.text("id").into();
                self.targets.lock().place(frame.clone(), tab, session);
                // The dialog that asks for a passkey would keep all input from a tab that no person sees. This is said for
                // each document, since any other session that leaves the tab takes it back.
                if self.is_unattended() {
                    self.connection.tell(Some(session), "WebAuthn.enable", json!({"enableUI": false}));
                }
                let url = info["unreachableUrl"]
                    .as_str()
                    .map_or_else(|| [info.text("url"), info.text("urlFragment")].concat(), Into::into);
                if info["unreachableUrl"].is_string() {
                    (self.sink)(tab, Event::Frame(frame.clone(), FrameEvent::Committed { url }));
                    return Some(Event::Frame(frame, FrameEvent::Unreachable));
                }
                if params["type"] != "BackForwardCacheRestore" {
                    return Some(Event::Frame(frame, FrameEvent::Committed { url }));
                }
                // A restored page fires no load event.
                (self.sink)(tab, Event::Frame(frame.clone(), FrameEvent::Committed { url }));
                FrameEvent::Loaded
            }
            "navigatedWithinDocument" => FrameEvent::Moved { url: params.text("url").into() },
            "lifecycleEvent" if params["name"] == "DOMContentLoaded" => FrameEvent::Parsed,
            "lifecycleEvent" if params["name"] == "load" => FrameEvent::Loaded,
            // A frame that moves to another process is detached here with the reason "swap".
            "frameDetached" if params["reason"] == "remove" => {
                self.targets.lock().remove_frame(&frame);
                FrameEvent::Detached
            }
            _ => return None,
        };
        Some(Event::Frame(frame, event))
    }

    fn on_download(&self, params: &Value) {
        let id = params.text("guid").to_owned();
        let mut targets = self.targets.lock();
        let (tab, event) = match params["state"].as_str() {
            None => {
                let Ok(tab) = targets.tab_of(&params.text("frameId").into()) else { return };
                targets.downloads.insert(id.clone(), tab.clone());
                let (url, name) = (params.text("url").into(), params.text("suggestedFilename").into());
                (tab, Event::DownloadStarted { id, url, name })
            }
            Some("inProgress") => return,
            Some(state) => {
                let Some(tab) = targets.downloads.remove(&id) else { return };
                let staged = self.download_folder.as_ref().map(|folder| folder.join(&id));
                let file = staged.or(params["filePath"].as_str().map(Into::into)).filter(|_| state == "completed");
                (tab, Event::DownloadEnded { id, file })
            }
        };
        drop(targets);
        (self.sink)(&tab, event);
    }
}
