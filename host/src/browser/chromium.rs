//! What is particular to launching Chrome, Edge, Chromium and Brave.

use std::ffi::OsString;
use std::path::Path;

use serde_json::json;
use tokio::process::Command;

use super::{Environment, command};
use crate::error::Result;

pub(super) const ENDPOINT_FILE: &str = "DevToolsActivePort";

const FLAGS: &[&str] = &[
    "--remote-debugging-port=0",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-search-engine-choice-screen",
    "--hide-crash-restore-bubble",
    // No traffic that a page did not ask for.
    "--disable-auto-reload",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-field-trial-config",
    "--disable-sync",
    "--metrics-recording-only",
    // The last two are the address bar's hidden pages, which take a third of a start's work.
    "--disable-features=AutofillServerCommunication,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,Translate,\
     WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    // Every tab runs at full speed, and every navigation loads a document.
    "--disable-back-forward-cache",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--disable-hang-monitor",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
];

const HEADLESS_FLAGS: &[&str] = &[
    "--headless",
    "--mute-audio",
    // A screenshot beyond the viewport drops them, which would shift the page under its clip.
    "--hide-scrollbars",
    // The toolbars take 87 px of it. A warning bar about these flags would take more, in the first tab only.
    "--window-size=1280,807",
    "--test-type",
    "--screen-info={1920x1080}",
    // A mouse, although none is plugged in.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    "about:blank",
];

pub(super) fn configure(
    command: &mut Command,
    environment: &Environment,
    profile: &Path,
    headless: bool,
    isolated: bool,
) {
    let mut profile_flag = OsString::from("--user-data-dir=");
    profile_flag.push(profile);
    command.arg(profile_flag).args(FLAGS);
    if isolated {
        // Nothing in it lasts, so the system's keychain need not be asked for a key.
        command.args(["--password-store=basic", "--use-mock-keychain"]);
    }
    #[cfg(unix)]
    if rustix::process::geteuid().is_root() {
        command.arg("--no-sandbox");
    }
    // Under a locale that is not UTF-8, or not installed, it silently drops files whose names are not ASCII.
    if cfg!(target_os = "linux") {
        let language = ["LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"].iter().find_map(|name| environment.get(name));
        command.env("LC_ALL", "C.UTF-8").envs(language.map(|language| ("LANGUAGE", language)));
    }
    // A window opened at start-up would take the keyboard from whatever the person is doing.
    command.args(if headless { HEADLESS_FLAGS } else { &["--no-startup-window"] });
}

/// Opens the first window of a headed browser, behind the others.
pub(super) async fn open_window(url: &str) -> Result<()> {
    let params = json!({"url": "about:blank", "newWindow": true, "background": true});
    command::send(url, &[], "Target.createTarget", params).await.map(drop)
}

/// The file holds the port, then a path that ends in a UUID.
pub(super) fn endpoint(file: &str) -> Option<String> {
    let (port, path) = file.trim().split_once('\n')?;
    (path.rsplit('/').next()?.len() == 36).then(|| format!("ws://127.0.0.1:{}{path}", port.trim()))
}
