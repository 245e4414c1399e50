//! The commands that are more than one tool's generated form.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use super::options::Options;
use super::{Shell, browsers, doctor, generated, http, output, plugin, replay, storage, tabs};
use crate::daemon::ToolCall;
use crate::error::{Kind, Result};
use crate::process::Process;
use crate::session::{Front, Settings, ToolSet};
use crate::{mcp, tools};

const EXAMPLES: &str = "\
Examples:
  browser-control open example.com             Open a page and print it, with refs
  browser-control click e3                     Act on a ref, and see what changed
  browser-control type label=Email ada@example.test --submit
  browser-control -b firefox screenshot page.png
  browser-control mcp                          Serve the same tools over MCP";

/// Drive Chromium and Firefox from the shell or over MCP
#[derive(Parser)]
#[command(name = "browser-control", version, after_help = EXAMPLES)]
pub struct Cli {
    /// Print a short guide for AI agents
    #[arg(long)]
    pub agent_instructions: bool,
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the tools over MCP, on standard input and output
    Mcp {
        /// Which tools to offer
        #[arg(long, value_enum, default_value_t)]
        tools: ToolSet,
        /// Serve streamable HTTP on this loopback address or port, with a bearer token
        #[arg(long, value_name = "ADDRESS")]
        http: Option<String>,
    },
    #[command(flatten)]
    Browsers(browsers::Command),
    /// Open, list and adopt named tabs
    #[command(subcommand)]
    Tab(tabs::Command),
    #[command(flatten)]
    Http(http::Command),
    /// Read and write localStorage and sessionStorage
    #[command(subcommand)]
    Storage(storage::Command),
    /// Write, install and choose plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Run a recording, compare two browsers on it, or export it as a Playwright test
    Replay(replay::Command),
    /// Call a tool in MCP's own form
    Call {
        tool: String,
        /// A JSON object, or - to read it from standard input
        #[arg(default_value = "{}")]
        arguments: String,
    },
    /// Compare what two requests declare, or run both and compare what they do
    #[command(subcommand)]
    Contract(super::contract::Command),
    /// Check the browsers, folders, daemon and plugins, and say how to fix what is wrong
    Doctor,
    /// Probe a browser of each engine, and print where they differ
    Parity(super::parity::Parity),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Daemon,
    #[command(external_subcommand)]
    Tool(Vec<OsString>),
}

impl Command {
    pub async fn run(self, shell: &mut Shell) -> Result<ExitCode> {
        match self {
            Self::Mcp { tools, http } => {
                let settings = Settings { front: Front::Mcp(Process::current()), tools, ..shell.settings.clone() };
                match http {
                    Some(address) => mcp::serve_http(shell.client.clone(), settings, &address).await?,
                    None => mcp::serve_stdio(shell.client.clone(), settings).await?,
                }
                Ok(ExitCode::SUCCESS)
            }
            Self::Browsers(command) => command.run(shell).await,
            Self::Tab(command) => command.run(shell).await,
            Self::Http(command) => command.run(shell).await,
            Self::Storage(command) => command.run(shell).await,
            Self::Plugin(command) => command.run(shell).await,
            Self::Replay(command) => command.run(shell).await,
            Self::Call { tool, arguments } => {
                let arguments = if arguments == "-" { generated::read_stdin()? } else { arguments };
                let arguments = serde_json::from_str(&arguments).map_err(|cause| {
                    Kind::InvalidArgument.error(format!("the arguments are not a JSON object: {cause}"))
                })?;
                shell.settings.tools = ToolSet::All;
                let call = ToolCall { name: tool, arguments, ..ToolCall::default() };
                let call = match tools::find(&shell.plugins(), &call.name).await {
                    Some(tool) => shell.with_tab(&tool, call)?,
                    None => call,
                };
                shell.print(call).await
            }
            Self::Contract(command) => command.run(shell).await,
            Self::Parity(parity) => parity.run(shell).await,
            Self::Doctor => doctor::run(shell).await,
            Self::Completions { shell: kind } => {
                let mut script = Vec::new();
                clap_complete::generate(kind, &mut super::whole_command(shell).await, "browser-control", &mut script);
                output::bytes(&script)
            }
            Self::Daemon | Self::Tool(_) => unreachable!("these need no shell"),
        }
    }
}
