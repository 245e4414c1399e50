//! Which CDP session serves which frame. A cross-site frame or a worker has a session of its own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Cdp;
use crate::engine::emulation::Command;
use crate::engine::json::Fields;
use crate::engine::transport::{Fault, Pending};
use crate::engine::{Event, FrameId, MAX_BODY_BYTES, TabId, WORLD, handoff};
use crate::error::{Error, Kind, Result};

const PREPARE_PATIENCE: Duration = Duration::from_secs(8);
const BODY_BUFFER_BYTES: usize = 64 << 20;
const INLINE_BODY_BYTES: usize = 64 << 10;

pub type SessionId = Arc<str>;

#[derive(Default)]
pub struct Targets {
    sessions: HashMap<SessionId, TabId>,
    frames: HashMap<FrameId, Frame>,
    /// Tabs that we have asked to attach to. The browser attaches us to all others too, and we let them go.
    wanted: HashSet<TabId>,
    /// Tabs that may not have turned their events on yet.
    unconfirmed: HashSet<TabId>,
    /// Each tab's overrides in the order sent, for its sessions to come.
    settings: HashMap<TabId, Vec<Command>>,
    pub downloads: HashMap<String, TabId>,
}

struct Frame {
    tab: TabId,
    session: SessionId,
    /// The execution context of our isolated world in the current document.
    world: Option<i64>,
}

impl Targets {
    pub fn session_of(&self, frame: &FrameId) -> Result<SessionId> {
        Ok(self.frame(frame)?.session.clone())
    }

    pub fn tab_of(&self, frame: &FrameId) -> Result<TabId> {
        Ok(self.frame(frame)?.tab.clone())
    }

    pub fn session(&self, id: &str) -> Option<(SessionId, TabId)> {
        self.sessions.get_key_value(id).map(|(session, tab)| (session.clone(), tab.clone()))
    }

    pub fn world_of(&self, frame: &FrameId) -> Option<i64> {
        self.frames.get(frame)?.world
    }

    pub fn set_world(&mut self, frame: &FrameId, world: Option<i64>) {
        if let Some(frame) = self.frames.get_mut(frame) {
            frame.world = world;
        }
    }

    /// Records that `session` serves the frame from now on, with a new document.
    pub fn place(&mut self, frame: FrameId, tab: &TabId, session: &SessionId) {
        self.frames.insert(frame, Frame { tab: tab.clone(), session: session.clone(), world: None });
    }

    /// Records a frame that was there before we attached.
    pub fn note_child(&mut self, parent: &FrameId, child: &FrameId) {
        if let (Some(parent), false) = (self.frames.get(parent), self.frames.contains_key(child)) {
            let (tab, session) = (parent.tab.clone(), parent.session.clone());
            self.place(child.clone(), &tab, &session);
        }
    }

    /// Gives the tab's sessions other than its own.
    pub fn remember_setting(&mut self, tab: &TabId, command: Command) -> Vec<SessionId> {
        let settings = self.settings.entry(tab.clone()).or_default();
        settings.retain(|(method, _)| *method != command.0);
        settings.push(command);
        let own = self.session_of(tab).ok();
        let others = self.sessions.iter().filter(|(session, owner)| *owner == tab && own.as_ref() != Some(session));
        others.map(|(session, _)| session.clone()).collect()
    }

    pub fn remove_frame(&mut self, frame: &FrameId) {
        self.frames.remove(frame);
    }

    fn frame(&self, id: &FrameId) -> Result<&Frame> {
        self.frames.get(id).ok_or_else(|| Kind::NodeGone.error("the frame has left the page; look at the page again"))
    }
}

impl Cdp {
    pub(super) async fn attach(&self, tab: &TabId) -> Result<String> {
        self.targets.lock().wanted.insert(tab.clone());
        let (attached, info) = tokio::try_join!(
            self.to_browser("Target.attachToTarget", json!({"targetId": tab, "flatten": true})),
            self.to_browser("Target.getTargetInfo", json!({"targetId": tab})),
        )
        .map_err(|fault| missing(tab, fault))?;
        // Not awaited: later commands queue behind these, and a hung page would never answer them.
        self.prepare(tab, &attached.text("sessionId").into(), Some(tab.clone()));
        self.targets.lock().unconfirmed.insert(tab.clone());
        Ok(info["targetInfo"].text("url").into())
    }

    /// A renderer crashes if a navigation commits before it has taken the commands of [`Self::prepare`].
    pub(super) async fn confirm_prepared(&self, tab: &TabId) {
        if self.targets.lock().unconfirmed.contains(tab) {
            tokio::time::timeout(PREPARE_PATIENCE, self.to_frame(tab, "Page.getFrameTree", json!({}))).await.ok();
            self.targets.lock().unconfirmed.remove(tab);
        }
    }

    pub(super) fn on_attached(&self, parent: Option<&str>, params: &Value) {
        let (session, info): (SessionId, _) = (params.text("sessionId").into(), &params["targetInfo"]);
        let target = FrameId::from(info.text("targetId"));
        let paused = params["waitingForDebugger"] == true;
        let owner = parent.and_then(|parent| self.targets.lock().session(parent));
        let mut ours = true;
        if let Some((_, tab)) = owner {
            self.prepare(&tab, &session, (info["type"] == "iframe").then_some(target));
        } else if let Some(opener) = paused.then(|| self.opener_of(info)).flatten() {
            (self.sink)(&opener, Event::Popup(target.clone()));
            self.prepare(&target, &session, Some(target.clone()));
        } else {
            ours = !paused && self.targets.lock().wanted.remove(&target);
        }
        let resumed =
            paused.then(|| self.connection.send(Some(&session), "Runtime.runIfWaitingForDebugger", json!({})));
        if !ours {
            self.let_go(session, resumed);
        }
    }

    pub(super) fn on_detached(&self, params: &Value) {
        let mut targets = self.targets.lock();
        let Some((session, tab)) = targets.sessions.remove_entry(params.text("sessionId")) else { return };
        let was_tab = targets.session_of(&tab).is_ok_and(|top| top == session);
        targets.frames.retain(|_, frame| frame.session != session && !(was_tab && frame.tab == tab));
        if was_tab {
            targets.sessions.retain(|_, owner| *owner != tab);
            targets.settings.remove(&tab);
            targets.unconfirmed.remove(&tab);
            drop(targets);
            (self.sink)(&tab, Event::Closed);
        }
    }

    fn opener_of(&self, info: &Value) -> Option<TabId> {
        match info["openerId"].as_str() {
            Some(opener) => self.targets.lock().tab_of(&opener.into()).ok(),
            None => self.detached_opener.take(),
        }
    }

    fn let_go(&self, session: SessionId, resumed: Option<Pending>) {
        let connection = self.connection.clone();
        tokio::spawn(async move {
            if let Some(resumed) = resumed {
                resumed.await.ok();
            }
            connection.tell(None, "Target.detachFromTarget", json!({"sessionId": &*session}));
        });
    }

    /// Turns on the events of a session. `frame` is `None` for a worker.
    fn prepare(&self, tab: &TabId, session: &SessionId, frame: Option<FrameId>) {
        let tell = |method, params| self.connection.tell(Some(session), method, params);
        self.targets.lock().sessions.insert(session.clone(), tab.clone());
        if let Some(frame) = frame {
            if frame == *tab {
                // Without it a background tab gets no frames, and pointer input waits for one.
                tell("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
                tell("Inspector.enable", json!({}));
            }
            self.targets.lock().place(frame, tab, session);
            tell("Page.enable", json!({}));
            tell("Page.setLifecycleEventsEnabled", json!({"enabled": true}));
            tell("Page.setInterceptFileChooserDialog", json!({"enabled": self.is_unattended()}));
            // No person is there to answer.
            if self.is_unattended() {
                let script =
                    json!({"source": handoff::preventing_script(), "worldName": WORLD, "runImmediately": true});
                tell("Page.addScriptToEvaluateOnNewDocument", script);
            }
        }
        if self.capture {
            tell("Runtime.enable", json!({}));
            tell("Log.enable", json!({}));
            let buffers = json!({
                "maxTotalBufferSize": BODY_BUFFER_BYTES,
                "maxResourceBufferSize": MAX_BODY_BYTES,
                "maxPostDataSize": INLINE_BODY_BYTES,
                "enableDurableMessages": true,
            });
            tell("Network.enable", buffers);
        }
        for (method, params) in self.targets.lock().settings.get(tab).into_iter().flatten() {
            tell(method, params.clone());
        }
        tell("Target.setAutoAttach", json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true}));
    }
}

pub fn missing(tab: &TabId, fault: Fault) -> Error {
    match fault {
        Fault::Refused { .. } => Kind::TabNotFound.error(format!("no tab has the id {tab}; list the tabs")),
        Fault::Disconnected => fault.into(),
    }
}
