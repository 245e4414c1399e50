//! One version of one plugin. A call holds on to it, so replacing the file never disturbs a call in flight.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::OnceCell;
use wasmtime::component::InstancePre;

use super::imports::Guest;
use super::manifest::Manifest;
use super::offer::ToolDescription;
use super::runtime::Runtime;
use crate::error::{Error, Kind, Result};

type Compilation = Shared<BoxFuture<'static, Result<InstancePre<Guest>>>>;

pub struct Plugin {
    pub name: String,
    pub origin: Origin,
    /// The SHA-256 of the file, in hexadecimal.
    pub hash: String,
    pub manifest: Manifest,
    /// Starts when it is first awaited, and goes on if that caller gives up.
    compilation: Compilation,
    pub(super) descriptions: OnceCell<Result<Vec<Arc<ToolDescription>>>>,
}

#[derive(Debug, Clone)]
pub enum Origin {
    /// With the JSON descriptions of its tools, so that even a first run lists them without compiling.
    BuiltIn { tools: &'static str },
    /// `arrival` is the time of the first version of the file that the library saw.
    File { path: PathBuf, arrival: SystemTime },
}

impl Plugin {
    pub(super) fn new(
        runtime: Arc<Runtime>,
        name: String,
        origin: Origin,
        hash: String,
        manifest: Manifest,
        bytes: Cow<'static, [u8]>,
    ) -> Arc<Self> {
        let (blamed, key) = (name.clone(), hash.clone());
        let compilation = async move {
            let compiled = tokio::task::spawn_blocking(move || runtime.compile(&key, &bytes)).await;
            let compiled = compiled.unwrap_or_else(|panic| Err(panic.into()));
            compiled.map_err(|error| failure(&blamed, format_args!("cannot be loaded: {error:#}")))
        };
        let compilation = compilation.boxed().shared();
        Arc::new(Self { name, origin, hash, manifest, compilation, descriptions: OnceCell::new() })
    }

    /// The name of the plugin in a file.
    pub fn name_of(path: &Path) -> String {
        canonical_name(&path.file_stem().unwrap_or_default().to_string_lossy())
    }

    pub(super) fn compiled(&self) -> Compilation {
        self.compilation.clone()
    }

    pub(super) fn failure(&self, predicate: impl fmt::Display) -> Error {
        failure(&self.name, predicate)
    }
}

impl Origin {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::BuiltIn { .. } => None,
            Self::File { path, .. } => Some(path),
        }
    }

    pub(super) fn arrival(&self) -> Option<SystemTime> {
        match self {
            Self::BuiltIn { .. } => None,
            Self::File { arrival, .. } => Some(*arrival),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            Some(path) => path.display().fmt(f),
            None => f.write_str("built in"),
        }
    }
}

pub(super) fn failure(name: &str, predicate: impl fmt::Display) -> Error {
    Kind::PluginFailed.error(clipped(format!("plugin {name} {predicate}")))
}

/// A plugin chooses much of an error's text, but not its length.
pub(super) fn clipped(mut message: String) -> String {
    const MAX_BYTES: usize = 2000;
    if message.len() > MAX_BYTES {
        message.truncate(message.floor_char_boundary(MAX_BYTES));
        message.push('…');
    }
    message
}

/// Cargo writes the package `my-plugin` as `my_plugin.wasm`, and either spelling names it.
pub(super) fn canonical_name(name: &str) -> String {
    name.replace('_', "-")
}
