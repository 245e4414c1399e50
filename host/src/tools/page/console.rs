//! The list of console messages.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::TabChoice;
use super::listing::{Listing, epoch_ms};
use crate::error::Result;
use crate::page::text::{clip, inert, relative_url};
use crate::page::{ConsoleEntry, LoggedEntry};
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply};
use crate::tools::values::{READ_TIMEOUT, parse_regex};

const MAX_LINE_CHARS: usize = 2000;

/// This tab's console messages, uncaught errors and failed loads, oldest first.
#[derive(Deserialize, JsonSchema)]
pub struct ConsoleMessages {
    /// Regex
    pattern: Option<String>,
    #[serde(default)]
    only_errors: bool,
    #[serde(flatten)]
    listing: Listing,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for ConsoleMessages {
    const NAME: &str = "browser_console_messages";
    const DEFAULTS: &str = Listing::DEFAULTS;
    const EFFECT: Effect = Effect::ReadOnly;

    async fn run(self, call: &Call) -> Result<Reply> {
        let pattern = self.pattern.as_deref().map(|pattern| parse_regex("pattern", pattern)).transpose()?;
        let page = self.place.page(call, READ_TIMEOUT).await?;
        let (mut all, dropped) = (page.console().await?, page.console_dropped());
        let buffered = all.len();
        if let Some(last) = all.last().filter(|_| self.listing.clear) {
            page.clear_console(last.sequence);
        }
        all.retain(|LoggedEntry { entry, .. }| {
            let is_match = |pattern: &regex::Regex| {
                [&entry.text, &entry.source, &entry.url].iter().any(|text| pattern.is_match(text))
            };
            (!self.only_errors || entry.level == "error") && pattern.as_ref().is_none_or(is_match)
        });
        let (shown, earlier) = self.listing.latest(all);
        let entries: Vec<_> = shown.iter().map(as_json).collect();
        let data = json!({"target_id": page.tab().id, "page_url": page.secrets().mask_url(&page.url()), "entries": entries, "lost_events": 0, "matched": shown.len() + earlier, "buffered": buffered, "evicted": dropped});
        if self.listing.wants_json() {
            return Ok(Reply::json(data));
        }
        let base = page.url();
        let notes = [
            (dropped > 0).then(|| format!("({dropped} older messages were not kept)")),
            (earlier > 0).then(|| format!("({earlier} earlier messages; raise limit to see them)")),
            (shown.is_empty() && earlier == 0)
                .then(|| format!("no console messages{}", if buffered > 0 { " match" } else { "" })),
        ];
        let lines: Vec<_> =
            notes.into_iter().flatten().chain(shown.iter().map(|logged| line(&logged.entry, &base))).collect();
        Ok(Reply::text(lines.join("\n")).with_data(data))
    }
}

fn line(ConsoleEntry { level, source, text, url, line, .. }: &ConsoleEntry, base: &str) -> String {
    let place = match (clip(relative_url(url, base), 120), line) {
        (url, _) if url.is_empty() => source.clone(),
        (url, 0) => url.into(),
        (url, line) => format!("{url}:{line}"),
    };
    format!("[{}] {} ({})", inert(level), inert(&clip(text, MAX_LINE_CHARS)), inert(&place))
}

fn as_json(LoggedEntry { sequence, at, page_url, entry }: &LoggedEntry) -> Value {
    let ConsoleEntry { level, source, text, url, line, column } = entry;
    json!({
        "seq": sequence,
        "ts_ms": epoch_ms(*at),
        "level": if level == "warning" { "warn" } else { level },
        "stack": text.find("\n    at ").map(|start| &text[start + 1..]),
        "source": source,
        "text": text,
        "url": url,
        "line": line,
        "column": column,
        "page_url": page_url,
    })
}
