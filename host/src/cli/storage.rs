//! The `storage` commands, on the storage plugin's tools.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::shell::tool_call;
use super::{Shell, output};
use crate::error::{Result, fail};

#[derive(Subcommand)]
pub enum Command {
    /// Print a value as a JSON string, or null. With --key-regex, print the first match's value bare
    Get {
        #[arg(required_unless_present = "key_regex", conflicts_with = "key_regex")]
        key: Option<String>,
        #[command(flatten)]
        reading: Reading,
    },
    /// Write a value
    Set {
        key: String,
        #[arg(allow_negative_numbers = true)]
        value: String,
        #[command(flatten)]
        store: Store,
    },
    /// Print each key, a tab and its value
    List(Reading),
}

#[derive(Args)]
pub struct Store {
    /// [default: local]
    #[arg(long, value_parser = ["local", "session"])]
    namespace: Option<String>,
    /// The tab whose URL matches this regex
    #[arg(long)]
    target: Option<String>,
}

#[derive(Args)]
pub struct Reading {
    /// Only keys that match; `get` takes the first
    #[arg(long, value_name = "REGEX")]
    key_regex: Option<String>,
    /// Reload first if the page is older, as in 10m
    #[arg(long)]
    max_age: Option<String>,
    #[command(flatten)]
    store: Store,
}

impl Command {
    pub async fn run(self, shell: &Shell) -> Result<ExitCode> {
        match self {
            Self::Get { key: None, reading } => {
                let items: Value = shell.ask("browser_storage_list", reading.arguments(shell)?).await?;
                let Some(value) = items[0]["value"].as_str() else {
                    fail!(NotFound, "no key matches; see `storage list`")
                };
                shell.report(&items[0], |_| value.into())
            }
            Self::Get { key, reading } => {
                let mut arguments = reading.arguments(shell)?;
                arguments["key"] = json!(key);
                let item: Value = shell.ask("browser_storage_get", arguments).await?;
                // As in 1.3.0, whose scripts unwrap it twice under --json.
                shell.report(&item["value"].to_string().into(), |_| item["value"].to_string())
            }
            Self::Set { key, value, store } => {
                let mut arguments = store.arguments(shell)?;
                (arguments["key"], arguments["value"]) = (key.into(), value.into());
                let written = shell.ask("browser_storage_set", arguments).await?;
                if shell.json { output::json(&written) } else { Ok(ExitCode::SUCCESS) }
            }
            Self::List(reading) => shell.print(tool_call("browser_storage_list", reading.arguments(shell)?)).await,
        }
    }
}

impl Store {
    fn arguments(self, shell: &Shell) -> Result<Value> {
        Ok(json!({"namespace": self.namespace, "target": self.target, "tab": shell.tab()?}))
    }
}

impl Reading {
    fn arguments(self, shell: &Shell) -> Result<Value> {
        let mut arguments = self.store.arguments(shell)?;
        (arguments["key_regex"], arguments["max_age"]) = (json!(self.key_regex), json!(self.max_age));
        Ok(arguments)
    }
}
