//! A command line or an MCP server, as a real process.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::browser::Environment;
use crate::contract::cases::Request;
use crate::error::{Kind, Result};

/// For one request, which may have to start a browser first.
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct Program {
    pub executable: PathBuf,
    /// They go before each request's own.
    pub words: Vec<String>,
    pub environment: Environment,
    pub folder: PathBuf,
}

pub(super) struct Process {
    program: Program,
    server: Option<(RunningService<RoleClient, ()>, Child)>,
}

impl Program {
    fn command(&self) -> Command {
        let mut command = self.environment.command(&self.executable);
        command.args(&self.words).current_dir(&self.folder).kill_on_drop(true);
        command
    }

    /// Runs it once, and gives what it printed.
    pub async fn output(&self, words: &[String]) -> Result<String> {
        let output = self.command().args(words).output().await.map_err(|cause| self.failure(cause))?;
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if output.status.success() { Ok(stdout) } else { Err(Kind::RequestFailed.error(stderr + &stdout)) }
    }

    fn failure(&self, cause: impl std::fmt::Display) -> crate::error::Error {
        Kind::LaunchFailed.error(format!("cannot run {}: {cause}", self.executable.display()))
    }
}

impl Process {
    pub async fn start(program: Program, is_server: bool) -> Result<Self> {
        if !is_server {
            return Ok(Self { program, server: None });
        }
        let child = program.command().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = child.map_err(|cause| program.failure(cause))?;
        let pipes = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        let client = timeout(PATIENCE, ().serve(pipes)).await.map_err(|cause| program.failure(cause))?;
        Ok(Self { server: Some((client.map_err(|cause| program.failure(cause))?, child)), program })
    }

    /// The text of the reply. `RequestFailed` is the program's own refusal; any other error means it gave no reply.
    pub async fn send(&self, request: &Request, extra_patience: Duration) -> Result<String> {
        let sending = async {
            let Some((client, _)) = &self.server else { return self.program.output(&request.words()?).await };
            let call = CallToolRequestParams::new(request.tool.clone().unwrap_or_default());
            let result = client.call_tool(call.with_arguments(request.arguments.clone().unwrap_or_default())).await;
            let result = result.map_err(|cause| Kind::ProtocolError.error(cause))?;
            let texts: Vec<_> =
                result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
            if result.is_error == Some(true) {
                Err(Kind::RequestFailed.error(texts.join("\n")))
            } else {
                Ok(texts.join("\n"))
            }
        };
        timeout(PATIENCE.saturating_add(extra_patience), sending)
            .await
            .map_err(|_| Kind::Timeout.error("it gave no reply"))?
    }

    /// A server ends, and ends its browser, when its input does.
    pub async fn end(self) {
        if let Some((client, mut child)) = self.server {
            let _ = client.cancel().await;
            let _ = timeout(PATIENCE, child.wait()).await;
        }
    }
}
