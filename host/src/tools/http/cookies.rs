//! Reading the browser's cookies.

use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::engine::Cookie;
use crate::error::{Kind, Result, fail};
use crate::session::{Call, answered};
use crate::tools::definition::{Definition, Effect, Reply};
use crate::tools::values::parse_regex;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(20);

/// List cookies, HttpOnly ones too. Both arguments are regexes.
#[derive(Deserialize, JsonSchema)]
pub struct Cookies {
    domain: Option<String>,
    name: Option<String>,
}

impl Definition for Cookies {
    const NAME: &str = "browser_cookies";
    const TIME_LIMIT: Option<Duration> = Some(crate::session::BROWSER_PATIENCE);
    const EFFECT: Effect = Effect::ReadOnly;

    async fn run(self, call: &Call) -> Result<Reply> {
        let (domain, name) = (
            parse_regex("domain", self.domain.as_deref().unwrap_or_default())?,
            parse_regex("name", self.name.as_deref().unwrap_or_default())?,
        );
        Ok(Reply::json(json!(matching(call, &domain, &name).await?)))
    }
}

/// Wait until a cookie exists, as after a person logs in. `domain` and `name` are regexes.
#[derive(Deserialize, JsonSchema)]
pub struct WaitForCookie {
    domain: String,
    name: String,
    /// Default 120
    timeout_seconds: Option<f64>,
    poll_interval_seconds: Option<f64>,
}

impl Definition for WaitForCookie {
    const NAME: &str = "browser_wait_for_cookie";
    const DEFAULTS: &str = r#"{"timeout_seconds": 120, "poll_interval_seconds": 1}"#;
    const EFFECT: Effect = Effect::ReadOnly;

    async fn run(self, call: &Call) -> Result<Reply> {
        let (domain, name) = (parse_regex("domain", &self.domain)?, parse_regex("name", &self.name)?);
        let patience = seconds("timeout_seconds", self.timeout_seconds.unwrap_or(120.0))?;
        let interval = seconds("poll_interval_seconds", self.poll_interval_seconds.unwrap_or(1.0))?;
        let started = Instant::now();
        call.progress("waiting for the cookie");
        loop {
            if let Some(Cookie { name, domain, .. }) = matching(call, &domain, &name).await?.first() {
                return Ok(Reply::text(name).with_data(json!({"name": name, "domain": domain})));
            }
            let Some(left) = patience.checked_sub(started.elapsed()) else {
                fail!(
                    Timeout,
                    "no cookie {name} on {domain} after {} s; list the cookies to see what there is",
                    patience.as_secs_f64()
                );
            };
            sleep(interval.min(left).max(SHORTEST_INTERVAL)).await;
        }
    }
}

pub fn seconds(argument: &str, value: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(value)
        .map_err(|_| Kind::InvalidArgument.error(format!("{argument}: {value} is not a duration")))
}

/// In an order that is the same on every engine.
async fn matching(call: &Call, domain: &Regex, name: &Regex) -> Result<Vec<Cookie>> {
    let browser = call.browser().await?;
    let mut cookies = answered(&browser, browser.engine().cookies()).await?;
    cookies.retain(|cookie| {
        domain.is_match(&cookie.domain)
            && name.is_match(&cookie.name)
            && call.settings.check_cookie_domain(&cookie.domain).is_ok()
    });
    cookies.sort_by(|one, other| (&one.domain, &one.path, &one.name).cmp(&(&other.domain, &other.path, &other.name)));
    Ok(cookies)
}

/// The `cookies.txt` format of curl, wget and yt-dlp. It cannot hold a cookie with a tab or a line break in it.
pub fn netscape(cookies: &[Cookie]) -> String {
    let flag = |on| if on { "TRUE" } else { "FALSE" };
    let lines = cookies.iter().filter_map(|Cookie { name, value, domain, path, secure, expires, .. }| {
        let expires = expires.unwrap_or(0).to_string();
        let fields = [domain, flag(domain.starts_with('.')), path, flag(*secure), &expires, name, value];
        fields.iter().all(|field| !field.contains(['\t', '\r', '\n'])).then(|| fields.join("\t") + "\n")
    });
    ["# Netscape HTTP Cookie File\n".to_owned()].into_iter().chain(lines).collect()
}
