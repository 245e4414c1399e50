//! Plays a recording in two fresh browsers, a step at a time, until their pages differ.

use std::process::ExitCode;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::super::shell::{Shell, tool_call};
use super::{LOOK_AGAIN, Player, report};
use crate::browser::{Installed, Profile};
use crate::disk;
use crate::engine::EngineKind;
use crate::error::{Error, Result, fail};
use crate::process::Process;
use crate::session::Front;
use crate::session::recording::{Script, Step};

/// One browser may simply be later than the other, so a difference has to last this many looks.
const LOOKS: usize = 10;

/// One browser after one step.
pub struct Side {
    /// The snapshot without its refs, or the kind of error that came instead.
    pub page: String,
    pub failure: Option<Error>,
    pub jpeg_base64: Option<String>,
}

pub struct Moment<'a> {
    pub step: &'a Step,
    pub sides: [Side; 2],
}

impl Moment<'_> {
    pub fn differs(&self) -> bool {
        let [one, other] =
            self.sides.each_ref().map(|side| (&side.page, side.failure.as_ref().map(|error| error.kind)));
        one != other
    }

    pub fn passed(&self) -> bool {
        !self.differs() && self.sides[0].failure.is_none()
    }
}

pub async fn run(shell: &Shell, script: &Script, engines: &[String], report: Option<&str>) -> Result<ExitCode> {
    let [one, other] = engines else {
        fail!(InvalidArgument, "--engines takes two browsers, such as chromium,firefox")
    };
    let (names, run) = ([&**one, &**other], disk::random_hex::<4>());
    let path = match report {
        Some(path) => path.into(),
        None => shell.files("")?.artifact_folder()?.join(format!("replay-{run}.html")).display().to_string(),
    };
    shell.files(&path)?.check_writable(&path)?;

    let shells = [0, 1].map(|side| own_browser(shell, names[side], &format!("replay-{run}-{side}")));
    let played = play(&shells, script).await;
    for shell in &shells {
        let _ = shell.call(tool_call("shell_stop", json!({"all": false}))).await;
    }
    let moments = played?;

    let last = moments.last().filter(|moment| !moment.passed());
    let verdict = match last {
        None => format!("{one} and {other} showed the same page after each of the {} steps", moments.len()),
        Some(last) if last.differs() => format!("{one} and {other} differ after step {}: {}", moments.len(), last.step),
        Some(last) => format!("step {} failed in both browsers: {}", moments.len(), last.step),
    };
    let details = last.map(|last| report::differences(names, last)).unwrap_or_default();
    let path = shell.files(&path)?.write(&path, report::html(&verdict, names, &moments).as_bytes(), true)?;
    let data = json!({"same": last.is_none(), "step": last.map(|_| moments.len()), "details": details, "report": path});
    shell.report(&data, |_| format!("{verdict}\n{details}report: {}", path.display()))?;
    Ok(if last.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A session with an isolated browser of its own.
fn own_browser(shell: &Shell, name: &str, session: &str) -> Shell {
    let mut shell = shell.clone();
    // As an engine's name, `chromium` stands for Chrome or Edge too.
    let family =
        Installed::all(&shell.settings.environment).find(|browser| browser.kind.engine() == EngineKind::Chromium);
    let kind = family.filter(|_| name == "chromium").map(|browser| browser.kind.to_string());
    shell.settings.browser = Some(kind.unwrap_or_else(|| name.into()));
    // As with an MCP client, no path counts as typed, and the browser ends with this process.
    shell.settings.front = Front::Mcp(Process::current());
    (shell.settings.session, shell.settings.profile) = (format!("shell:{session}"), Some(Profile::Isolated));
    shell
}

async fn play<'a>(shells: &[Shell; 2], script: &'a Script) -> Result<Vec<Moment<'a>>> {
    let (one, other) = tokio::join!(Player::new(shells[0].clone()), Player::new(shells[1].clone()));
    let (mut one, mut other, mut moments) = (one?, other?, Vec::new());
    for step in &script.steps {
        let failures = tokio::join!(one.play(step), other.play(step));
        let mut pages = tokio::join!(one.page(), other.page());
        for _ in 1..LOOKS {
            if pages.0 != pages.1 {
                tokio::time::sleep(LOOK_AGAIN).await;
                pages = tokio::join!(one.page(), other.page());
            }
        }
        let pictures = tokio::join!(one.picture(), other.picture());
        let sides = [
            Side { page: pages.0, failure: failures.0.err(), jpeg_base64: pictures.0 },
            Side { page: pages.1, failure: failures.1.err(), jpeg_base64: pictures.1 },
        ];
        moments.push(Moment { step, sides });
        if moments.last().is_some_and(|moment| !moment.passed()) {
            break;
        }
    }
    Ok(moments)
}

impl Player {
    async fn page(&self) -> String {
        static REF: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" ?\[ref=e\d+\]").expect("valid pattern"));
        match self.shell.call(tool_call("snapshot", json!({"max_chars": 5_000_000}))).await {
            Ok(snapshot) => REF.replace_all(&snapshot.text, "").into_owned() + "\n",
            Err(error) => format!("({})\n", error.kind),
        }
    }

    /// There is none while a dialog is open.
    async fn picture(&self) -> Option<String> {
        let shot = self.shell.call(tool_call("take_screenshot", json!({"format": "jpeg", "max_width": 960}))).await;
        Some(shot.ok()?.attachment?.base64)
    }
}
