//! The list of requests, and their bodies and headers.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::TabChoice;
use super::listing::{Listing, epoch_ms};
use crate::engine::{BodyPart, Headers, RESOURCE_TYPES};
use crate::error::{Result, fail};
use crate::page::text::{clip, inert, relative_url};
use crate::page::{Exchange, Progress, Secrets};
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply};
use crate::tools::values::{READ_TIMEOUT, number, parse_regex};

const MAX_BODY_BYTES: u64 = 8 << 20;
/// A header whose name holds one of these carries a credential.
const CREDENTIAL_WORDS: &[&str] = &[
    "authorization",
    "cookie",
    "token",
    "key",
    "secret",
    "session",
    "auth-",
    "-auth",
    "csrf",
    "xsrf",
    "signature",
    "password",
];

/// This tab's requests, oldest first. Static files that loaded are only counted, unless asked for.
#[derive(Deserialize, JsonSchema)]
pub struct NetworkRequests {
    /// Regex
    url_pattern: Option<String>,
    method: Option<String>,
    /// 404, 4xx, failed or pending
    #[schemars(with = "Option<String>")]
    status: Option<Value>,
    resource_type: Option<String>,
    #[serde(default)]
    include_static: bool,
    #[serde(flatten)]
    listing: Listing,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for NetworkRequests {
    const NAME: &str = "browser_network_requests";
    const DEFAULTS: &str = Listing::DEFAULTS;
    const EFFECT: Effect = Effect::ReadOnly;

    async fn run(self, call: &Call) -> Result<Reply> {
        let pattern = self.url_pattern.as_deref().map(|pattern| parse_regex("url_pattern", pattern)).transpose()?;
        let status = self.status.as_ref().map(StatusFilter::parse).transpose()?;
        if let Some(wanted) = self
            .resource_type
            .as_ref()
            .filter(|wanted| !RESOURCE_TYPES.iter().any(|name| name.eq_ignore_ascii_case(wanted)))
        {
            fail!(InvalidArgument, "resource_type {wanted:?} is none of {}", RESOURCE_TYPES.join(", "));
        }
        let page = self.place.page(call, READ_TIMEOUT).await?;
        let (mut all, dropped) = (page.requests()?, page.requests_dropped());
        let buffered = all.len();
        if let Some(last) = all.last().filter(|_| self.listing.clear) {
            page.clear_requests(last.number);
        }
        let same = |wanted: &Option<String>, actual: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(actual))
        };
        all.retain(|exchange| {
            pattern.as_ref().is_none_or(|pattern| pattern.is_match(&exchange.request.url))
                && same(&self.method, &exchange.request.method)
                && same(&self.resource_type, exchange.request.resource_type)
                && status.as_ref().is_none_or(|status| status.admits(exchange))
        });
        let matched = all.len();
        if !self.include_static && pattern.is_none() && self.resource_type.is_none() {
            all.retain(|exchange| !exchange.is_static() || exchange.is_failure() || exchange.response.is_none());
        }
        let hidden = matched - all.len();
        let (shown, earlier) = self.listing.latest(all);
        let entries: Vec<_> = shown.iter().map(as_json).collect();
        let data = json!({"target_id": page.tab().id, "page_url": page.secrets().mask_url(&page.url()), "entries": entries, "lost_events": 0, "matched": matched, "hidden_static": hidden, "buffered": buffered, "evicted": dropped});
        if self.listing.wants_json() {
            return Ok(Reply::json(data));
        }
        let base = page.url();
        let notes = [
            (matched == 0).then(|| format!("no requests{}", if buffered > 0 { " match" } else { "" })),
            (earlier > 0).then(|| format!("({earlier} earlier requests; raise limit to see them)")),
            (hidden > 0).then(|| format!("({hidden} static files loaded; include_static lists them)")),
            (dropped > 0).then(|| format!("({dropped} older requests were not kept)")),
        ];
        let lines: Vec<_> =
            shown.iter().map(|exchange| line(exchange, &base)).chain(notes.into_iter().flatten()).collect();
        Ok(Reply::text(lines.join("\n")).with_data(data))
    }
}

enum StatusFilter {
    Range(std::ops::RangeInclusive<u16>),
    Failed,
    Pending,
}

impl StatusFilter {
    fn parse(given: &Value) -> Result<Self> {
        let text = given.as_str().map_or_else(|| given.to_string(), str::to_lowercase);
        let class = text.strip_suffix("xx").and_then(|digit| digit.parse::<u16>().ok());
        Ok(match (text.as_str(), text.parse(), class) {
            ("failed", ..) => Self::Failed,
            ("pending", ..) => Self::Pending,
            (_, Ok(code @ 100..=999), _) => Self::Range(code..=code),
            (_, _, Some(class @ 1..=5)) => Self::Range(class * 100..=class * 100 + 99),
            _ => fail!(
                InvalidArgument,
                "status {given} is not a code such as 404, a class such as 4xx, failed or pending"
            ),
        })
    }

    fn admits(&self, exchange: &Exchange) -> bool {
        match self {
            Self::Range(range) => exchange.status().is_some_and(|status| range.contains(&status)),
            Self::Failed => matches!(exchange.progress, Progress::Failed(_)),
            Self::Pending => exchange.progress == Progress::Pending && exchange.response.is_none(),
        }
    }
}

fn line(exchange: &Exchange, base: &str) -> String {
    let request = &exchange.request;
    let url = clip(relative_url(&request.url, base), 200);
    let redirect = if exchange.is_redirect() { " [redirect]" } else { "" };
    format!(
        "{} {} {} {} {}{redirect}",
        exchange.id(),
        request.method,
        inert(&url),
        exchange.outcome(),
        request.resource_type
    )
}

fn as_json(exchange: &Exchange) -> Value {
    let (state, bytes, error) = match &exchange.progress {
        Progress::Pending => ("pending", None, None),
        Progress::Finished { bytes } => {
            (if exchange.is_redirect() { "redirected" } else { "finished" }, Some(bytes), None)
        }
        Progress::Failed(reason) => ("failed", None, Some(reason)),
    };
    json!({
        "seq": exchange.number,
        "request_id": exchange.id(),
        "ts_ms": epoch_ms(exchange.at),
        "method": exchange.request.method,
        "url": exchange.request.url,
        "resource_type": exchange.request.resource_type,
        "state": state,
        "status": exchange.status(),
        "status_text": exchange.response.as_ref().map(|response| &response.status_text),
        "from_cache": exchange.response.as_ref().is_some_and(|response| response.from_cache),
        "has_post_data": exchange.request.has_body,
        "mime_type": exchange.response.as_ref().map(|response| &response.media_type),
        "encoded_bytes": bytes,
        "duration_ms": exchange.took.map(|took| took.as_millis() as u64),
        "failed": error,
        "page_url": exchange.page_url,
    })
}

/// One request's response body, request body or headers.
#[derive(Deserialize, JsonSchema)]
pub struct NetworkBody {
    request_id: String,
    part: Option<Part>,
    #[serde(default = "number::<{ 256 << 10 }>")]
    max_bytes: u64,
    /// Show credentials in headers
    #[serde(default)]
    reveal: bool,
    #[serde(flatten)]
    place: TabChoice,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Part {
    Response,
    Request,
    Headers,
}

impl Definition for NetworkBody {
    const NAME: &str = "browser_network_body";
    const DEFAULTS: &str = r#"{"part": "response"}"#;
    const EFFECT: Effect = Effect::ReadOnly;
    const POSITIONALS: &[&str] = &["request_id"];

    async fn run(self, call: &Call) -> Result<Reply> {
        if self.max_bytes > MAX_BODY_BYTES {
            fail!(TooLarge, "max_bytes may be at most {MAX_BODY_BYTES}");
        }
        let page = self.place.page(call, READ_TIMEOUT).await?;
        let Some(exchange) = page.requests()?.into_iter().find(|exchange| exchange.id() == self.request_id) else {
            fail!(NotFound, "this tab has no request {:?}; network_requests lists the ids", clip(&self.request_id, 40));
        };
        let part = match self.part {
            Some(Part::Headers) => return Ok(headers_reply(&exchange, self.reveal, page.secrets())),
            Some(Part::Request) => BodyPart::Request,
            Some(Part::Response) | None => BodyPart::Response,
        };
        let body = page.secrets().mask_bytes(page.body(&exchange, part).await?);
        let (total, limit) = (body.len(), self.max_bytes as usize);
        let (mut text, is_binary) = match std::str::from_utf8(&body) {
            Ok(text) => (text[..text.floor_char_boundary(limit)].to_owned(), false),
            Err(_) => (BASE64_STANDARD.encode(&body[..total.min(limit)]), true),
        };
        let data = json!({"request_id": self.request_id, "body": text, "base64": is_binary, "total_bytes": total, "truncated": total > limit});
        if is_binary {
            text = format!("({total} bytes that are not UTF-8, in base64)\n{text}");
        }
        if total > limit {
            text += &format!("\n(cut at {limit} of {total} bytes; raise max_bytes)");
        }
        Ok(Reply::text(if total == 0 { "(empty body)".into() } else { text }).with_data(data))
    }
}

fn headers_reply(exchange: &Exchange, reveal: bool, secrets: &Secrets) -> Reply {
    let request = shown_headers(&exchange.request.headers, reveal, secrets);
    let response = exchange
        .response
        .as_ref()
        .map(|response| shown_headers(&response.headers, reveal, secrets))
        .unwrap_or_default();
    let listed = |headers: &Headers| {
        headers.iter().map(|(name, value)| format!("\n{name}: {}", inert(value))).collect::<String>()
    };
    let (method, url) = (&exchange.request.method, inert(&exchange.request.url));
    let text = format!("{method} {url}{}\n\n{}{}", listed(&request), exchange.outcome(), listed(&response));
    Reply::text(text).with_data(json!({"request": request, "response": response}))
}

/// Sorted by name, with credentials redacted unless they are to be revealed.
pub(super) fn shown_headers(headers: &Headers, reveal: bool, secrets: &Secrets) -> Headers {
    let shown = |(name, value): &(String, String)| {
        let is_credential = CREDENTIAL_WORDS.iter().any(|word| name.contains(word));
        let value = match name.as_str() {
            _ if is_credential && !reveal => "[redacted]".into(),
            "referer" | "location" | ":path" => secrets.mask_url(value),
            _ => secrets.mask_data(value),
        };
        (name.clone(), value)
    };
    let mut headers: Headers = headers.iter().map(shown).collect();
    headers.sort_by(|a, b| a.0.cmp(&b.0));
    headers
}
