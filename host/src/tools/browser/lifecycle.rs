//! Starting, choosing, showing and stopping browsers.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::tabs;
use crate::browser::registry::{Origin, Record};
use crate::browser::{Choice, Selector};
use crate::engine::EngineKind;
use crate::error::{Kind, Result, fail};
use crate::session::{Call, Front, Instance, Wish, answered};
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};

const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Start a browser, or reuse the running one, and select it. Other tools start one when needed.
#[derive(Deserialize, JsonSchema)]
pub struct Start {
    /// chrome, edge, chromium, brave or firefox
    browser: Option<String>,
    #[serde(default)]
    headless: bool,
    #[serde(default = "half_a_minute")]
    wait_timeout_seconds: u32,
}

fn half_a_minute() -> u32 {
    30
}

impl Definition for Start {
    const NAME: &str = "browser_start";
    const EFFECT: Effect = Effect::Additive;

    async fn run(self, call: &Call) -> Result<Reply> {
        let choice = self.browser.map(|text| chosen(call, &text)).transpose()?.map(|selector| selector.choice);
        let (instance, started) = call.instance(Wish { choice, headless: self.headless, keep: false }).await?;
        instance.ready(Duration::from_secs(self.wait_timeout_seconds.into())).await?;
        let connected = call.connect(&instance).await?;
        call.settle_on(&instance, true)?;
        let facts = json!({"reused": !started, "selected": true, "tabs": tabs::listing(call, &connected).await?});
        Ok(Reply::json(merged(summary(&instance), facts)))
    }
}

/// Use another browser from now on.
#[derive(Deserialize, JsonSchema)]
pub struct Select {
    /// A kind or a running browser's name, optionally with /TAB; or an endpoint URL
    name: String,
}

impl Definition for Select {
    const NAME: &str = "browser_select";
    const EFFECT: Effect = Effect::Additive;
    const POSITIONALS: &[&str] = &["name"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let Selector { choice, tab } = chosen(call, &self.name)?;
        let (instance, _) = call.instance(Wish { choice: Some(choice), ..Wish::default() }).await?;
        let connected = call.connect(&instance).await?;
        call.settle_on(&instance, true)?;
        let mut selected_tab = Value::Null;
        if let Some(name) = tab {
            let (tab, created) = connected.open_named(&name).await?;
            connected.claim(call.holder(), &tab, created)?;
            selected_tab =
                json!({"name": name, "target_id": tab.id, "url": tab.url(), "active": true, "created": created});
        }
        let facts = json!({"selected_tab": selected_tab, "tabs": tabs::listing(call, &connected).await?});
        Ok(Reply::json(merged(summary(&instance), facts)))
    }
}

/// A browser that a tool call names. A model may not have any program it likes run as one.
fn chosen(call: &Call, text: &str) -> Result<Selector> {
    let mut selector: Selector = text.parse()?;
    if let Choice::Executable(path) = &selector.choice
        && call.settings.front != Front::Shell
    {
        let mut installed = crate::browser::Installed::all(&call.settings.environment);
        let Some(known) = installed.find(|known| known.executable == *path) else {
            fail!(
                PolicyDenied,
                "{} is not an installed browser; only the user can give one to --browser",
                path.display()
            );
        };
        selector.choice = Choice::Kind(known.kind);
    }
    Ok(selector)
}

/// List the running browsers.
#[derive(Deserialize, JsonSchema)]
pub struct List {}

impl Definition for List {
    const NAME: &str = "browser_list";
    const EFFECT: Effect = Effect::ReadOnly;

    async fn run(self, call: &Call) -> Result<Reply> {
        let mut instances = call.hub.instances();
        instances.retain(|instance| call.may_reach(instance));
        Ok(Reply::json(instances.iter().map(|instance| merged(summary(instance), json!({"alive": true}))).collect()))
    }
}

/// Bring the current tab to the front of the screen, for a person to log in or look.
#[derive(Deserialize, JsonSchema)]
pub struct Show {}

impl Definition for Show {
    const NAME: &str = "browser_show";
    const TIME_LIMIT: Option<Duration> = Some(crate::session::BROWSER_PATIENCE);
    const EFFECT: Effect = Effect::Additive;

    async fn run(self, call: &Call) -> Result<Reply> {
        let tab = call.tab(None, None).await?;
        let connected = call.tabs().await?;
        answered(&connected.browser, connected.browser.engine().activate(&tab.id)).await?;
        let headless = connected.instance.launched().map(|launched| launched.headless);
        let mut facts = json!({"target_id": tab.id, "os_activated": headless == Some(false)});
        if headless == Some(true) {
            facts["note"] = "it is headless and has no window; stop it and start it without --headless".into();
        }
        Ok(Reply::json(merged(summary(&connected.instance), facts)))
    }
}

/// The `start` command. It takes no BiDi session, so that another program can.
#[derive(Deserialize, JsonSchema)]
pub struct Launch {
    wait: bool,
    timeout_seconds: u32,
}

impl Definition for Launch {
    const NAME: &str = "shell_start";
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::Shell;

    async fn run(self, call: &Call) -> Result<Reply> {
        let (instance, started) = call.instance(Wish { keep: true, ..Wish::default() }).await?;
        let url = instance.ready(Duration::from_secs(self.timeout_seconds.into())).await?;
        if let Some(launched) = instance.launched().filter(|_| self.wait) {
            launched.probe(&url).await?;
        }
        call.settle_on(&instance, false)?;
        let details = details(&instance.record());
        Ok(Reply::json(merged(details.clone(), json!({"profile": details["profile_dir"], "reused": !started}))))
    }
}

/// The `wait` command. It starts nothing.
#[derive(Deserialize, JsonSchema)]
pub struct Wait {
    timeout_seconds: u32,
}

impl Definition for Wait {
    const NAME: &str = "shell_wait";
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::Shell;

    async fn run(self, call: &Call) -> Result<Reply> {
        let patience = Duration::from_secs(self.timeout_seconds.into());
        let selector = call.selector()?;
        let check = async || {
            if let Some(Selector { choice: Choice::Endpoint(url), .. }) = &selector {
                return call.remote(url).discover().await.map(drop);
            }
            let none = || Kind::BrowserNotFound.error("no such browser is running; `browser-control start` starts one");
            let instance = call.running_instance(None)?.ok_or_else(none)?;
            let url = instance.ready(patience).await?;
            match instance.launched() {
                Some(launched) => launched.probe(&url).await,
                None => call.connect(&instance).await.map(drop),
            }
        };
        let mut obstacle = "the browser does not answer".to_owned();
        call.progress("waiting for the browser");
        let waiting = async {
            while let Err(error) = check().await {
                obstacle = error.message;
                tokio::time::sleep(RETRY_INTERVAL).await;
            }
        };
        if tokio::time::timeout(patience.max(RETRY_INTERVAL), waiting).await.is_err() {
            fail!(Timeout, "not ready after {} s: {obstacle}", self.timeout_seconds);
        }
        Ok(Reply::text("ready").with_data(json!({"ready": true})))
    }
}

/// The `stop` command.
#[derive(Deserialize, JsonSchema)]
pub struct Stop {
    all: bool,
}

impl Definition for Stop {
    const NAME: &str = "shell_stop";
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::Shell;

    async fn run(self, call: &Call) -> Result<Reply> {
        let mut instances = call.hub.instances();
        if !self.all {
            let meant = call.running_instance(None)?;
            let kind = call.selector()?.map(|selector| selector.choice);
            // The session's isolated browser goes without `--profile` being repeated.
            let is_own = |instance: &Instance| {
                let of_kind = |kind: &Choice| instance.launched().is_some_and(|own| *kind == Choice::Kind(own.kind));
                let owned = instance.owner().as_ref() == Some(&call.session.key);
                owned
                    && call
                        .settings
                        .profile
                        .as_ref()
                        .is_none_or(|profile| *profile == crate::browser::Profile::Isolated)
                    && kind.as_ref().is_none_or(of_kind)
            };
            match instances.iter().any(|instance| is_own(instance)) {
                true => instances.retain(|instance| is_own(instance)),
                false => instances = meant.into_iter().collect(),
            }
        }
        call.progress("stopping");
        join_all(instances.iter().map(|instance| call.hub.stop(instance))).await;
        let (ended, released): (Vec<_>, Vec<_>) = instances.iter().partition(|instance| instance.launched().is_some());
        let names =
            |instances: Vec<&Arc<Instance>>| instances.iter().map(|instance| instance.name.clone()).collect::<Vec<_>>();
        Ok(Reply::json(json!({"stopped": names(ended), "detached": names(released)})))
    }
}

/// The `status` command.
#[derive(Deserialize, JsonSchema)]
pub struct Status {}

impl Definition for Status {
    const NAME: &str = "shell_status";
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::Shell;

    async fn run(self, call: &Call) -> Result<Reply> {
        let browser = |instance: &Arc<Instance>| {
            merged(details(&instance.record()), json!({"connected": instance.connection().is_some()}))
        };
        let client = |(session, browser)| json!({"session": session, "browser": browser});
        Ok(Reply::json(json!({
            "daemon_pid": std::process::id(),
            "browsers": call.hub.instances().iter().map(browser).collect::<Vec<_>>(),
            "clients": call.hub.clients().into_iter().map(client).collect::<Vec<_>>(),
        })))
    }
}

pub fn protocol(engine: EngineKind) -> &'static str {
    if engine == EngineKind::Firefox { "bidi" } else { "cdp" }
}

fn summary(instance: &Instance) -> Value {
    let kind = instance.launched().map(|launched| launched.kind);
    json!({"name": instance.name, "kind": kind, "engine": protocol(instance.engine()), "endpoint": instance.address()})
}

/// A browser as `list-running --json` gives it.
pub fn details(record: &Record) -> Value {
    let started = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(record.started)).to_string();
    let launched = match &record.origin {
        Origin::Launched(launched) => launched,
        Origin::Attached(attached) => {
            let engine = protocol(attached.engine);
            return json!({"name": record.name, "engine": engine, "endpoint": attached.address, "started_at": started});
        }
    };
    let (engine, endpoint) = (launched.kind.engine(), launched.endpoint());
    let port = endpoint.as_deref().and_then(|url| Url::parse(url).ok()?.port());
    let for_tools = match engine {
        EngineKind::Chromium => json!({"cdp_port": port, "cdp_ws_url": endpoint}),
        EngineKind::Firefox => json!({"bidi_ws_url": endpoint}),
    };
    let common = json!({
        "name": record.name,
        "kind": launched.kind,
        "engine": protocol(engine),
        "pid": launched.process.pid,
        "endpoint": endpoint,
        "port": port,
        "profile_dir": launched.profile,
        "executable": launched.executable,
        "headless": launched.headless,
        "started_at": started,
    });
    merged(common, for_tools)
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
