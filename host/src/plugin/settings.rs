//! The `[plugins]` table of `config.toml`: which arm fills each slot, and what each file is granted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::component::Plugin;
use super::manifest::{Capability, Slot};
use crate::config;
use crate::engine::EngineKind;
use crate::error::{Result, fail};

/// The arm name that empties a slot.
pub const EMPTY: &str = "none";
/// The arm name that gives a slot back to its built-in.
pub const DEFAULT: &str = "default";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// A plugin's name, by engine and then by slot or built-in tool.
    pub arms: BTreeMap<EngineKind, BTreeMap<String, String>>,
    /// By plugin name.
    pub grants: BTreeMap<String, Grant>,
}

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Grant {
    /// The grant holds only for the file with this hash.
    pub sha256: String,
    #[serde(default)]
    pub capabilities: BTreeSet<Capability>,
    /// The raw methods that `protocol` may send.
    #[serde(default)]
    pub methods: BTreeSet<String>,
}

impl Settings {
    pub(super) fn read(config_folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Config {
            #[serde(default)]
            plugins: Settings,
        }
        Ok(config::read::<Config>(config_folder)?.plugins)
    }

    /// What the user chose in place of a slot's or a built-in tool's own plugin.
    pub fn choice(&self, place: &str, engine: EngineKind) -> Option<&str> {
        self.arms.get(&engine)?.get(place).map(String::as_str).filter(|&name| name != DEFAULT)
    }

    pub fn arm(&self, slot: Slot, engine: EngineKind) -> &str {
        self.choice(&slot.to_string(), engine).unwrap_or(slot.default_arm(engine))
    }

    /// The plugin's grant, if it covers every capability that the plugin imports.
    pub fn grant_for(&self, plugin: &Plugin) -> Result<Grant> {
        let Plugin { name, hash, manifest, origin, .. } = plugin;
        if origin.path().is_none() {
            let (capabilities, methods) = (manifest.capabilities.clone(), manifest.methods.clone());
            return Ok(Grant { sha256: hash.clone(), capabilities, methods });
        }
        let recorded = self.grants.get(name);
        let grant = recorded.filter(|grant| grant.sha256.eq_ignore_ascii_case(hash)).cloned();
        let changed = if recorded.is_some() && grant.is_none() { " since the file changed" } else { "" };
        let grant = grant.unwrap_or_default();
        if !manifest.capabilities.is_subset(&grant.capabilities) {
            let needed = manifest.capabilities.iter().map(Capability::to_string).collect::<Vec<_>>().join(",");
            fail!(
                PolicyDenied,
                "plugin {name} needs {needed}, which has not been granted{changed}; the user can run \
                 `browser-control plugin install {origin} --grant {needed}`"
            );
        }
        Ok(grant)
    }
}

/// Chooses the plugin for a slot or a built-in tool.
pub fn choose(config: &mut DocumentMut, engine: EngineKind, place: &str, name: &str) -> Result<()> {
    let choices = table(config, &["arms", &engine.to_string()])?;
    match name {
        DEFAULT => choices.remove(place),
        _ => choices.insert(place, value(name)),
    };
    Ok(())
}

/// Replaces a plugin's grant. One with no capabilities leaves no trace.
pub fn grant(config: &mut DocumentMut, name: &str, grant: &Grant) -> Result<()> {
    table(config, &["grants"])?.remove(name);
    if !grant.capabilities.is_empty() {
        let entry = table(config, &["grants", name])?;
        entry.insert("sha256", value(&grant.sha256));
        entry.insert("capabilities", value(Array::from_iter(grant.capabilities.iter().map(Capability::to_string))));
        if !grant.methods.is_empty() {
            entry.insert("methods", value(Array::from_iter(&grant.methods)));
        }
    }
    Ok(())
}

/// A table below `[plugins]`, made if it is missing. An empty one is not written.
fn table<'a>(config: &'a mut DocumentMut, path: &[&str]) -> Result<&'a mut dyn TableLike> {
    let mut table: &mut dyn TableLike = config.as_table_mut();
    for key in ["plugins"].iter().chain(path) {
        let mut empty = Table::new();
        empty.set_implicit(true);
        if !table.contains_key(key) {
            table.insert(key, Item::Table(empty));
        }
        let Some(inner) = table.get_mut(key).and_then(Item::as_table_like_mut) else {
            fail!(FileError, "{key} in config.toml is not a table; correct or delete it");
        };
        table = inner;
    }
    Ok(table)
}
