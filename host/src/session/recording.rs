//! A recording: what a session did, as steps that another run can repeat. `docs/recording.md` describes the file.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::engine::TabId;
use crate::error::{Kind, Result, fail};

const VERSION: u64 = 1;
/// A recording can name no other variables, so that one from a stranger cannot type your credentials into a page.
pub const SECRET_PREFIX: &str = "BROWSER_CONTROL_SECRET_";
const MAX_STEPS: usize = 10_000;

/// What a person could have done or waited for, and scripts. Tools that only look are left out.
pub const RECORDED_TOOLS: &[&str] = &[
    "click",
    "drag",
    "eval",
    "file_upload",
    "handle_dialog",
    "hover",
    "navigate",
    "press_key",
    "scroll",
    "select_option",
    "type",
    "wait_for",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Script {
    version: u64,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub tool: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
    /// Tabs count from 0 in the order of their first step. One whose first step is not `navigate` is a popup.
    #[serde(default, skip_serializing_if = "is_first_tab")]
    pub tab: usize,
    /// CSS for the frames around the element. Our selectors see into frames, but Playwright's do not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frames: Vec<String>,
    /// The environment variable that holds the text to type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

/// A script in the making.
#[derive(Default)]
pub struct Recording {
    pub is_running: bool,
    pub script: Script,
    pub tabs: Vec<TabId>,
    /// What was done but could not be recorded, and why.
    pub omissions: Vec<String>,
}

impl Default for Script {
    fn default() -> Self {
        Self { version: VERSION, steps: Vec::new() }
    }
}

impl Script {
    /// Checks all of it, so that a bad step is found before the steps ahead of it have taken effect.
    pub fn parse(text: &str) -> Result<Self> {
        let invalid =
            |cause: &dyn std::fmt::Display| Kind::InvalidArgument.error(format!("this is not a recording: {cause}"));
        let value: Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| invalid(&cause))?;
        if value["version"].as_u64() > Some(VERSION) {
            fail!(InvalidArgument, "this recording is from a newer browser-control; upgrade to replay it");
        }
        let script: Self = serde_path_to_error::deserialize(value).map_err(|cause| invalid(&cause))?;
        let mut tabs = 0;
        for (number, Step { tool, tab, secret, .. }) in (1..).zip(&script.steps) {
            if !RECORDED_TOOLS.contains(&&**tool) {
                fail!(
                    InvalidArgument,
                    "step {number} calls {tool:?}; a recording may call {}",
                    RECORDED_TOOLS.join(", ")
                );
            }
            if secret.as_ref().is_some_and(|name| !name.starts_with(SECRET_PREFIX) || tool != "type") {
                fail!(InvalidArgument, "step {number}: only `type` takes a secret, from a variable {SECRET_PREFIX}…");
            }
            if *tab > tabs {
                fail!(InvalidArgument, "step {number} is in tab {tab}, but no step before it is in tab {tabs}");
            }
            tabs = tabs.max(tab + 1);
        }
        if !(1..=MAX_STEPS).contains(&script.steps.len()) {
            fail!(InvalidArgument, "a recording has 1 to {MAX_STEPS} steps");
        }
        Ok(script)
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| step.secret.as_deref())
    }
}

impl Recording {
    pub fn push(&mut self, step: Step) {
        self.script.steps.push(step);
        if self.script.steps.len() >= MAX_STEPS {
            self.is_running = false;
            self.omissions.push(format!("everything after {MAX_STEPS} steps"));
        }
    }
}

impl Step {
    pub fn text(&self, argument: &str) -> Option<&str> {
        self.arguments.get(argument)?.as_str()
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.tool, Value::from(self.arguments.clone()))
    }
}

fn is_first_tab(tab: &usize) -> bool {
    *tab == 0
}
