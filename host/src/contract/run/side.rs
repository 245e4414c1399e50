//! One side of a case on one browser: open the page, make the request, and look at what came of it.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::Bench;
use super::process::{Process, Program};
use crate::boundary::{Allowed, Boundary, Proxy};
use crate::browser::Installed;
use crate::contract::cases::{Assertion, Interface, Named, Request, Side};
use crate::contract::record::canonical;
use crate::contract::{CommandLine, Contract};
use crate::disk;
use crate::engine::EngineKind;
use crate::error::{Kind, Result, fail};
use crate::page::text::{clip, squeeze};
use crate::session::Provenance;

const DEFAULT_TIMEOUT_MS: u64 = 5000;
const MAX_TIMEOUT_MS: u64 = 3_600_000;
/// An assertion is any script, so no event tells when it has come true.
const ASSERTION_INTERVAL: Duration = Duration::from_millis(100);
const MAX_ERROR_CHARS: usize = 300;
const EXACT_VERSION: &str =
    "(await navigator.userAgentData?.getHighEntropyValues(['uaFullVersion']))?.uaFullVersion ?? navigator.userAgent";

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub(super) enum Run {
    Ran(Observation),
    NotRun { interface: Interface, reason: String },
}

#[derive(Serialize)]
pub(super) struct Observation {
    interface: Interface,
    /// Of the program that ran, which for Playwright need not be the one whose vocabulary the case is in.
    version: String,
    browser_version: String,
    /// What the program said if it refused the request.
    pub error: Option<String>,
    pub url: Value,
    /// Of the assertions, in order.
    pub values: Vec<Value>,
    /// The parts of the declared policy that this run was not held to.
    not_applied: Vec<&'static str>,
}

/// Nothing runs unbounded: a side that declares no origins gets loopback.
pub(super) fn boundary(side: &Side) -> Boundary {
    side.boundary().unwrap_or_else(|| [Allowed::Loopback].into_iter().collect())
}

/// Fails only when interrupted. Whatever else keeps a side from being observed makes it not run.
pub(super) async fn run(
    bench: &Bench,
    browser: &Installed,
    side: &Side,
    page: &Url,
    assertions: &[Assertion],
    command_line: &impl CommandLine,
) -> Result<Run> {
    let attempt = async {
        let runner = Runner::start(bench, browser, side).await?;
        let observed = tokio::select! {
            observed = runner.observe(page, assertions, command_line) => observed,
            _ = tokio::signal::ctrl_c() => Err(Kind::Cancelled.error("interrupted; no result was written")),
        };
        runner.end().await;
        observed
    };
    match attempt.await {
        Ok(observation) => Ok(Run::Ran(observation)),
        Err(error) if error.kind == Kind::Cancelled => Err(error),
        Err(error) => Ok(Run::NotRun { interface: side.interface, reason: brief(&error.message) }),
    }
}

struct Runner<'a> {
    side: &'a Side,
    process: Process,
    version: String,
    /// `None` where Playwright brings a browser of its own.
    browser_version: Option<String>,
    timeout_ms: u64,
    /// Playwright's own origin list is no boundary, so its browser goes behind our proxy.
    _proxy: Option<Proxy>,
    _artifacts: tempfile::TempDir,
}

impl<'a> Runner<'a> {
    async fn start(bench: &Bench, browser: &Installed, side: &'a Side) -> Result<Self> {
        refuse_other_browsers(&side.contract)?;
        let timeout_ms = side.contract.timeout_ms.value.as_u64().unwrap_or(DEFAULT_TIMEOUT_MS).min(MAX_TIMEOUT_MS);
        let artifacts = tempfile::tempdir().map_err(disk::failed("write in", &std::env::temp_dir()))?;
        let (session, output) =
            (format!("contract-{}", disk::random_hex::<6>()), artifacts.path().display().to_string());
        let (executable, is_firefox) =
            (browser.executable.display().to_string(), browser.kind.engine() == EngineKind::Firefox);
        let (mut program, mut proxy) = (program(bench, side.interface)?, None);
        let version = program.output(&["--version".into()]).await?.split_whitespace().last().unwrap_or_default().into();
        let variables = if side.interface.is_ours() {
            program.words.extend(
                (side.interface == Interface::OurMcp)
                    .then_some(["mcp", "--tools=all"].map(String::from))
                    .into_iter()
                    .flatten(),
            );
            program.words.extend((!side.contract.arguments.contains_key("headless")).then(|| "--headless".into()));
            vec![
                ("BROWSER_CONTROL", executable),
                ("BROWSER_CONTROL_SESSION", session),
                ("BROWSER_CONTROL_PROFILE", "isolated".into()),
                ("BROWSER_CONTROL_ALLOW_ORIGIN", boundary(side).to_string()),
                (
                    "BROWSER_CONTROL_ARTIFACTS",
                    if side.contract.artifacts.value == "none" { "none".into() } else { output },
                ),
            ]
        } else {
            let started =
                Proxy::start(boundary(side), 0, |_| false).map_err(|cause| Kind::LaunchFailed.error(cause))?;
            let mut variables = vec![
                ("PLAYWRIGHT_CLI_SESSION", session),
                ("PLAYWRIGHT_MCP_ISOLATED", "true".into()),
                ("PLAYWRIGHT_MCP_HEADLESS", "true".into()),
                ("PLAYWRIGHT_MCP_OUTPUT_DIR", output),
                ("PLAYWRIGHT_MCP_PROXY_SERVER", proxy.insert(started).url()),
                ("PLAYWRIGHT_MCP_TIMEOUT_ACTION", timeout_ms.to_string()),
                ("PLAYWRIGHT_MCP_BROWSER", if is_firefox { "firefox" } else { "chromium" }.into()),
                ("NO_UPDATE_NOTIFIER", "1".into()),
            ];
            variables.extend((!is_firefox).then_some(("PLAYWRIGHT_MCP_EXECUTABLE_PATH", executable)));
            variables
        };
        program.environment.0.extend(variables.into_iter().map(|(name, value)| (name.into(), value)));
        let is_our_browser = side.interface.is_ours() || !is_firefox;
        let browser_version = if is_our_browser { browser.version(&bench.environment).await } else { None };
        let is_server = matches!(side.interface, Interface::OurMcp | Interface::PlaywrightMcp);
        let process = Process::start(program, is_server).await?;
        Ok(Self { side, process, version, browser_version, timeout_ms, _proxy: proxy, _artifacts: artifacts })
    }

    async fn observe(
        &self,
        page: &Url,
        assertions: &[Assertion],
        command_line: &impl CommandLine,
    ) -> Result<Observation> {
        let Side { interface, request, contract, .. } = self.side;
        self.ask(["open", page.as_str()], "browser_navigate", json!({"url": page.as_str()})).await?;
        let snapshot = match interface.is_ours() {
            true => {
                self.ask(["snapshot", "--max-chars=8000000"], "browser_snapshot", json!({"max_chars": 8_000_000}))
                    .await?
            }
            false => self.ask(["snapshot"], "browser_snapshot", json!({})).await?,
        };
        let mut request = request.with_refs(|element| find_ref(&snapshot, &element))?;
        let has_timeout = self.give_timeout(&mut request, command_line).await;
        let timeout = Duration::from_millis(self.timeout_ms);
        let error = match self.process.send(&request, timeout).await {
            Ok(_) => None,
            Err(error) if error.kind == Kind::RequestFailed => Some(brief(&error.message)),
            Err(error) => return Err(error),
        };

        let (deadline, mut values) = (Instant::now() + timeout, Vec::new());
        for assertion in assertions {
            values.push(loop {
                let value = self.evaluate(&assertion.expression).await?;
                if assertion.is_met_by(&value) || error.is_some() || Instant::now() >= deadline {
                    break value;
                }
                tokio::time::sleep(ASSERTION_INTERVAL).await;
            });
        }
        let not_applied = [
            ("expect", contract.expect.provenance == Provenance::LocalPolicy),
            ("timeout", !has_timeout),
            ("artifacts", !interface.is_ours() || contract.artifacts.value != "none"),
            ("profile", contract.profile.value != "isolated"),
        ];
        let browser_version = match &self.browser_version {
            Some(version) => version.clone(),
            None => self.evaluate(EXACT_VERSION).await?.as_str().unwrap_or_default().into(),
        };
        Ok(Observation {
            interface: *interface,
            version: self.version.clone(),
            browser_version,
            error,
            url: self.evaluate("location.href").await?,
            values,
            not_applied: not_applied.into_iter().filter(|(_, skipped)| *skipped).map(|(name, _)| name).collect(),
        })
    }

    /// Puts the wrapper's timeout into a request of ours that can take one. Gives whether the request now has it.
    async fn give_timeout(&self, request: &mut Request, command_line: &impl CommandLine) -> bool {
        let declared = &self.side.contract.timeout_ms;
        if declared.is_absent() || declared.provenance == Provenance::Request || !self.side.interface.is_ours() {
            return true;
        }
        let mut timed = request.clone();
        match &mut timed.argv {
            Some(argv) => {
                let end = argv.iter().position(|word| word == "--").unwrap_or(argv.len());
                argv.insert(end, format!("--timeout-ms={}", self.timeout_ms).into());
            }
            None => drop(timed.arguments.get_or_insert_default().insert("timeout_ms".into(), self.timeout_ms.into())),
        }
        let takes_it =
            timed.read(self.side.interface, command_line).await.is_ok_and(|contract| !contract.timeout_ms.is_absent());
        if takes_it {
            *request = timed;
        }
        takes_it
    }

    /// Every side gives the value as a string of JSON, so that their ways of printing values play no part.
    async fn evaluate(&self, expression: &str) -> Result<Value> {
        let function = format!(
            "async () => {{ try {{ return JSON.stringify([await ({expression}\n)]); }} \
             catch (error) {{ return JSON.stringify([{{ threw: String(error) }}]); }} }}"
        );
        let call = format!("({function})()");
        let reply = match self.side.interface.is_ours() {
            true => self.ask(["eval", "--json", &call], "browser_eval", json!({"expression": call})).await?,
            false => self.ask(["eval", &function], "browser_evaluate", json!({"function": function})).await?,
        };
        let printed = reply.lines().find_map(|line| serde_json::from_str::<String>(line).ok());
        match printed.and_then(|json| serde_json::from_str::<[Value; 1]>(&json).ok()) {
            Some([value]) => Ok(canonical(value)),
            None => fail!(ScriptError, "{expression} gave no value: {reply}"),
        }
    }

    /// Sends whichever form this side's interface takes.
    async fn ask<const N: usize>(&self, argv: [&str; N], tool: &str, arguments: Value) -> Result<String> {
        let request = Request {
            argv: Some(argv.map(Value::from).into()),
            tool: Some(tool.into()),
            arguments: arguments.as_object().cloned(),
        };
        self.process.send(&request, Duration::ZERO).await
    }

    async fn end(self) {
        let _ = match self.side.interface {
            Interface::OurCli => self.ask(["stop"], "", Value::Null).await,
            Interface::OurMcp => Ok(String::new()),
            Interface::PlaywrightCli | Interface::PlaywrightMcp => {
                self.ask(["close"], "browser_close", json!({})).await
            }
        };
        self.process.end().await;
    }
}

impl Interface {
    fn is_ours(self) -> bool {
        matches!(self, Self::OurCli | Self::OurMcp)
    }
}

fn program(bench: &Bench, interface: Interface) -> Result<Program> {
    let (environment, folder) = (bench.environment.clone(), bench.folder.clone());
    let (flag, command) = match interface {
        Interface::PlaywrightCli => ("--playwright-cli", &bench.playwright_cli),
        Interface::PlaywrightMcp => ("--playwright-mcp", &bench.playwright_mcp),
        Interface::OurCli | Interface::OurMcp => {
            let executable = std::env::current_exe().map_err(|cause| Kind::LaunchFailed.error(cause))?;
            return Ok(Program { executable, words: Vec::new(), environment, folder });
        }
    };
    let words = command.as_deref().and_then(shlex::split).unwrap_or_default();
    let Some((name, words)) = words.split_first() else { fail!(InvalidArgument, "no command was given with {flag}") };
    let beside = || std::path::absolute(name).ok().filter(|path| path.is_file());
    let Some(executable) = environment.which(name).or_else(beside) else {
        fail!(LaunchFailed, "{flag}: there is no program {name}")
    };
    Ok(Program { executable, words: words.into(), environment, folder })
}

/// A case must not get at the user's own browsers, sessions or plugins.
fn refuse_other_browsers(contract: &Contract) -> Result<()> {
    let names_profile = contract.profile.provenance == Provenance::Request && contract.profile.value != "isolated";
    let chooses = ["browser", "session", "config", "plugin_dir", "allow_path"]
        .iter()
        .any(|&name| contract.arguments.contains_key(name));
    let manages = ["select", "close_all", "kill_all", "install", "install_browser"]
        .iter()
        .any(|action| contract.action.value == *action);
    if names_profile || chooses || manages {
        fail!(PolicyDenied, "the request reaches past the fresh isolated browser that each side gets");
    }
    Ok(())
}

/// Both snapshot formats have lines like `- button "Save" [ref=e7]`. Playwright may put one in single quotes.
fn find_ref(snapshot: &str, Named { role, name }: &Named) -> Result<String> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^ *- ('?)([\w-]+)(?: ("(?:[^"\\\n]|\\.)*"))?(?: \[[^\]\n]*\])*? \[ref=(\w+)\]"#)
            .expect("valid pattern")
    });
    let is_it = |line: &regex::Captures<'_>| {
        let quoted = line.get(3).map_or("\"\"", |quoted| quoted.as_str());
        let quoted = if line[1].is_empty() { quoted.into() } else { quoted.replace("''", "'") };
        line[2] == *role && serde_json::from_str::<String>(&quoted).is_ok_and(|shown| shown == *name)
    };
    match &LINE.captures_iter(snapshot).filter(is_it).collect::<Vec<_>>()[..] {
        [line] => Ok(line[4].into()),
        lines => {
            fail!(NotFound, "its snapshot has {} elements that are {role} {name:?}, and one is needed", lines.len())
        }
    }
}

/// Node prints a stack, with the cause on its last line that starts like this.
fn brief(message: &str) -> String {
    let message = message.lines().rfind(|line| line.starts_with("Error: ")).unwrap_or(message);
    clip(&squeeze(message), MAX_ERROR_CHARS).into_owned()
}
