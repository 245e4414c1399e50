//! Commands about browsers as wholes, and the default one.

use std::process::ExitCode;

use clap::{Subcommand, ValueEnum};
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Shell;
use super::output::{cell, rows, table};
use super::shell::tool_call;
use crate::browser::registry::Registry;
use crate::browser::{Choice, Installed, Selector};
use crate::config::{self, Config};
use crate::error::{Result, fail};
use crate::tools::browser::lifecycle::{details, protocol};

const RUNNING_COLUMNS: &[(&str, &str)] = &[
    ("NAME", "name"),
    ("KIND", "kind"),
    ("PID", "pid"),
    ("ENGINE", "engine"),
    ("ENDPOINT", "endpoint"),
    ("PROFILE", "profile_dir"),
    ("STARTED", "started_at"),
];

#[derive(Subcommand)]
pub enum Command {
    /// List the browsers that are installed
    ListInstalled,
    /// List the running browsers that we started
    ListRunning,
    /// Start a browser that stays until it is stopped, or reuse the running one
    Start {
        /// chrome, edge, chromium, brave or firefox; or anything else that --browser takes
        kind: Option<String>,
        /// Return once its endpoint is known, without checking that it answers
        #[arg(long)]
        no_wait: bool,
        /// [default: 30]
        #[arg(long, value_name = "SECONDS")]
        wait_timeout: Option<u32>,
    },
    /// Close a browser that we started, or let go of one that we attached to
    Stop {
        /// Anything that --browser takes
        #[arg(conflicts_with = "all")]
        name: Option<String>,
        /// Every browser, and the daemon too
        #[arg(long)]
        all: bool,
    },
    /// Show the daemon, its browsers and its clients
    Status,
    /// Bring the session's tab to the front of the screen
    Show,
    /// Wait until a browser answers
    Wait {
        #[arg(long, default_value_t = 30, value_name = "SECONDS")]
        timeout: u32,
        /// Wait for it to be ready, which is also the default
        #[arg(long)]
        ready: bool,
    },
    /// List a browser's tabs
    Targets {
        /// Only those whose URL matches
        #[arg(long, value_name = "REGEX")]
        url: Option<String>,
    },
    /// Keep a setting in config.toml
    Set { key: Key, value: String },
    /// Print a setting
    Get { key: Key },
    /// Remove a setting
    Unset { key: Key },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Key {
    /// The browser to use when none is named
    Default,
}

impl Command {
    pub async fn run(self, shell: &mut Shell) -> Result<ExitCode> {
        match self {
            Self::ListInstalled => {
                let columns =
                    [("KIND", "kind"), ("VERSION", "version"), ("ENGINE", "engine"), ("EXECUTABLE", "executable")];
                shell.report(&installed(shell).await, |list| table(list, &columns))
            }
            Self::ListRunning => shell.report(&running(shell)?, |list| table(list, RUNNING_COLUMNS)),
            Self::Start { kind, no_wait, wait_timeout } => {
                shell.settings.browser = kind.or(shell.settings.browser.take());
                let browser = shell
                    .ask("shell_start", json!({"wait": !no_wait, "timeout_seconds": wait_timeout.unwrap_or(30)}))
                    .await?;
                shell.report(&browser, |browser| {
                    let reused = if browser["reused"] == true { " (reused)" } else { "" };
                    let facts = facts(browser, &["kind", "pid", "engine", "endpoint", "profile"]);
                    format!("Started {}{reused}{facts}", cell(&browser["name"]))
                })
            }
            Self::Stop { name, all } => {
                shell.settings.browser = name.or(shell.settings.browser.take());
                stop(shell, all).await
            }
            Self::Status => shell.report(&status(shell).await?, |status| {
                let daemon = status["daemon_pid"].as_u64().map_or("not running".into(), |pid| format!("pid {pid}"));
                let clients = rows(&status["clients"]).len();
                format!("daemon: {daemon}\nMCP clients: {clients}\n\n{}", table(&status["browsers"], RUNNING_COLUMNS))
            }),
            Self::Show => shell.report(&shell.ask("browser_show", json!({})).await?, |shown| {
                format!("Shown {}{}", cell(&shown["name"]), facts(shown, &["engine", "endpoint", "target_id", "note"]))
            }),
            Self::Wait { timeout, ready: _ } => {
                shell.print(tool_call("shell_wait", json!({"timeout_seconds": timeout}))).await
            }
            Self::Targets { url } => {
                let columns = [("KIND", "kind"), ("ID", "id"), ("URL", "url"), ("TITLE", "title")];
                shell.report(&shell.ask("list_targets", json!({"filter": url})).await?, |list| table(list, &columns))
            }
            Self::Get { key: Key::Default } => {
                let value = config::read::<Config>(&shell.settings.config_folder)?.default;
                let text = format!("default = {}", value.as_deref().unwrap_or("<unset>"));
                shell.report(&json!({"key": "default", "value": value}), |_| text)
            }
            Self::Set { key: Key::Default, value } => set_default(shell, Some(checked_default(shell, value)?)),
            Self::Unset { key: Key::Default } => set_default(shell, None),
        }
    }
}

pub async fn installed(shell: &Shell) -> Value {
    let environment = &shell.settings.environment;
    let describe = async |browser: Installed| {
        let (version, engine) = (browser.version(environment).await, protocol(browser.kind.engine()));
        json!({"kind": browser.kind, "executable": browser.executable, "version": version, "engine": engine})
    };
    join_all(Installed::all(environment).map(describe)).await.into()
}

fn running(shell: &Shell) -> Result<Value> {
    Ok(Registry::running(&shell.data_folder)?.iter().map(details).collect())
}

/// Starts no daemon.
pub async fn status(shell: &Shell) -> Result<Value> {
    match shell.client.daemon_is_running().await? {
        true => shell.ask("shell_status", json!({})).await,
        false => Ok(json!({"daemon_pid": null, "browsers": running(shell)?, "clients": []})),
    }
}

async fn stop(shell: &Shell, all: bool) -> Result<ExitCode> {
    let mut outcome = json!({"stopped": [], "detached": []});
    if shell.client.daemon_is_running().await? || !Registry::recorded(&shell.data_folder)?.is_empty() {
        outcome = shell.ask("shell_stop", json!({"all": all})).await?;
        if all {
            shell.client.quit(&shell.settings).await?;
        }
    }
    shell.report(&outcome, |outcome| {
        let lines = |key: &'static str| rows(&outcome[key]).iter().map(move |name| format!("{key} {}", cell(name)));
        let lines: Vec<_> = lines("stopped").chain(lines("detached")).collect();
        if lines.is_empty() { "no browser to stop".into() } else { lines.join("\n") }
    })
}

fn facts(object: &Value, keys: &[&str]) -> String {
    let known = keys.iter().filter(|&key| !object[key].is_null());
    known.map(|key| format!("\n  {:<10} {}", format!("{key}:"), cell(&object[key]))).collect()
}

/// The value to keep, which must mean the same from any folder.
fn checked_default(shell: &Shell, value: String) -> Result<String> {
    match value.parse::<Selector>()?.choice {
        Choice::Executable(path) => {
            let installed = Installed::at(&shell.settings.working_folder.join(path))?;
            Ok(installed.executable.to_string_lossy().into())
        }
        Choice::Instance(name) if Registry::running(&shell.data_folder)?.iter().all(|record| record.name != name) => {
            fail!(BrowserNotFound, "{name:?} is neither a running browser nor chrome, edge, chromium, brave or firefox")
        }
        _ => Ok(value),
    }
}

fn set_default(shell: &Shell, value: Option<String>) -> Result<ExitCode> {
    let changed = config::edit(&shell.settings.config_folder, |document| {
        let changed = document.get("default").and_then(toml_edit::Item::as_str) != value.as_deref();
        match &value {
            Some(value) => document["default"] = toml_edit::value(value),
            None => drop(document.remove("default")),
        }
        Ok(changed)
    })?;
    let text = value.as_ref().map_or("unset default".into(), |value| format!("set default = {value}"));
    shell.report(&json!({"key": "default", "value": value, "changed": changed}), |_| text)
}
