//! Finding claimed tabs again on a new connection.
//!
//! Chromium's tab ids last. Firefox gives new ones in each session, so there a tab is known by a fingerprint of its
//! document. A tab that got a new document while nobody was connected is not found: no match is better than a guess.

use std::sync::Arc;

use futures_util::future::join_all;
use sha2::{Digest, Sha256};

use super::Tabs;
use crate::browser::registry::{Claim, Holder};
use crate::disk;
use crate::engine::{EngineKind, TabId};
use crate::error::Result;
use crate::page::Tab;

impl Tabs {
    /// Gives the claims their tabs' present ids, and notes the blank tab that a launch opened.
    pub(super) async fn recover(&self) -> Result<()> {
        let tabs = self.browser.engine().tabs().await?;
        let mut lost = self.claims();
        if lost.is_empty() && self.instance.launched().is_some() {
            self.note_first_tab(&tabs).await;
        }
        lost.retain(|claim| claim.fingerprint.is_some() && tabs.iter().all(|tab| tab.id != claim.tab));
        if lost.is_empty() {
            return Ok(());
        }
        let fingerprints = join_all(tabs.iter().map(|tab| self.fingerprint(&tab.id))).await;
        for claim in &lost {
            let matches = tabs.iter().zip(&fingerprints).filter(|(_, print)| **print == claim.fingerprint);
            let has_twin = lost.iter().any(|other| other.fingerprint == claim.fingerprint && other.tab != claim.tab);
            if let ([(tab, _)], false) = (&matches.collect::<Vec<_>>()[..], has_twin) {
                self.save(Claim { tab: tab.id.clone(), ..claim.clone() })?;
            }
        }
        Ok(())
    }

    /// Brings the fingerprints of a session's tab and of the named ones up to date, and keeps them so.
    pub(super) async fn record_fingerprints(&self, session: &Holder) {
        if self.instance.engine() != EngineKind::Firefox {
            return;
        }
        let mut claims = self.claims();
        claims.retain(|claim| claim.holder == *session || matches!(claim.holder, Holder::Name(_)));
        let tabs: Vec<_> = claims.iter().filter_map(|claim| self.browser.watched(&claim.tab)).collect();
        for tab in &tabs {
            self.instance.fingerprinted.lock().entry(tab.id.clone()).or_insert_with(|| {
                tokio::spawn(self.clone().follow(tab.clone(), tab.document_number()));
                None
            });
        }
        join_all(tabs.iter().map(|tab| self.record(tab))).await;
    }

    /// Pages navigate between calls too.
    async fn follow(self, tab: Arc<Tab>, mut document: u64) {
        while tab.leaves_document(document).await {
            document = tab.document_number();
            self.record(&tab).await;
        }
        self.instance.fingerprinted.lock().remove(&tab.id);
    }

    async fn record(&self, tab: &Tab) {
        let document = tab.document_number();
        if self.instance.fingerprinted.lock().get(&tab.id).is_none_or(|&known| known == Some(document)) {
            return;
        }
        let fingerprint = self.fingerprint(&tab.id).await;
        if tab.document_number() != document || tab.is_closed() {
            return;
        }
        for claim in self.instance.claims.lock().values_mut().filter(|claim| claim.tab == tab.id) {
            claim.fingerprint = fingerprint.clone();
            if let Err(error) = self.instance.registry.save_claim(&self.instance.name, claim) {
                tracing::warn!("{error}");
            }
        }
        self.instance.fingerprinted.lock().entry(tab.id.clone()).and_modify(|known| *known = Some(document));
    }

    /// A hash of when the document began to load, and from where. It leaves no mark in the page.
    async fn fingerprint(&self, tab: &TabId) -> Option<String> {
        let function = "() => [performance.timeOrigin, performance.getEntriesByType('navigation')[0]?.name].join()";
        Some(disk::hex(&Sha256::digest(self.ask_page(tab, function).await?)[..16]))
    }
}
