//! Starts a browser process that outlives us, learns its endpoint, and clears up after it.

use std::fs;
use std::path::{Path, PathBuf};

use notify::{RecursiveMode, Watcher};
use tokio::process::Child;

use super::registry::{Bounds, Launched};
use super::{Environment, Installed, chromium, command, confine, firefox, profile};
use crate::disk;
use crate::engine::EngineKind;
use crate::error::{Error, Kind, Result};
use crate::process::Process;

pub struct Plan<'a> {
    pub installed: Installed,
    /// `None` makes a throwaway profile.
    pub profile: Option<PathBuf>,
    pub headless: bool,
    /// Made for this browser and deleted after it: its log, staged downloads and throwaway profile.
    pub scratch: PathBuf,
    pub environment: &'a Environment,
    pub bounds: Option<Bounds>,
}

pub fn spawn(plan: Plan<'_>) -> Result<(Launched, Child)> {
    let Plan { installed: Installed { kind, executable }, profile, headless, scratch, environment, bounds } = plan;
    let proxy_port = bounds.as_ref().map(|bounds| bounds.proxy_port);
    let isolated = profile.is_none();
    let profile = profile.unwrap_or_else(|| scratch.join("profile"));
    profile::check_free(&profile)?;
    disk::create_private_folder(&profile)?;
    disk::create_private_folder(&scratch.join("downloads"))?;
    // One left by a killed browser would be taken for the new one's.
    let _ = fs::remove_file(endpoint_file(kind.engine(), &profile));

    let mut command = environment.command(&executable);
    let marionette_port = match kind.engine() {
        EngineKind::Firefox => Some(firefox::configure(&mut command, &profile, headless, proxy_port)?),
        EngineKind::Chromium => {
            command.args(proxy_port.into_iter().flat_map(|port| confine::chromium_flags(port, &scratch)));
            chromium::configure(&mut command, environment, &profile, headless, isolated);
            None
        }
    };
    if isolated {
        keep_traces_in(&scratch, &mut command, kind.engine(), headless, environment);
    }
    let log = scratch.join("log");
    command.current_dir(&scratch).stdout(disk::open_private(&log)?).stderr(disk::open_private(&log)?);
    #[cfg(unix)]
    command.process_group(0);
    let child = command
        .spawn()
        .map_err(|cause| Kind::LaunchFailed.error(format!("cannot run {}: {cause}", executable.display())))?;
    let process = child.id().and_then(Process::find).ok_or_else(|| exited_early(&executable, &scratch))?;
    Ok((Launched { kind, process, executable, profile, headless, scratch, marionette_port, bounds }, child))
}

/// Browsers also write outside their profile: crash dumps, which hold pages' memory, and temporary files.
fn keep_traces_in(
    scratch: &Path,
    command: &mut tokio::process::Command,
    engine: EngineKind,
    headless: bool,
    environment: &Environment,
) {
    match engine {
        EngineKind::Chromium => command.env("BREAKPAD_DUMP_LOCATION", scratch.join("crashes")),
        EngineKind::Firefox => command.env("TMPDIR", scratch).envs(headless.then_some(("XDG_CONFIG_HOME", scratch))),
    };
    // Without it, the desktop's settings library writes in the home folder.
    command.envs(environment.get("XDG_RUNTIME_DIR").is_none().then_some(("XDG_RUNTIME_DIR", scratch)));
}

impl Launched {
    /// The WebSocket URL, once the browser has written it down.
    pub fn endpoint(&self) -> Option<String> {
        let file = fs::read_to_string(endpoint_file(self.kind.engine(), &self.profile)).ok()?;
        match self.kind.engine() {
            EngineKind::Chromium => chromium::endpoint(&file),
            EngineKind::Firefox => firefox::endpoint(&file),
        }
    }

    /// Waits until the browser listens.
    pub async fn announced_endpoint(&self) -> Result<String> {
        if let Some(url) = self.endpoint() {
            return Ok(url);
        }
        let (changed, mut changes) = tokio::sync::watch::channel(());
        let report = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                changed.send_replace(());
            }
        };
        let unwatchable = |cause| Kind::LaunchFailed.error(format!("cannot watch {}: {cause}", self.profile.display()));
        let mut watcher = notify::recommended_watcher(report).map_err(unwatchable)?;
        watcher.watch(&self.profile, RecursiveMode::NonRecursive).map_err(unwatchable)?;
        loop {
            if let Some(url) = self.endpoint() {
                return Ok(url);
            }
            changes.changed().await.expect("the watcher holds the sender");
        }
    }

    /// What is left to do once, when a browser that we just started is ready.
    pub async fn finish_start(&self, url: &str) -> Result<()> {
        if self.kind.engine() == EngineKind::Chromium && !self.headless {
            chromium::open_window(url).await?;
        }
        Ok(())
    }

    /// Succeeds if the browser answers a command. Takes no session.
    pub async fn probe(&self, url: &str) -> Result<()> {
        let method = if self.kind.engine() == EngineKind::Firefox { "session.status" } else { "Browser.getVersion" };
        command::send(url, &[], method, serde_json::json!({})).await.map(drop)
    }

    /// Where a headless browser puts downloads until a session collects them.
    pub fn download_folder(&self) -> Option<PathBuf> {
        self.headless.then(|| self.scratch.join("downloads"))
    }

    /// Deletes what was made for a browser whose process has ended.
    pub fn clear_up(&self) {
        // A killed Chromium leaves its socket in the temporary folder, which cannot be ours: the path would be too long.
        let socket =
            self.profile.join("SingletonSocket").read_link().ok().filter(|_| self.profile.starts_with(&self.scratch));
        if let Some(folder) = socket.as_deref().and_then(Path::parent) {
            for name in ["SingletonSocket", "SingletonCookie"] {
                let _ = fs::remove_file(folder.join(name));
            }
            let _ = fs::remove_dir(folder);
        }
        // Its helper processes may write for a moment more, and so refill a folder that was just emptied.
        let _ = (0..20).find(|_| fs::remove_dir_all(&self.scratch).is_ok() || !self.scratch.exists());
    }
}

fn endpoint_file(engine: EngineKind, profile: &Path) -> PathBuf {
    profile.join(match engine {
        EngineKind::Chromium => chromium::ENDPOINT_FILE,
        EngineKind::Firefox => firefox::ENDPOINT_FILE,
    })
}

/// The error for a browser that ended before it listened, with the end of its log.
pub fn exited_early(executable: &Path, scratch: &Path) -> Error {
    let log = fs::read(scratch.join("log")).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<_> = log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let last_words = lines[lines.len().saturating_sub(2)..].join(" ");
    let executable = executable.display();
    Kind::LaunchFailed
        .error(format!("{executable} exited while starting: \"{last_words:.300}\"; try `browser-control doctor`"))
}
