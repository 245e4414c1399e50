//! One tool call: its session, its policy, and the way to its browser and tab.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use regex::Regex;
use tokio::sync::mpsc::UnboundedSender;

use super::{Files, Hub, Instance, Place, Session, Settings, Tabs, Wish};
use crate::browser::registry::{Holder, Seat};
use crate::error::{Kind, Result, fail};
use crate::page::{Browser, Page, Tab};
use crate::plugin::Plugins;

pub struct Call {
    pub hub: Arc<Hub>,
    pub session: Arc<Session>,
    pub settings: Arc<Settings>,
    /// The text to type came by `--stdin`.
    pub secret: bool,
    files: Arc<Files>,
    plugins: Plugins,
    progress: UnboundedSender<String>,
    /// The browsers that must not close for idleness before this call ends.
    pub(super) held: Mutex<Vec<Arc<Instance>>>,
    /// The running tool goes to a URL, so a new tab serves it as well as one that was lost.
    brings_url: AtomicBool,
    /// The next step of the batch is a snapshot or a search.
    looks_next: AtomicBool,
}

impl Call {
    /// `typed` holds the words of a command line; see [`Files`].
    pub fn new(
        hub: Arc<Hub>,
        settings: Settings,
        typed: Vec<String>,
        secret: bool,
        progress: UnboundedSender<String>,
    ) -> Self {
        let settings = Arc::new(settings);
        let session = hub.session(&settings.session);
        Self {
            files: Arc::new(
                Files::new(settings.clone(), &hub.data_folder, typed).remembering(session.opened_folders.clone()),
            ),
            session,
            plugins: hub.plugins(&settings),
            hub,
            settings,
            secret,
            progress,
            held: Mutex::default(),
            brings_url: AtomicBool::new(false),
            looks_next: AtomicBool::new(false),
        }
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn plugins(&self) -> &Plugins {
        &self.plugins
    }

    /// Tells the client what a long call is doing.
    pub fn progress(&self, message: impl Into<String>) {
        let _ = self.progress.send(message.into());
    }

    pub fn set_brings_url(&self, brings_url: bool) {
        self.brings_url.store(brings_url, Relaxed);
    }

    pub fn set_looks_next(&self, looks_next: bool) {
        self.looks_next.store(looks_next, Relaxed);
    }

    /// The session's browser, started if need be.
    pub async fn browser(&self) -> Result<Arc<Browser>> {
        Ok(self.tabs().await?.browser)
    }

    /// The session's browser, with the names and users of its tabs.
    pub async fn tabs(&self) -> Result<Tabs> {
        let (instance, _) = self.instance(Wish::default()).await?;
        let tabs = self.connect(&instance).await?;
        self.settle_on(&instance, false)?;
        Ok(tabs)
    }

    pub async fn connect(&self, instance: &Arc<Instance>) -> Result<Tabs> {
        if let Some(browser) = instance.connection() {
            return Ok(Tabs { instance: instance.clone(), browser });
        }
        let connecting = instance.connect(self.settings.captures(), self.config()?.bidi_wait);
        let (browser, ()) = tokio::join!(connecting, self.plugins.warm_up(instance.engine()));
        // Whatever is at that address now has to be found anew.
        if browser.as_ref().is_err_and(|error| error.kind == Kind::BrowserGone) && instance.launched().is_none() {
            self.hub.stop(instance).await;
        }
        Ok(Tabs { instance: instance.clone(), browser: browser? })
    }

    /// Makes a browser the session's own. A `selected` one outranks the configured default from now on.
    pub fn settle_on(&self, instance: &Arc<Instance>, selected: bool) -> Result<()> {
        let mut place = self.session.place.lock();
        let same = |place: &Place| Arc::ptr_eq(&place.instance, instance);
        if place.as_ref().is_some_and(|place| same(place) && place.selected >= selected) {
            return Ok(());
        }
        let replaces_choice =
            |place: &Place| place.selected && !place.instance.is_running() && !place.instance.is_stopping();
        let selected = selected || place.as_ref().is_some_and(replaces_choice);
        self.hub.registry.save_seat(&Seat {
            session: self.session.key.clone(),
            browser: instance.name.clone(),
            selected,
        })?;
        *place = Some(Place { instance: instance.clone(), selected });
        Ok(())
    }

    /// The tab with this name, else the one whose URL matches `target`, else the session's current tab.
    pub async fn tab(&self, name: Option<&str>, target: Option<&str>) -> Result<Arc<Tab>> {
        match (name, target) {
            (Some(_), Some(_)) => fail!(InvalidArgument, "give either a tab's name or `target`, not both"),
            (Some(name), None) => self.tabs().await?.named(name).await,
            (None, Some(target)) => {
                let pattern =
                    Regex::new(target).map_err(|cause| Kind::InvalidArgument.error(format!("target: {cause}")))?;
                self.tabs().await?.matching(&pattern, &self.holder()).await
            }
            (None, None) => self.current_tab().await,
        }
    }

    async fn current_tab(&self) -> Result<Arc<Tab>> {
        let holder = self.holder();
        let tolerates_loss = self.brings_url.load(Relaxed);
        let last = self.session.place.lock().as_ref().map(|place| place.instance.clone());
        // A blank page in a new browser must not pass for the page that the session was on.
        if let Some(dead) = last.filter(|last| !last.is_running() && !last.is_stopping())
            && dead.claims.lock().remove(&holder).is_some()
            && !tolerates_loss
        {
            return Err(dead.lost());
        }
        let tabs = self.tabs().await?;
        let _turn = self.session.taking_tab.lock().await;
        match tabs.claimed(&holder).await {
            Ok(Some(tab)) => return Ok(tab),
            Err(error) if error.kind != Kind::TabNotFound || !tolerates_loss => return Err(error),
            _ => {}
        }
        let tab = match self.selector()?.and_then(|selector| selector.tab) {
            Some(name) => tabs.open_named(&name).await?.0,
            None => tabs.blank().await?,
        };
        tabs.claim(holder, &tab, true)?;
        Ok(tab)
    }

    /// The session, as the holder of its current tab.
    pub fn holder(&self) -> Holder {
        Holder::Session(self.session.key.clone())
    }

    pub fn page(&self, tab: Arc<Tab>, timeout: Duration) -> Page {
        self.instance_of(&tab).iter().for_each(|instance| self.hold(instance));
        Page::new(tab, self.session.viewer.clone(), Arc::new(self.plugins.clone()), self.files.clone(), timeout)
            .skimming(self.looks_next.load(Relaxed))
    }

    /// A ref may lead to a browser other than the session's.
    pub(super) fn instance_of(&self, tab: &Tab) -> Option<Arc<Instance>> {
        let has_tab =
            |instance: &&Arc<Instance>| instance.connection().is_some_and(|own| Arc::ptr_eq(&own, tab.browser()));
        self.hub.instances.lock().iter().find(has_tab).cloned()
    }

    pub(super) fn hold(&self, instance: &Arc<Instance>) {
        let mut held = self.held.lock();
        if !held.iter().any(|other| Arc::ptr_eq(other, instance)) {
            instance.calls.fetch_add(1, Relaxed);
            held.push(instance.clone());
        }
    }

    /// Records what the next daemon would need to find this call's tabs again. Runs before the reply is sent.
    pub async fn finish(&self) {
        let held = self.held.lock().clone();
        for instance in held {
            if let Some(browser) = instance.connection() {
                Tabs { instance, browser }.record_fingerprints(&self.holder()).await;
            }
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        for instance in self.held.get_mut() {
            instance.touch();
            instance.calls.fetch_sub(1, Relaxed);
        }
        self.hub.changed.notify_one();
    }
}
