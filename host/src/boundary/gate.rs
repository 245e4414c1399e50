//! What a bounded browser was refused, kept until its sessions have been told.
//!
//! The page layer knows a request's whole URL as soon as it starts, but no engine reports every worker. The proxy sees
//! everything, but of a tunnel only its host and port. Both write here.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use url::Url;

use super::{Address, Boundary};

/// The reason given for such a request.
pub const BLOCKED: &str = "blocked by --allow-origin";

const MAX_REMEMBERED: usize = 200;
/// Within this time, what the proxy sees is the request that was already noted, or the browser's retry of it.
const SAME_REQUEST: Duration = Duration::from_secs(2);
/// Browsers call their makers unasked. That is refused like anything else, but it is not the page's doing.
const VENDOR_DOMAINS: &[&str] = &[
    "brave.com",
    "firefox.com",
    "google.com",
    "googleapis.com",
    "gstatic.com",
    "gvt1.com",
    "microsoft.com",
    "mozilla.com",
    "mozilla.net",
    "mozilla.org",
];

pub struct Gate {
    pub(super) boundary: Boundary,
    journal: Mutex<Journal>,
}

#[derive(Default)]
struct Journal {
    refusals: VecDeque<Refusal>,
    count: u64,
    /// The number of the last refusal that each session knows of.
    told: HashMap<String, u64>,
    /// Allowed servers that the proxy could not reach, and why. The browser only learns that the proxy hung up.
    unreachable: VecDeque<(String, &'static str)>,
}

struct Refusal {
    number: u64,
    authority: String,
    /// `None` for a tunnel.
    url: Option<String>,
    at: Instant,
}

impl Gate {
    pub(super) fn new(boundary: Boundary) -> Self {
        Self { boundary, journal: Mutex::default() }
    }

    pub fn blocks(&self, url: &str) -> bool {
        address(url).is_some_and(|address| !self.boundary.admits(&address))
    }

    /// Notes a request of a page if the proxy is going to refuse it, and tells whether it is.
    pub fn screen(&self, url: &str) -> bool {
        let outside = address(url).filter(|address| !self.boundary.admits(address));
        outside.map(|address| self.journal.lock().add(&address, Some(url))).is_some()
    }

    /// For a request that never came to the proxy, because a service worker answered it.
    pub fn retract(&self, url: &str) {
        self.journal.lock().refusals.retain(|refusal| refusal.url.as_deref() != Some(url));
    }

    /// Why the proxy could not reach this URL's server when it last tried.
    pub fn obstacle(&self, url: &str) -> Option<&'static str> {
        let authority = address(url)?.authority();
        self.journal.lock().unreachable.iter().find(|(known, _)| *known == authority).map(|(_, reason)| *reason)
    }

    /// What was refused since this session last asked, each once: a URL, or a host and a port.
    pub fn news_for(&self, session: &str) -> Vec<String> {
        let journal = &mut *self.journal.lock();
        let known = journal.told.insert(session.into(), journal.count).unwrap_or(0);
        let fresh = || journal.refusals.iter().filter(|refusal| refusal.number > known);
        let has_url = |authority: &str| fresh().any(|other| other.authority == authority && other.url.is_some());
        let mut news = Vec::new();
        for refusal in fresh().filter(|refusal| refusal.url.is_some() || !has_url(&refusal.authority)) {
            let place = refusal.url.as_ref().unwrap_or(&refusal.authority);
            if !news.contains(place) {
                news.push(place.clone());
            }
        }
        news
    }

    pub(super) fn note_refusal(&self, address: &Address, url: Option<&str>, from_tool: bool) {
        let host = format!(".{}", address.host);
        let is_vendor = |domain: &&str| host.strip_suffix(domain).is_some_and(|start| start.ends_with('.'));
        let (mut journal, authority) = (self.journal.lock(), address.authority());
        let mut recent = journal.refusals.iter().rev().take_while(|refusal| refusal.at.elapsed() < SAME_REQUEST);
        let is_known =
            recent.any(|refusal| refusal.authority == authority && (url.is_none() || refusal.url.as_deref() == url));
        if from_tool || !is_known && !VENDOR_DOMAINS.iter().any(is_vendor) {
            journal.add(address, url);
        }
    }

    pub(super) fn note_attempt(&self, address: &Address, obstacle: Option<&'static str>) {
        let (unreachable, authority) = (&mut self.journal.lock().unreachable, address.authority());
        unreachable.retain(|(known, _)| *known != authority);
        if let Some(obstacle) = obstacle {
            unreachable.truncate(MAX_REMEMBERED);
            unreachable.push_front((authority, obstacle));
        }
    }
}

impl Journal {
    fn add(&mut self, address: &Address, url: Option<&str>) {
        if self.refusals.len() == MAX_REMEMBERED {
            self.refusals.pop_front();
        }
        self.count += 1;
        let (authority, url) = (address.authority(), url.map(Into::into));
        self.refusals.push_back(Refusal { number: self.count, authority, url, at: Instant::now() });
    }
}

fn address(url: &str) -> Option<Address> {
    Address::of(&Url::parse(url).ok()?)
}
