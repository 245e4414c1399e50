//! Which tab is in front. Firefox sends focus events only to that one.

use futures_util::future::join_all;
use serde_json::json;

use super::{Bidi, READ_PATIENCE, missing};
use crate::engine::json::Fields;
use crate::engine::{Engine, TabId};
use crate::error::Result;

impl Bidi {
    /// Under remote control this changes the tab within its window, and leaves the desktop's focus alone.
    pub(super) async fn select(&self, tab: &TabId) -> Result<()> {
        self.contexts.lock().active = Some(tab.clone());
        self.send("browsingContext.activate", json!({"context": tab})).await.map_err(|fault| missing(tab, fault))?;
        Ok(())
    }

    /// No command raises a window, but a desktop puts one that is restored in front.
    pub(super) async fn raise_window_of(&self, tab: &TabId) -> Result<()> {
        let tree = self.send("browsingContext.getTree", json!({"root": tab, "maxDepth": 0})).await?;
        let window = &tree["contexts"][0]["clientWindow"];
        let windows = self.send("browser.getClientWindows", json!({})).await?;
        let own = windows.list("clientWindows").iter().find(|info| info["clientWindow"] == *window);
        let state = own.map(|info| info.text("state")).filter(|state| *state != "minimized").unwrap_or("normal");
        for state in ["minimized", state] {
            self.send("browser.setClientWindowState", json!({"clientWindow": window, "state": state})).await?;
        }
        Ok(())
    }

    /// Whether there are tabs that no session uses, and none of ours is in front.
    pub(super) async fn shows_a_persons_tab(&self) -> Result<bool> {
        let tree = self.send("browsingContext.getTree", json!({"maxDepth": 0})).await?;
        let tabs = tree.list("contexts").iter().map(|context| TabId::from(context.text("context")));
        let (ours, theirs): (Vec<_>, Vec<_>) = tabs.partition(|tab| self.contexts.lock().tabs.contains_key(tab));
        if theirs.is_empty() {
            return Ok(false);
        }
        let states =
            join_all(ours.iter().map(|tab| self.read(tab, "() => document.visibilityState", READ_PATIENCE))).await;
        Ok(states.iter().all(|state| state.as_deref() != Some("visible")))
    }
}
