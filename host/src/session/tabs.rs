//! Who uses which tab of a browser: the sessions' current tabs and the named ones.

use std::sync::Arc;
use std::time::Duration;

use regex::Regex;

use super::{Instance, answered, fresh_word};
use crate::browser::registry::{self, Claim, Holder};
use crate::browser::{check_name, firefox};
use crate::engine::{EngineKind, TabId, TabInfo};
use crate::error::{Kind, Result, fail};
use crate::page::{Browser, Tab};

const BLANK: &str = "about:blank";
/// A page that is hung must not hold up a reply for long.
const PAGE_PATIENCE: Duration = Duration::from_secs(2);

/// A connected browser.
#[derive(Clone)]
pub struct Tabs {
    pub instance: Arc<Instance>,
    pub browser: Arc<Browser>,
}

impl Tabs {
    pub async fn list(&self) -> Result<Vec<TabInfo>> {
        answered(&self.browser, self.browser.engine().tabs()).await
    }

    pub async fn with_id(&self, id: &TabId) -> Result<Arc<Tab>> {
        match self.browser.watched(id).filter(|tab| !tab.is_closed()) {
            Some(tab) => Ok(tab),
            None if self.list().await?.iter().any(|tab| tab.id == *id) => {
                answered(&self.browser, self.browser.adopt(id)).await
            }
            None => fail!(TabNotFound, "no tab has the id {:.80?}; list the tabs", id.as_str()),
        }
    }

    pub fn claim_of(&self, holder: &Holder) -> Option<Claim> {
        self.instance.claims.lock().get(holder).cloned()
    }

    pub fn claims(&self) -> Vec<Claim> {
        self.instance.claims.lock().values().cloned().collect()
    }

    /// The holder's tab. That it has gone is an error once; then the holder has none.
    pub async fn claimed(&self, holder: &Holder) -> Result<Option<Arc<Tab>>> {
        let id = self.instance.claims.lock().get_mut(holder).map(|claim| {
            claim.used = registry::now();
            claim.tab.clone()
        });
        let Some(id) = id else { return Ok(None) };
        match self.with_id(&id).await {
            Err(error) if error.kind == Kind::TabNotFound => {
                self.unclaim(holder)?;
                let whose =
                    if let Holder::Name(name) = holder { format!("tab {name:?}") } else { "the current tab".into() };
                fail!(
                    TabNotFound,
                    "{whose} has closed, or could not be recognised after a restart; list the tabs or open one"
                )
            }
            tab => tab.map(Some),
        }
    }

    pub async fn named(&self, name: &str) -> Result<Arc<Tab>> {
        self.claimed(&Holder::Name(name.into())).await?.ok_or_else(|| {
            let browser = &self.instance.name;
            Kind::TabNotFound.error(format!("{browser} has no tab named {name:.80?}; open a tab with that name first"))
        })
    }

    /// The tab with this name, and whether it had to be opened.
    pub async fn open_named(&self, name: &str) -> Result<(Arc<Tab>, bool)> {
        check_name("tab", name)?;
        self.open_for(Holder::Name(name.into())).await
    }

    /// The holder's tab, and whether it had to be opened.
    pub async fn open_for(&self, holder: Holder) -> Result<(Arc<Tab>, bool)> {
        let _turn = self.instance.naming.lock().await;
        match self.claimed(&holder).await {
            Ok(Some(tab)) => Ok((tab, false)),
            Err(error) if error.kind != Kind::TabNotFound => Err(error),
            _ => {
                let tab = self.blank().await?;
                self.claim(holder, &tab, true)?;
                Ok((tab, true))
            }
        }
    }

    pub fn unused_name(&self) -> String {
        let name = |word: &str| format!("tab-{word}");
        name(&fresh_word(|word| self.claim_of(&Holder::Name(name(word))).is_some()))
    }

    /// Of the tabs whose URL matches, the holder's own, else the first.
    pub async fn matching(&self, pattern: &Regex, holder: &Holder) -> Result<Arc<Tab>> {
        let own = self.claim_of(holder).map(|claim| claim.tab);
        let tabs = self.list().await?;
        match tabs.iter().filter(|tab| pattern.is_match(&tab.url)).min_by_key(|tab| Some(&tab.id) != own.as_ref()) {
            Some(tab) => answered(&self.browser, self.browser.adopt(&tab.id)).await,
            None => fail!(
                TabNotFound,
                "none of the {} tabs has a URL that matches {:.80?}; list the tabs",
                tabs.len(),
                pattern.as_str()
            ),
        }
    }

    /// A blank tab that nobody else uses.
    pub async fn blank(&self) -> Result<Arc<Tab>> {
        let spare = self.instance.spare_tabs.lock().pop();
        if let Some(id) = spare
            && let Ok(tab) = answered(&self.browser, self.browser.adopt(&id)).await
            && tab.url() == BLANK
            && !tab.is_closed()
        {
            let has_focus = async || self.ask_page(&id, "() => document.hasFocus() ? 'yes' : ''").await;
            if self.instance.engine() == EngineKind::Chromium || has_focus().await.is_some_and(|it| !it.is_empty()) {
                return Ok(tab);
            }
            // No command takes the focus out of Firefox's address bar, and the tab's pages would get no focus events.
            let fresh = answered(&self.browser, self.browser.open_tab()).await?;
            answered(&self.browser, self.browser.close_tab(&tab.id)).await?;
            return Ok(fresh);
        }
        answered(&self.browser, self.browser.open_tab()).await
    }

    /// Keeps the tab that a launch opened for the first session that needs one.
    pub(super) async fn note_first_tab(&self, tabs: &[TabInfo]) {
        let first = tabs.first().filter(|tab| tabs.len() == 1 && [BLANK, firefox::START_URL].contains(&&*tab.url));
        if let Some(tab) = first.filter(|tab| tab.url != BLANK) {
            self.ask_page(&tab.id, "() => history.replaceState(null, '', 'about:blank')").await;
        }
        *self.instance.spare_tabs.lock() = Vec::from_iter(first.map(|tab| tab.id.clone()));
    }

    /// The text that a function gives, in a tab that need not be watched.
    pub(super) async fn ask_page(&self, tab: &TabId, function: &str) -> Option<String> {
        self.browser.engine().read(tab, function, PAGE_PATIENCE).await
    }

    /// `opened` tells that we opened the tab for this holder.
    pub fn claim(&self, holder: Holder, tab: &Tab, opened: bool) -> Result<()> {
        self.instance.spare_tabs.lock().retain(|spare| *spare != tab.id);
        self.instance.fingerprinted.lock().entry(tab.id.clone()).and_modify(|document| *document = None);
        self.save(Claim { holder, tab: tab.id.clone(), fingerprint: None, opened, used: registry::now() })
    }

    pub(super) fn save(&self, claim: Claim) -> Result<()> {
        let mut claims = self.instance.claims.lock();
        self.instance.registry.save_claim(&self.instance.name, &claim)?;
        claims.insert(claim.holder.clone(), claim);
        Ok(())
    }

    pub fn unclaim(&self, holder: &Holder) -> Result<()> {
        self.instance.claims.lock().remove(holder);
        self.instance.registry.remove_claim(&self.instance.name, holder)
    }

    /// Closes a tab and forgets its names. Other sessions that were on it learn so at their next call.
    pub async fn close(&self, id: &TabId, closer: &Holder) -> Result<()> {
        let tabs = self.list().await?;
        if tabs.iter().all(|tab| tab.id != *id) {
            fail!(TabNotFound, "no tab has the id {:.80?}; list the tabs", id.as_str());
        }
        // A browser may exit with its last tab.
        if tabs.len() == 1 {
            let spare = answered(&self.browser, self.browser.open_tab()).await?;
            self.instance.spare_tabs.lock().push(spare.id.clone());
        }
        answered(&self.browser, self.browser.close_tab(id)).await?;
        let ends =
            |claim: &Claim| claim.tab == *id && (claim.holder == *closer || matches!(claim.holder, Holder::Name(_)));
        self.claims().into_iter().filter(ends).try_for_each(|claim| self.unclaim(&claim.holder))
    }

    /// Forgets a session that has ended. Its tab closes too, if no person can see it and nobody asked to keep it.
    pub(super) async fn release(&self, session: &str) {
        let on_demand =
            self.instance.launched().is_some() && self.instance.record.lock().lifetime.idle_timeout.is_some();
        for Claim { holder, tab, opened, .. } in self.claims() {
            if matches!(&holder, Holder::Session(key) | Holder::Fetcher { session: key, .. } if key == session) {
                let _ = self.unclaim(&holder);
                let unwanted = on_demand || matches!(holder, Holder::Fetcher { .. });
                if opened && unwanted && self.claims().iter().all(|claim| claim.tab != tab) {
                    let _ = self.close(&tab, &holder).await;
                }
            }
        }
    }
}
