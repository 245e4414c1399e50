//! Reading a page.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{ElementChoice, TabChoice};
use crate::error::{Result, fail};
use crate::page::{DEFAULT_MAX_CHARS, FindOptions, SnapshotOptions};
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};
use crate::tools::values::{READ_TIMEOUT, number, parse_duration, timeout, yes};

/// A longer result would not fit in an MCP client's line.
const MAX_RESULT_BYTES: usize = 8 << 20;

/// The page as text, with refs to act on. Give ref or selector for one part, or to open a folded line. Rarely needed: actions reply with what changed.
#[derive(Deserialize, JsonSchema)]
pub struct Snapshot {
    #[serde(flatten)]
    scope: ElementChoice,
    #[serde(default)]
    interactive_only: bool,
    depth: Option<u32>,
    #[serde(default = "number::<{ DEFAULT_MAX_CHARS as u64 }>")]
    max_chars: u64,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for Snapshot {
    const NAME: &str = "browser_snapshot";
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::Core;

    async fn run(self, call: &Call) -> Result<Reply> {
        let scope = self.scope.optional()?;
        let max_chars = self.max_chars.min(MAX_RESULT_BYTES as u64) as u32;
        let options = SnapshotOptions { interactive_only: self.interactive_only, depth: self.depth, max_chars };
        let page = self.place.page_of(call, &[scope.as_ref()], READ_TIMEOUT).await?;
        page.snapshot(scope.as_ref(), options).await.map(Reply::text)
    }
}

/// Search the whole page by name or text, best match first. Gives refs, with context for equal names.
#[derive(Deserialize, JsonSchema)]
pub struct Find {
    query: String,
    #[serde(default = "yes")]
    interactive_only: bool,
    #[serde(default = "number::<20>")]
    limit: u64,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for Find {
    const NAME: &str = "browser_find";
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["query"];

    async fn run(self, call: &Call) -> Result<Reply> {
        if self.query.trim().is_empty() {
            fail!(InvalidArgument, "the query is empty");
        }
        let limit = self.limit.try_into().unwrap_or(u32::MAX);
        let options = FindOptions { query: self.query, interactive_only: self.interactive_only, limit };
        self.place.page(call, READ_TIMEOUT).await?.search(options).await.map(Reply::text)
    }
}

/// Run JavaScript in the page and get the result as JSON. With ref or selector, the element is `el`.
#[derive(Deserialize, JsonSchema)]
pub struct Eval {
    expression: String,
    #[serde(flatten)]
    element: ElementChoice,
    #[serde(default = "yes")]
    await_promise: bool,
    #[serde(default = "number::<10_000>")]
    timeout_ms: u64,
    /// Reload first if the page is older, e.g. 10m
    max_age: Option<String>,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for Eval {
    const NAME: &str = "browser_eval";
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["expression"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let (element, timeout) = (self.element.optional()?, timeout(self.timeout_ms)?);
        let max_age = self.max_age.as_deref().map(parse_duration).transpose()?;
        let page = self.place.page_of(call, &[element.as_ref()], READ_TIMEOUT).await?;
        if let Some(max_age) = max_age {
            page.refresh_if_older(max_age).await?;
        }
        let result = call
            .page(page.tab().clone(), timeout)
            .evaluate(&self.expression, element.as_ref(), self.await_promise)
            .await?;
        let reply = Reply::json(result.unwrap_or(Value::Null));
        if reply.text.len() > MAX_RESULT_BYTES {
            fail!(
                TooLarge,
                "the script ran, but its result has {} bytes, over the {MAX_RESULT_BYTES} allowed; return a part",
                reply.text.len()
            );
        }
        Ok(reply)
    }
}
