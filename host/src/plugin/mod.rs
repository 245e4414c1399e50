//! Finds, compiles, grants and runs WebAssembly components.
//!
//! A process has one [`Library`], which compiles each file once. Each session has a [`Plugins`] view of it, which
//! adds the session's plugin folders. A view looks at its folders and at `config.toml` whenever it is asked for
//! anything, so no call ever depends on a file watcher having caught up.

mod arms;
mod bindings;
mod cache;
pub mod compiler;
mod component;
mod files;
mod imports;
mod library;
mod manifest;
mod offer;
mod outline;
mod runtime;
pub mod scaffold;
pub mod settings;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;

pub use component::{Origin, Plugin};
pub use library::Library;
pub use manifest::{Capability, Manifest, Slot};
pub use offer::{Offer, PluginTool, ToolDescription, ToolEffect, ToolReply};
use settings::{Grant, Settings};
pub use watch::Changes;

use crate::engine::EngineKind;
use crate::error::{Error, Kind, Result, fail};

/// The plugins that one session sees. It implements [`crate::page::Arms`]; `tools::plugin` makes tools of the rest.
#[derive(Clone)]
pub struct Plugins {
    library: Arc<Library>,
    folders: Arc<[PathBuf]>,
}

/// The plugins at one moment: the built-ins, then files in the order of their arrival.
pub struct Inventory {
    pub plugins: Vec<Arc<Plugin>>,
    /// Files that cannot be used, by plugin name.
    pub problems: Vec<(String, Error)>,
}

/// A plugin with what the user has granted it.
#[derive(Clone)]
struct Granted {
    plugin: Arc<Plugin>,
    grant: Grant,
}

impl Plugins {
    /// `folders` are the absolute paths given with `--plugin-dir`. They come before the default folder.
    pub fn new(library: Arc<Library>, mut folders: Vec<PathBuf>) -> Self {
        if !folders.contains(&library.installed) {
            folders.push(library.installed.clone());
        }
        Self { library, folders: folders.into() }
    }

    pub fn library(&self) -> &Library {
        &self.library
    }

    /// Compiles an engine's arms, or loads them from the cache. Await it beside a browser's launch, so that no
    /// call's deadline pays for it. Whatever fails here fails again, with its cause, in the call that needs it.
    pub async fn warm_up(&self, engine: EngineKind) {
        let arms = Slot::ARMS.into_iter().filter_map(|slot| self.arm(slot, engine).ok());
        futures_util::future::join_all(arms.map(|arm| arm.plugin.compiled())).await;
    }

    /// Tells when the tools may have changed, for `tools/list_changed`.
    pub fn changes(&self) -> Changes {
        self.library.watcher.subscribe(self.folders.clone())
    }

    pub fn inventory(&self) -> Inventory {
        let mut inventory = Inventory { plugins: self.library.builtins().to_vec(), problems: Vec::new() };
        for folder in self.folders.iter() {
            self.library.scan(folder, &mut inventory);
        }
        inventory.plugins.sort_by_key(|plugin| plugin.origin.arrival());
        inventory
    }

    pub fn named(&self, name: &str) -> Result<Arc<Plugin>> {
        let name = component::canonical_name(name);
        if let Some(builtin) = self.library.builtins().iter().find(|plugin| plugin.name == name) {
            return Ok(builtin.clone());
        }
        let Inventory { plugins, problems } = self.inventory();
        let found = plugins.into_iter().find(|plugin| plugin.name == name);
        found.ok_or_else(|| match problems.into_iter().find(|(broken, _)| *broken == name) {
            Some((_, problem)) => problem,
            None => Kind::PluginFailed.error(format!("no plugin folder has a plugin {name}; see `plugin list`")),
        })
    }

    /// The files in the plugin folders that have this name, usable or not.
    pub fn files_named(&self, name: &str) -> Vec<PathBuf> {
        let files = self.folders.iter().flat_map(|folder| library::plugin_files(folder)).map(|(path, _)| path);
        files.filter(|path| Plugin::name_of(path) == component::canonical_name(name)).collect()
    }

    /// Fails unless a plugin compiles, links and describes its tools, which it gives.
    pub async fn verify(&self, plugin: &Plugin) -> Result<Vec<Arc<ToolDescription>>> {
        plugin.compiled().await?;
        self.describe(plugin).await
    }

    /// All that needs the user's attention: what an offer left out, missing grants, and slots that cannot work.
    pub fn problems(&self, offer: Offer) -> Vec<Error> {
        let ungranted =
            |plugin: Arc<Plugin>| self.library.settings().and_then(|settings| settings.grant_for(&plugin)).err();
        let engines = [EngineKind::Chromium, EngineKind::Firefox];
        let arms = Slot::ARMS.into_iter().flat_map(|slot| engines.map(|engine| self.arm(slot, engine).err()));
        let mut problems: Vec<_> = offer.problems.into_iter().map(|(_, problem)| problem).collect();
        for problem in self.inventory().plugins.into_iter().map(ungranted).chain(arms).flatten() {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
        problems
    }

    /// The plugin that fills a slot, or why none can.
    pub fn arm_for(&self, slot: Slot, engine: EngineKind) -> Result<Arc<Plugin>> {
        self.arm(slot, engine).map(|arm| arm.plugin)
    }

    fn arm(&self, slot: Slot, engine: EngineKind) -> Result<Granted> {
        let settings = self.library.settings()?;
        let restore = |why: &str| format!("{why}; `plugin use {slot} default --engine {engine}` restores the built-in");
        let name = settings.arm(slot, engine);
        if name == settings::EMPTY {
            fail!(PluginFailed, "{}", restore(&format!("the {slot} slot is empty")));
        }
        let plugin = self.named(name).map_err(|error| error.kind.error(restore(&error.message)))?;
        Granted::new(plugin, slot, engine, &settings)
    }

    /// Fails unless the plugin can serve in this slot on this engine, with the grants that it has now.
    pub fn check_fit(&self, plugin: &Arc<Plugin>, slot: Slot, engine: EngineKind) -> Result<()> {
        Granted::new(plugin.clone(), slot, engine, &self.library.settings()?).map(drop)
    }
}

impl Granted {
    fn new(plugin: Arc<Plugin>, slot: Slot, engine: EngineKind, settings: &Settings) -> Result<Self> {
        let Plugin { name, manifest, .. } = &*plugin;
        if !manifest.slots.contains(&slot) {
            fail!(PluginFailed, "plugin {name} does not export {slot}; see `plugin inspect {name}`");
        }
        if !manifest.engines.contains(&engine) {
            fail!(EngineUnsupported, "plugin {name} does not work on {engine}");
        }
        let grant = settings.grant_for(&plugin)?;
        Ok(Self { plugin, grant })
    }
}
