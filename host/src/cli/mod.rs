//! The command line: turns arguments into a tool call, and prints the reply.

mod browsers;
mod commands;
mod contract;
mod declare;
mod doctor;
mod generated;
mod http;
mod options;
mod output;
mod parity;
mod plugin;
mod replay;
mod shell;
mod storage;
mod tabs;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser};
use tokio::runtime::Builder;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::commands::{Cli, Command};
use self::shell::Shell;
use crate::daemon;
use crate::disk;
use crate::error::{Error, Kind, Result};
use crate::plugin::compiler;
use crate::session::ToolSet;
use crate::tools;

const SKILL: &str = include_str!("SKILL.md");

pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    // Before anything that reads settings: the daemon's environment is that of whichever client started it.
    if arguments.get(1..).is_some_and(|words| words == compiler::ARGUMENTS) {
        return compiler::serve()
            .inspect_err(|cause| eprintln!("{cause:#}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let is_daemon = arguments.get(1).is_some_and(|word| word == "daemon");
    start_logging(is_daemon);
    // One thread starts faster, and a client needs no more.
    let mut builder = if is_daemon { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let runtime = builder.enable_all().build().expect("the system can start a runtime");
    let outcome = runtime.block_on(run(arguments));
    // A thread that reads standard input would never finish.
    runtime.shutdown_background();
    outcome.unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::from(if error.kind == Kind::InvalidArgument { 2 } else { 1 })
    })
}

fn start_logging(is_daemon: bool) {
    let filter = std::env::var("BROWSER_CONTROL_LOG").ok().or(is_daemon.then(|| "warn".into()));
    if let Some(filter) = filter {
        let filter = filter.parse::<Targets>().inspect_err(|cause| eprintln!("BROWSER_CONTROL_LOG: {cause}"));
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        tracing_subscriber::registry().with(lines).with(filter.unwrap_or_default()).init();
    }
}

async fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    if let Some(explained) = declare::explain(&arguments).await? {
        return Ok(explained);
    }
    // Most commands are tools, and describing all the others to the parser would take a fifth of their time.
    if let Some(name) = command_name(&arguments).filter(|name| !tools::COMMAND_NAMES.contains(&name.as_str())) {
        return run_tool(&arguments, &name).await;
    }
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) if cli.agent_instructions => {
            let after_front_matter = SKILL.splitn(3, "---\n").last().unwrap_or(SKILL);
            return output::line(after_front_matter.trim());
        }
        Ok(cli @ Cli { command: Some(_), .. }) => cli,
        // Help and advice should know the tools too.
        _ => {
            let mut whole = whole_command(&Shell::for_lookup(&arguments)?).await.arg_required_else_help(true);
            let missing = whole.error(ErrorKind::MissingSubcommand, "name a command");
            return usage(whole.try_get_matches_from(&arguments).err().unwrap_or(missing));
        }
    };
    match cli.command.expect("matched above") {
        Command::Daemon => {
            #[cfg(unix)]
            let _ = rustix::process::setsid();
            daemon::run(&disk::data_folder()?).await.map(|()| ExitCode::SUCCESS)
        }
        Command::Tool(words) if words[0] == "curl" => http::curl(&arguments, &words[1..]).await,
        Command::Tool(words) => run_tool(&arguments, &words[0].to_string_lossy()).await,
        command => command.run(&mut Shell::new(cli.options)?).await,
    }
}

fn command_name(arguments: &[OsString]) -> Option<String> {
    let first = arguments.get(1)?.to_str()?;
    if !first.starts_with('-') {
        return Some(first.into());
    }
    let matches = options::root().allow_external_subcommands(true).try_get_matches_from(arguments).ok()?;
    matches.subcommand_name().map(String::from)
}

/// Builds only the subcommand that is asked for.
async fn run_tool(arguments: &[OsString], name: &str) -> Result<ExitCode> {
    let lookup = Shell::for_lookup(arguments)?;
    let tool = tools::find(&lookup.plugins(), generated::unaliased(name)).await.filter(|tool| tool.set <= ToolSet::All);
    let Some(tool) = tool else {
        let error = whole_command(&lookup).await.try_get_matches_from(arguments).err();
        let missing = || Err(Kind::InvalidArgument.error(format!("there is no command {name:?}")));
        let lost = tools::plugin::losses(&lookup.plugins()).await;
        return error.map_or_else(missing, usage).map_err(|error| error.kind.error(error.message + &lost));
    };
    let matches = match tool_command(&tool, name).try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) => return usage(error),
    };
    let shell = Shell::new(options::Options::from_arg_matches(&matches).map_err(wrong_usage)?)?;
    let call = generated::call(&tool, matches.subcommand().expect("it was found by its name").1)?;
    shell.print(shell.with_tab(&tool, call)?).await
}

/// The program with one tool as its only command, under the name that it was called by.
fn tool_command(tool: &tools::definition::Tool, name: &str) -> clap::Command {
    options::root().subcommand(generated::command(tool).name(name.to_owned()).visible_alias(None))
}

/// Every command and every tool, for help and completions.
async fn whole_command(shell: &Shell) -> clap::Command {
    let own = Cli::command().external_subcommand_value_parser(None).allow_external_subcommands(false);
    let own = own.subcommand(http::curl_help());
    let mut tools = tools::catalog(&shell.plugins(), ToolSet::All).await;
    tools.retain(|tool| own.find_subcommand(generated::name(tool)).is_none());
    own.subcommands(tools.iter().enumerate().map(|(place, tool)| generated::command(tool).display_order(100 + place)))
}

/// Prints help or the version, or fails for wrong usage.
fn usage(error: clap::Error) -> Result<ExitCode> {
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            let _ = error.print();
            Ok(ExitCode::from(error.exit_code() as u8))
        }
        _ => Err(wrong_usage(error)),
    }
}

fn wrong_usage(error: clap::Error) -> Error {
    Kind::InvalidArgument
        .error(error.render().to_string().trim_start_matches("error: ").trim_end().replace(": InvalidArgument: ", ": "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_well_formed_and_its_name_is_reserved() {
        let own = Cli::command().subcommand(http::curl_help());
        for command in own.get_subcommands() {
            assert!(tools::COMMAND_NAMES.contains(&command.get_name()), "{}", command.get_name());
        }
        own.debug_assert();
        options::root()
            .subcommands(tools::native().filter(|tool| tool.set <= ToolSet::All).map(generated::command))
            .debug_assert();
    }

    #[test]
    fn the_skill_is_at_most_4_kb() {
        assert!(SKILL.len() <= 4000, "{}", SKILL.len());
    }
}
