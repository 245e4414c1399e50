//! Rules for a tab's requests: mocks, delays, blocks, extra headers and credentials.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use regex::Regex;
use url::{Origin, Url};

use super::{Page, Tab};
use crate::engine::{Headers, Request, RequestKey, Ruling};
use crate::error::{Kind, Result};

const MAX_CHALLENGES_REMEMBERED: usize = 50;

#[derive(Default, Clone)]
pub struct Rules {
    /// The latest route that matches decides.
    pub routes: Vec<Route>,
    /// These two go to `origin` alone, never to the third parties that a page loads from.
    pub headers: Headers,
    pub credentials: Option<(String, String)>,
    /// `None` until the tab's first page names it.
    pub origin: Option<Origin>,
    /// Requests that have been given the credentials. A second challenge means that they are wrong.
    challenged: VecDeque<String>,
}

#[derive(Clone)]
pub struct Route {
    pub pattern: String,
    pub method: Option<String>,
    pub delay: Duration,
    pub ruling: Ruling,
    pub hits: u64,
    matcher: Regex,
}

impl Route {
    /// `*` stands for any text. A pattern may leave out the start of a URL, and its query.
    pub fn new(pattern: &str, method: Option<String>, delay: Duration, ruling: Ruling) -> Result<Self> {
        let parts: Vec<_> = pattern.split('*').map(regex::escape).collect();
        let start = if pattern.contains("://") { "^" } else { "" };
        let matcher = Regex::new(&format!(r"{start}{}(\?.*)?$", parts.join(".*")))
            .map_err(|cause| Kind::InvalidArgument.error(cause))?;
        Ok(Self { pattern: pattern.into(), method, delay, ruling, hits: 0, matcher })
    }

    fn covers(&self, method: &str, url: &str) -> bool {
        self.matcher.is_match(url) && self.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
    }
}

impl Rules {
    fn need_interception(&self) -> bool {
        !self.routes.is_empty() || !self.headers.is_empty() || self.credentials.is_some()
    }

    fn is_own(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| Some(url.origin()) == self.origin)
    }

    fn rule(&mut self, request: &Request) -> (Duration, Ruling) {
        if self.origin.is_none() && request.resource_type == "Document" {
            self.origin = Url::parse(&request.url).ok().map(|url| url.origin());
        }
        let header = |name: &str| request.headers.iter().find(|header| header.0 == name).map(|header| header.1.clone());
        let preflight_for = header("access-control-request-method");
        let method = preflight_for.as_ref().unwrap_or(&request.method);
        let (delay, ruling) = match self.routes.iter_mut().rfind(|route| route.covers(method, &request.url)) {
            Some(route) if preflight_for.is_none() => {
                route.hits += 1;
                (route.delay, route.ruling.clone())
            }
            Some(Route { ruling: Ruling::Answer { .. }, .. }) => {
                (Duration::ZERO, Ruling::Answer { status: 204, headers: Vec::new(), body: Vec::new() })
            }
            _ => (Duration::ZERO, Ruling::Proceed(None)),
        };
        let ruling = match ruling {
            Ruling::Proceed(_) if !self.headers.is_empty() && self.is_own(&request.url) => {
                let kept = request.headers.iter().filter(|(name, _)| self.headers.iter().all(|extra| extra.0 != *name));
                Ruling::Proceed(Some(kept.chain(&self.headers).cloned().collect()))
            }
            // A mock of another origin has to pass the page's CORS check.
            Ruling::Answer { status, mut headers, body } => {
                let allowances = [
                    ("access-control-allow-origin", header("origin")),
                    ("access-control-allow-credentials", header("origin").map(|_| "true".into())),
                    ("access-control-allow-methods", preflight_for),
                    ("access-control-allow-headers", header("access-control-request-headers")),
                ];
                for (name, value) in allowances {
                    let is_given = headers.iter().any(|header| header.0 == name);
                    headers.extend(value.filter(|_| !is_given).map(|value| (name.into(), value)));
                }
                Ruling::Answer { status, headers, body }
            }
            ruling => ruling,
        };
        (delay, ruling)
    }

    fn answer_challenge(&mut self, id: &str, url: &str) -> Ruling {
        let is_first = !self.challenged.iter().any(|challenged| challenged == id);
        self.challenged.truncate(MAX_CHALLENGES_REMEMBERED);
        self.challenged.push_front(id.into());
        Ruling::Credentials(self.credentials.clone().filter(|_| is_first && self.is_own(url)))
    }
}

impl Tab {
    pub(super) fn on_paused(self: &Arc<Self>, key: RequestKey, request: &Request) {
        // A mock would put a document on an origin that the session may not reach.
        if self.browser().gate.get().is_some_and(|gate| gate.blocks(&request.url)) {
            return self.browser().engine().resume(&key, Ruling::Block);
        }
        let (delay, ruling) = self.state().rules.rule(request);
        let tab = self.clone();
        tokio::spawn(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            tab.browser().engine().resume(&key, ruling);
        });
    }

    pub(super) fn on_challenge(&self, key: &RequestKey, url: &str) {
        let ruling = self.state().rules.answer_challenge(&key.id, url);
        self.browser().engine().resume(key, ruling);
    }
}

impl Page {
    pub fn rules(&self) -> Rules {
        self.tab.state().rules.clone()
    }

    /// Puts an empty page on the URL's origin without asking its server.
    pub async fn load_blank_at(&self, url: Url) -> Result<()> {
        let headers = vec![("content-type".into(), "text/html".into())];
        let blank =
            Route::new("*", None, Duration::ZERO, Ruling::Answer { status: 200, headers, body: b"<html>".into() })?;
        self.change_rules(|rules| rules.routes.push(blank)).await?;
        let loaded = self.load(url).await;
        self.change_rules(|rules| drop(rules.routes.pop())).await.and(loaded)
    }

    /// Requests are paused only while some rule needs it.
    pub async fn change_rules(&self, change: impl FnOnce(&mut Rules)) -> Result<()> {
        self.require_capture()?;
        let (before, after) = {
            let rules = &mut self.tab.state().rules;
            let before = rules.need_interception();
            change(rules);
            (before, rules.need_interception())
        };
        if before == after { Ok(()) } else { self.guard(self.engine().intercept(&self.tab.id, after)).await }
    }
}
