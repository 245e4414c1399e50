//! The daemon's half of the `tab` commands.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tabs::{destination, is_held, shown};
use crate::browser::check_name;
use crate::browser::registry::{Claim, Holder};
use crate::engine::TabId;
use crate::error::Result;
use crate::session::{Call, Tabs};
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};
use crate::tools::values::READ_TIMEOUT;

/// The `tab open` command.
#[derive(Deserialize, JsonSchema)]
pub struct Open {
    tab: Option<String>,
    url: Option<String>,
}

impl Definition for Open {
    const NAME: &str = "shell_tab_open";
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::Shell;

    async fn run(self, call: &Call) -> Result<Reply> {
        let url = destination(call, self.url.as_deref())?;
        let tabs = call.tabs().await?;
        let name = self.tab.unwrap_or_else(|| tabs.unused_name());
        let (tab, created) = tabs.open_named(&name).await?;
        tabs.claim(call.holder(), &tab, created)?;
        if let Some(url) = url.filter(|url| url.as_str() != tab.url()) {
            call.page(tab.clone(), READ_TIMEOUT).load(url).await?;
        }
        Ok(reply(&tabs, name, &tab.id, &tab.url()))
    }
}

/// The `tab adopt` command.
#[derive(Deserialize, JsonSchema)]
pub struct Adopt {
    tab: String,
    target_id: String,
}

impl Definition for Adopt {
    const NAME: &str = "shell_tab_adopt";
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::Shell;

    async fn run(self, call: &Call) -> Result<Reply> {
        check_name("tab", &self.tab)?;
        let tabs = call.tabs().await?;
        let tab = tabs.with_id(&self.target_id.as_str().into()).await?;
        tabs.claim(Holder::Name(self.tab.clone()), &tab, false)?;
        Ok(reply(&tabs, self.tab, &tab.id, &tab.url()))
    }
}

/// The `tab list` command.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    all: bool,
}

impl Definition for List {
    const NAME: &str = "shell_tab_list";
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::Shell;

    async fn run(self, call: &Call) -> Result<Reply> {
        let tabs = call.tabs().await?;
        let live = shown(&tabs).await?;
        let mut rows = Vec::new();
        for claim in tabs.claims() {
            if let (Holder::Name(name), Some(tab)) = (&claim.holder, live.iter().find(|tab| tab.id == claim.tab)) {
                rows.push(row(&tabs, name, &tab.id, &tab.url, Some(&claim)));
            }
        }
        for tab in live.iter().filter(|_| self.all) {
            if rows.iter().all(|row| row["target_id"] != tab.id.as_str()) {
                rows.push(row(&tabs, "", &tab.id, &tab.url, None));
            }
        }
        Ok(Reply::json(rows.into()))
    }
}

fn reply(tabs: &Tabs, name: String, id: &TabId, url: &str) -> Reply {
    let claim = tabs.claim_of(&Holder::Name(name.clone()));
    Reply::text(format!("{name}\t{url}")).with_data(row(tabs, &name, id, url, claim.as_ref()))
}

fn row(tabs: &Tabs, name: &str, id: &TabId, url: &str, claim: Option<&Claim>) -> Value {
    json!({
        "name": name,
        "target_id": id,
        "url": url,
        "owner": claim.map_or("unnamed", |claim| if claim.opened { "agent" } else { "user" }),
        "daemon_created": claim.is_some_and(|claim| claim.opened),
        "foreground": is_held(tabs, id),
        "last_used_at_epoch_s": claim.map(|claim| claim.used / 1000),
    })
}
