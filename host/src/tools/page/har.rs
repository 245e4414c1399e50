//! A tab's traffic as HAR 1.2.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::TabChoice;
use super::network::shown_headers;
use crate::engine::{BodyPart, Headers};
use crate::error::Result;
use crate::page::{Exchange, Page, Progress};
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};
use crate::tools::values::READ_TIMEOUT;

/// Save this tab's requests, with their bodies, as a HAR 1.2 file.
#[derive(Deserialize, JsonSchema)]
pub struct Har {
    save_to: String,
    /// Keep credentials in headers
    #[serde(default)]
    reveal: bool,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for Har {
    const NAME: &str = "browser_har";
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::All;
    const POSITIONALS: &[&str] = &["save_to"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let page = self.place.page(call, READ_TIMEOUT).await?;
        let exchanges = page.requests()?;
        let entries = join_all(exchanges.iter().map(|exchange| entry(&page, exchange, self.reveal))).await;
        let engine = page.tab().browser().engine();
        let har = json!({"log": {
            "version": "1.2",
            "creator": {"name": "browser-control", "version": env!("CARGO_PKG_VERSION")},
            "browser": {"name": engine.kind(), "version": engine.connection().identity().version},
            "entries": entries,
        }});
        let path = call.files().write(&self.save_to, format!("{har:#}\n").as_bytes(), true)?;
        let dropped = Some(page.requests_dropped()).filter(|&dropped| dropped > 0);
        let note = dropped.map(|dropped| format!("; {dropped} older ones were not kept")).unwrap_or_default();
        let text = format!("saved {} requests to {}{note}", exchanges.len(), path.display());
        Ok(Reply::text(text).with_data(json!({"path": path, "requests": exchanges.len(), "evicted": dropped})))
    }
}

async fn entry(page: &Page, exchange: &Exchange, reveal: bool) -> Value {
    let (request, response) = (&exchange.request, exchange.response.clone().unwrap_or_default());
    let pair = |(name, value): (String, String)| json!({"name": name, "value": value});
    let listed =
        |headers: &Headers| shown_headers(headers, reveal, page.secrets()).into_iter().map(pair).collect::<Value>();
    let header = |headers: &Headers, name: &str| {
        headers.iter().find(|header| header.0 == name).map(|header| header.1.clone()).unwrap_or_default()
    };
    let query: Vec<_> =
        url::Url::parse(&request.url).map(|url| url.query_pairs().into_owned().map(pair).collect()).unwrap_or_default();
    let milliseconds = |duration: Option<Duration>| duration.unwrap_or_default().as_secs_f64() * 1000.0;
    let (wait, total) = (milliseconds(exchange.waited), milliseconds(exchange.took.max(exchange.waited)));
    let version = response.protocol.to_uppercase();

    let mut entry = json!({
        "startedDateTime": humantime::format_rfc3339_millis(exchange.at).to_string(),
        "time": total,
        "request": {
            "method": request.method, "url": request.url, "httpVersion": version, "cookies": [],
            "headers": listed(&request.headers), "queryString": query, "headersSize": -1, "bodySize": 0,
        },
        "response": {
            "status": response.status, "statusText": response.status_text, "httpVersion": version, "cookies": [],
            "headers": listed(&response.headers), "redirectURL": page.secrets().mask_url(&header(&response.headers, "location")),
            "content": content(page, exchange, BodyPart::Response, &response.media_type).await, "headersSize": -1, "bodySize": -1,
        },
        "cache": {},
        "timings": {"send": 0, "wait": wait, "receive": total - wait},
        "_resourceType": request.resource_type.to_lowercase(),
    });
    if request.has_body {
        let mut sent = content(page, exchange, BodyPart::Request, &header(&request.headers, "content-type")).await;
        entry["request"]["bodySize"] =
            sent.as_object_mut().and_then(|sent| sent.shift_remove("size")).unwrap_or_default();
        entry["request"]["postData"] = sent;
    }
    if let Progress::Failed(reason) = &exchange.progress {
        entry["response"]["_error"] = reason.as_str().into();
    }
    entry
}

async fn content(page: &Page, exchange: &Exchange, part: BodyPart, media_type: &str) -> Value {
    if part == BodyPart::Response && exchange.progress == Progress::Pending {
        return json!({"size": 0, "mimeType": media_type, "comment": "the response had not ended"});
    }
    match page.body(exchange, part).await.map(|body| String::from_utf8(page.secrets().mask_bytes(body))) {
        Ok(Ok(text)) => json!({"size": text.len(), "mimeType": media_type, "text": text}),
        Ok(Err(binary)) => {
            let bytes = binary.as_bytes();
            json!({"size": bytes.len(), "mimeType": media_type, "text": BASE64_STANDARD.encode(bytes), "encoding": "base64"})
        }
        Err(error) => json!({"size": 0, "mimeType": media_type, "comment": error.message}),
    }
}
