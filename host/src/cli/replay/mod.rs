//! The `replay` command: runs a recording, compares two browsers on it, or exports it.

mod compare;
mod report;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Args;
use serde::Deserialize;
use serde_json::json;

use super::shell::{Shell, tool_call};
use crate::daemon::ToolCall;
use crate::disk::failed;
use crate::error::{Kind, Result, fail};
use crate::session::Front;
use crate::session::recording::{Script, Step};
use crate::tools::record::playwright;

/// How long a popup may take to appear, and how often we look for it.
const POPUP_PATIENCE: Duration = Duration::from_secs(5);
const LOOK_AGAIN: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Command {
    /// A recording, as `record stop FILE.json` writes it
    file: String,
    /// Run it in two fresh browsers, such as chromium,firefox, and report the first step at which they differ
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    engines: Vec<String>,
    /// Where the HTML report goes [default: the artifact folder]
    #[arg(long, requires = "engines", value_name = "FILE")]
    report: Option<String>,
    /// Write it as a Playwright test, and run nothing
    #[arg(long, conflicts_with = "engines", value_name = "FILE")]
    export: Option<String>,
}

impl Command {
    pub async fn run(self, shell: &Shell) -> Result<ExitCode> {
        let script = Script::parse(&std::fs::read_to_string(&self.file).map_err(failed("read", self.file.as_ref()))?)?;
        let identity = |path: &str| std::fs::canonicalize(path).ok();
        if self.export.iter().chain(&self.report).any(|output| identity(output) == identity(&self.file)) {
            fail!(InvalidArgument, "that would overwrite the recording; name another file");
        }
        if let Some(path) = &self.export {
            let path = shell.files(path)?.write(path, playwright::test(&script)?.as_bytes(), false)?;
            return shell.report(&json!({"path": path}), |_| format!("wrote {}", path.display()));
        }
        if let Some(name) = script.secrets().find(|name| std::env::var(name).is_err()) {
            fail!(InvalidArgument, "the recording types a secret; set {name} to it");
        }
        if !self.engines.is_empty() {
            return compare::run(shell, &script, &self.engines, self.report.as_deref()).await;
        }

        let mut replaying = shell.clone();
        replaying.settings.front = Front::Replay;
        let (mut player, total) = (Player::new(replaying).await?, script.steps.len());
        let mut replies = Vec::new();
        for (number, step) in (1..).zip(&script.steps) {
            let failed =
                |error: crate::error::Error| error.kind.error(format!("step {number} of {total}: {}", error.message));
            replies.push(player.play(step).await.map_err(failed)?);
        }
        let line = |(number, step): (usize, &Step)| format!("{number}. {step}\n");
        let steps: String = (1..).zip(&script.steps).map(line).collect();
        shell.report(&json!({"replies": replies}), |_| format!("{steps}replayed {total} steps"))
    }
}

/// Plays steps in one session.
struct Player {
    shell: Shell,
    /// The id of each of the recording's tabs so far.
    tabs: Vec<String>,
    current: usize,
    /// Tabs that were there before, which cannot be the recording's popups.
    earlier: Vec<String>,
}

#[derive(Deserialize)]
struct Tab {
    target_id: String,
    active: bool,
}

impl Player {
    async fn new(shell: Shell) -> Result<Self> {
        let mut player = Self { shell, tabs: Vec::new(), current: 0, earlier: Vec::new() };
        player.earlier = player.open_tabs().await?.into_iter().map(|tab| tab.target_id).collect();
        Ok(player)
    }

    async fn play(&mut self, step: &Step) -> Result<String> {
        if step.tab != self.current {
            self.enter_tab(step).await?;
        }
        let mut arguments = step.arguments.clone();
        if let Some(name) = &step.secret {
            arguments.insert("text".into(), std::env::var(name).unwrap_or_default().into());
        }
        let call =
            ToolCall { name: step.tool.clone(), arguments, secret: step.secret.is_some(), ..ToolCall::default() };
        let reply = self.shell.call(call).await?.text;
        if self.tabs.is_empty() {
            self.tabs.extend(self.open_tabs().await?.into_iter().find(|tab| tab.active).map(|tab| tab.target_id));
        }
        Ok(reply)
    }

    async fn enter_tab(&mut self, step: &Step) -> Result<()> {
        if step.tab == self.tabs.len() {
            let id = match step.text("url") {
                Some(_) => self.shell.ask::<Tab>("tab_new", json!({})).await?.target_id,
                None => self.popup().await?,
            };
            self.tabs.push(id);
        }
        self.current = step.tab;
        self.shell.call(tool_call("tab_select", json!({"target_id": self.tabs.get(step.tab)}))).await.map(drop)
    }

    async fn popup(&self) -> Result<String> {
        let started = Instant::now();
        while started.elapsed() < POPUP_PATIENCE {
            let mut ids = self.open_tabs().await?.into_iter().map(|tab| tab.target_id);
            if let Some(id) = ids.find(|id| !self.earlier.contains(id) && !self.tabs.contains(id)) {
                return Ok(id);
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        Err(Kind::TabNotFound.error("the popup that this step is in did not open"))
    }

    async fn open_tabs(&self) -> Result<Vec<Tab>> {
        self.shell.ask("tab_list", json!({})).await
    }
}
