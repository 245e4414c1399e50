//! Logins as files, in Playwright's storage-state format, and single cookies.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::TabChoice;
use crate::engine::{Cookie, SameSite};
use crate::error::{Kind, Result, fail};
use crate::page::Page;
use crate::session::{Call, answered};
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};
use crate::tools::values::{READ_TIMEOUT, parse_url};

const MAX_FILE_BYTES: u64 = 64 << 20;
const READ_STORAGE: &str = "() => Array.from(localStorage, (_, i) => localStorage.key(i)).sort().map((name) => ({ name, value: localStorage.getItem(name) }))";
const WRITE_STORAGE: &str =
    "(items) => JSON.parse(items).forEach(({ name, value }) => localStorage.setItem(name, value))";

/// Save the browser's cookies and local storage to a file, or load them from one, in Playwright's storage-state format.
#[derive(Deserialize, JsonSchema)]
pub struct State {
    action: Action,
    file: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Save,
    Load,
}

#[derive(Serialize, Deserialize)]
struct StorageState {
    cookies: Vec<StoredCookie>,
    #[serde(default)]
    origins: Vec<StoredOrigin>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredCookie {
    name: String,
    value: String,
    domain: String,
    path: String,
    /// -1 for a session cookie.
    expires: Option<f64>,
    #[serde(default)]
    http_only: bool,
    #[serde(default)]
    secure: bool,
    same_site: Option<SameSite>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredOrigin {
    origin: String,
    local_storage: Vec<StoredItem>,
    #[serde(rename = "indexedDB", default, skip_serializing)]
    indexed_db: Vec<serde::de::IgnoredAny>,
}

#[derive(Serialize, Deserialize)]
struct StoredItem {
    name: String,
    value: String,
}

impl Definition for State {
    const NAME: &str = "browser_state";
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::All;
    const POSITIONALS: &[&str] = &["action", "file"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let (verb, state, path) = match self.action {
            Action::Save => {
                let state = capture(call).await?;
                let path = call.files().write(&self.file, format!("{:#}\n", json!(state)).as_bytes(), true)?;
                ("saved", state, path)
            }
            Action::Load => {
                let path = call.files().readable(&self.file)?;
                let state = read(&path).map_err(|cause| {
                    Kind::InvalidArgument.error(format!("{} is not a storage state: {cause}", self.file))
                })?;
                restore(call, &state).await?;
                ("loaded", state, path)
            }
        };
        let (cookies, origins) = (state.cookies.len(), state.origins.len());
        let skipped = if state.origins.iter().all(|origin| origin.indexed_db.is_empty()) {
            ""
        } else {
            "; its IndexedDB data was not loaded"
        };
        let text =
            format!("{verb} {cookies} cookies and the local storage of {origins} origins: {}{skipped}", path.display());
        Ok(Reply::text(text).with_data(json!({"path": path, "cookies": cookies, "origins": origins})))
    }
}

fn read(path: &std::path::Path) -> Result<StorageState, Box<dyn std::error::Error>> {
    if std::fs::metadata(path)?.len() > MAX_FILE_BYTES {
        return Err(format!("it is over {} MiB", MAX_FILE_BYTES >> 20).into());
    }
    Ok(serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&crate::disk::read_or_empty(path)?))?)
}

async fn capture(call: &Call) -> Result<StorageState> {
    let browser = call.browser().await?;
    let stored = |Cookie { name, value, domain, path, secure, http_only, same_site, expires }| {
        // Playwright wants a value. Browsers refuse None without Secure, and treat an unset one as Lax.
        let same_site = Some(same_site.filter(|&site| site != SameSite::None || secure).unwrap_or(SameSite::Lax));
        StoredCookie {
            name,
            value,
            domain,
            path,
            expires: Some(expires.unwrap_or(-1) as f64),
            http_only,
            secure,
            same_site,
        }
    };
    let cookies = answered(&browser, browser.engine().cookies())
        .await?
        .into_iter()
        .filter(|cookie| call.settings.check_cookie_domain(&cookie.domain).is_ok())
        .map(stored)
        .collect();
    let visited: Vec<_> =
        browser.visited_origins().into_iter().filter(|origin| allowed(call, origin).is_ok()).collect();
    let items =
        in_origins(call, visited.iter().map(|origin| (origin.as_str(), READ_STORAGE, String::new())).collect()).await?;
    let with_items = |(origin, items)| {
        let local_storage: Vec<_> = serde_json::from_value(items).ok()?;
        (!local_storage.is_empty()).then_some(StoredOrigin { origin, local_storage, indexed_db: Vec::new() })
    };
    Ok(StorageState { cookies, origins: visited.into_iter().zip(items).filter_map(with_items).collect() })
}

async fn restore(call: &Call, state: &StorageState) -> Result<()> {
    for stored in &state.origins {
        allowed(call, &stored.origin)?;
    }
    state.cookies.iter().try_for_each(|cookie| call.settings.check_cookie_domain(&cookie.domain))?;
    let cookie = |stored: &StoredCookie| Cookie {
        name: stored.name.clone(),
        value: stored.value.clone(),
        domain: stored.domain.clone(),
        path: stored.path.clone(),
        secure: stored.secure,
        http_only: stored.http_only,
        // Playwright's Firefox writes None for a cookie that has no SameSite, which without Secure is refused.
        same_site: stored.same_site.filter(|&site| site != SameSite::None || stored.secure),
        expires: stored.expires.filter(|&seconds| seconds >= 0.0).map(|seconds| seconds as i64),
    };
    let browser = call.browser().await?;
    answered(&browser, browser.engine().set_cookies(&state.cookies.iter().map(cookie).collect::<Vec<_>>())).await?;
    let writes = state
        .origins
        .iter()
        .map(|stored| (stored.origin.as_str(), WRITE_STORAGE, json!(stored.local_storage).to_string()));
    in_origins(call, writes.collect()).await.map(drop)
}

fn allowed(call: &Call, origin: &str) -> Result<Url> {
    let Some(url) = Url::parse(origin).ok().filter(|url| url.scheme().starts_with("http")) else {
        fail!(InvalidArgument, "{origin:?} is not an http or https origin");
    };
    call.files().check_url(&url).map(|()| url)
}

/// Calls a function with an argument in each origin, on a blank page of a scratch tab that asks no server.
async fn in_origins(call: &Call, work: Vec<(&str, &str, String)>) -> Result<Vec<serde_json::Value>> {
    if work.is_empty() {
        return Ok(Vec::new());
    }
    let browser = call.browser().await?;
    let tab = answered(&browser, browser.open_tab()).await?;
    let page = || -> Page { call.page(tab.clone(), READ_TIMEOUT) };
    let running = async {
        let mut results = Vec::new();
        for (origin, function, argument) in work {
            page().load_blank_at(allowed(call, origin)?).await?;
            results.push(page().call_main(function, &[&argument]).await?.unwrap_or_default());
        }
        Ok(results)
    };
    let results = running.await;
    answered(&browser, browser.close_tab(&tab.id)).await?;
    results
}

/// Set or delete a cookie, by default for the current page's host.
#[derive(Deserialize, JsonSchema)]
pub struct CookieSet {
    name: String,
    value: Option<String>,
    /// A leading dot includes subdomains
    domain: Option<String>,
    path: Option<String>,
    /// Seconds since 1970; default: the session
    expires: Option<i64>,
    #[serde(default)]
    secure: bool,
    #[serde(default)]
    http_only: bool,
    same_site: Option<SameSite>,
    #[serde(default)]
    delete: bool,
    #[serde(flatten)]
    place: TabChoice,
}

impl Definition for CookieSet {
    const NAME: &str = "browser_cookie_set";
    const TIME_LIMIT: Option<Duration> = Some(crate::session::BROWSER_PATIENCE);
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::All;
    const POSITIONALS: &[&str] = &["name", "value"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let Self { name, value, domain, path, expires, secure, http_only, same_site, delete, place } = self;
        let domain = match domain {
            Some(domain) => domain.to_lowercase(),
            None => parse_url(&place.page(call, READ_TIMEOUT).await?.url())?.host_str().unwrap_or_default().into(),
        };
        if domain.is_empty() {
            fail!(InvalidArgument, "the page has no host; give domain");
        }
        call.settings.check_cookie_domain(&domain)?;
        let browser = call.browser().await?;
        let engine = browser.engine();
        let matching = async || {
            let mut all = answered(&browser, engine.cookies()).await?;
            let host = domain.trim_start_matches('.');
            all.retain(|cookie| {
                cookie.name == name
                    && cookie.domain.trim_start_matches('.') == host
                    && path.as_ref().is_none_or(|path| *path == cookie.path)
            });
            Ok::<_, crate::error::Error>(all)
        };
        match (value, delete) {
            (None, true) => {
                let expired: Vec<_> =
                    matching().await?.into_iter().map(|cookie| Cookie { expires: Some(0), ..cookie }).collect();
                if expired.is_empty() {
                    fail!(NotFound, "{domain} has no cookie {name:?}");
                }
                answered(&browser, engine.set_cookies(&expired)).await?;
                if !matching().await?.is_empty() {
                    fail!(Unconfirmed, "the browser kept the cookie {name:?}");
                }
                Ok(Reply::text(format!("deleted the cookie {name:?} of {domain}")))
            }
            (Some(value), false) => {
                let path = path.clone().unwrap_or("/".into());
                let cookie = Cookie {
                    name: name.clone(),
                    value: value.clone(),
                    domain: domain.clone(),
                    path,
                    secure,
                    http_only,
                    same_site,
                    expires,
                };
                let refusal = answered(&browser, engine.set_cookies(&[cookie]))
                    .await
                    .err()
                    .filter(|error| error.kind != Kind::ProtocolError);
                refusal.map_or(Ok(()), Err)?;
                if matching().await?.iter().all(|cookie| cookie.value != value) {
                    fail!(
                        InvalidArgument,
                        "the browser refused the cookie; check its characters and expiry, and that SameSite None has secure"
                    );
                }
                Ok(Reply::text(format!("set the cookie {name:?} for {domain}")))
            }
            _ => fail!(InvalidArgument, "give either value or delete"),
        }
    }
}
