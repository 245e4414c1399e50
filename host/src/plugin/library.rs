//! Every plugin that the process has seen: the embedded ones, and the files in its sessions' folders.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::Inventory;
use super::cache::Cache;
use super::component::{Origin, Plugin, failure};
use super::manifest::Manifest;
use super::outline::Outline;
use super::runtime::Runtime;
use super::settings::{self, Settings};
use super::watch::Watcher;
use crate::disk;
use crate::error::{Error, Result};

const MAX_FILE_BYTES: u64 = 128 << 20;

struct BuiltIn {
    name: &'static str,
    hash: &'static str,
    bytes: &'static [u8],
    tools: &'static str,
    outline: fn() -> Outline<'static>,
}

const BUILT_INS: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/built_ins.rs"));

pub struct Library {
    /// The default plugin folder.
    pub installed: PathBuf,
    pub config_folder: PathBuf,
    /// Holds a folder for each plugin that is granted `files`.
    pub(super) files: PathBuf,
    pub(super) runtime: Arc<Runtime>,
    pub(super) watcher: Watcher,
    builtins: OnceLock<Vec<Arc<Plugin>>>,
    folders: Mutex<HashMap<PathBuf, HashMap<PathBuf, Seen>>>,
}

struct Seen {
    stamp: (u64, SystemTime),
    /// The last version that could be read, which goes on serving while its successor is half written.
    plugin: Option<Arc<Plugin>>,
    problem: Option<Error>,
}

impl Library {
    /// Costs nothing until a plugin is needed. Compiled code is kept in `plugin-cache` in the data folder; several
    /// processes can share that folder.
    pub fn new(config_folder: &Path, data_folder: &Path) -> Arc<Self> {
        Arc::new(Self {
            installed: config_folder.join("plugins"),
            config_folder: config_folder.into(),
            files: data_folder.join("plugin-files"),
            runtime: Arc::new(Runtime::new(Cache::new(data_folder.join("plugin-cache")))),
            watcher: Watcher::default(),
            builtins: OnceLock::new(),
            folders: Mutex::default(),
        })
    }

    pub(super) fn builtins(&self) -> &[Arc<Plugin>] {
        let load = |&BuiltIn { name, hash, bytes, tools, outline }: &BuiltIn| {
            let manifest = Manifest::of(&outline()).expect("the build embeds only plugins");
            Plugin::new(
                self.runtime.clone(),
                name.into(),
                Origin::BuiltIn { tools },
                hash.into(),
                manifest,
                bytes.into(),
            )
        };
        self.builtins.get_or_init(|| BUILT_INS.iter().map(load).collect())
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::read(&self.config_folder)
    }

    /// Reads a plugin file, wherever it is, and gives its bytes too. Compiles and runs nothing.
    pub fn open(&self, path: &Path) -> Result<(Arc<Plugin>, Vec<u8>)> {
        let bytes = read(path)?;
        Ok((self.load(path, bytes.clone(), SystemTime::now())?, bytes))
    }

    fn load(&self, path: &Path, bytes: Vec<u8>, arrival: SystemTime) -> Result<Arc<Plugin>> {
        let name = Plugin::name_of(path);
        if is_reserved(&name) {
            return Err(failure(&name, format_args!("has a built-in name; rename {}", path.display())));
        }
        let hash = disk::hex(&Sha256::digest(&bytes));
        let manifest = Manifest::read(&bytes).map_err(|why| failure(&name, why))?;
        Ok(Plugin::new(
            self.runtime.clone(),
            name,
            Origin::File { path: path.into(), arrival },
            hash,
            manifest,
            bytes.into(),
        ))
    }

    /// Adds a folder's plugins to an inventory. Only files that changed are read.
    pub(super) fn scan(&self, folder: &Path, inventory: &mut Inventory) {
        let mut folders = self.folders.lock();
        let mut before = folders.remove(folder).unwrap_or_default();
        for (path, stamp) in plugin_files(folder) {
            let seen = match before.remove(&path) {
                Some(seen) if seen.stamp == stamp => seen,
                outdated => self.reload(&path, stamp, outdated.and_then(|seen| seen.plugin)),
            };
            let name = Plugin::name_of(&path);
            inventory.problems.extend(seen.problem.clone().map(|problem| (name.clone(), problem)));
            if let Some(plugin) = &seen.plugin {
                match inventory.plugins.iter().find(|other| other.name == name) {
                    None => inventory.plugins.push(plugin.clone()),
                    Some(other) => {
                        let hidden = failure(&name, format_args!("at {} is hidden by {}", plugin.origin, other.origin));
                        inventory.problems.push((name, hidden));
                    }
                }
            }
            folders.entry(folder.into()).or_default().insert(path, seen);
        }
    }

    fn reload(&self, path: &Path, stamp: (u64, SystemTime), previous: Option<Arc<Plugin>>) -> Seen {
        let arrival = previous.as_ref().and_then(|plugin| plugin.origin.arrival()).unwrap_or(stamp.1);
        match read(path).and_then(|bytes| self.load(path, bytes, arrival)) {
            Ok(plugin) => Seen { stamp, plugin: Some(plugin), problem: None },
            Err(problem) => Seen { stamp, plugin: previous, problem: Some(problem) },
        }
    }
}

/// A file cannot have these names, so that it never replaces a built-in by merely being there.
pub(super) fn is_reserved(name: &str) -> bool {
    [settings::EMPTY, settings::DEFAULT].contains(&name) || BUILT_INS.iter().any(|built_in| built_in.name == name)
}

/// The visible `.wasm` files of a folder by name, each with its length and time.
pub(super) fn plugin_files(folder: &Path) -> Vec<(PathBuf, (u64, SystemTime))> {
    let stamped = |entry: fs::DirEntry| {
        let path = entry.path();
        if path.extension()? != "wasm" || entry.file_name().as_encoded_bytes().starts_with(b".") {
            return None;
        }
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some((path, (metadata.len(), metadata.modified().ok()?)))
    };
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(stamped).collect();
    files.sort();
    files
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |why: &dyn std::fmt::Display| {
        failure(&Plugin::name_of(path), format_args!("cannot be read from {}: {why}", path.display()))
    };
    let metadata = fs::metadata(path).map_err(|error| unreadable(&error))?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(unreadable(&format_args!("a plugin is a file of at most {} MiB", MAX_FILE_BYTES >> 20)));
    }
    fs::read(path).map_err(|error| unreadable(&error))
}
