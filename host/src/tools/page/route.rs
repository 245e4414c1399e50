//! Mocking, delaying and blocking requests.

use std::collections::BTreeMap;

use hyper::header::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::TabChoice;
use crate::engine::{Headers, Ruling};
use crate::error::{Result, fail};
use crate::page::{self, text::quote};
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};
use crate::tools::values::{READ_TIMEOUT, timeout};

/// Mock (status, body, headers), delay or block this tab's requests. Replies with all routes; without arguments, only lists.
#[derive(Deserialize, JsonSchema)]
pub struct Route {
    /// The end of a URL, its query aside; * is any text
    pattern: Option<String>,
    method: Option<String>,
    status: Option<u16>,
    body: Option<String>,
    /// Default: JSON if the body is, else HTML or text
    content_type: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    delay_ms: Option<u64>,
    #[serde(default)]
    block: bool,
    /// Remove the pattern's routes, or all
    #[serde(default)]
    remove: bool,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for Route {
    const NAME: &str = "browser_route";
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::All;
    const POSITIONALS: &[&str] = &["pattern"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let ruling = self.ruling()?;
        if let Some(url) = self.pattern.as_deref().and_then(|pattern| url::Url::parse(pattern).ok())
            && url.host_str().is_some_and(|host| !host.contains('*'))
        {
            call.files().check_url(&url)?;
        }
        let page = self.place.page(call, READ_TIMEOUT).await?;
        match (self.pattern, ruling, self.remove) {
            (Some(pattern), Some(ruling), false) => {
                let route =
                    page::Route::new(&pattern, self.method, timeout(self.delay_ms.unwrap_or_default())?, ruling)?;
                page.change_rules(|rules| {
                    rules.routes.retain(|old| (&old.pattern, &old.method) != (&route.pattern, &route.method));
                    rules.routes.push(route);
                })
                .await?;
            }
            (pattern, None, true) => {
                let goes = |route: &page::Route| {
                    pattern.as_ref().is_none_or(|pattern| *pattern == route.pattern)
                        && (self.method.is_none() || self.method == route.method)
                };
                if pattern.is_some() && !page.rules().routes.iter().any(goes) {
                    fail!(NotFound, "no route has that pattern; call route without arguments to list them");
                }
                page.change_rules(|rules| rules.routes.retain(|route| !goes(route))).await?;
            }
            (None, None, false) if self.method.is_none() => {}
            _ => fail!(
                InvalidArgument,
                "give a pattern with a mock, delay_ms or block; or remove; or nothing, to list the routes"
            ),
        }
        let routes = page.rules().routes;
        let lines: Vec<_> = routes.iter().map(line).collect();
        let text = if lines.is_empty() { "no routes".into() } else { lines.join("\n") };
        Ok(Reply::text(text).with_data(routes.iter().map(as_json).collect()))
    }
}

impl Route {
    fn ruling(&self) -> Result<Option<Ruling>> {
        let mocks =
            self.status.is_some() || self.body.is_some() || self.headers.is_some() || self.content_type.is_some();
        match (mocks, self.block) {
            (true, true) => fail!(InvalidArgument, "a route either mocks or blocks"),
            (false, true) => return Ok(Some(Ruling::Block)),
            (false, false) => return Ok(self.delay_ms.map(|_| Ruling::Proceed(None))),
            (true, false) => {}
        }
        let (status, body) = (self.status.unwrap_or(200), self.body.clone().unwrap_or_default());
        if !(200..=599).contains(&status) {
            fail!(InvalidArgument, "status is 200 to 599");
        }
        let mut given = self.headers.clone().unwrap_or_default();
        given.extend(self.content_type.clone().map(|kind| ("content-type".into(), kind)));
        let mut headers = parse_headers(&given)?;
        if headers.iter().all(|(name, _)| name != "content-type") {
            let kind = match serde_json::from_str::<serde::de::IgnoredAny>(&body) {
                Ok(_) => "application/json",
                Err(_) if body.trim_start().starts_with('<') => "text/html; charset=utf-8",
                Err(_) => "text/plain; charset=utf-8",
            };
            headers.push(("content-type".into(), kind.into()));
        }
        Ok(Some(Ruling::Answer { status, headers, body: body.into() }))
    }
}

pub(super) fn parse_headers(given: &BTreeMap<String, String>) -> Result<Headers> {
    let checked = |(name, value): (&String, &String)| match (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        (Ok(name), Ok(_)) => Ok((name.to_string(), value.clone())),
        _ => {
            fail!(InvalidArgument, "the header {name:?} has a character in its name or value that HTTP does not allow")
        }
    };
    given.iter().map(checked).collect()
}

fn effect(route: &page::Route) -> String {
    match &route.ruling {
        Ruling::Answer { status, body, .. } => format!("mocked with {status} and {} bytes", body.len()),
        Ruling::Block => "blocked".into(),
        Ruling::Proceed(_) | Ruling::Credentials(_) => "sent".into(),
    }
}

fn line(route: &page::Route) -> String {
    let method = route.method.as_ref().map(|method| format!("{method} ")).unwrap_or_default();
    let delay = if route.delay.is_zero() { String::new() } else { format!(" after {} ms", route.delay.as_millis()) };
    format!("{method}{} {}{delay}; {} hits", quote(&route.pattern), effect(route), route.hits)
}

fn as_json(route: &page::Route) -> Value {
    json!({"pattern": route.pattern, "method": route.method, "effect": effect(route), "delay_ms": route.delay.as_millis() as u64, "hits": route.hits})
}
