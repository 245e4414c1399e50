//! A session's policy: where each part of it comes from, and which browsers it lets a call reach.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Artifacts, Call, Front, Hub, Instance, Settings};
use crate::boundary::{Allowed, Boundary};
use crate::browser::Profile;
use crate::config;
use crate::error::{Error, Kind, Result, fail};
use crate::page::{Ref, Tab};

/// Where a value comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provenance {
    /// Nobody gave one.
    #[default]
    #[serde(skip_deserializing)]
    Absent,
    Request,
    Flag,
    Environment,
    Configuration,
    /// The browser that the session is on has it.
    Session,
    OfficialDefault,
    /// Set through an option that the interface's own documentation describes.
    OfficialExplicit,
    /// Set by whoever wraps the request.
    LocalPolicy,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Sources {
    pub boundary: Provenance,
    pub artifacts: Provenance,
    pub profile: Provenance,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configured {
    policy: Policy,
}

/// A misspelt key must not leave a session unbounded.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Policy {
    allow_origin: Option<Boundary>,
    artifacts: Option<PathBuf>,
    profile: Option<String>,
}

impl Settings {
    /// Takes what no flag gave from the environment, else from the configuration.
    pub fn complete(&mut self) -> Result<()> {
        let Policy { allow_origin, artifacts, profile } = config::read::<Configured>(&self.config_folder)?.policy;
        let origins = |list: &str| list.split(',').map(Allowed::from_str).collect();
        let from_environment = self.variable("BROWSER_CONTROL_ALLOW_ORIGIN", origins)?;
        (self.boundary, self.sources.boundary) = first(self.boundary.take(), from_environment, allow_origin);

        let from_environment = self.variable("BROWSER_CONTROL_PROFILE", Profile::from_str)?;
        let configured = profile.as_deref().map(Profile::from_str).transpose()?;
        (self.profile, self.sources.profile) = first(self.profile.take(), from_environment, configured);

        let named = |word: &str| Ok(Artifacts::named(word.as_ref(), &self.working_folder));
        let from_environment = self.variable("BROWSER_CONTROL_ARTIFACTS", named)?;
        let flag = Some(self.artifacts.clone()).filter(|given| *given != Artifacts::Default);
        let (artifacts, source) =
            first(flag, from_environment, artifacts.map(|word| Artifacts::named(&word, &self.config_folder)));
        (self.artifacts, self.sources.artifacts) = (artifacts.unwrap_or_default(), source);
        Ok(())
    }

    fn variable<T>(&self, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let parsed = self.environment.get(name).map(parse).transpose();
        parsed.map_err(|Error { kind, message }| kind.error(format!("{name}: {message}")))
    }

    pub fn check_cookie_domain(&self, domain: &str) -> Result<()> {
        match &self.boundary {
            Some(boundary) if !boundary.shares_cookies_with(domain) => {
                Err(boundary.refusal(&format!("a cookie of {domain}")))
            }
            _ => Ok(()),
        }
    }
}

fn first<T>(flag: Option<T>, environment: Option<T>, configuration: Option<T>) -> (Option<T>, Provenance) {
    let given =
        [(flag, Provenance::Flag), (environment, Provenance::Environment), (configuration, Provenance::Configuration)];
    given.into_iter().find(|(value, _)| value.is_some()).unwrap_or_default()
}

impl Artifacts {
    /// `none`, or a folder.
    pub fn named(word: &Path, base: &Path) -> Self {
        if word.as_os_str() == "none" { Self::None } else { Self::Folder(base.join(word)) }
    }
}

impl Hub {
    /// Completes a call's settings. A session stays within its browser's boundary until that browser is stopped, so a
    /// command that forgets the flag does not land in the user's everyday browser.
    pub fn settle_policy(&self, settings: &mut Settings) -> Result<()> {
        settings.complete()?;
        let place = self.session(&settings.session).place.lock().clone();
        let current = place.map(|place| place.instance).filter(|instance| !instance.is_stopping());
        let bounded = current.filter(|instance| instance.boundary().is_some());
        if let Some(instance) = bounded.as_ref().filter(|_| settings.boundary.is_none()) {
            (settings.boundary, settings.sources.boundary) = (instance.boundary().cloned(), Provenance::Session);
        }
        if settings.boundary.is_some() && settings.profile.is_none() {
            let kept =
                bounded.filter(|instance| instance.boundary() == settings.boundary.as_ref() && !instance.is_isolated());
            (settings.profile, settings.sources.profile) = match kept {
                Some(instance) => (instance.profile(), Provenance::Session),
                None => (Some(Profile::Isolated), Provenance::OfficialDefault),
            };
        }
        Ok(())
    }
}

impl Call {
    /// A bounded or isolated session reaches only its own browsers, and only the user's shell reaches into those.
    pub fn may_reach(&self, instance: &Instance) -> bool {
        let Settings { boundary, profile, front, .. } = &*self.settings;
        if boundary.is_some() || *profile == Some(Profile::Isolated) {
            return self.fits(instance, profile.as_ref());
        }
        let is_anothers = instance.is_isolated() && instance.owner().as_ref() != Some(&self.session.key);
        *front == Front::Shell || instance.boundary().is_none() && !is_anothers
    }

    /// The tab that a ref is in.
    pub fn tab_of(&self, reference: Ref) -> Result<Arc<Tab>> {
        let tab = self.hub.refs.tab_of(reference)?;
        if self.instance_of(&tab).is_some_and(|instance| !self.may_reach(&instance)) {
            fail!(
                PolicyDenied,
                "{reference} is in a browser that this session is kept apart from; take a snapshot of your own page"
            );
        }
        Ok(tab)
    }

    pub(super) fn out_of_reach(&self, name: &str) -> Error {
        Kind::PolicyDenied.error(match self.settings.boundary {
            Some(_) => {
                format!("{name} is not behind this session's --allow-origin proxy, so the boundary cannot hold there")
            }
            None => format!("{name} does not run on this session's --profile, or is kept for another session"),
        })
    }
}
