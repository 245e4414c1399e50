//! Commands that use the browser's logins for plain HTTP.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::{ExitCode, Stdio};
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use clap::{Arg, Args, FromArgMatches, Subcommand, ValueEnum};
use serde::Deserialize;
use serde_json::{Value, json};

use super::options::{self, Options};
use super::{Shell, output};
use crate::engine::Cookie;
use crate::error::{Kind, Result, fail};
use crate::tools::http::cookies::{netscape, seconds};
use crate::tools::http::curl::Identity;

#[derive(Subcommand)]
pub enum Command {
    /// Export cookies, HttpOnly ones too
    Cookies(Cookies),
    /// Send an HTTP request from a tab on the URL's origin, and print the body
    Fetch(Fetch),
    /// Wait until a cookie exists, as after a person logs in
    WaitForCookie(WaitForCookie),
}

#[derive(Args)]
pub struct Cookies {
    #[arg(long, value_name = "REGEX")]
    domain: Option<String>,
    #[arg(long, value_name = "REGEX")]
    name: Option<String>,
    #[arg(long, value_enum, default_value = "json")]
    format: Format,
    /// Write to a file, with mode 0600
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,
    /// Print the values in the header format too
    #[arg(long)]
    reveal: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Json,
    Header,
    Netscape,
}

#[derive(Args)]
pub struct Fetch {
    url: String,
    /// [default: GET, or POST with --data]
    #[arg(short = 'X', long)]
    method: Option<String>,
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The request's body
    #[arg(short, long, allow_hyphen_values = true)]
    data: Option<String>,
    /// Put the status line and the headers first
    #[arg(short, long)]
    include: bool,
    /// Write to a file, with mode 0600
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,
    /// Send it from the tab whose URL matches this regex
    #[arg(long)]
    target: Option<String>,
    /// [default: 60000]
    #[arg(long)]
    timeout_ms: Option<u32>,
    /// Reload first if the page is older, as in 10m
    #[arg(long)]
    max_age: Option<String>,
}

#[derive(Args)]
pub struct WaitForCookie {
    #[arg(long, value_name = "REGEX")]
    domain: String,
    #[arg(long, value_name = "REGEX")]
    name: String,
    /// [default: 120]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// [default: 1]
    #[arg(long, value_name = "SECONDS")]
    poll_interval: Option<f64>,
    /// Then wait until a fetch of this URL gives 2xx
    #[arg(long, value_name = "URL")]
    validate_url: Option<String>,
    /// Reload the page that validates if it is older, as in 10m
    #[arg(long)]
    max_age: Option<String>,
}

impl Command {
    pub async fn run(self, shell: &Shell) -> Result<ExitCode> {
        match self {
            Self::Cookies(command) => command.run(shell).await,
            Self::Fetch(command) => command.run(shell).await,
            Self::WaitForCookie(command) => command.run(shell).await,
        }
    }
}

impl Cookies {
    async fn run(self, shell: &Shell) -> Result<ExitCode> {
        let cookies: Vec<Cookie> =
            shell.ask("browser_cookies", json!({"domain": self.domain, "name": self.name})).await?;
        let reveal = self.reveal || self.output.is_some();
        let text = match if shell.json { Format::Json } else { self.format } {
            Format::Json => format!("{:#}", json!(cookies)),
            Format::Netscape => netscape(&cookies),
            Format::Header => {
                let pair =
                    |cookie: &Cookie| format!("{}={}", cookie.name, if reveal { &cookie.value } else { "<redacted>" });
                format!("Cookie: {}", cookies.iter().map(pair).collect::<Vec<_>>().join("; "))
            }
        };
        let Some(path) = self.output else { return output::line(text.strip_suffix('\n').unwrap_or(&text)) };
        shell.save(&path, text.as_bytes())?;
        eprintln!("wrote {} cookies to {path}", cookies.len());
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Deserialize)]
struct Response {
    status: u16,
    #[serde(rename = "statusText")]
    status_text: String,
    headers: BTreeMap<String, String>,
    body: Option<String>,
    body_base64: Option<String>,
}

impl Fetch {
    async fn run(self, shell: &Shell) -> Result<ExitCode> {
        let mut headers = BTreeMap::<String, String>::new();
        for (name, value) in self.header.iter().map(|line| options::header(line)).collect::<Result<Vec<_>>>()? {
            headers.entry(name).and_modify(|earlier| *earlier += &format!(", {value}")).or_insert(value);
        }
        // A response that could not be saved might not be had again.
        if let Some(path) =
            self.output.as_deref().filter(|path| shell.held.is_none() && !std::path::Path::new(path).exists())
        {
            shell.files(path)?.check_writable(path)?;
        }
        let arguments = json!({
            "url": self.url,
            "method": self.method,
            "headers": Some(headers).filter(|headers| !headers.is_empty()),
            "body": self.data,
            "timeout_ms": self.timeout_ms,
            "max_age": self.max_age,
            "target": self.target,
            "tab": shell.tab()?,
        });
        let response: Value = shell.ask("browser_fetch", arguments).await?;
        let bytes = if shell.json { format!("{response:#}\n").into() } else { as_http(response, self.include)? };
        let Some(path) = self.output else { return output::bytes(&bytes) };
        shell.save(&path, &bytes)?;
        eprintln!("wrote {} bytes to {path}", bytes.len());
        Ok(ExitCode::SUCCESS)
    }
}

fn as_http(response: Value, with_head: bool) -> Result<Vec<u8>> {
    let unreadable =
        |cause: &dyn std::fmt::Display| Kind::RequestFailed.error(format!("the page gave no response: {cause}"));
    let Response { status, status_text, headers, body, body_base64 } =
        serde_json::from_value(response).map_err(|cause| unreadable(&cause))?;
    let mut bytes = Vec::new();
    if with_head {
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        bytes.extend(format!("HTTP/1.1 {status} {status_text}\r\n{headers}\r\n").bytes());
    }
    bytes.extend(body.unwrap_or_default().bytes());
    BASE64_STANDARD.decode_vec(body_base64.unwrap_or_default(), &mut bytes).map_err(|cause| unreadable(&cause))?;
    Ok(bytes)
}

impl WaitForCookie {
    async fn run(self, shell: &Shell) -> Result<ExitCode> {
        let (patience, interval) = (
            seconds("--timeout", self.timeout.unwrap_or(120.0))?,
            seconds("--poll-interval", self.poll_interval.unwrap_or(1.0))?,
        );
        let started = Instant::now();
        let arguments = json!({
            "domain": self.domain,
            "name": self.name,
            "timeout_seconds": self.timeout,
            "poll_interval_seconds": self.poll_interval,
        });
        let cookie: Value = shell.ask("browser_wait_for_cookie", arguments).await?;
        while let Some(url) = &self.validate_url {
            let Response { status, .. } =
                shell.ask("browser_fetch", json!({"url": url, "max_age": self.max_age})).await?;
            match patience.checked_sub(started.elapsed()) {
                _ if (200..300).contains(&status) => break,
                Some(left) => tokio::time::sleep(interval.min(left)).await,
                None => fail!(
                    Timeout,
                    "the cookie is there, but {url} still gives {status} after {} s",
                    patience.as_secs_f64()
                ),
            }
        }
        shell.report(&cookie, |cookie| output::cell(&cookie["name"]))
    }
}

/// Only for help. [`curl`] reads the arguments itself, since `-b` and `--json` are curl's there.
pub fn curl_help() -> clap::Command {
    clap::Command::new("curl")
        .about("Run the system's curl with the browser's cookies and User-Agent")
        .display_order(20)
        .after_help("Our own options go first, in their long form: --browser, not -b. With BROWSER/TAB, that tab gives the Origin and Referer.")
        .arg(Arg::new("args").value_name("ARGS").num_args(0..).help("Passed to curl unchanged"))
}

/// Our own arguments, and curl's. `words` are the end of `arguments`, after `curl`.
pub fn split_curl<'a>(arguments: &[OsString], mut words: &'a [OsString]) -> (Vec<OsString>, &'a [OsString]) {
    let mut ours = arguments[..arguments.len() - words.len() - 1].to_vec();
    let root = options::root();
    while let Some(long) = words.first().and_then(|word| word.to_str()?.strip_prefix("--")) {
        let name = long.split('=').next().filter(|&name| name != "json");
        match root.get_arguments().find(|option| name.is_some() && option.get_long() == name) {
            Some(option) => {
                let (own, rest) = words.split_at(
                    words.len().min(1 + usize::from(option.get_action().takes_values() && !long.contains('='))),
                );
                ours.extend_from_slice(own);
                words = rest;
            }
            None => break,
        }
    }
    (ours, words.split_first().filter(|(first, _)| *first == "--").map_or(words, |(_, rest)| rest))
}

/// The arguments of the `curl` tool.
pub fn curl_arguments(shell: &Shell, words: &[OsString]) -> Result<Value> {
    Ok(json!({"args": words.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>(), "tab": shell.tab()?}))
}

pub async fn curl(arguments: &[OsString], words: &[OsString]) -> Result<ExitCode> {
    let (ours, words) = split_curl(arguments, words);
    match words {
        [] => fail!(InvalidArgument, "give curl a URL; see `browser-control curl --help`"),
        [only] if only == "--help" || only == "-h" => return output::line(&curl_help().render_help().to_string()),

        _ => {}
    }
    let options = options::root().try_get_matches_from(ours).and_then(|matches| Options::from_arg_matches(&matches));
    let shell = Shell::new(options.map_err(super::wrong_usage)?)?;
    let Some(identity) = shell.ask::<Option<Identity>>("shell_curl", json!({"tab": shell.tab()?})).await? else {
        return restricted_curl(&shell, words).await;
    };

    let mut command = Identity::curl(&shell.settings.environment)?;
    // curl heeds -q only in first place.
    command.args(words.first().filter(|&first| first == "-q" || first == "--disable"));
    let _jar = identity.dress(&mut command, words, &shell.data_folder.join("run"))?;
    tokio::select! {
        status = command.args(words).stdin(Stdio::inherit()).kill_on_drop(true).status() => {
            let status = status.map_err(|cause| Kind::RequestFailed.error(format!("cannot run curl: {cause}")))?;
            Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
        }
        // Returning, rather than dying, deletes the cookie file.
        _ = tokio::signal::ctrl_c() => Ok(ExitCode::from(130)),
    }
}

/// Under a policy that a free curl could break, the daemon runs it as it does for a model.
async fn restricted_curl(shell: &Shell, words: &[OsString]) -> Result<ExitCode> {
    let outcome = shell.call(super::shell::tool_call("browser_curl", curl_arguments(shell, words)?)).await?;
    let facts: Value = outcome.note.iter().find_map(|note| note.lines().next()?.parse().ok()).unwrap_or_default();
    eprint!("{}", facts["stderr"].as_str().unwrap_or_default());
    match outcome.attachment {
        Some(bytes) => {
            output::bytes(&BASE64_STANDARD.decode(bytes.base64).map_err(|cause| Kind::DaemonFailed.error(cause))?)
        }
        None => output::bytes(outcome.text.as_bytes()),
    }
}
