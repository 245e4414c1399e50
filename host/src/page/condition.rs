//! Conditions on a page, for `wait_for` and an action's `expect`.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use regex::Regex;
use serde::Deserialize;
use tokio::time::Instant;

use super::network::Progress;
use super::text::{quote, squeeze};
use super::tree::Node;
use super::{Page, Selector};
use crate::error::{Error, Kind, Result};

const IDLE_AFTER: Duration = Duration::from_millis(500);

#[derive(Debug, Clone)]
pub enum Condition {
    Element(Selector, ElementState),
    Url(Regex),
    Load(LoadState),
    Text(String),
    TextGone(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ElementState {
    Attached,
    Detached,
    #[default]
    Visible,
    Hidden,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LoadState {
    Load,
    DomContentLoaded,
    NetworkIdle,
}

impl Page {
    /// Waits until all conditions hold at once. The reply, or the error, shows what appeared meanwhile.
    pub async fn wait_for(&self, conditions: &[Condition]) -> Result<String> {
        let before = self.last_look();
        let unmet = self.await_all(conditions).await?;
        let mut lines = vec![match unmet {
            Some(condition) => format!("not true after {} ms: {condition}", self.timeout.as_millis()),
            None => conditions.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        }];
        self.step.lock().began = if unmet.is_some() { before.time } else { u64::MAX };
        let news = self.report_outcome(&before, None).await?;
        lines.extend(news.into_iter().filter(|line| unmet.is_some() || line != super::report::NOTHING_CHANGED));
        if unmet.is_some() { Err(Kind::Timeout.error(lines.join("\n"))) } else { Ok(lines.join("\n")) }
    }

    pub(super) async fn require(&self, expect: &Condition) -> Result<()> {
        match self.await_all(std::slice::from_ref(expect)).await {
            Ok(None) => Ok(()),
            Ok(Some(_)) => {
                Err(Kind::ExpectFailed.error(format!("not true after {} ms: {expect}", self.timeout.as_millis())))
            }
            Err(error) if matches!(error.kind, Kind::DialogOpen | Kind::TabNotFound) => {
                Err(Kind::ExpectFailed.error(format!("could not be checked: {expect}")))
            }
            Err(error) => Err(error),
        }
    }

    /// By the latest tree.
    pub(super) async fn holds(&self, condition: &Condition) -> Result<bool> {
        let shows = |text: &str| {
            self.index().nodes().next().is_some_and(|root| text_of(root).contains(&squeeze(text).to_lowercase()))
        };
        Ok(match condition {
            Condition::Url(pattern) => pattern.is_match(&self.url()),
            Condition::Text(text) => shows(text),
            Condition::TextGone(text) => !shows(text),
            Condition::Element(selector, state) => {
                let found = self.matches(selector).await?;
                match state {
                    ElementState::Attached => !found.is_empty(),
                    ElementState::Detached => found.is_empty(),
                    ElementState::Visible => found.iter().any(|found| found.visible),
                    ElementState::Hidden => found.iter().all(|found| !found.visible),
                }
            }
            Condition::Load(LoadState::DomContentLoaded) => self.status().await?.ready_state != "loading",
            Condition::Load(LoadState::Load) => self.status().await?.ready_state == "complete",
            Condition::Load(LoadState::NetworkIdle) => {
                self.status().await?.ready_state == "complete" && self.is_network_idle()?
            }
        })
    }

    /// Gives the condition that did not hold at the deadline, if any.
    async fn await_all<'a>(&self, conditions: &'a [Condition]) -> Result<Option<&'a Condition>> {
        loop {
            let checking = async {
                self.tree().await?;
                for condition in conditions {
                    if !self.holds(condition).await? {
                        return Ok(Some(condition));
                    }
                }
                Ok(None)
            };
            // A page that is being left proves nothing.
            let unmet = self.unless_leaving(checking).await?.unwrap_or(conditions.first());
            if unmet.is_none() || Instant::now() >= self.deadline {
                return Ok(unmet);
            }
            if self.tab.wait(self.deadline, |state| !state.is_navigating(&self.tab.id)).await {
                self.pause().await?;
            } else if let Some(obstacle) = self.tab.state().obstacle(self.secrets()) {
                return Err(obstacle);
            }
        }
    }

    fn is_network_idle(&self) -> Result<bool> {
        self.require_capture()?;
        let now = SystemTime::now();
        Ok(self.tab.state().network.exchanges.iter().all(|exchange| {
            let is_stream = matches!(exchange.request.resource_type, "EventSource" | "WebSocket");
            let is_open = exchange.progress == Progress::Pending && exchange.response.is_none();
            is_stream
                || !is_open && exchange.at + exchange.took.or(exchange.waited).unwrap_or_default() + IDLE_AFTER <= now
        }))
    }
}

/// All that a page shows as text, in lower case. What was typed into fields is not part of it.
pub(super) fn text_of(tree: &Node) -> String {
    let mut text = String::new();
    for word in tree.walk().skip(1).flat_map(|(_, node)| node.facts.name.split_whitespace()) {
        // A link and the full stop after it are separate nodes.
        if !word.starts_with(['.', ',', ':', ';', '!', '?', ')']) || word.chars().any(char::is_alphanumeric) {
            text.push(' ');
        }
        text.push_str(word);
    }
    text.to_lowercase()
}

impl FromStr for Condition {
    type Err = Error;

    /// The grammar of `expect`.
    fn from_str(text: &str) -> Result<Self> {
        if let Some(pattern) = text.strip_prefix("url=") {
            return Regex::new(pattern)
                .map(Self::Url)
                .map_err(|cause| Kind::InvalidArgument.error(format!("expect: {cause}")));
        }
        Ok(match text.strip_prefix('!') {
            Some(selector) => Self::Element(selector.parse()?, ElementState::Hidden),
            None => Self::Element(text.parse()?, ElementState::Visible),
        })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lower = |state: &dyn fmt::Debug| format!("{state:?}").to_lowercase();
        match self {
            Self::Element(selector, state) => write!(f, "{selector} is {}", lower(state)),
            Self::Url(pattern) => write!(f, "the URL matches {}", quote(pattern.as_str())),
            Self::Load(state) => write!(f, "the page has reached {}", lower(state)),
            Self::Text(text) => write!(f, "the text {} is shown", quote(text)),
            Self::TextGone(text) => write!(f, "the text {} is gone", quote(text)),
        }
    }
}
