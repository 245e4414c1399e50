//! One probe: what it does in a browser, and what it makes of the last reply. `probes.toml` describes the format.

use std::collections::BTreeMap;

use regex::{Captures, Regex};
use serde::Deserialize;

use super::site::Site;
use crate::daemon::{Client, ToolCall};
use crate::error::{Kind, Result};
use crate::session::Settings;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub area: String,
    pub name: String,
    pub reason: Option<String>,
    page: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    steps: Vec<String>,
    keep: Option<String>,
    sees: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
    control: (String, String),
}

/// One browser, with two sessions on it.
pub struct Subject<'a> {
    pub client: &'a Client,
    pub sessions: [Settings; 2],
}

pub enum Observation {
    Seen { text: String, as_expected: bool },
    Unsupported(String),
}

impl Probe {
    pub fn all() -> Vec<Self> {
        #[derive(Deserialize)]
        struct Table {
            probe: Vec<Probe>,
        }
        toml::from_str::<Table>(include_str!("probes.toml")).expect("the built-in table is valid").probe
    }

    /// The probe with the thing that it looks for taken away.
    pub fn control(&self) -> Self {
        let (from, to) = &self.control;
        let mut control = self.clone();
        for text in control.steps.iter_mut().chain(control.files.values_mut()).chain([&mut control.page]) {
            *text = text.replace(from, to);
        }
        control
    }

    pub async fn observe(&self, site: &Site, subject: &Subject<'_>) -> Result<Observation> {
        let placed = |text: &str| text.replace("{{ORIGIN}}", &site.origin).replace("{{OTHER}}", &site.other_origin);
        let files = self.files.iter().map(|(name, text)| (name.clone(), placed(text)));
        site.serve(files.chain([("page".into(), placed(&self.page))]).collect());

        let mut replies = Vec::new();
        let opening = ["tab_new {}", r#"navigate {"url":"{{ORIGIN}}/page"}"#];
        let mut unsupported = None;
        for step in opening.into_iter().chain(self.steps.iter().map(String::as_str)) {
            match subject.run(&with_ids(&placed(step), &replies.join("\n"))).await {
                Ok(reply) => replies.push(reply),
                Err(error) if error.kind == Kind::EngineUnsupported => unsupported = Some(error.message),
                Err(error) if replies.is_empty() => return Err(error),
                Err(error) => replies.push(error.to_string()),
            }
        }
        subject.close_tabs(&replies.join("\n")).await;
        if let Some(reason) = unsupported {
            return Ok(Observation::Unsupported(reason));
        }
        let text = self.kept(&neutral(&replies.pop().unwrap_or_default(), site));
        let shows = |source: &String| pattern(source).is_match(&text);
        Ok(Observation::Seen { as_expected: self.sees.iter().all(shows) && !self.lacks.iter().any(shows), text })
    }

    fn kept(&self, reply: &str) -> String {
        let Some(keep) = &self.keep else { return reply.into() };
        let found: std::collections::BTreeSet<_> = pattern(keep).find_iter(reply).map(|found| found.as_str()).collect();
        Vec::from_iter(found).join("\n")
    }
}

impl Subject<'_> {
    async fn run(&self, step: &str) -> Result<String> {
        let (session, step) =
            step.strip_prefix("other: ").map_or((&self.sessions[0], step), |step| (&self.sessions[1], step));
        let (name, arguments) = step.split_once(' ').unwrap_or_default();
        let arguments = serde_json::from_str(arguments).map_err(|cause| Kind::InvalidArgument.error(cause))?;
        let outcome =
            self.client.call(session, ToolCall { name: name.into(), arguments, ..ToolCall::default() }, drop).await?;
        Ok(outcome.text)
    }

    /// Closes the tabs that the replies tell of.
    async fn close_tabs(&self, replies: &str) {
        for found in pattern(r#"(?:"target_id":"|opened tab )([\w-]+)"#).captures_iter(replies) {
            self.run(&format!(r#"tab_close {{"target_id":"{}"}}"#, &found[1])).await.ok();
        }
    }
}

fn with_ids(step: &str, replies: &str) -> String {
    let id = pattern(r"ref=(e\d+)|^(r\d+) |opened tab (\S+)");
    let look_up = |wanted: &Captures| {
        let lines = replies.lines().filter(|line| line.contains(&wanted[2]));
        let mut ids = lines.filter_map(|line| Some(id.captures(line)?.iter().flatten().last()?.as_str()));
        format!("{:?}", if wanted[1].is_empty() { ids.next_back() } else { ids.next() }.unwrap_or_default())
    };
    pattern(r#""<(<?)([^"<>]+)>""#).replace_all(step, look_up).into_owned()
}

/// A reply without what differs from run to run.
fn neutral(reply: &str, site: &Site) -> String {
    let reply = reply.replace(&site.origin, "ORIGIN").replace(&site.other_origin, "OTHER");
    pattern(r"\b([er])\d+\b").replace_all(&reply, "${1}N").into_owned()
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the built-in patterns are valid")
}
