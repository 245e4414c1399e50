//! `parity`: one table of probes, run on a throwaway browser of each engine.

mod probe;
mod site;

use std::process::ExitCode;

use futures_util::future::join_all;
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::{Value, json};

use self::probe::{Observation, Probe, Subject};
use self::site::Site;
use super::shell::tool_call;
use super::{Shell, output};
use crate::browser::{Installed, Profile};
use crate::daemon::ToolCall;
use crate::disk;
use crate::engine::EngineKind;
use crate::error::{Kind, Result};
use crate::session::{Artifacts, Settings};

#[derive(clap::Args)]
pub struct Parity {
    /// Run only the probes whose area or name has this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Run each probe with what it looks for taken away; all should then fail
    #[arg(long)]
    controls: bool,
    /// Print the table of docs/engine-parity.md
    #[arg(long)]
    markdown: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Same,
    Differs,
    Unsupported,
    /// Neither engine showed what the probe looks for.
    Fails,
}

struct Run {
    version: String,
    observations: Vec<Observation>,
}

impl Parity {
    pub async fn run(self, shell: &Shell) -> Result<ExitCode> {
        let wanted = self.only.unwrap_or_default().to_lowercase();
        let mut probes = Probe::all();
        probes.retain(|probe| format!("{} {}", probe.area, probe.name).to_lowercase().contains(&wanted));
        if self.controls {
            probes = probes.iter().map(Probe::control).collect();
        }
        let browsers = [installed(shell, EngineKind::Chromium)?, installed(shell, EngineKind::Firefox)?];
        let progress = ProgressBar::new(probes.len() as u64 * 2);
        let mut runs =
            join_all(browsers.iter().map(|browser| run_on(shell, browser, &probes, &progress))).await.into_iter();
        progress.finish_and_clear();
        let (Some(chromium), Some(firefox)) = (runs.next().transpose()?, runs.next().transpose()?) else {
            unreachable!("two were run")
        };

        let rows = probes.iter().zip(chromium.observations.iter().zip(&firefox.observations)).map(|(probe, (left, right))| {
            let verdict = verdict(left, right);
            let reason = probe.reason.as_ref().filter(|_| verdict != Verdict::Same);
            json!({"area": probe.area, "probe": probe.name, "verdict": verdict, "reason": reason, "chromium": shown(left), "firefox": shown(right)})
        });
        let report =
            json!({"chromium": chromium.version, "firefox": firefox.version, "probes": rows.collect::<Value>()});
        shell.report(&report, if self.markdown { markdown } else { text })
    }
}

fn installed(shell: &Shell, engine: EngineKind) -> Result<Installed> {
    let found = Installed::all(&shell.settings.environment).find(|browser| browser.kind.engine() == engine);
    found.ok_or_else(|| {
        Kind::BrowserNotFound.error(format!("parity needs a browser of each engine, and none of {engine} is installed"))
    })
}

async fn run_on(shell: &Shell, browser: &Installed, probes: &[Probe], progress: &ProgressBar) -> Result<Run> {
    let downloads = tempfile::tempdir().map_err(disk::failed("create", "a temporary folder".as_ref()))?;
    let session = |browser: String, profile| Settings {
        session: format!("shell:parity-{}", disk::random_hex::<6>()),
        browser: Some(browser),
        headless: true,
        profile,
        artifacts: Artifacts::Folder(downloads.path().into()),
        ..shell.settings.clone()
    };
    let first = session(browser.kind.to_string(), Some(Profile::Isolated));
    let started =
        shell.client.call(&first, ToolCall { wants_data: true, ..tool_call("start", json!({})) }, drop).await?;
    let started: Value = serde_json::from_str(&started.data.unwrap_or_default()).unwrap_or_default();
    let subject = Subject { client: &shell.client, sessions: [first, session(output::cell(&started["name"]), None)] };
    let probing = async {
        let (site, mut observations) = (Site::start().await?, Vec::new());
        for probe in probes {
            observations.push(probe.observe(&site, &subject).await?);
            progress.inc(1);
        }
        Ok(observations)
    };
    let observations = probing.await;
    shell.client.call(&subject.sessions[1], tool_call("shell_stop", json!({"all": false})), drop).await?;
    let version = browser.version(&shell.settings.environment).await.unwrap_or_default();
    observations.map(|observations| Run { version, observations })
}

fn verdict(chromium: &Observation, firefox: &Observation) -> Verdict {
    use Observation::*;
    match (chromium, firefox) {
        (Seen { as_expected: true, text: left }, Seen { as_expected: true, text: right }) if left == right => {
            Verdict::Same
        }
        (Seen { as_expected: true, .. }, Unsupported(_)) | (Unsupported(_), Seen { as_expected: true, .. }) => {
            Verdict::Unsupported
        }
        (Seen { as_expected: true, .. }, _) | (_, Seen { as_expected: true, .. }) => Verdict::Differs,
        _ => Verdict::Fails,
    }
}

fn shown(observation: &Observation) -> &str {
    let (Observation::Seen { text, .. } | Observation::Unsupported(text)) = observation;
    text
}

fn text(report: &Value) -> String {
    let mut lines = vec![format!("{}, {}", output::cell(&report["chromium"]), output::cell(&report["firefox"]))];
    for row in output::rows(&report["probes"]) {
        let [verdict, area, probe] = ["verdict", "area", "probe"].map(|key| output::cell(&row[key]));
        lines.push(format!("{verdict:11}  {area}: {probe}"));
        match row["reason"].as_str() {
            Some(reason) => lines.push(format!("{:13}{reason}", "")),
            None if verdict == "same" => {}
            None => lines.extend(["chromium", "firefox"].map(|engine| format!("{:13}{engine}: {}", "", row[engine]))),
        }
    }
    lines.join("\n")
}

fn markdown(report: &Value) -> String {
    let row = |row: &Value| {
        format!(
            "| {} |",
            ["area", "probe", "verdict", "reason"].map(|key| row[key].as_str().unwrap_or_default()).join(" | ")
        )
    };
    let rows: Vec<_> = output::rows(&report["probes"]).iter().map(row).collect();
    format!("| Area | Probe | Verdict | Why |\n|---|---|---|---|\n{}", rows.join("\n"))
}
