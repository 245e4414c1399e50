//! Going to pages, waiting for them, and answering their dialogs.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{ACTION_TIMEOUT_MS, Acting, TabChoice};
use crate::error::{Result, fail};
use crate::page::{Condition, Destination, ElementState, LoadState};
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};
use crate::tools::values::{number, parse_regex, parse_url, timeout};

/// Open a URL, or move through history. Replies with the page's snapshot.
#[derive(Deserialize, JsonSchema)]
pub struct Navigate {
    url: Option<String>,
    history: Option<History>,
    expect: Option<String>,
    #[serde(default = "number::<30_000>")]
    timeout_ms: u64,
    #[serde(flatten)]
    place: TabChoice,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum History {
    Back,
    Forward,
    Reload,
}

impl Definition for Navigate {
    const NAME: &str = "browser_navigate";
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["url"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let destination = match (self.url, self.history) {
            (Some(url), None) => {
                let url = parse_url(&url)?;
                call.files().check_url(&url)?;
                Destination::Url(url)
            }
            (None, Some(History::Back)) => Destination::Back,
            (None, Some(History::Forward)) => Destination::Forward,
            (None, Some(History::Reload)) => Destination::Reload,
            _ => fail!(InvalidArgument, "give either url or history"),
        };
        let acting = Acting { expect: self.expect, timeout_ms: self.timeout_ms, place: self.place };
        let (page, expect) = acting.prepare(call, &[]).await?;
        page.navigate(destination, expect.as_ref()).await.map(Reply::text)
    }
}

/// Wait until all given conditions hold. Replies with what appeared. Actions already wait for what they start.
#[derive(Deserialize, JsonSchema)]
pub struct WaitFor {
    text: Option<String>,
    text_gone: Option<String>,
    selector: Option<String>,
    /// Of selector; default visible
    state: Option<ElementState>,
    url_regex: Option<String>,
    load_state: Option<LoadState>,
    #[serde(default = "number::<ACTION_TIMEOUT_MS>")]
    timeout_ms: u64,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for WaitFor {
    const NAME: &str = "browser_wait_for";
    const DEFAULTS: &str = r#"{"state": "visible"}"#;
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["selector"];

    async fn run(self, call: &Call) -> Result<Reply> {
        if self.state.is_some() && self.selector.is_none() {
            fail!(InvalidArgument, "state needs a selector");
        }
        if [&self.text, &self.text_gone].into_iter().flatten().any(|text| text.trim().is_empty()) {
            fail!(InvalidArgument, "the text to wait for is empty");
        }
        let conditions = [
            self.url_regex.map(|pattern| parse_regex("url_regex", &pattern)).transpose()?.map(Condition::Url),
            self.load_state.map(Condition::Load),
            self.selector
                .map(|text| text.parse())
                .transpose()?
                .map(|selector| Condition::Element(selector, self.state.unwrap_or_default())),
            self.text.map(Condition::Text),
            self.text_gone.map(Condition::TextGone),
        ];
        let conditions: Vec<_> = conditions.into_iter().flatten().collect();
        if conditions.is_empty() {
            fail!(InvalidArgument, "give text, text_gone, selector, url_regex or load_state");
        }
        self.place.page(call, timeout(self.timeout_ms)?).await?.wait_for(&conditions).await.map(Reply::text)
    }
}

/// Answer the open alert, confirm, prompt or leave-page dialog.
#[derive(Deserialize, JsonSchema)]
pub struct HandleDialog {
    accept: bool,
    prompt_text: Option<String>,
    #[serde(flatten)]
    acting: Acting,
}

impl Definition for HandleDialog {
    const NAME: &str = "browser_handle_dialog";
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::Core;

    async fn run(self, call: &Call) -> Result<Reply> {
        let (page, expect) = self.acting.prepare(call, &[]).await?;
        page.answer_dialog(self.accept, self.prompt_text.as_deref(), expect.as_ref()).await.map(Reply::text)
    }
}
