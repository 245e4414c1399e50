//! BiDi events as engine-neutral ones. Those of tabs that are not watched are dropped here.

use serde_json::{Value, json};

use super::{Bidi, network};
use crate::engine::handoff::is_handed_off;
use crate::engine::json::Fields;
use crate::engine::transport::Notice;
use crate::engine::{Dialog, Event, FrameEvent, FrameId, NativeNode, NetworkEvent, RequestKey, TabId};

impl Bidi {
    pub(super) fn on_event(&self, notice: &Notice<'_>) {
        let params = notice.parsed();
        let frame = FrameId::from(params["context"].as_str().unwrap_or(params["source"].text("context")));
        if notice.method == "browsingContext.contextCreated" {
            return self.on_created(frame, &params);
        }
        // Its tab may have closed by now.
        if notice.method == "browsingContext.downloadEnd" {
            let file = params["filepath"].as_str().filter(|_| params["status"] == "complete").map(Into::into);
            return (self.sink)(&frame, Event::DownloadEnded { id: download_id(&params), file });
        }
        let Some(tab) = self.contexts.lock().tabs.get(&frame).cloned() else { return };
        let event = match notice.method.split_once('.').unwrap_or_default() {
            ("log", "entryAdded") => {
                // Blocked loads are such entries too; the formatter tells them apart.
                let uncaught = params["type"] == "javascript" && params["level"] == "error";
                Some(Event::Console { payload: notice.payload(), uncaught })
            }
            ("network", name) => {
                let key = RequestKey { id: params["request"].text("request").into(), source: None };
                let event = network::translate(name, &params);
                let paused = match &event {
                    _ if params["isBlocked"] != true => None,
                    Some(NetworkEvent::Request(request)) => Some(Event::Paused(key.clone(), request.clone())),
                    _ => Some(Event::Challenged(key.clone(), params["request"].text("url").into())),
                };
                event.into_iter().for_each(|event| (self.sink)(&tab, Event::Network(key.clone(), event)));
                paused
            }
            ("input", "fileDialogOpened") => params["element"]["sharedId"].as_str().map(|id| Event::FileChooser {
                frame,
                input: NativeNode(id.into()),
                multiple: params["multiple"] == true,
            }),
            ("browsingContext", name) => self.context_event(name, &params, &tab, frame),
            _ => None,
        };
        if let Some(event) = event {
            (self.sink)(&tab, event);
        }
    }

    fn on_created(&self, frame: FrameId, params: &Value) {
        let tab_of = |key| self.contexts.lock().tabs.get(&params.text(key).into()).cloned();
        if params["parent"].is_string() {
            if let Some(tab) = tab_of("parent") {
                self.contexts.lock().tabs.insert(frame, tab);
            }
            return;
        }
        self.contexts.lock().active = None;
        let opener =
            if params["originalOpener"].is_string() { tab_of("originalOpener") } else { self.detached_opener.take() };
        if let Some(opener) = opener {
            self.start_watching(&frame);
            (self.sink)(&opener, Event::Popup(frame));
        }
    }

    fn context_event(&self, name: &str, params: &Value, tab: &TabId, frame: FrameId) -> Option<Event> {
        let text = |key| params.text(key).to_owned();

        let mut contexts = self.contexts.lock();
        let event = match name {
            "userPromptOpened" => {
                contexts.dialogs.insert(tab.clone(), frame);
                // Only Firefox has a text for this one, and it is not the page's.
                let message = if params["type"] == "beforeunload" { String::new() } else { text("message") };
                return Some(Event::DialogOpened(Dialog {
                    kind: text("type"),
                    message,
                    default_text: text("defaultValue"),
                }));
            }
            "userPromptClosed" => {
                contexts.dialogs.remove(tab);
                return Some(Event::DialogClosed);
            }
            "downloadWillBegin" => {
                return Some(Event::DownloadStarted {
                    id: download_id(params),
                    url: text("url"),
                    name: text("suggestedFilename"),
                });
            }

            "contextDestroyed" if frame == *tab => {
                contexts.tabs.retain(|_, owner| owner != tab);
                contexts.navigations.remove(tab);
                contexts.arrivals.remove(tab);
                contexts.dialogs.remove(tab);
                contexts.active = None;
                if let Some(intercept) = contexts.intercepts.remove(tab) {
                    self.connection.tell(None, "network.removeIntercept", intercept);
                }
                if let Some(collector) = contexts.collectors.remove(tab) {
                    let connection = self.connection.clone();
                    tokio::spawn(async move {
                        if let Ok(added) = collector.await {
                            connection.tell(
                                None,
                                "network.removeDataCollector",
                                json!({"collector": added["collector"]}),
                            );
                        }
                    });
                }
                return Some(Event::Closed);
            }
            "contextDestroyed" => {
                contexts.tabs.remove(&frame);
                contexts.navigations.remove(&frame);
                FrameEvent::Detached
            }
            // No event would say that it has ended.
            "navigationStarted" if is_handed_off(params.text("url")) => return Some(Event::Handoff(text("url"))),
            "navigationStarted" => {
                contexts.navigations.insert(frame.clone(), text("navigation"));
                FrameEvent::NavigationStarted
            }
            // The end of a navigation that a newer one replaced says nothing about the frame.
            "navigationFailed" | "navigationAborted"
                if contexts.navigations.get(&frame) == Some(&text("navigation")) =>
            {
                FrameEvent::NavigationStopped
            }
            "navigationCommitted" if params.text("url").starts_with("about:tabcrashed") => return Some(Event::Crashed),
            // A tab that crashes goes blank, as if its last navigation had arrived again. Only the one in front goes on
            // to about:tabcrashed.
            "navigationCommitted"
                if frame == *tab
                    && contexts.arrivals.insert(frame.clone(), text("navigation")) == Some(text("navigation"))
                    && params["url"] == "about:blank" =>
            {
                return Some(Event::Crashed);
            }
            "navigationCommitted" => match failed_url(params.text("url")) {
                Some(url) => {
                    drop(contexts);
                    // An error page fires no load event.
                    for event in [FrameEvent::Committed { url }, FrameEvent::Unreachable] {
                        (self.sink)(tab, Event::Frame(frame.clone(), event));
                    }
                    FrameEvent::Loaded
                }
                None => FrameEvent::Committed { url: text("url") },
            },
            "fragmentNavigated" | "historyUpdated" => FrameEvent::Moved { url: text("url") },
            "domContentLoaded" => FrameEvent::Parsed,
            "load" => FrameEvent::Loaded,
            _ => return None,
        };
        Some(Event::Frame(frame, event))
    }
}

fn download_id(params: &Value) -> String {
    params["download"].as_str().or(params["navigation"].as_str()).unwrap_or(params.text("url")).into()
}

/// The URL that one of Firefox's error pages stands for.
fn failed_url(url: &str) -> Option<String> {
    let query = url.strip_prefix("about:neterror?").or_else(|| url.strip_prefix("about:certerror?"))?;
    url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "u").map(|(_, failed)| failed.into())
}
