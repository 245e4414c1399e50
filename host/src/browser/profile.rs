//! Which profile a browser runs on, and whether another program has it open.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::{BrowserKind, check_name};
use crate::error::{Error, Result, fail};
use crate::process::Process;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    #[default]
    Persistent,
    /// Made for one session and deleted with it.
    Isolated,
    Named(String),
}

impl FromStr for Profile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "persistent" => Ok(Self::Persistent),
            "isolated" => Ok(Self::Isolated),
            name => check_name("profile", name).map(|()| Self::Named(name.into())),
        }
    }
}

impl std::fmt::Display for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Persistent => "persistent",
            Self::Isolated => "isolated",
            Self::Named(name) => name,
        })
    }
}

impl Profile {
    /// The folder of a profile that lasts.
    pub fn folder(&self, config_folder: &Path, kind: BrowserKind) -> Option<PathBuf> {
        let name = match self {
            Self::Persistent => "default",
            Self::Named(name) => name,
            Self::Isolated => return None,
        };
        Some(config_folder.join("profiles").join(kind.to_string()).join(name))
    }
}

/// Refuses a profile that a running browser has locked. A second launch would only open a window in that one.
pub(super) fn check_free(folder: &Path) -> Result<()> {
    // Chromium links `SingletonLock` to `HOST-PID`; Firefox links `lock` to `ADDRESS:+PID`.
    let holder = ["SingletonLock", "lock"].iter().find_map(|name| {
        let link = folder.join(name);
        let process = Process::find(link.read_link().ok()?.to_str()?.rsplit(['-', '+', ':']).next()?.parse().ok()?)?;
        let locked_at = link.symlink_metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs();
        // A process younger than the lock has only inherited the id.
        (process.start_time()? <= locked_at + 1).then_some(process.pid)
    });
    if let Some(pid) = holder {
        let folder = folder.display();
        fail!(ProfileInUse, "process {pid} has {folder} open; close that browser, or choose another --profile");
    }
    Ok(())
}
