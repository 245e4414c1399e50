//! Listing, opening, choosing and closing tabs.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::browser::registry::Holder;
use crate::engine::{TabId, TabInfo};
use crate::error::{Result, fail};
use crate::session::{Call, Tabs, answered};
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};
use crate::tools::page::TabChoice;
use crate::tools::values::{READ_TIMEOUT, parse_duration, parse_regex, parse_url, yes};

/// List the tabs. `active` marks the current one.
#[derive(Deserialize, JsonSchema)]
pub struct List {}

impl Definition for List {
    const NAME: &str = "browser_tab_list";
    const TIME_LIMIT: Option<Duration> = Some(crate::session::BROWSER_PATIENCE);
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::Core;

    async fn run(self, call: &Call) -> Result<Reply> {
        Ok(Reply::json(listing(call, &call.tabs().await?).await?))
    }
}

pub(super) async fn listing(call: &Call, tabs: &Tabs) -> Result<Value> {
    let (current, claims) = (tabs.claim_of(&call.holder()).map(|claim| claim.tab), tabs.claims());
    let row = |TabInfo { id, url, title }| {
        let (active, foreground) = (current.as_ref() == Some(&id), is_held(tabs, &id));
        let mut row = json!({"target_id": id, "url": url, "title": title, "active": active, "foreground": foreground});
        if let Some(Holder::Name(name)) = claims.iter().find(|claim| claim.tab == id).map(|claim| &claim.holder) {
            row["name"] = name.as_str().into();
        }
        row
    };
    Ok(shown(tabs).await?.into_iter().map(row).collect())
}

/// The tabs, with secrets hidden in their URLs and titles.
pub(super) async fn shown(tabs: &Tabs) -> Result<Vec<TabInfo>> {
    let secrets = &tabs.browser.secrets;
    let masked =
        |tab: TabInfo| TabInfo { url: secrets.mask_url(&tab.url), title: secrets.mask_url(&tab.title), id: tab.id };
    Ok(tabs.list().await?.into_iter().map(masked).collect())
}

pub(super) fn is_held(tabs: &Tabs, id: &TabId) -> bool {
    tabs.browser.watched(id).is_some_and(|tab| tab.is_held())
}

/// A URL that the session may go to.
pub(super) fn destination(call: &Call, url: Option<&str>) -> Result<Option<Url>> {
    let url = url.map(parse_url).transpose()?;
    url.iter().try_for_each(|url| call.files().check_url(url))?;
    Ok(url)
}

/// Open a tab and make it the current one.
#[derive(Deserialize, JsonSchema)]
pub struct New {
    url: Option<String>,
    /// For `tab` in other tools. A tab that has this name is reused
    name: Option<String>,
}

impl Definition for New {
    const NAME: &str = "browser_tab_new";
    const EFFECT: Effect = Effect::Additive;
    const POSITIONALS: &[&str] = &["url"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let url = destination(call, self.url.as_deref())?;
        let tabs = call.tabs().await?;
        let (tab, created) = match &self.name {
            Some(name) => tabs.open_named(name).await?,
            None => (answered(&tabs.browser, tabs.browser.open_tab()).await?, true),
        };
        tabs.claim(call.holder(), &tab, created)?;
        if let Some(url) = url.filter(|url| url.as_str() != tab.url()) {
            call.page(tab.clone(), READ_TIMEOUT).load(url).await?;
        }
        let mut facts = json!({"target_id": tab.id, "url": tab.url(), "active": true});
        if let Some(name) = self.name {
            (facts["name"], facts["created"]) = (name.into(), created.into());
        }
        Ok(Reply::json(facts))
    }
}

/// Make a tab the current one.
#[derive(Deserialize, JsonSchema)]
pub struct Select {
    target_id: String,
}

impl Definition for Select {
    const NAME: &str = "browser_tab_select";
    const TIME_LIMIT: Option<Duration> = Some(crate::session::BROWSER_PATIENCE);
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["target_id"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let tabs = call.tabs().await?;
        let tab = tabs.with_id(&self.target_id.as_str().into()).await?;
        tabs.claim(call.holder(), &tab, false)?;
        Ok(Reply::json(json!({"target_id": tab.id, "url": tabs.browser.secrets.mask_url(&tab.url()), "active": true})))
    }
}

/// Close a tab, by default the current one.
#[derive(Deserialize, JsonSchema)]
pub struct Close {
    target_id: Option<String>,
}

impl Definition for Close {
    const NAME: &str = "browser_tab_close";
    const TIME_LIMIT: Option<Duration> = Some(crate::session::BROWSER_PATIENCE);
    const EFFECT: Effect = Effect::Destructive;
    const POSITIONALS: &[&str] = &["target_id"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let tabs = call.tabs().await?;
        let current = || tabs.claim_of(&call.holder()).map(|claim| claim.tab);
        let Some(id) = self.target_id.as_deref().map(TabId::from).or_else(current) else {
            fail!(TabNotFound, "this session has no current tab; give a target_id from the list of tabs");
        };
        tabs.close(&id, &call.holder()).await?;
        Ok(Reply::json(json!({"closed": id})))
    }
}

/// Keep a tab's timers and animation running as if it were in front.
#[derive(Deserialize, JsonSchema)]
pub struct Foreground {
    #[serde(default = "yes")]
    enabled: bool,
    #[serde(default = "an_hour")]
    timeout: String,
    /// With enabled false: release every tab
    #[serde(default)]
    all: bool,
    #[serde(flatten)]
    choice: TabChoice,
}

fn an_hour() -> String {
    "1h".into()
}

impl Definition for Foreground {
    const NAME: &str = "browser_tab_foreground";
    const TIME_LIMIT: Option<Duration> = Some(crate::session::BROWSER_PATIENCE);
    const EFFECT: Effect = Effect::Additive;

    async fn run(self, call: &Call) -> Result<Reply> {
        let duration = Some(parse_duration(&self.timeout)?).filter(|_| self.enabled);
        if self.all && self.enabled {
            fail!(InvalidArgument, "`all` only releases tabs; give it with enabled false");
        }
        let tabs = call.tabs().await?;
        let browser = &tabs.instance.name;
        if self.all {
            let watched = tabs.list().await?.into_iter().filter_map(|tab| tabs.browser.watched(&tab.id));
            let held: Vec<_> = watched.filter(|tab| tab.is_held()).collect();
            for tab in &held {
                answered(&tabs.browser, tab.hold_foreground(None)).await?;
            }
            let facts = json!({"browser": browser, "foreground": false, "stopped": held.len()});
            return Ok(Reply::text(format!("foreground off for {} tab(s) on {browser}", held.len())).with_data(facts));
        }
        let tab = call.tab(self.choice.tab.as_deref(), self.choice.target.as_deref()).await?;
        let changed = tab.is_held() != self.enabled;
        answered(&tabs.browser, tab.hold_foreground(duration)).await?;
        let place = format!("{browser}/{}", self.choice.tab.as_deref().unwrap_or(tab.id.as_str()));
        let text = match duration {
            Some(duration) => {
                format!("foreground on for {place} (expires in {})", humantime::format_duration(duration))
            }
            None => format!("foreground off for {place}"),
        };
        Ok(Reply::text(text).with_data(json!({
            "browser": browser,
            "name": self.choice.tab,
            "target_id": tab.id,
            "foreground": self.enabled,
            "changed": changed,
            "expires_in_s": duration.map(|duration| duration.as_secs()),
            "holder_pid": self.enabled.then(std::process::id),
        })))
    }
}

/// List the tabs whose URL matches a regex.
#[derive(Deserialize, JsonSchema)]
pub struct Targets {
    filter: Option<String>,
}

impl Definition for Targets {
    const NAME: &str = "list_targets";
    const TIME_LIMIT: Option<Duration> = Some(crate::session::BROWSER_PATIENCE);
    const EFFECT: Effect = Effect::ReadOnly;

    async fn run(self, call: &Call) -> Result<Reply> {
        let pattern = parse_regex("filter", self.filter.as_deref().unwrap_or_default())?;
        let tabs = shown(&call.tabs().await?).await?.into_iter().filter(|tab| pattern.is_match(&tab.url));
        Ok(Reply::json(
            tabs.map(|tab| json!({"id": tab.id, "url": tab.url, "title": tab.title, "kind": "page"})).collect(),
        ))
    }
}
