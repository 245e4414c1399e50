//! What a component is and asks for, read from its bytes without compiling or running it.

use std::collections::BTreeSet;
use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use wasmparser::Parser;

use super::outline::Outline;
use crate::engine::EngineKind;

const PACKAGE: &str = "browser-control:plugin/";
/// Interface versions that start with this are compatible.
const SERIES: &str = "0.1.";

/// In the order of their reliance: the host may serve a later slot's imports by calling an earlier slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Slot {
    SnapshotSource,
    ConsoleFormatter,
    SnapshotRenderer,
    TextInput,
    Tools,
}

/// What a plugin needs a grant for. Reading the page needs none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Capability {
    /// Run JavaScript: full access to the page, its passwords and its site's login
    Script,
    /// Click and type as you
    Input,
    /// Take screenshots, and read the console and the URLs of requests
    Capture,
    /// Keep files in a folder of its own
    Files,
    /// Send the raw CDP or BiDi methods that it names
    Protocol,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Manifest {
    pub slots: BTreeSet<Slot>,
    pub engines: BTreeSet<EngineKind>,
    pub capabilities: BTreeSet<Capability>,
    pub methods: BTreeSet<String>,
    /// Empty for a component that was not built with the SDK.
    pub tools: Vec<String>,
}

impl Slot {
    /// The slots that hold one plugin for each engine.
    pub const ARMS: [Self; 4] = [Self::SnapshotSource, Self::SnapshotRenderer, Self::TextInput, Self::ConsoleFormatter];

    pub fn default_arm(self, engine: EngineKind) -> &'static str {
        match (self, engine) {
            (Self::SnapshotSource, _) => "dom-walker",
            (Self::SnapshotRenderer, _) => "compact",
            (Self::ConsoleFormatter, EngineKind::Chromium) => "console-cdp",
            (Self::ConsoleFormatter, EngineKind::Firefox) => "console-bidi",
            (Self::TextInput, EngineKind::Chromium) => "input-cdp",
            (Self::TextInput, EngineKind::Firefox) => "input-bidi",
            (Self::Tools, _) => super::settings::EMPTY,
        }
    }
}

impl Manifest {
    /// The error completes the sentence "plugin NAME …".
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        if !Parser::is_component(bytes) {
            return Err("is not a WebAssembly component; build it for the target wasm32-wasip2".into());
        }
        Self::of(&Outline::read(bytes).map_err(|error| format!("is damaged or incomplete: {}", error.message()))?)
    }

    pub(super) fn of(outline: &Outline<'_>) -> Result<Self, String> {
        let mut manifest = Self {
            slots: interfaces(&outline.exports)?,
            capabilities: interfaces(&outline.imports)?,
            ..Self::default()
        };
        if manifest.slots.is_empty() {
            return Err("exports neither tools nor a slot of browser-control".into());
        }
        for (key, value) in outline.declarations.lines().filter_map(|line| line.split_once(' ')) {
            match key {
                "tool" => manifest.tools.push(value.into()),
                "protocol" => manifest.methods.extend([value.into()]),
                "engine" => manifest.engines.extend(EngineKind::from_str(value, false)),
                _ => {}
            }
        }
        if manifest.engines.is_empty() {
            manifest.engines.extend(EngineKind::value_variants());
        }
        Ok(manifest)
    }
}

/// Those of our interfaces among `names` that `T` has a variant for.
fn interfaces<T: ValueEnum + Ord>(names: &[&str]) -> Result<BTreeSet<T>, String> {
    let mut found = BTreeSet::new();
    for name in names.iter().filter_map(|name| name.strip_prefix(PACKAGE)) {
        let (interface, version) = name.split_once('@').unwrap_or((name, "none"));
        if !version.starts_with(SERIES) {
            return Err(format!("was built for interface version {version}, but this release has {SERIES}x"));
        }
        found.extend(T::from_str(interface, false));
    }
    Ok(found)
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
