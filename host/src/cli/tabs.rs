//! The `tab` commands.

use std::process::ExitCode;

use clap::{Subcommand, ValueEnum};
use serde_json::{Value, json};

use super::Shell;
use super::output::{cell, rows};
use super::shell::tool_call;
use crate::browser::registry;
use crate::error::{Result, fail};

#[derive(Subcommand)]
pub enum Command {
    /// Open a named tab, or reuse the one with that name, and make it the session's current tab
    Open {
        /// Without a name, one is made up
        #[arg(value_name = "BROWSER[/NAME]")]
        place: String,
        /// Loaded unless the tab is already there
        url: Option<String>,
    },
    /// List the named tabs
    List {
        #[arg(value_name = "BROWSER")]
        place: Option<String>,
        /// The tabs without a name too
        #[arg(long)]
        all: bool,
    },
    /// Give a name to an open tab
    Adopt {
        #[arg(value_name = "BROWSER/NAME")]
        place: String,
        /// From `targets`
        target_id: String,
    },
    /// Keep a tab's timers and animation running as if it were in front
    Foreground {
        /// Without a name, `off` releases every tab and `on` holds the current one
        #[arg(value_name = "BROWSER[/NAME]")]
        place: String,
        #[arg(value_enum, default_value = "on")]
        state: State,
        /// [default: 1h]
        #[arg(long)]
        timeout: Option<String>,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum State {
    On,
    Off,
}

impl Command {
    pub async fn run(self, shell: &mut Shell) -> Result<ExitCode> {
        let place = match &self {
            Self::Open { place, .. } | Self::Adopt { place, .. } | Self::Foreground { place, .. } => {
                Some(place.clone())
            }
            Self::List { place, .. } => place.clone(),
        };
        shell.settings.browser = place.or(shell.settings.browser.take());
        let tab = shell.tab()?;
        let call = match self {
            Self::Open { url, .. } => tool_call("shell_tab_open", json!({"tab": tab, "url": url})),
            Self::Adopt { .. } if tab.is_none() => fail!(InvalidArgument, "give the tab's new name as BROWSER/NAME"),
            Self::Adopt { target_id, .. } => tool_call("shell_tab_adopt", json!({"tab": tab, "target_id": target_id})),
            Self::Foreground { state, timeout, .. } => {
                let (enabled, all) = (state == State::On, state == State::Off && tab.is_none());
                tool_call(
                    "browser_tab_foreground",
                    json!({"tab": tab, "enabled": enabled, "all": all.then_some(true), "timeout": timeout}),
                )
            }
            Self::List { all, .. } => {
                return shell.report(&shell.ask("shell_tab_list", json!({"all": all})).await?, listing);
            }
        };
        shell.print(call).await
    }
}

fn listing(tabs: &Value) -> String {
    let line = |tab: &Value| {
        let idle =
            json!(tab["last_used_at_epoch_s"].as_u64().map(|used| (registry::now() / 1000).saturating_sub(used)));
        let foreground = json!((tab["foreground"] == true).then_some("on"));
        format!("\n{}", [&tab["name"], &tab["owner"], &idle, &foreground, &tab["url"]].map(cell).join("\t"))
    };
    format!("NAME\tOWNER\tIDLE_S\tFOREGROUND\tURL{}", rows(tabs).iter().map(line).collect::<String>())
}
