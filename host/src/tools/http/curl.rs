//! The system's curl, made to look like the browser.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::NamedTempFile;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use url::Url;

use super::cookies::netscape;
use super::{MAX_REPLY_BYTES, curl_options};
use crate::browser::Environment;
use crate::disk::{self, failed};
use crate::error::{Kind, Result, fail};
use crate::session::{Call, answered};
use crate::tools::definition::{Definition, Effect, Image, Reply, ToolSet};
use crate::tools::page::TabChoice;

const MAX_STDERR_BYTES: u64 = 16 << 10;

/// Run curl with the browser's cookies and User-Agent, and the tab's Origin and Referer. Not bound by CORS.
#[derive(Deserialize, JsonSchema)]
pub struct Curl {
    /// Common options and http(s) URLs. Use -o FILE for more than 8 MiB
    args: Vec<String>,
    #[serde(flatten)]
    choice: TabChoice,
}

impl Definition for Curl {
    const NAME: &str = "browser_curl";
    const TIME_LIMIT: Option<std::time::Duration> = Some(std::time::Duration::from_secs(300));
    const EFFECT: Effect = Effect::Destructive;

    async fn run(self, call: &Call) -> Result<Reply> {
        let parent = call.hub.data_folder.join("run");
        let folder = tempfile::tempdir_in(&parent).map_err(failed("write in", &parent))?;
        let checked = curl_options::check(&self.args, call.files(), folder.path())?;
        let identity = Identity::of(call, &self.choice, true).await?;
        let mut command = Identity::curl(&call.settings.environment)?;
        command.args(curl_options::FIXED).current_dir(folder.path());
        if call.settings.boundary.is_some() {
            let proxy = call
                .tabs()
                .await?
                .instance
                .proxy()
                .ok_or_else(|| Kind::BrowserGone.error("the browser has ended; try again"))?;
            command.args(["--proxy", &proxy.url_for_tools(), "--noproxy", ""]);
        }
        let _jar = identity.dress(&mut command, &checked.arguments, folder.path())?;
        let child =
            command.args(&checked.arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn();
        let broken = |cause| Kind::RequestFailed.error(format!("cannot run curl: {cause}"));
        let mut child = child.map_err(broken)?;

        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let (out, mut err) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let read_out = async {
            out.take(MAX_REPLY_BYTES as u64 + 1).read_to_end(&mut stdout).await.map_err(broken)?;
            if stdout.len() > MAX_REPLY_BYTES {
                fail!(TooLarge, "curl printed over {} MiB; give it -o FILE", MAX_REPLY_BYTES >> 20);
            }
            Ok(())
        };
        let read_err = async {
            (&mut err).take(MAX_STDERR_BYTES).read_to_end(&mut stderr).await.map_err(broken)?;
            tokio::io::copy(&mut err, &mut tokio::io::sink()).await.map_err(broken)
        };
        let ((), dropped) = tokio::try_join!(read_out, read_err)?;
        let status = child.wait().await.map_err(broken)?;

        let browser = call.browser().await?;
        let mask = |bytes: &[u8]| browser.secrets.mask(&String::from_utf8_lossy(bytes));
        let mut facts = json!({
            "exit_code": status.code(),
            "stderr": mask(&stderr),
            "stderr_truncated": dropped > 0,
            "stdout_bytes": stdout.len(),
        });
        if !status.success() {
            facts["stdout"] = format!("{:.2000}", mask(&stdout)).into();
            fail!(RequestFailed, "{facts}");
        }
        for (draft, path) in checked.outputs.iter().filter(|(draft, _)| draft.exists()) {
            call.files().write(path, &std::fs::read(draft).map_err(failed("read", draft))?, true)?;
        }
        let reply = match str::from_utf8(&stdout) {
            Ok(_) => Reply::text(mask(&stdout)),
            Err(_) => Reply {
                image: Some(Image { media_type: "application/octet-stream", bytes: stdout }),
                ..Reply::default()
            },
        };
        Ok(Reply { note: Some(facts.to_string()), ..reply })
    }
}

/// The daemon's half of the `curl` command, which runs curl itself.
#[derive(Deserialize, JsonSchema)]
pub struct GetIdentity {
    #[serde(flatten)]
    choice: TabChoice,
}

impl Definition for GetIdentity {
    const NAME: &str = "shell_curl";
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::Shell;

    async fn run(self, call: &Call) -> Result<Reply> {
        // A curl that takes any option could be held neither to a boundary nor to writing nothing.
        if call.settings.boundary.is_some() || call.settings.artifacts == crate::session::Artifacts::None {
            return Ok(Reply::json(serde_json::Value::Null));
        }
        Ok(Reply::json(json!(Identity::of(call, &self.choice, false).await?)))
    }
}

/// What makes a request look like the browser's.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    /// In the Netscape format, so that curl sends each only where it belongs.
    cookies: String,
    user_agent: String,
    page: Option<String>,
}

impl Identity {
    async fn of(call: &Call, choice: &TabChoice, or_current_tab: bool) -> Result<Self> {
        let tabs = call.tabs().await?;
        let tab = match (choice.tab.as_deref(), choice.target.as_deref()) {
            (None, None) => {
                let current = tabs.claim_of(&call.holder()).filter(|_| or_current_tab);
                current.and_then(|claim| tabs.browser.watched(&claim.tab))
            }
            (name, target) => Some(call.tab(name, target).await?),
        };
        let engine = tabs.browser.engine();
        let cookies = netscape(&answered(&tabs.browser, engine.cookies()).await?);
        Ok(Self {
            cookies,
            user_agent: engine.connection().identity().user_agent.clone(),
            page: tab.map(|tab| tab.url()),
        })
    }

    pub fn curl(environment: &Environment) -> Result<Command> {
        let missing = || Kind::RequestFailed.error("curl is not on the PATH; install it, or use fetch");
        Ok(environment.command(&environment.which("curl").ok_or_else(missing)?))
    }

    /// Adds options that the user's own `arguments` can still override. Keep the cookie file until curl has ended.
    pub fn dress(
        &self,
        command: &mut Command,
        arguments: &[impl AsRef<OsStr>],
        folder: &Path,
    ) -> Result<NamedTempFile> {
        disk::create_private_folder(folder)?;
        let mut jar = NamedTempFile::new_in(folder).map_err(failed("write in", folder))?;
        jar.write_all(self.cookies.as_bytes()).map_err(failed("write in", folder))?;
        command.arg("--cookie").arg(jar.path()).args(["--user-agent", &self.user_agent]);
        if let Some(page) =
            self.page.as_deref().and_then(|page| Url::parse(page).ok()).filter(|page| page.origin().is_tuple())
        {
            let origin = page.origin().ascii_serialization();
            command
                .arg("--referer")
                .arg(format!("{origin}{}", &page[url::Position::BeforePath..url::Position::AfterQuery]));
            let sets_origin = |argument: &OsStr| {
                argument.to_string_lossy().to_lowercase().trim_start_matches("-h").starts_with("origin:")
            };
            if !arguments.iter().any(|argument| sets_origin(argument.as_ref())) {
                command.arg("--header").arg(format!("Origin: {origin}"));
            }
        }
        Ok(jar)
    }
}
