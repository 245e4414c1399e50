//! Everything that a daemon holds, and the rules for how long it lasts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Instance, Place, Session, Settings, Tabs};
use crate::browser::registry::{self, Registry};
use crate::error::Result;
use crate::page::Refs;
use crate::plugin::{Library, Plugins};

pub struct Hub {
    pub data_folder: PathBuf,
    pub(super) registry: Arc<Registry>,
    pub(super) refs: Arc<Refs>,
    pub(super) instances: Mutex<Vec<Arc<Instance>>>,
    /// Held while attaching, by endpoint, so that one gets only one WebDriver session.
    pub(super) attaching: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    /// By config folder.
    libraries: Mutex<HashMap<PathBuf, Arc<Library>>>,
    /// Tells that a browser's time may have run out, or that the daemon may have nothing left to do.
    pub changed: Notify,
}

/// An MCP client's presence. The session's browser stays while it lasts.
pub struct Attendance {
    hub: Arc<Hub>,
    session: Arc<Session>,
}

impl Hub {
    /// Takes over what an earlier daemon left.
    pub fn open(data_folder: &Path) -> Result<Arc<Self>> {
        let registry = Arc::new(Registry::open(data_folder)?);
        let counter = registry.clone();
        let refs = Arc::new(Refs::new(move |count| counter.reserve_refs(count)));
        let mut instances = Vec::new();
        for mut record in registry.browsers()? {
            let owner = record.lifetime.owner.as_ref().and_then(|owner| owner.process);
            if owner.is_some_and(|owner| !owner.is_alive()) {
                record.lifetime.idle_timeout = Some(Duration::ZERO);
            }
            let instance = Instance::new(record, registry.clone(), refs.clone(), false)?;
            instance.resume_proxy();
            if instance.is_running() { instances.push(instance) } else { instance.bury() }
        }
        registry.restart_refs_if_unused()?;
        let sessions = registry.seats()?.into_iter().filter_map(|seat| {
            let instance = instances.iter().find(|instance| instance.name == seat.browser)?.clone();
            let session = Session::new(&seat.session, Some(Place { instance, selected: seat.selected }));
            Some((seat.session, session))
        });
        Ok(Arc::new(Self {
            data_folder: data_folder.into(),
            sessions: Mutex::new(sessions.collect()),
            instances: Mutex::new(instances),
            registry,
            refs,
            attaching: Mutex::default(),
            libraries: Mutex::default(),
            changed: Notify::new(),
        }))
    }

    pub fn session(&self, key: &str) -> Arc<Session> {
        self.sessions.lock().entry(key.into()).or_insert_with(|| Session::new(key, None)).clone()
    }

    pub fn plugins(&self, settings: &Settings) -> Plugins {
        let mut libraries = self.libraries.lock();
        let library = libraries.entry(settings.config_folder.clone());
        let library = library.or_insert_with_key(|folder| Library::new(folder, &self.data_folder));
        Plugins::new(library.clone(), settings.plugin_folders.clone())
    }

    /// The live browsers, oldest first.
    pub fn instances(&self) -> Vec<Arc<Instance>> {
        let mut instances = self.instances.lock();
        Self::drop_ended(&mut instances);
        instances.clone()
    }

    pub(super) fn drop_ended(instances: &mut Vec<Arc<Instance>>) {
        instances.extract_if(.., |instance| !instance.is_running()).for_each(|instance| instance.bury());
    }

    /// The sessions that have an MCP client, each with its browser's name.
    pub fn clients(&self) -> Vec<(String, Option<String>)> {
        let browser = |session: &Session| session.place.lock().as_ref().map(|place| place.instance.name.clone());
        self.attended().iter().map(|session| (session.key.clone(), browser(session))).collect()
    }

    fn attended(&self) -> Vec<Arc<Session>> {
        self.sessions.lock().values().filter(|session| session.attendants.load(Relaxed) > 0).cloned().collect()
    }

    pub fn attend(self: &Arc<Self>, key: &str) -> Attendance {
        let session = self.session(key);
        session.attendants.fetch_add(1, Relaxed);
        Attendance { hub: self.clone(), session }
    }

    /// Starts to close a browser, if nothing else has. The closing goes on if the future is dropped.
    pub fn stop(self: &Arc<Self>, instance: &Arc<Instance>) -> impl Future<Output = ()> + use<> {
        if !instance.stopping.swap(true, Relaxed) {
            let (hub, instance) = (self.clone(), instance.clone());
            tokio::spawn(async move {
                instance.close().await;
                instance.bury();
                hub.changed.notify_one();
            });
        }
        instance.gone.clone().cancelled_owned()
    }

    /// Closes the browsers whose time has run out, and tells how long it is until the next one's does.
    pub fn expire(self: &Arc<Self>) -> Option<Duration> {
        let (attended, instances) = (self.attended(), self.instances());
        if instances.is_empty() {
            self.sessions.lock().retain(|_, session| session.is_worth_keeping() || Arc::strong_count(session) > 1);
        }
        let time_left = |instance: &Arc<Instance>| {
            let owner = instance.owner();
            let uses = |session: &Arc<Session>| session.is_on(instance) || owner.as_ref() == Some(&session.key);
            if instance.calls.load(Relaxed) > 0 || attended.iter().any(uses) {
                return None;
            }
            let record = instance.record.lock();
            let idle = Duration::from_millis(registry::now().saturating_sub(record.used));
            Some(record.lifetime.idle_timeout?.saturating_sub(idle))
        };
        let waits = instances.iter().filter_map(|instance| match time_left(instance)? {
            Duration::ZERO => {
                drop(self.stop(instance));
                None
            }
            wait => Some(wait),
        });
        waits.min()
    }

    pub fn has_browsers(&self) -> bool {
        !self.instances().is_empty()
    }

    /// Lets go of every browser, so that the next daemon or another program can connect.
    pub async fn disconnect(&self) {
        join_all(self.instances().iter().map(|instance| instance.disconnect())).await;
    }
}

impl Session {
    /// Whether it has yet to learn that its browser died.
    fn is_worth_keeping(&self) -> bool {
        self.place.lock().as_ref().is_some_and(|place| !place.instance.is_stopping())
    }
}

impl Attendance {
    /// The client has left for good: what was only there for it goes too.
    pub async fn end(self) {
        let Self { hub, session } = &self;
        if session.attendants.load(Relaxed) > 1 {
            return;
        }
        hub.sessions.lock().remove(&session.key);
        let _ = hub.registry.remove_seat(&session.key);
        for instance in hub.instances() {
            if session.is_on(&instance) {
                instance.touch();
            }
            if instance.owner().as_ref() == Some(&session.key) {
                let _ = instance.update(|record| record.lifetime.idle_timeout = Some(Duration::ZERO));
            } else if let Some(browser) = instance.connection() {
                Tabs { instance, browser }.release(&session.key).await;
            }
        }
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.session.attendants.fetch_sub(1, Relaxed);
        self.hub.changed.notify_one();
    }
}
