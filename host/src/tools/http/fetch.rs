//! HTTP requests made by a page, with its cookies and the browser's own network stack.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::MAX_REPLY_BYTES;
use crate::browser::registry::Holder;
use crate::error::{Kind, Result, fail};
use crate::page::Tab;
use crate::session::{Call, Front};
use crate::tools::definition::{Definition, Effect, Reply};
use crate::tools::page::TabChoice;
use crate::tools::values::{parse_duration, parse_url};

const MAX_SHELL_BYTES: usize = 128 << 20;
/// Lets the page report its own timeout before ours takes it for hung.
const GRACE: Duration = Duration::from_secs(1);

/// Send an HTTP request from a tab on the URL's origin, with the browser's cookies.
#[derive(Deserialize, JsonSchema)]
pub struct Fetch {
    url: String,
    method: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    body: Option<String>,
    #[serde(default = "a_minute")]
    timeout_ms: u32,
    /// Reload first if the page is older, as in 10m
    max_age: Option<String>,
    #[serde(flatten)]
    choice: TabChoice,
}

fn a_minute() -> u32 {
    60_000
}

impl Definition for Fetch {
    const NAME: &str = "browser_fetch";
    const DEFAULTS: &str = r#"{"method": "GET", "headers": {}}"#;
    const EFFECT: Effect = Effect::Destructive;

    async fn run(self, call: &Call) -> Result<Reply> {
        let max_age = self.max_age.as_deref().map(parse_duration).transpose()?;
        let timeout = Duration::from_millis(self.timeout_ms.into());
        let (tab, url) = self.tab_and_url(call, timeout).await?;
        let page = call.page(tab, timeout + GRACE);
        if let Some(max_age) = max_age {
            page.refresh_if_older(max_age).await?;
        }
        let max_bytes = if call.settings.front == Front::Shell { MAX_SHELL_BYTES } else { MAX_REPLY_BYTES };
        let method = self.method.unwrap_or_else(|| if self.body.is_some() { "POST" } else { "GET" }.into());
        let init = json!({"method": method.to_uppercase(), "headers": self.headers, "body": self.body});
        let order = json!({"url": url.as_str(), "init": init, "timeout": self.timeout_ms, "maxBytes": max_bytes});
        let mut response =
            page.call_main(include_str!("js/fetch.js"), &[&order.to_string()]).await?.unwrap_or_default();
        let detail = response["detail"].as_str().unwrap_or_default();
        match response["failure"].as_str() {
            None => {}
            Some("forbidden") => fail!(InvalidArgument, "a page may not set the header {detail:.100}; use curl"),
            Some("size") => fail!(TooLarge, "the response is over {} MiB; use curl with -o FILE", max_bytes >> 20),
            Some("time") => {
                fail!(Timeout, "no whole response in {} ms; the server may have acted on it", self.timeout_ms)
            }
            Some(_) => fail!(RequestFailed, "{detail:.200}; if CORS or the page's CSP forbids it, use curl"),
        }
        let Some((fields, Value::String(encoded))) = response.as_object_mut().and_then(|fields| {
            let body = fields.shift_remove("body")?;
            Some((fields, body))
        }) else {
            fail!(RequestFailed, "the page has replaced what fetching needs; use curl");
        };
        let bytes = BASE64_STANDARD.decode(&encoded).map_err(|cause| Kind::RequestFailed.error(cause))?;
        match String::from_utf8(bytes) {
            Ok(text) => fields.insert("body".into(), page.secrets().mask(&text).into()),
            Err(_) => fields.insert("body_base64".into(), encoded.into()),
        };
        Ok(Reply::json(response))
    }
}

impl Fetch {
    async fn tab_and_url(&self, call: &Call, timeout: Duration) -> Result<(Arc<Tab>, Url)> {
        let TabChoice { tab: name, target } = &self.choice;
        if self.url.starts_with('/') {
            let tab = call.tab(name.as_deref(), target.as_deref()).await?;
            let Ok(url) = Url::parse(&tab.url()).and_then(|base| base.join(&self.url)) else {
                fail!(
                    InvalidArgument,
                    "the tab is on no site that {:.80?} could be relative to; give a whole URL",
                    self.url
                );
            };
            return Ok((tab, http_only(url)?));
        }
        let url = http_only(parse_url(&self.url)?)?;
        call.files().check_url(&url)?;
        let tab = match name.is_some() || target.is_some() {
            true => call.tab(name.as_deref(), target.as_deref()).await?,
            false => tab_on_origin(call, &url, timeout).await?,
        };
        Ok((tab, url))
    }
}

fn http_only(url: Url) -> Result<Url> {
    if !matches!(url.scheme(), "http" | "https") {
        fail!(InvalidArgument, "fetch takes an http or https URL, not {}:", url.scheme());
    }
    Ok(url)
}

/// The session's current tab if it is there, else one that the session keeps for this origin.
async fn tab_on_origin(call: &Call, url: &Url, timeout: Duration) -> Result<Arc<Tab>> {
    let is_there = |tab: &Arc<Tab>| {
        !tab.shows_error_page() && Url::parse(&tab.url()).is_ok_and(|now| now.origin() == url.origin())
    };
    let tabs = call.tabs().await?;
    if let Some(current) = tabs.claim_of(&call.holder())
        && let Some(tab) = tabs.with_id(&current.tab).await.ok().filter(is_there)
    {
        return Ok(tab);
    }
    let origin = url.origin().ascii_serialization();
    let _turn = call.session.taking_tab.lock().await;
    let (tab, _) = tabs.open_for(Holder::Fetcher { session: call.session.key.clone(), origin: origin.clone() }).await?;
    let page = || call.page(tab.clone(), timeout);
    let mut obstacle = None;
    // A site's root may lead to a login elsewhere, or be no page at all.
    for path in ["/", "/robots.txt"] {
        if !is_there(&tab) {
            obstacle = obstacle.or(page().load(url.join(path).expect("a valid path")).await.err());
        }
    }
    // Chromium shows a page of its own for an error without a body, which is all that many an API has there.
    if obstacle.is_none() && tab.shows_error_page() {
        page().load_blank_at(url.join("/").expect("a valid path")).await?;
    }
    let elsewhere =
        || Kind::RequestFailed.error(format!("{origin} keeps redirecting to another site; log in, or use curl"));
    if is_there(&tab) { Ok(tab) } else { Err(obstacle.unwrap_or_else(elsewhere)) }
}
