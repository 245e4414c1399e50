//! The flags that every command takes.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value};

use crate::boundary::Allowed;
use crate::browser::{Environment, Profile, Selector, check_name};
use crate::disk::{self, failed};
use crate::error::{Kind, Result};
use crate::session::{Artifacts, Front, Settings, ToolSet};

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Options for every command", about = None, long_about = None)]
pub struct Options {
    /// A kind, a running browser's name, an executable or an endpoint URL. A kind or name may end in /TAB
    #[arg(short, long, global = true, env = "BROWSER_CONTROL", hide_env_values = true)]
    pub browser: Option<String>,
    /// Each session has its own current tab [default: default]
    #[arg(long, global = true, env = "BROWSER_CONTROL_SESSION", hide_env_values = true, value_name = "NAME")]
    pub session: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Give no window to a browser that has to be started
    #[arg(long, global = true)]
    pub headless: bool,
    /// persistent (the default), isolated, or a profile's name
    #[arg(long, global = true)]
    pub profile: Option<Profile>,
    /// Reach only these origins, in a browser of the session's own: https://example.com, http://localhost:* or loopback
    #[arg(long, global = true, value_name = "ORIGIN", value_delimiter = ',')]
    pub allow_origin: Vec<Allowed>,
    /// Print the call's contract, with every default, and do not run it
    #[arg(long, global = true)]
    pub explain: bool,
    /// Where downloads and screenshots go, or `none` to write no files
    #[arg(long, global = true, value_name = "DIR|none")]
    pub artifacts: Option<PathBuf>,
    /// Another folder that tools may read and write
    #[arg(long, global = true, value_name = "DIR")]
    pub allow_path: Vec<PathBuf>,
    /// Another folder of plugins
    #[arg(long, global = true, value_name = "DIR")]
    pub plugin_dir: Vec<PathBuf>,
    /// A header for a remote browser's endpoint
    #[arg(long, global = true, env = "BROWSER_CONTROL_ENDPOINT_HEADERS", hide_env_values = true)]
    #[arg(value_name = "NAME: VALUE", value_delimiter = '\n')]
    pub endpoint_header: Vec<String>,
    /// The capabilities to ask of a WebDriver endpoint
    #[arg(long, global = true, env = "BROWSER_CONTROL_CAPABILITIES", hide_env_values = true)]
    #[arg(value_name = "JSON", value_parser = object)]
    pub capabilities: Option<Map<String, Value>>,
}

/// The program with these flags and no commands.
pub fn root() -> clap::Command {
    Options::augment_args(clap::Command::new("browser-control"))
}

impl Options {
    pub fn into_settings(self) -> Result<Settings> {
        let working_folder = std::env::current_dir().map_err(failed("find", "the working folder".as_ref()))?;
        let absolute = |paths: Vec<PathBuf>| paths.into_iter().map(|path| working_folder.join(path)).collect();
        let session = self.session.filter(|name| !name.is_empty()).unwrap_or_else(|| "default".into());
        check_name("session", &session)?;
        let browser = self.browser.filter(|text| !text.is_empty());
        browser.as_deref().map(str::parse::<Selector>).transpose()?;
        let headers = self.endpoint_header.iter().filter(|line| !line.trim().is_empty());
        Ok(Settings {
            session: format!("shell:{session}"),
            front: Front::Shell,
            environment: Environment::current(),
            config_folder: disk::config_folder()?,
            roots: Vec::new(),
            browser,
            headless: self.headless,
            profile: self.profile,
            endpoint_headers: headers.map(|line| header(line)).collect::<Result<_>>()?,
            capabilities: self.capabilities.unwrap_or_default(),
            tools: ToolSet::Shell,
            plugin_folders: absolute(self.plugin_dir),
            artifacts: self.artifacts.map(|word| Artifacts::named(&word, &working_folder)).unwrap_or_default(),
            boundary: (!self.allow_origin.is_empty()).then(|| self.allow_origin.into_iter().collect()),
            explain: self.explain,
            sources: Default::default(),
            allowed_paths: absolute(self.allow_path),
            working_folder,
        })
    }
}

/// The error does not repeat the line, which may hold a credential.
pub fn header(line: &str) -> Result<(String, String)> {
    let (name, value) =
        line.split_once(':').ok_or_else(|| Kind::InvalidArgument.error("write a header as \"Name: value\""))?;
    Ok((name.trim().into(), value.trim().into()))
}

fn object(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}
