//! Checks each thing that the product needs. It starts no browser and no daemon.

use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::output::{cell, rows};
use super::{Shell, browsers};
use crate::browser::{Choice, Installed, Selector};
use crate::config::{self, Config};
use crate::disk::{self, failed};
use crate::error::{Result, fail};

pub async fn run(shell: &Shell) -> Result<ExitCode> {
    let environment = &shell.settings.environment;
    let installed = browsers::installed(shell).await;
    let mut checks: Vec<(String, Result<String>)> =
        rows(&installed).iter().map(|one| (cell(&one["kind"]), browser(one))).collect();
    checks.extend(Installed::first(environment).err().map(|none| ("browsers".into(), Err(none))));
    let display = if environment.has_display() { "browsers get a window" } else { "none, so browsers start headless" };
    let curl = environment
        .which("curl")
        .map_or("not installed; only `curl` needs it".into(), |path| path.display().to_string());
    let others = [
        ("display", Ok(display.into())),
        ("curl", Ok(curl)),
        ("config folder", writable(&shell.settings.config_folder)),
        ("data folder", writable(&shell.data_folder)),
        ("config.toml", configuration(shell)),
        ("daemon", daemon(shell).await),
    ];
    checks.extend(others.map(|(name, outcome)| (name.into(), outcome)));
    checks.extend(plugins(shell).await.into_iter().map(|outcome| ("plugins".into(), outcome)));

    let entry = |(name, outcome): &(String, Result<String>)| json!({"check": name, "ok": outcome.is_ok(), "detail": outcome.clone().unwrap_or_else(|error| error.message)});
    shell.report(&checks.iter().map(entry).collect(), |entries| {
        let line = |entry: &Value| {
            let verdict = if entry["ok"] == true { "ok" } else { "FAIL" };
            format!("{verdict:<5}{:<15}{}", cell(&entry["check"]), cell(&entry["detail"]))
        };
        rows(entries).iter().map(line).collect::<Vec<_>>().join("\n")
    })?;
    Ok(if checks.iter().all(|(_, outcome)| outcome.is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn browser(installed: &Value) -> Result<String> {
    let executable = cell(&installed["executable"]);
    match installed["version"].as_str() {
        Some(version) => Ok(format!("{version} at {executable}")),
        None => fail!(LaunchFailed, "`{executable} --version` gives no version; run it to see why, or reinstall it"),
    }
}

fn writable(folder: &Path) -> Result<String> {
    disk::create_private_folder(folder)?;
    let probe = tempfile::tempfile_in(folder).and_then(|mut file| std::io::Write::write_all(&mut file, b"probe"));
    probe.map_err(failed("write in", folder))?;
    Ok(folder.display().to_string())
}

fn configuration(shell: &Shell) -> Result<String> {
    let Some(default) = config::read::<Config>(&shell.settings.config_folder)?.default else {
        return Ok("no default browser".into());
    };
    let found = match default.parse::<Selector>()?.choice {
        Choice::Kind(kind) => Installed::of_kind(kind, &shell.settings.environment),
        Choice::Executable(path) => Installed::at(&path),
        Choice::Instance(_) | Choice::Endpoint(_) => return Ok("the default browser is a running one".into()),
    };
    match found {
        Ok(_) => Ok(format!("the default browser is {default}")),
        Err(_) => fail!(
            BrowserNotFound,
            "the default browser, {default}, is not installed; run `browser-control unset default`"
        ),
    }
}

async fn daemon(shell: &Shell) -> Result<String> {
    let status = browsers::status(shell).await?;
    let state = status["daemon_pid"].as_u64().map_or("starts when needed".into(), |pid| format!("pid {pid}"));
    Ok(format!("{state}; browsers running: {}", rows(&status["browsers"]).len()))
}

async fn plugins(shell: &Shell) -> Vec<Result<String>> {
    let plugins = shell.plugins();
    let problems = plugins.problems(crate::tools::plugin::offer(&plugins).await);
    match problems.is_empty() {
        true => vec![Ok(format!("{} usable, and every slot is filled", plugins.inventory().plugins.len()))],
        false => problems.into_iter().map(Err).collect(),
    }
}
