//! What is particular to Firefox: its preferences, and its single BiDi session.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::process::Command;

use super::command;
use crate::disk;
use crate::error::{Kind, Result};

pub(super) const ENDPOINT_FILE: &str = "WebDriverBiDiServer.json";

/// With plain `about:blank`, the focus would stay in the address bar, and the tab's pages get no focus events.
pub const START_URL: &str = "about:blank#";

/// Ends each line that we write to `user.js`, so that a person's own lines there are kept.
const OUR_LINE: &str = "// browser-control";

const READS_STYLE_SHEET: &str = "toolkit.legacyUserProfileCustomizations.stylesheets";
/// A Firefox that a person starts on this profile has no `remotecontrol`.
const EMPTY_TOOLBARS: &str = "/* browser-control */
:root[remotecontrol] #navigator-toolbox { box-sizing: border-box !important; height: 86px !important; }
:root[remotecontrol] #navigator-toolbox > * { display: none !important; }
";

/// Returns the Marionette port, through which an orphaned session can be freed.
pub(super) fn configure(command: &mut Command, profile: &Path, headless: bool, proxy_port: Option<u16>) -> Result<u16> {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .and_then(|listener| listener.local_addr())
        .map_err(|cause| Kind::LaunchFailed.error(format!("no loopback port is free: {cause}")))?
        .port();
    let confining = proxy_port.map(super::confine::firefox_preferences).unwrap_or_default();
    let styling = style_toolbars(profile, headless)?.then_some((READS_STYLE_SHEET, json!(true)));
    write_preferences(profile, &[preferences(port, headless), confining, Vec::from_iter(styling)].concat())?;
    command.args(["--remote-debugging-port", "0", "--marionette", "--no-remote", "-profile"]).arg(profile);
    if cfg!(windows) {
        command.arg("--wait-for-browser");
    }
    if headless {
        // The toolbars take 86 px of it.
        command.args(["--headless", "--width=1280", "--height=806"]);
        command.envs([("MOZ_HEADLESS_WIDTH", "1920"), ("MOZ_HEADLESS_HEIGHT", "1080")]);
    }
    // Release builds honour `services.settings.server` only with the second variable.
    command.arg(START_URL).envs([("MOZ_CRASHREPORTER_DISABLE", "1"), ("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")]);
    Ok(port)
}

/// Beyond those that Firefox sets by itself under remote control.
fn preferences(marionette_port: u16, headless: bool) -> Vec<(&'static str, Value)> {
    const MOUSE_WITH_HOVER: u8 = 6;
    vec![
        // Any connection to Marionette ends the BiDi session, so pages must not be able to make one.
        ("marionette.port", json!(marionette_port)),
        ("network.security.ports.banned", json!(marionette_port.to_string())),
        // Remote control would otherwise let a `file:` page read every other file.
        ("security.fileuri.strict_origin_policy", json!(true)),
        // Firefox would run a script a second time, in the next document, if its own went away meanwhile.
        ("remote.retry-on-abort", json!(false)),
        // No traffic that a page did not ask for.
        ("app.normandy.enabled", json!(false)),
        ("app.update.auto", json!(false)),
        ("browser.aboutwelcome.enabled", json!(false)),
        ("browser.newtab.preload", json!(false)),
        ("browser.newtabpage.enabled", json!(false)),
        ("browser.startup.page", json!(0)),
        ("media.gmp-manager.updateEnabled", json!(false)),
        ("services.settings.server", json!("data:,#remote-settings-dummy/v1")),
        ("toolkit.telemetry.shutdownPingSender.enabled", json!(false)),
        ("toolkit.telemetry.unified", json!(false)),
        // Every tab runs at full speed, and every navigation loads a document.
        ("browser.sessionhistory.max_total_viewers", json!(0)),
        ("dom.min_background_timeout_value", json!(4)),
        ("dom.min_background_timeout_value_without_budget_throttling", json!(4)),
        ("dom.timeout.enable_budget_timer_throttling", json!(false)),
        ("layout.throttled_frame_rate", json!(60)),
        // Tabs of one site would share a process, and so one page's endless loop or crash.
        ("dom.ipc.processCount", json!(32)),
        ("dom.ipc.processCount.webIsolated", json!(32)),
        ("dom.disable_open_during_load", json!(false)),
        ("ui.allPointerCapabilities", json!(MOUSE_WITH_HOVER)),
        ("ui.primaryPointerCapabilities", json!(MOUSE_WITH_HOVER)),
        // Firefox remembers these, so a headed launch has to set them back.
        ("browser.download.alwaysOpenPanel", json!(!headless)),
        // The desktop would keep the name of every download, an isolated session's too.
        ("browser.download.manager.addToRecentDocs", json!(false)),
        ("browser.download.force_save_internally_handled_attachments", json!(headless)),
        ("browser.tabs.closeWindowWithLastTab", json!(!headless)),
        // Otherwise a click on such a link goes past the tab, and no event tells of it.
        ("network.protocol-handler.expose.mailto", json!(true)),
        // A page that calls `print()` would wait for ever on a dialog that nobody sees.
        ("print.enabled", json!(!headless)),
    ]
}

/// A headless Firefox draws its toolbars too, for a sixth of a navigation's time. Gives whether they will be empty: a
/// profile with style sheets of a person's own is left as it is.
fn style_toolbars(profile: &Path, headless: bool) -> Result<bool> {
    let folder = profile.join("chrome");
    let sheet = folder.join("userChrome.css");
    if headless && fs::create_dir(&folder).is_ok() {
        disk::replace(&sheet, EMPTY_TOOLBARS.as_bytes())?;
    }
    let is_ours = fs::read(&sheet).is_ok_and(|text| text == EMPTY_TOOLBARS.as_bytes());
    if is_ours && !headless {
        fs::remove_file(&sheet).map_err(disk::failed("delete", &sheet))?;
        let _ = fs::remove_dir(&folder);
    }
    Ok(is_ours && headless)
}

fn write_preferences(profile: &Path, preferences: &[(&str, Value)]) -> Result<()> {
    let path = profile.join("user.js");
    let old = disk::read_or_empty(&path)?;
    forget_preferences(profile, &old, preferences)?;
    let theirs = old.lines().filter(|line| !line.ends_with(OUR_LINE)).map(|line| format!("{line}\n"));
    let ours = preferences.iter().map(|(name, value)| format!("user_pref(\"{name}\", {value}); {OUR_LINE}\n"));
    disk::replace(&path, theirs.chain(ours).collect::<String>().as_bytes())
}

/// Firefox copies `user.js` into `prefs.js`, where a proxy that we no longer set would stay.
fn forget_preferences(profile: &Path, old_lines: &str, kept: &[(&str, Value)]) -> Result<()> {
    fn name(line: &str) -> Option<&str> {
        line.strip_prefix("user_pref(\"")?.split('"').next()
    }
    let ours = old_lines.lines().filter(|line| line.ends_with(OUR_LINE)).filter_map(name);
    let dropped: Vec<_> = ours.filter(|old| kept.iter().all(|(name, _)| name != old)).collect();
    if dropped.is_empty() {
        return Ok(());
    }
    let path = profile.join("prefs.js");
    let saved = disk::read_or_empty(&path)?;
    let lines = saved.split_inclusive('\n').filter(|line| name(line).is_none_or(|name| !dropped.contains(&name)));
    disk::replace(&path, lines.collect::<String>().as_bytes())
}

pub(super) fn endpoint(file: &str) -> Option<String> {
    let server: Value = serde_json::from_str(file).ok()?;
    let (host, port) = (server["ws_host"].as_str()?, server["ws_port"].as_u64()?);
    let host = if host.contains(':') && !host.starts_with('[') { format!("[{host}]") } else { host.into() };
    Some(format!("ws://{host}:{port}/session"))
}

pub async fn session_is_free(url: &str, headers: &[(String, String)]) -> Result<bool> {
    Ok(command::send(url, headers, "session.status", json!({})).await?["result"]["ready"] == true)
}

/// Ends the BiDi session, whoever holds it, and leaves the tabs open. Firefox does that when a Marionette client leaves.
pub async fn free_session(marionette_port: u16) -> Result<()> {
    let visit = async { TcpStream::connect((Ipv4Addr::LOCALHOST, marionette_port)).await?.read(&mut [0; 256]).await };
    let outcome = tokio::time::timeout(Duration::from_secs(5), visit).await.unwrap_or_else(|late| Err(late.into()));
    outcome.map(drop).map_err(|cause| {
        Kind::BrowserGone.error(format!("cannot free Firefox's last session: {cause}; run `browser-control stop`"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_headless_launch_has_empty_toolbars_and_a_persons_styles_stay() {
        let profile = tempfile::tempdir().unwrap();
        let (folder, sheet) = (profile.path().join("chrome"), profile.path().join("chrome/userChrome.css"));
        let reads_styles = |headless| {
            configure(&mut Command::new("firefox"), profile.path(), headless, None).unwrap();
            fs::read_to_string(profile.path().join("user.js")).unwrap().contains(READS_STYLE_SHEET)
        };
        assert!(reads_styles(true) && reads_styles(true) && sheet.exists());
        assert!(!reads_styles(false) && !folder.exists());

        fs::create_dir(&folder).unwrap();
        fs::write(&sheet, "#urlbar { color: red }").unwrap();
        assert!(!reads_styles(true) && !reads_styles(false));
        assert_eq!(fs::read_to_string(&sheet).unwrap(), "#urlbar { color: red }");
    }
}
