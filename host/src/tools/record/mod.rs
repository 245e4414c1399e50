//! Records what a session does, with durable selectors in place of refs and no secrets.

pub mod playwright;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::definition::{Arguments, Definition, Effect, Reply, Tool, ToolSet, parse};
use super::page::TabChoice;
use super::short_name;
use crate::error::{Kind, Result, fail};
use crate::page::{Element, Page};
use crate::session::Call;
use crate::session::recording::{RECORDED_TOOLS, Recording, SECRET_PREFIX, Step};
use crate::tools::values::{READ_TIMEOUT, parse_url};

/// What starts the names of an element's two arguments.
const ELEMENT_PREFIXES: [&str; 3] = ["", "source_", "target_"];

/// Record this session's actions as a script for `browser-control replay`, or as a Playwright test.
#[derive(Deserialize, JsonSchema)]
pub struct Record {
    action: Action,
    /// With stop: a .json script, or a .js or .ts Playwright test. Without it the script is the reply
    save_to: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Start,
    Stop,
}

impl Definition for Record {
    const NAME: &str = "browser_record";
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::All;
    const POSITIONALS: &[&str] = &["action", "save_to"];

    async fn run(self, call: &Call) -> Result<Reply> {
        if matches!(self.action, Action::Start) {
            // Without a browser, the daemon would exit and take a shell's recording with it.
            call.browser().await?;
        }
        let mut recording = call.session.recording.lock();
        match (self.action, self.save_to) {
            (Action::Start, Some(_)) => fail!(InvalidArgument, "save_to goes with stop"),
            (Action::Start, None) if recording.is_running => {
                fail!(InvalidArgument, "this session is recording already; stop that recording first")
            }
            (Action::Start, None) => {
                *recording = Recording { is_running: true, ..Recording::default() };
                Ok(Reply::text("recording"))
            }
            (Action::Stop, path) => {
                // The steps stay until the next start, so that a failed save loses nothing.
                recording.is_running = false;
                save(call, &recording, path.as_deref())
            }
        }
    }
}

fn save(call: &Call, Recording { script, omissions, .. }: &Recording, path: Option<&str>) -> Result<Reply> {
    if script.steps.is_empty() {
        fail!(InvalidArgument, "nothing was recorded; use `record start`, then act on a page");
    }
    let (json, secrets) = (format!("{:#}", json!(script)), script.secrets().collect::<Vec<_>>());
    let is_test = |path: &str| [".js", ".mjs", ".ts"].iter().any(|extension| path.ends_with(extension));
    let content = |path| if is_test(path) { playwright::test(script) } else { Ok(format!("{json}\n")) };
    let saved = path.map(|path| call.files().write(path, content(path)?.as_bytes(), false)).transpose()?;

    let mut lines =
        vec![saved.as_ref().map_or(json, |path| format!("saved {} steps to {}", script.steps.len(), path.display()))];
    lines.extend((!secrets.is_empty()).then(|| format!("secrets are left out; to run it, set {}", secrets.join(", "))));
    lines.extend(omissions.iter().map(|omission| format!("not recorded: {omission}")));
    Ok(Reply::text(lines.join("\n")).with_data(json!({"path": saved, "script": script, "omissions": omissions})))
}

/// Runs a tool, and adds it to the session's recording if there is one and the tool succeeds.
pub async fn run(call: &Call, tool: &Tool, arguments: Arguments) -> Result<Reply> {
    let name = short_name(&tool.name);
    if !call.session.recording.lock().is_running || !RECORDED_TOOLS.contains(&name) {
        return tool.run(call, arguments).await;
    }
    // Afterwards the element may be gone.
    let draft = Draft::of(call, name, arguments.clone()).await;
    let reply = tool.run(call, arguments).await?;
    let mut recording = call.session.recording.lock();
    if let Err(error) = draft.and_then(|draft| draft.add_to(&mut recording)) {
        let step = recording.script.steps.len();
        recording.omissions.push(format!("{name} after step {step}: {}", error.message));
    }
    Ok(reply)
}

struct Draft {
    step: Step,
    page: Page,
    url_before: String,
    is_secret: bool,
}

/// The data of the built-in tool `selector_for`.
#[derive(Deserialize)]
struct Durable {
    selector: String,
    unique: bool,
    frames: Vec<String>,
    secret: bool,
}

impl Draft {
    async fn of(call: &Call, tool: &str, mut arguments: Arguments) -> Result<Self> {
        arguments.retain(|_, value| !value.is_null());
        let place: Arguments =
            ["tab", "target"].into_iter().filter_map(|key| arguments.shift_remove_entry(key)).collect();
        let reference =
            ELEMENT_PREFIXES.iter().flat_map(|prefix| [format!("{prefix}ref"), format!("{prefix}selector")]);
        let reference =
            reference.filter_map(|key| arguments.get(&key)?.as_str()?.parse().ok()).next().map(Element::Ref);
        let page = parse::<TabChoice>(place.clone())?.page_of(call, &[reference.as_ref()], READ_TIMEOUT).await?;
        let step = Step { tool: tool.into(), arguments, ..Step::default() };
        let mut draft = Self { step, url_before: page.url(), page, is_secret: call.secret };
        // A wait is about whatever matches, not about one element.
        if tool != "wait_for" {
            for prefix in ELEMENT_PREFIXES {
                draft.make_durable(call, prefix, &place).await?;
            }
        }
        Ok(draft)
    }

    async fn make_durable(&mut self, call: &Call, prefix: &str, place: &Arguments) -> Result<()> {
        let (arguments, key) = (&mut self.step.arguments, format!("{prefix}selector"));
        let given = arguments.shift_remove(&format!("{prefix}ref")).or_else(|| arguments.get(&key).cloned());
        let focus = (self.step.tool == "type" && prefix.is_empty()).then(|| ":focus".into());
        let Some(element) = given.or(focus) else { return Ok(()) };
        let is_ref = matches!(element.as_str().unwrap_or_default().parse(), Ok(Element::Ref(_)));

        let question = place.clone().into_iter().chain([("selector".into(), element)]).collect();
        match selector_for(call, question).await {
            Ok(Durable { selector, unique, frames, secret }) => {
                if unique || is_ref {
                    arguments.insert(key, selector.into());
                }
                (self.step.frames, self.is_secret) = (frames, self.is_secret || secret);
            }
            Err(error) if is_ref => return Err(error),
            // The action will wait for this selector, and so will its replay.
            Err(_) => {}
        }
        Ok(())
    }

    fn add_to(self, recording: &mut Recording) -> Result<()> {
        let Self { mut step, page, url_before, is_secret } = self;
        let holds_secret = |text: &str| page.secrets().mask_data(text) != text;
        if step.tool == "type" && (is_secret || step.text("text").is_some_and(holds_secret)) {
            step.arguments.shift_remove("text");
            step.secret = Some(format!("{SECRET_PREFIX}{}", recording.script.secrets().count() + 1));
        }
        if step.text("expression").is_some_and(holds_secret) {
            fail!(PolicyDenied, "it holds a secret");
        }
        let destination = step.text("url").map(|url| without_secrets(url, &page)).transpose()?;
        step.arguments.extend(destination.clone().map(|url| ("url".into(), url)));
        let arguments = Value::from(step.arguments.clone()).to_string();
        if page.secrets().mask(&arguments) != arguments {
            fail!(PolicyDenied, "it holds a secret");
        }

        let tab = page.tab();
        step.tab = recording.tabs.iter().position(|known| *known == tab.id).unwrap_or(recording.tabs.len());
        if step.tab == recording.tabs.len() {
            let is_popup = tab.opener().is_some_and(|opener| recording.tabs.contains(&opener.id));
            if destination.is_none() && !is_popup {
                let arguments = Arguments::from_iter([("url".into(), without_secrets(&url_before, &page)?)]);
                recording.push(Step { tool: "navigate".into(), arguments, tab: step.tab, ..Step::default() });
            }
            recording.tabs.push(tab.id.clone());
        }
        recording.push(step);
        Ok(())
    }
}

async fn selector_for(call: &Call, arguments: Arguments) -> Result<Durable> {
    let missing = || Kind::PluginFailed.error("the tool selector_for gave no selector");
    let tool = super::find(call.plugins(), "selector_for").await.ok_or_else(missing)?;
    serde_json::from_value(tool.run(call, arguments).await?.data.unwrap_or_default()).map_err(|_| missing())
}

fn without_secrets(url: &str, page: &Page) -> Result<Value> {
    let mut url = parse_url(url)?;
    let _ = (url.set_username(""), url.set_password(None));
    Ok(page.secrets().mask_url(url.as_str()).into())
}
