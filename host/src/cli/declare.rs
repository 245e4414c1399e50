//! Finds the tool call that a command line stands for, without making it.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use serde_json::json;

use super::commands::{Cli, Command};
use super::options::{self, Options};
use super::shell::tool_call;
use super::{Shell, browsers, generated, http};
use crate::boundary::Boundary;
use crate::contract::{CommandLine, Contract, Declared, Field, misuse};
use crate::daemon::ToolCall;
use crate::error::{Kind, Result, fail};
use crate::plugin::{Library, Plugins};
use crate::session::ToolSet;
use crate::tools::definition::Tool;
use crate::tools::{self};

enum Work {
    Own(Command),
    Tool(Tool, ArgMatches),
    Curl(Vec<OsString>),
}

/// Prints the command's contract if it has `--explain`. `None` leaves the command, or its fault, to the usual path.
pub async fn explain(arguments: &[OsString]) -> Result<Option<ExitCode>> {
    if arguments.iter().all(|word| word != "--explain") {
        return Ok(None);
    }
    match parse(arguments, &Shell::for_lookup(arguments)?.plugins(), |command| command).await {
        // A server passes the flag on with each call.
        Ok((_, Work::Own(Command::Mcp { .. }))) => Ok(None),
        Ok((options, work)) if options.explain => {
            let mut shell = Shell::new(options)?;
            let call = work.call(&mut shell).await?;
            shell.print(call).await.map(Some)
        }
        _ => Ok(None),
    }
}

/// The command line with only its built-in plugins, and no configuration or environment.
pub struct Pristine {
    folder: tempfile::TempDir,
    plugins: Plugins,
}

impl Pristine {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir().map_err(crate::disk::failed("write in", &std::env::temp_dir()))?;
        Ok(Self { plugins: Plugins::new(Library::new(folder.path(), folder.path()), Vec::new()), folder })
    }
}

impl CommandLine for Pristine {
    async fn declare(&self, argv: &[String]) -> Result<Declared> {
        let arguments: Vec<_> =
            ["browser-control"].into_iter().chain(argv.iter().map(String::as_str)).map(OsString::from).collect();
        let (options, work) =
            parse(&arguments, &self.plugins, |command| command.mut_args(|flag| flag.env(None))).await?;
        if work.reads_stdin() {
            fail!(InvalidArgument, "a case has no standard input; put the text in the request");
        }
        let Options { allow_origin, artifacts, profile, .. } = &options;
        let flags = Contract {
            origins: if allow_origin.is_empty() {
                Field::default()
            } else {
                origins(allow_origin.iter().cloned().collect())
            },
            artifacts: artifacts.as_ref().map(Field::requested).unwrap_or_default(),
            profile: profile.as_ref().map(|profile| Field::requested(profile.to_string())).unwrap_or_default(),
            ..Contract::default()
        };
        let others = [
            ("session", json!(options.session)),
            ("headless", json!(options.headless)),
            ("allow_path", json!(options.allow_path)),
            ("plugin_dir", json!(options.plugin_dir)),
            ("explain", json!(options.explain)),
        ];
        let mut shell = Shell::new(Options { plugin_dir: Vec::new(), ..options })?;
        (shell.settings.config_folder, shell.data_folder) = (self.folder.path().into(), self.folder.path().into());
        let ToolCall { name, arguments, .. } = work.call(&mut shell).await?;
        let mut declared = Declared { tool: name, arguments, flags };
        for (name, value) in others.into_iter().chain([("browser", json!(shell.settings.browser))]) {
            declared.note_flag(name, value);
        }
        Ok(declared)
    }

    fn plugins(&self) -> &Plugins {
        &self.plugins
    }
}

fn origins(boundary: Boundary) -> Field {
    Field::requested(boundary.origins().map(ToString::to_string).collect::<std::collections::BTreeSet<_>>())
}

async fn parse(
    arguments: &[OsString],
    plugins: &Plugins,
    adapt: fn(clap::Command) -> clap::Command,
) -> Result<(Options, Work)> {
    let matches = |command, arguments: &[OsString]| adapt(command).try_get_matches_from(arguments).map_err(misuse);
    let cli = Cli::from_arg_matches(&matches(Cli::command(), arguments)?).map_err(misuse)?;
    let (matches, work) = match cli.command {
        None => fail!(InvalidArgument, "it names no command"),
        Some(Command::Tool(words)) if words[0] == "curl" => {
            let (ours, theirs) = http::split_curl(arguments, &words[1..]);
            (matches(options::root(), &ours)?, Work::Curl(theirs.into()))
        }
        Some(Command::Tool(words)) => {
            let name = words[0].to_string_lossy();
            let tool = tools::find(plugins, generated::unaliased(&name)).await.filter(|tool| tool.set <= ToolSet::All);
            let tool = tool.ok_or_else(|| Kind::InvalidArgument.error(format!("there is no command {name:.60?}")))?;
            let matches = matches(super::tool_command(&tool, &name), arguments)?;
            let own = matches.subcommand().expect("it was found by its name").1.clone();
            (matches, Work::Tool(tool.into_owned(), own))
        }
        Some(command) => return Ok((cli.options, Work::Own(command))),
    };
    Ok((Options::from_arg_matches(&matches).map_err(misuse)?, work))
}

impl Work {
    fn reads_stdin(&self) -> bool {
        match self {
            Self::Own(Command::Call { arguments, .. }) => arguments == "-",
            Self::Tool(_, matches) => matches!(matches.try_get_one("stdin"), Ok(Some(true))),
            _ => false,
        }
    }

    async fn call(self, shell: &mut Shell) -> Result<ToolCall> {
        use browsers::Command::{Show, Start, Targets};
        match self {
            Self::Tool(tool, matches) => shell.with_tab(&tool, generated::call(&tool, &matches)?),
            Self::Curl(words) => Ok(tool_call("browser_curl", http::curl_arguments(shell, &words)?)),
            Self::Own(Command::Browsers(Start { kind, wait_timeout, .. })) => {
                let headless = shell.settings.headless.then_some(true);
                Ok(tool_call(
                    "browser_start",
                    json!({"browser": kind, "headless": headless, "wait_timeout_seconds": wait_timeout}),
                ))
            }
            // These do nothing before their first call, which the shell holds back.
            Self::Own(
                command @ (Command::Tab(_)
                | Command::Http(_)
                | Command::Storage(_)
                | Command::Call { .. }
                | Command::Browsers(Show | Targets { .. })),
            ) => {
                shell.held = Some(Default::default());
                let outcome = Box::pin(command.run(shell)).await;
                let held = shell.held.take().and_then(|held| held.get().cloned());
                held.ok_or_else(|| outcome.err().unwrap_or_else(|| Kind::InvalidArgument.error("it calls no tool")))
            }
            Self::Own(_) => fail!(InvalidArgument, "this command is not a tool call, so it has no contract"),
        }
    }
}
