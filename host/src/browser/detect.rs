//! The kinds of browser, and where each is installed.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::engine::EngineKind;
use crate::error::{Kind, Result, fail};

/// In order of preference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum BrowserKind {
    Chrome,
    Edge,
    Chromium,
    Brave,
    Firefox,
}

impl BrowserKind {
    pub fn named(name: &str) -> Option<Self> {
        Self::from_str(name, true).ok()
    }

    pub fn engine(self) -> EngineKind {
        if self == Self::Firefox { EngineKind::Firefox } else { EngineKind::Chromium }
    }

    fn commands(self) -> &'static [&'static str] {
        match self {
            Self::Chrome => &["google-chrome", "google-chrome-stable", "chrome"],
            Self::Edge => &["microsoft-edge", "microsoft-edge-stable", "msedge"],
            Self::Chromium => &["chromium", "chromium-browser"],
            Self::Brave => &["brave-browser", "brave-browser-stable", "brave"],
            Self::Firefox => &["firefox", "firefox-esr"],
        }
    }

    /// Where the vendor's installer puts it, when that may be off the PATH.
    fn usual_places(self, environment: &Environment) -> Vec<PathBuf> {
        let (linux, macos, windows) = match self {
            Self::Chrome => (
                "google/chrome/chrome",
                "Google Chrome.app/Contents/MacOS/Google Chrome",
                r"Google\Chrome\Application\chrome.exe",
            ),
            Self::Edge => (
                "microsoft/msedge/msedge",
                "Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
                r"Microsoft\Edge\Application\msedge.exe",
            ),
            Self::Chromium => {
                ("chromium/chrome", "Chromium.app/Contents/MacOS/Chromium", r"Chromium\Application\chrome.exe")
            }
            Self::Brave => (
                "brave.com/brave/brave",
                "Brave Browser.app/Contents/MacOS/Brave Browser",
                r"BraveSoftware\Brave-Browser\Application\brave.exe",
            ),
            Self::Firefox => ("firefox/firefox", "Firefox.app/Contents/MacOS/firefox", r"Mozilla Firefox\firefox.exe"),
        };
        let under = |variable, tail| environment.get(variable).map(|base| Path::new(base).join(tail));
        if cfg!(windows) {
            ["ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"]
                .iter()
                .filter_map(|base| under(base, windows))
                .collect()
        } else if cfg!(target_os = "macos") {
            let folders = [Some("/Applications".into()), under("HOME", "Applications")];
            folders.into_iter().flatten().map(|folder| folder.join(macos)).collect()
        } else {
            vec![Path::new("/opt").join(linux), Path::new("/snap/bin").join(self.commands()[0])]
        }
    }
}

impl fmt::Display for BrowserKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no kind is hidden").get_name())
    }
}

/// A client's environment variables. A browser is launched in those of the client that asked for it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    pub fn current() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    /// The variable's value, unless it is missing or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = match cfg!(windows) {
            true => self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value),
            false => self.0.get(name),
        };
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn has_display(&self) -> bool {
        cfg!(any(windows, target_os = "macos")) || self.get("DISPLAY").or(self.get("WAYLAND_DISPLAY")).is_some()
    }

    pub fn which(&self, command: &str) -> Option<PathBuf> {
        which::which_in_global(command, self.get("PATH")).ok()?.find(|path| path.is_absolute())
    }

    /// A command that runs in this environment and no other.
    pub fn command(&self, program: &Path) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(program);
        command.env_clear().envs(&self.0).stdin(Stdio::null());
        command
    }
}

#[derive(Debug, Clone)]
pub struct Installed {
    pub kind: BrowserKind,
    pub executable: PathBuf,
}

impl Installed {
    pub fn all(environment: &Environment) -> impl Iterator<Item = Self> {
        BrowserKind::value_variants().iter().filter_map(|&kind| Self::of_kind(kind, environment).ok())
    }

    pub fn first(environment: &Environment) -> Result<Self> {
        Self::all(environment).next().ok_or_else(|| {
            Kind::BrowserNotFound.error(
                "no browser is installed; install Chrome, Edge, Chromium, Brave or Firefox, or give an executable's path to --browser",
            )
        })
    }

    pub fn of_kind(kind: BrowserKind, environment: &Environment) -> Result<Self> {
        let on_path = kind.commands().iter().find_map(|command| environment.which(command));
        match on_path.or_else(|| kind.usual_places(environment).into_iter().find(|path| path.is_file())) {
            Some(executable) => Ok(Self { kind, executable }),
            None => fail!(BrowserNotFound, "{kind} is not installed; `browser-control list-installed` shows what is"),
        }
    }

    /// The kind follows from the nearest part of the path that names one; other forks count as Chromium.
    pub fn at(executable: &Path) -> Result<Self> {
        use BrowserKind::*;
        if !executable.is_file() {
            fail!(BrowserNotFound, "there is no executable at {}", executable.display());
        }
        let words =
            [("firefox", Firefox), ("edge", Edge), ("brave", Brave), ("chromium", Chromium), ("chrome", Chrome)];
        let kind = executable.iter().rev().take(2).find_map(|part| {
            let part = part.to_string_lossy().to_lowercase();
            words.iter().find(|(word, _)| part.contains(word)).map(|&(_, kind)| kind)
        });
        Ok(Self { kind: kind.unwrap_or(Chromium), executable: executable.into() })
    }

    pub async fn version(&self, environment: &Environment) -> Option<String> {
        let is_version = |word: &&str| word.starts_with(|first: char| first.is_ascii_digit()) && word.contains('.');
        // There, `--version` opens a window. The installer keeps each version's files in a folder named after it.
        if cfg!(windows) && self.kind.engine() == EngineKind::Chromium {
            let entries = self.executable.parent()?.read_dir().ok()?.flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            return names.filter(|name| is_version(&name.as_str())).max();
        }
        let output = environment.command(&self.executable).arg("--version").kill_on_drop(true).output();
        let output = tokio::time::timeout(Duration::from_secs(10), output).await.ok()?.ok()?;
        String::from_utf8_lossy(&output.stdout).split_whitespace().find(is_version).map(Into::into)
    }
}
