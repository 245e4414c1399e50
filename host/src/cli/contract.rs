//! The `contract` commands.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::Shell;
use super::declare::Pristine;
use super::output::{cell, rows};
use crate::browser::{BrowserKind, Choice, Installed, Selector};
use crate::contract::run::Bench;
use crate::contract::{compare, read_cases};
use crate::disk::failed;
use crate::engine::EngineKind;
use crate::error::{Kind, Result, fail};
use crate::session::Artifacts;

#[derive(Subcommand)]
pub enum Command {
    /// Tell whether each pair of requests declares the same. Needs no browser
    Compare(Files),
    /// Run both requests of each pair, each in a fresh isolated browser, and compare what they did
    Run {
        #[command(flatten)]
        files: Files,
        /// The browsers to run on [default: --browser, else one of each engine that is installed]
        #[arg(long, value_enum, value_delimiter = ',', value_name = "KIND,…")]
        engines: Vec<BrowserKind>,
        /// The command that runs Playwright's CLI. Without it, such a side is not run
        #[arg(long, value_name = "COMMAND")]
        playwright_cli: Option<String>,
        /// The command that starts Playwright's MCP server. Without it, such a side is not run
        #[arg(long, value_name = "COMMAND")]
        playwright_mcp: Option<String>,
    },
}

#[derive(Args)]
pub struct Files {
    /// The cases, as JSON
    #[arg(value_name = "IN")]
    cases: PathBuf,
    /// The file for the results, which must not exist yet
    #[arg(value_name = "OUT")]
    results: PathBuf,
}

impl Command {
    pub async fn run(self, shell: &Shell) -> Result<ExitCode> {
        let (Self::Compare(files) | Self::Run { files, .. }) = &self;
        if shell.settings.artifacts == Artifacts::None {
            fail!(PolicyDenied, "with --artifacts none there is nowhere to write the results");
        }
        let command_line = Pristine::new()?;
        let cases = Box::pin(read_cases(&files.cases, &command_line)).await?;
        let draft = Draft::for_new(&files.results)?;
        let results = match &self {
            Self::Compare(_) => json!(cases.iter().map(compare).collect::<Vec<_>>()),
            Self::Run { engines, playwright_cli, playwright_mcp, .. } => {
                let bench = Bench {
                    browsers: browsers(shell, engines)?,
                    folder: shell.settings.working_folder.join(files.cases.parent().unwrap_or(Path::new(""))),
                    environment: shell.settings.environment.clone(),
                    playwright_cli: playwright_cli.clone(),
                    playwright_mcp: playwright_mcp.clone(),
                };
                json!(Box::pin(bench.run(&cases, &command_line)).await?)
            }
        };
        let results = json!({"results": results});
        draft.publish(format!("{results:#}\n").as_bytes())?;
        shell.report(&results, |results| summary(rows(&results["results"]), &files.results))
    }
}

fn browsers(shell: &Shell, kinds: &[BrowserKind]) -> Result<Vec<Installed>> {
    let environment = &shell.settings.environment;
    if !kinds.is_empty() {
        return kinds.iter().map(|&kind| Installed::of_kind(kind, environment)).collect();
    }
    match shell.settings.browser.as_deref().map(str::parse::<Selector>).transpose()?.map(|selector| selector.choice) {
        Some(Choice::Kind(kind)) => Ok(vec![Installed::of_kind(kind, environment)?]),
        Some(Choice::Executable(path)) => Ok(vec![Installed::at(&shell.settings.working_folder.join(path))?]),
        Some(_) => {
            fail!(InvalidArgument, "each side needs a fresh browser; give a kind or an executable, not a running one")
        }
        None => {
            Installed::first(environment)?;
            let first_of = |engine| Installed::all(environment).find(|browser| browser.kind.engine() == engine);
            Ok([EngineKind::Chromium, EngineKind::Firefox].into_iter().filter_map(first_of).collect())
        }
    }
}

fn summary(results: &[Value], path: &Path) -> String {
    let mut counts = BTreeMap::<String, usize>::new();
    let mut text = String::new();
    for result in results {
        let verdict = cell(&result["verdict"]);
        text += &format!("{verdict:<26}  {}\n", crate::page::text::inert(&cell(&result["id"])));
        text.extend(
            rows(&result["reasons"])
                .iter()
                .map(|reason| format!("    {}\n", crate::page::text::squeeze(&cell(reason)))),
        );
        *counts.entry(verdict).or_default() += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    let counts = if counts.is_empty() { "no cases".into() } else { counts.join(", ") };
    format!("{text}{counts}; wrote {}", path.display())
}

/// A file that appears whole or not at all, and never in place of another. It is opened before the work starts.
struct Draft<'a> {
    file: tempfile::NamedTempFile,
    path: &'a Path,
}

impl<'a> Draft<'a> {
    fn for_new(path: &'a Path) -> Result<Self> {
        if path.symlink_metadata().is_ok() {
            fail!(FileError, "{} already exists, and a result is never overwritten; name a new file", path.display());
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let unwritable = |cause: std::io::Error| {
            Kind::FileError.error(format!("cannot write in {}: {}", folder.display(), cause.kind()))
        };
        Ok(Self { file: tempfile::NamedTempFile::new_in(folder).map_err(unwritable)?, path })
    }

    fn publish(mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(failed("write", self.path))?;
        self.file.persist_noclobber(self.path).map(drop).map_err(|refused| failed("write", self.path)(refused.error))
    }
}
