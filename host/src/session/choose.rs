//! Which browser a call means, and starting or attaching to it if need be.

use std::sync::Arc;

use url::Url;

use super::{Call, Front, Hub, Instance, fresh_word};
use crate::browser::launch::{self, Plan};
use crate::browser::registry::{self, Bounds, Lifetime, Origin, Owner, Record};
use crate::browser::remote::Remote;
use crate::browser::{BrowserKind, Choice, Installed, Profile, Selector};
use crate::config::{self, Config};
use crate::error::{Kind, Result, fail};

/// What a tool asks for, over the session's own settings.
#[derive(Debug, Default)]
pub struct Wish {
    pub choice: Option<Choice>,
    pub headless: bool,
    /// The user started it, so it stays until it is stopped.
    pub keep: bool,
}

/// What to look for among the live browsers, and to launch if it is not there.
struct Wanted {
    choice: Option<Choice>,
    profile: Option<Profile>,
    headless: bool,
}

impl Call {
    /// The browser, and whether this call started it.
    pub async fn instance(&self, wish: Wish) -> Result<(Arc<Instance>, bool)> {
        loop {
            let wanted = self.wanted(&wish)?;
            let (instance, started) = match &wanted.choice {
                Some(Choice::Endpoint(url)) => self.attach(url, &wanted).await?,
                _ => self.find_or_launch(&wanted)?,
            };
            self.hold(&instance);
            if instance.is_stopping() {
                instance.gone.cancelled().await;
                continue;
            }
            if wish.keep && instance.owner().is_none() && instance.launched().is_some() {
                instance.update(|record| record.lifetime.idle_timeout = None)?;
            }
            return Ok((instance, started));
        }
    }

    /// The browser that the call means, if it is running.
    pub fn running_instance(&self, choice: Option<Choice>) -> Result<Option<Arc<Instance>>> {
        let wanted = self.wanted(&Wish { choice, ..Wish::default() })?;
        self.find(&self.hub.instances(), &wanted)
    }

    /// The browser that the settings or the configuration name.
    pub fn selector(&self) -> Result<Option<Selector>> {
        let text = match &self.settings.browser {
            Some(text) => Some(text.clone()),
            None => self.config()?.default,
        };
        text.map(|text| text.parse()).transpose()
    }

    pub(super) fn config(&self) -> Result<Config> {
        config::read(&self.settings.config_folder)
    }

    fn wanted(&self, wish: &Wish) -> Result<Wanted> {
        let settings = &self.settings;
        let headless = wish.headless || settings.headless || !settings.environment.has_display();
        let mut wanted = Wanted { choice: wish.choice.clone(), profile: settings.profile.clone(), headless };
        if wanted.choice.is_some() {
            return Ok(wanted);
        }
        let place = self.session.place.lock().clone().filter(|place| !place.instance.is_stopping());
        let typed_now =
            !matches!(settings.front, Front::Mcp(_)) && (settings.browser.is_some() || settings.profile.is_some());
        if typed_now || !place.as_ref().is_some_and(|place| place.selected) {
            wanted.choice = self.selector()?.map(|selector| selector.choice);
        }
        let place =
            place.filter(|place| wanted.choice.is_none() && self.fits(&place.instance, wanted.profile.as_ref()));
        let Some(last) = place.map(|place| place.instance) else { return Ok(wanted) };
        wanted.choice = Some(match &last.origin {
            _ if last.is_running() => Choice::Instance(last.name.clone()),
            // It died. Going on in another browser or profile could use the wrong logins.
            Origin::Launched(launched) => {
                wanted.profile = last.profile();
                wanted.headless |= launched.headless;
                Choice::Executable(launched.executable.clone())
            }
            Origin::Attached(_) => {
                fail!(BrowserGone, "{} can no longer be reached; choose a browser again", last.name)
            }
        });
        Ok(wanted)
    }

    pub(super) fn fits(&self, instance: &Instance, profile: Option<&Profile>) -> bool {
        if instance.boundary() != self.settings.boundary.as_ref() {
            return false;
        }
        let Some(profile) = profile else { return true };
        instance.launched().is_some_and(|launched| match profile.folder(&self.settings.config_folder, launched.kind) {
            Some(folder) => folder == launched.profile,
            None => instance.owner().as_ref() == Some(&self.session.key),
        })
    }

    fn find(&self, instances: &[Arc<Instance>], wanted: &Wanted) -> Result<Option<Arc<Instance>>> {
        let of_kind = |kind: BrowserKind| {
            let profile = wanted.profile.clone().unwrap_or_default();
            let is_kind = |instance: &Instance| instance.launched().is_some_and(|launched| launched.kind == kind);
            instances.iter().find(|instance| is_kind(instance) && self.fits(instance, Some(&profile)))
        };
        let found = match &wanted.choice {
            Some(Choice::Kind(kind)) => of_kind(*kind),
            Some(Choice::Executable(path)) => of_kind(Installed::at(&self.settings.working_folder.join(path))?.kind),
            Some(Choice::Instance(name)) => match instances.iter().find(|instance| instance.name == *name) {
                Some(instance)
                    if self.may_reach(instance)
                        && (wanted.profile.is_none() || self.fits(instance, wanted.profile.as_ref())) =>
                {
                    Some(instance)
                }
                Some(_) => return Err(self.out_of_reach(name)),
                None => fail!(
                    BrowserNotFound,
                    "{name:?} is neither a running browser (see `list-running`) nor chrome, edge, chromium, brave or firefox"
                ),
            },
            Some(Choice::Endpoint(url)) => {
                let identity = self.remote(url).identity();
                let is_it =
                    |origin: &Origin| matches!(origin, Origin::Attached(attached) if attached.identity == identity);
                instances.iter().find(|instance| is_it(&instance.origin))
            }
            None => {
                let ours = |instance: &Instance| instance.owner().is_none_or(|owner| owner == self.session.key);
                let usable = instances.iter().filter(|instance| instance.launched().is_some() && ours(instance));
                let fitting = usable.filter(|instance| self.fits(instance, wanted.profile.as_ref()));
                fitting.max_by_key(|instance| instance.record.lock().used)
            }
        };
        Ok(found.cloned())
    }

    /// Holds the list throughout, so that racing calls launch one browser.
    fn find_or_launch(&self, wanted: &Wanted) -> Result<(Arc<Instance>, bool)> {
        let mut instances = self.hub.instances.lock();
        Hub::drop_ended(&mut instances);
        if let Some(instance) = self.find(&instances, wanted)? {
            return Ok((instance, false));
        }
        let environment = &self.settings.environment;
        let installed = match &wanted.choice {
            Some(Choice::Kind(kind)) => Installed::of_kind(*kind, environment)?,
            Some(Choice::Executable(path)) => Installed::at(&self.settings.working_folder.join(path))?,
            _ => Installed::first(environment)?,
        };
        let kind = installed.kind;
        let profile = wanted.profile.clone().unwrap_or_default().folder(&self.settings.config_folder, kind);
        let lifetime = Lifetime {
            idle_timeout: Some(self.config()?.idle_timeout).filter(|_| wanted.headless || profile.is_none()),
            owner: profile.is_none().then(|| self.as_owner()),
        };
        let name = fresh_name(&kind.to_string(), &instances);
        let scratch = self.hub.data_folder.join("browsers").join(&name);
        self.progress(format!("starting {kind}"));
        let boundary = self.settings.boundary.as_ref();
        let proxy =
            boundary.map(|boundary| super::bounded::start_proxy(&self.hub.registry, boundary, 0)).transpose()?;
        let bounds = boundary
            .zip(proxy.as_ref())
            .map(|(boundary, proxy)| Bounds { boundary: boundary.clone(), proxy_port: proxy.port() });
        let plan =
            Plan { bounds, installed, profile, headless: wanted.headless, scratch: scratch.clone(), environment };
        let (launched, mut child) = launch::spawn(plan).inspect_err(|_| drop(std::fs::remove_dir_all(&scratch)))?;
        let instance = self.hub.register(name, Origin::Launched(launched.clone()), lifetime).inspect_err(|_| {
            launched.process.kill();
            launched.clear_up();
        })?;
        *instance.proxy.lock() = proxy.map(Arc::new);
        instances.push(instance.clone());
        let (hub, watched, plugins) = (self.hub.clone(), instance.clone(), self.plugins().clone());
        tokio::spawn(async move { plugins.warm_up(kind.engine()).await });
        tokio::spawn(async move {
            let _ = child.wait().await;
            watched.bury();
            hub.changed.notify_one();
        });
        Ok((instance, true))
    }

    async fn attach(&self, url: &Url, wanted: &Wanted) -> Result<(Arc<Instance>, bool)> {
        if self.settings.boundary.is_some() {
            return Err(self.out_of_reach("a browser that someone else runs"));
        }
        if wanted.profile.is_some() {
            fail!(PolicyDenied, "--profile cannot apply to a browser that someone else runs");
        }
        let remote = self.remote(url);
        let turn = self.hub.attaching.lock().entry(remote.identity()).or_default().clone().lock_owned();
        let turn = turn.await;
        if let Some(instance) = self.find(&self.hub.instances(), wanted)? {
            instance.remote.get_or_init(|| remote);
            return Ok((instance, false));
        }
        let owner = Some(self.as_owner()).filter(|owner| owner.process.is_some());
        let lifetime = Lifetime { idle_timeout: Some(self.config()?.idle_timeout), owner };
        let (hub, headless) = (self.hub.clone(), wanted.headless);
        // A session that the server opens is recorded, and so ended, even if the call is cancelled.
        let attaching = tokio::spawn(async move {
            let _turn = turn;
            let (attached, socket_url) = remote.attach(headless).await?;
            let mut instances = hub.instances.lock();
            let instance = hub.register(fresh_name("remote", &instances), Origin::Attached(attached), lifetime)?;
            let _ = (instance.remote.set(remote), instance.socket_url.set(socket_url));
            instances.push(instance.clone());
            hub.changed.notify_one();
            Ok((instance, true))
        });
        attaching.await.map_err(|cause| Kind::BrowserGone.error(cause))?
    }

    pub fn remote(&self, url: &Url) -> Remote {
        Remote::new(url.clone(), self.settings.endpoint_headers.clone(), self.settings.capabilities.clone())
    }

    fn as_owner(&self) -> Owner {
        let process = if let Front::Mcp(process) = self.settings.front { Some(process) } else { None };
        Owner { session: self.session.key.clone(), process }
    }
}

impl Hub {
    fn register(&self, name: String, origin: Origin, lifetime: Lifetime) -> Result<Arc<Instance>> {
        let now = registry::now();
        let record = Record { name, origin, lifetime, started: now, used: now, session_owner: None };
        self.registry.save_browser(&record)?;
        let is_child = record.launched().is_some();
        Instance::new(record, self.registry.clone(), self.refs.clone(), is_child)
    }
}

fn fresh_name(prefix: &str, instances: &[Arc<Instance>]) -> String {
    let name = |word: &str| format!("{prefix}-{word}");
    name(&fresh_word(|word| instances.iter().any(|instance| instance.name == name(word))))
}
