//! What a client sends with each request, so that nothing depends on who started the daemon.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Sources;
use crate::boundary::Boundary;
use crate::browser::{Environment, Profile};
use crate::process::Process;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    /// `shell:NAME`, or `mcp:` and a random id.
    pub session: String,
    pub front: Front,
    pub environment: Environment,
    pub config_folder: PathBuf,
    pub working_folder: PathBuf,
    /// The MCP client's roots, which replace the working folder.
    pub roots: Vec<PathBuf>,
    /// The value of `--browser`.
    pub browser: Option<String>,
    pub headless: bool,
    pub profile: Option<Profile>,
    pub endpoint_headers: Vec<(String, String)>,
    pub capabilities: Map<String, Value>,
    pub tools: ToolSet,
    pub plugin_folders: Vec<PathBuf>,
    pub artifacts: Artifacts,
    pub allowed_paths: Vec<PathBuf>,
    /// `None` allows every origin.
    pub boundary: Option<Boundary>,
    /// Calls are explained and not run.
    pub explain: bool,
    /// Known once [`Self::complete`] has run.
    #[serde(skip)]
    pub sources: Sources,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Front {
    /// The user's own command line.
    Shell,
    /// A recording that the user replays. Its flags were typed, but its paths were not.
    Replay,
    /// A model, through the `mcp` process.
    Mcp(Process),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Artifacts {
    /// `artifacts` in the data folder.
    #[default]
    Default,
    /// Nothing is written anywhere.
    None,
    Folder(PathBuf),
}

/// The smallest set that offers a tool. Each set includes the ones before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ToolSet {
    Core,
    #[default]
    Default,
    All,
    /// The halves of commands that run in the daemon. MCP never offers them.
    #[value(skip)]
    Shell,
}

impl Settings {
    pub fn captures(&self) -> bool {
        !matches!(self.environment.get("BROWSER_CONTROL_CAPTURE"), Some("0" | "false"))
    }
}
