//! What a command works with: its settings, and the way to the daemon.

use std::ffi::OsString;
use std::io::{IsTerminal, stderr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::options::Options;
use super::output;
use crate::browser::Selector;
use crate::config::{self, Config};
use crate::daemon::{Client, Outcome, ToolCall};
use crate::disk::{self, failed};
use crate::error::{Kind, Result, fail};
use crate::plugin::{Library, Plugins};
use crate::session::{Files, Settings};
use crate::tools::definition::Tool;

#[derive(Clone)]
pub struct Shell {
    pub settings: Settings,
    pub data_folder: PathBuf,
    pub client: Client,
    pub json: bool,
    /// While set, a call is put here in place of being made.
    pub held: Option<Arc<std::sync::OnceLock<ToolCall>>>,
}

impl Shell {
    pub fn new(options: Options) -> Result<Self> {
        let data_folder = disk::data_folder()?;
        Ok(Self {
            json: options.json,
            held: None,
            settings: options.into_settings()?,
            client: Client::new(&data_folder),
            data_folder,
        })
    }

    /// Enough to find a plugin's tool, without which the rest of its arguments cannot be parsed.
    pub fn for_lookup(arguments: &[OsString]) -> Result<Self> {
        let joined =
            arguments.iter().filter_map(|word| word.to_str()?.strip_prefix("--plugin-dir=").map(PathBuf::from));
        let apart = arguments.windows(2).filter(|pair| pair[0] == "--plugin-dir").map(|pair| PathBuf::from(&pair[1]));
        Self::new(Options { plugin_dir: apart.chain(joined).collect(), ..Options::default() })
    }

    /// The plugins as this process sees them, with no daemon.
    pub fn plugins(&self) -> Plugins {
        Plugins::new(
            Library::new(&self.settings.config_folder, &self.data_folder),
            self.settings.plugin_folders.clone(),
        )
    }

    /// The name after `/` in `--browser`, or in the configured default.
    pub fn tab(&self) -> Result<Option<String>> {
        let text = match &self.settings.browser {
            Some(text) => Some(text.clone()),
            None => config::read::<Config>(&self.settings.config_folder)?.default,
        };
        Ok(text.map(|text| text.parse::<Selector>()).transpose()?.and_then(|selector| selector.tab))
    }

    /// Passes that name on, to a tool that works on a page.
    pub fn with_tab(&self, tool: &Tool, mut call: ToolCall) -> Result<ToolCall> {
        if let Some(tab) = self.tab()?.filter(|_| tool.properties().any(|(name, _)| name == "tab")) {
            let given = call.arguments.entry("tab").or_insert(tab.as_str().into());
            if *given != tab {
                fail!(InvalidArgument, "--browser names the tab {tab:?}, and --tab names {given}");
            }
        }
        Ok(call)
    }

    /// Ctrl-C ends this process, which closes the connection and so cancels the call.
    pub async fn call(&self, call: ToolCall) -> Result<Outcome> {
        if let Some(held) = &self.held {
            held.get_or_init(|| call);
            fail!(Cancelled, "the call was held back");
        }
        let mut spinner = None;
        let show = |report: String| {
            if stderr().is_terminal() {
                let spinner =
                    spinner.get_or_insert_with(|| ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
                spinner.set_message(report);
                spinner.enable_steady_tick(Duration::from_millis(100));
            }
        };
        let name = call.name.clone();
        let outcome = self.client.call(&self.settings, call, show).await;
        tracing::info!(tool = name, failure = outcome.as_ref().err().map(|error| error.kind.to_string()));
        outcome
    }

    /// The data of a tool's reply.
    pub async fn ask<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<T> {
        let Outcome { data, note, .. } = self.call(ToolCall { wants_data: true, ..tool_call(tool, arguments) }).await?;
        note.iter().for_each(|note| eprintln!("{note}"));
        serde_json::from_str(data.as_deref().unwrap_or("null"))
            .map_err(|cause| Kind::DaemonFailed.error(format!("{tool} gave an unexpected reply: {cause}")))
    }

    /// Calls a tool and prints its reply, as text or as JSON.
    pub async fn print(&self, call: ToolCall) -> Result<ExitCode> {
        let is_eval = call.name == "browser_eval";
        let Outcome { text, note, data, .. } = self.call(ToolCall { wants_data: self.json, ..call }).await?;
        note.iter().for_each(|note| eprintln!("{note}"));
        match data {
            Some(data) => output::line(&data),
            None if self.json => output::json(&json!({"text": text})),
            // A string is printed bare.
            None if is_eval && text.starts_with('"') => output::line(&serde_json::from_str(&text).unwrap_or(text)),
            None if text.is_empty() => Ok(ExitCode::SUCCESS),
            None => output::line(&text),
        }
    }

    /// Prints `data` under `--json`, else what `text` makes of it.
    pub fn report(&self, data: &Value, text: impl FnOnce(&Value) -> String) -> Result<ExitCode> {
        if self.json { output::json(data) } else { output::line(&text(data)) }
    }

    /// Writes the file of an `-o` flag, with mode 0600.
    pub fn save(&self, path: &str, bytes: &[u8]) -> Result<()> {
        // A device or a pipe, such as /dev/null, is written to and not replaced.
        if std::fs::metadata(path).is_ok_and(|existing| !existing.is_file() && !existing.is_dir()) {
            return std::fs::write(path, bytes).map_err(failed("write", path.as_ref()));
        }
        self.files(path)?.write(path, bytes, true).map(drop)
    }

    /// The file rules, with one path that the user typed.
    pub fn files(&self, typed: &str) -> Result<Files> {
        let mut settings = self.settings.clone();
        settings.complete()?;
        Ok(Files::new(Arc::new(settings), &self.data_folder, vec![typed.into()]))
    }
}

/// `arguments` is an object. A null in it counts as not given.
pub fn tool_call(tool: &str, arguments: Value) -> ToolCall {
    let arguments = if let Value::Object(arguments) = arguments { arguments } else { Default::default() };
    ToolCall { name: tool.into(), arguments, ..ToolCall::default() }
}
