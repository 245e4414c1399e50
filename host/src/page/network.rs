//! A tab's requests.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use super::text::{clip, without_query};
use super::{Page, Tab};
use crate::boundary::BLOCKED;
use crate::engine::{ABORTED, BodyPart, FrameId, Headers, MAX_BODY_BYTES, NetworkEvent, Request, RequestKey, Response};
use crate::error::{Kind, Result, fail};

const MAX_ENTRIES: usize = 500;
const MAX_BYTES: usize = 8 << 20;
const MAX_URL_CHARS: usize = 8000;
const MAX_EARLY_HEADERS: usize = 50;
/// Requests to one path outside any action, after which it counts as polling.
const POLLING_REPEATS: usize = 2;

/// One request and what came of it. Each hop of a redirect is one.
#[derive(Debug, Clone)]
pub struct Exchange {
    /// The N of its id `rN`.
    pub number: u64,
    pub request: Request,
    pub response: Option<Response>,
    pub progress: Progress,
    pub page_url: String,
    pub at: SystemTime,
    /// Until the response's headers, and until its end.
    pub waited: Option<Duration>,
    pub took: Option<Duration>,
    pub(super) key: RequestKey,
    pub(super) started: u64,
    /// When its outcome became known; 0 until then.
    pub(super) decided: u64,
    /// The page keeps making it of its own accord, so no action waits for it.
    pub(super) polling: bool,
    in_action: bool,
    wire_response_headers: Option<Headers>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    Pending,
    Finished { bytes: u64 },
    Failed(String),
}

#[derive(Default)]
pub(super) struct NetworkLog {
    pub exchanges: VecDeque<Exchange>,
    /// Wire headers that came before their request.
    early_headers: VecDeque<(String, Headers)>,
    pub dropped: u64,
}

impl Exchange {
    fn announces_body(&self) -> bool {
        let has_length = |(name, value): &(String, String)| name.eq_ignore_ascii_case("content-length") && value != "0";
        let has_body = |response: &Response| response.status != 304 && response.headers.iter().any(has_length);
        self.request.method != "HEAD" && self.response.as_ref().is_some_and(has_body)
    }

    pub fn id(&self) -> String {
        format!("r{}", self.number)
    }

    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    /// The status, or why there is none.
    pub fn outcome(&self) -> String {
        match (&self.progress, self.status()) {
            (Progress::Failed(reason), _) => format!("failed: {reason}"),
            (_, Some(status)) => status.to_string(),
            (_, None) => "pending".into(),
        }
    }

    pub fn is_redirect(&self) -> bool {
        matches!(self.status(), Some(301..=303 | 307 | 308))
    }

    /// Whether something went wrong, as opposed to the page losing interest.
    pub fn is_failure(&self) -> bool {
        matches!(&self.progress, Progress::Failed(reason) if reason != ABORTED) || self.status() >= Some(400)
    }

    pub fn is_blocked(&self) -> bool {
        matches!(&self.progress, Progress::Failed(reason) if reason == BLOCKED)
    }

    pub fn is_write(&self) -> bool {
        !matches!(self.request.method.as_str(), "GET" | "HEAD" | "OPTIONS")
    }

    pub fn is_static(&self) -> bool {
        matches!(
            self.request.resource_type,
            "Stylesheet" | "Image" | "Media" | "Font" | "Script" | "TextTrack" | "Manifest"
        )
    }

    pub fn is_document_of(&self, frame: &FrameId) -> bool {
        self.request.resource_type == "Document" && self.request.frame.as_ref() == Some(frame)
    }

    fn bytes(&self) -> usize {
        let headers = self.request.headers.iter().chain(self.response.iter().flat_map(|response| &response.headers));
        let body = self.request.body.as_ref().map_or(0, Vec::len);
        self.request.url.len() + body + headers.map(|(name, value)| name.len() + value.len()).sum::<usize>()
    }

    fn end(&mut self, progress: Progress) {
        self.progress = progress;
        self.took = self.at.elapsed().ok();
    }
}

impl NetworkLog {
    /// Gives the request if this event is the news that it failed.
    pub fn apply(
        &mut self,
        tab: &Tab,
        time: u64,
        page_url: &str,
        in_action: bool,
        key: RequestKey,
        event: NetworkEvent,
    ) -> Option<&Exchange> {
        if let NetworkEvent::Request(request) = event {
            // The proxy is certain to refuse it, and the action's reply must not depend on how soon.
            let (is_blocked, id) =
                (tab.browser().gate.get().is_some_and(|gate| gate.screen(&request.url)), key.id.clone());
            self.start(tab, time, page_url, in_action, key, request);
            let blocked = self.exchanges.back_mut().filter(|exchange| is_blocked && exchange.key.id == id)?;
            blocked.decided = time;
            blocked.end(Progress::Failed(BLOCKED.into()));
            return Some(blocked);
        }
        let Some(index) = self.exchanges.iter().rposition(|exchange| exchange.key.id == key.id) else {
            if let NetworkEvent::WireHeaders { response: false, headers } = event {
                self.early_headers.truncate(MAX_EARLY_HEADERS);
                self.early_headers.push_front((key.id, headers));
            }
            return None;
        };
        let exchange = &mut self.exchanges[index];
        let had_failed = exchange.is_failure();
        match event {
            NetworkEvent::Request(_) => {}
            NetworkEvent::Failed { .. } if exchange.is_blocked() => {}
            NetworkEvent::WireHeaders { response: false, headers } => exchange.request.headers = headers,
            NetworkEvent::WireHeaders { response: true, headers } => match &mut exchange.response {
                Some(response) => response.headers = headers,
                None => exchange.wire_response_headers = Some(headers),
            },
            NetworkEvent::Response(mut response) => {
                if let Some(gate) = tab.browser().gate.get().filter(|_| exchange.is_blocked()) {
                    gate.retract(&exchange.request.url);
                    exchange.progress = Progress::Pending;
                }
                response.headers = exchange.wire_response_headers.take().unwrap_or(response.headers);
                (exchange.key, exchange.response, exchange.decided) = (key, Some(response), time);
                exchange.waited = exchange.at.elapsed().ok();
            }
            // Chromium loads its error page under the failed request's id.
            NetworkEvent::Ended { .. } if matches!(exchange.progress, Progress::Failed(_)) => {}
            NetworkEvent::Ended { bytes } => exchange.end(Progress::Finished { bytes }),
            // The server did answer; the page just did not read the rest.
            NetworkEvent::Failed { reason } if exchange.response.is_some() && (reason == ABORTED || had_failed) => {
                exchange.end(Progress::Finished { bytes: 0 });
            }
            NetworkEvent::Failed { reason } => {
                exchange.decided = time;
                let obstacle = tab.browser().obstacle_to(&exchange.request.url).filter(|_| reason != ABORTED);
                exchange.end(Progress::Failed(obstacle.map_or(reason, Into::into)));
            }
        }
        (!had_failed && exchange.is_failure()).then_some(exchange)
    }

    /// Gives up the open requests of a document that has gone; no engine reports them all. `None` is every frame.
    pub fn abandon(&mut self, time: u64, frame: Option<&FrameId>) {
        for exchange in &mut self.exchanges {
            let theirs = frame.is_none() || exchange.request.frame.as_ref() == frame;
            if theirs && exchange.progress == Progress::Pending && exchange.request.resource_type != "Document" {
                exchange.decided = exchange.decided.max(time * u64::from(exchange.response.is_none()));
                exchange.end(if exchange.response.is_some() {
                    Progress::Finished { bytes: 0 }
                } else {
                    Progress::Failed(ABORTED.into())
                });
            }
        }
    }

    /// The frame that this request is to bring a document to.
    pub fn frame_navigating_by(&self, key: &RequestKey) -> Option<FrameId> {
        let request = &self.exchanges.iter().rfind(|exchange| exchange.key.id == key.id)?.request;
        request.frame.clone().filter(|_| request.resource_type == "Document")
    }

    pub fn is_fetching_document(&self, frame: &FrameId) -> bool {
        self.exchanges.iter().rfind(|exchange| exchange.is_document_of(frame)).is_some_and(|latest| latest.decided == 0)
    }

    /// Whether a request is going to bring a document to the navigation that began at `since`.
    pub fn promises_document(&self, frame: &FrameId, since: u64) -> bool {
        let Some(latest) = self.exchanges.iter().rfind(|exchange| exchange.is_document_of(frame)) else { return false };
        match &latest.progress {
            Progress::Pending if latest.decided == 0 => true,
            _ if latest.decided <= since => false,
            Progress::Failed(reason) => reason != ABORTED,
            // Firefox shows the error of a download in another tab.
            _ => latest.status() < Some(400),
        }
    }

    /// The URL that a frame failed to load after `since`, if the page that it shows now is the browser's error page.
    pub fn failed_document(&self, frame: &FrameId, since: u64) -> Option<String> {
        let latest = self.exchanges.iter().rfind(|exchange| exchange.is_document_of(frame))?;
        (latest.decided > since && latest.response.is_none() && latest.is_failure()).then(|| latest.request.url.clone())
    }

    fn start(&mut self, tab: &Tab, time: u64, page_url: &str, in_action: bool, key: RequestKey, mut request: Request) {
        // The browser asks for the icon, not the page, and only one engine says so.
        let is_icon =
            request.url.ends_with("/favicon.ico") && !matches!(request.resource_type, "Document" | "Fetch" | "XHR");
        if is_icon || !request.url.starts_with("http") {
            return;
        }
        request.url = clip(&request.url, MAX_URL_CHARS).into_owned();
        if let Some(early) = self.early_headers.iter().position(|(id, _)| *id == key.id) {
            request.headers = self.early_headers.remove(early).unwrap_or_default().1;
        }
        let path = without_query(&request.url);
        let unprompted = |other: &&Exchange| {
            !other.in_action && other.request.method == request.method && without_query(&other.request.url) == path
        };
        let polling = request.resource_type != "Document"
            && self.exchanges.iter().rev().take(50).filter(unprompted).count() >= POLLING_REPEATS;
        self.exchanges.push_back(Exchange {
            number: tab.browser().requests_seen.fetch_add(1, Ordering::Relaxed) + 1,
            page_url: if request.resource_type == "Document" && request.frame.as_ref() == Some(&tab.id) {
                &request.url
            } else {
                page_url
            }
            .into(),
            request,
            response: None,
            progress: Progress::Pending,
            at: SystemTime::now(),
            waited: None,
            took: None,
            key,
            started: time,
            decided: 0,
            polling,
            in_action,
            wire_response_headers: None,
        });
        let mut bytes: usize = self.exchanges.iter().map(Exchange::bytes).sum();
        while (self.exchanges.len() > MAX_ENTRIES || bytes > MAX_BYTES)
            && let Some(oldest) = self.exchanges.pop_front()
        {
            bytes -= oldest.bytes();
            self.dropped += 1;
        }
    }
}

impl Page {
    /// Oldest first, with secrets masked in the URLs.
    pub fn requests(&self) -> Result<Vec<Exchange>> {
        self.require_capture()?;
        let mut exchanges: Vec<_> = self.tab.state().network.exchanges.iter().cloned().collect();
        for exchange in &mut exchanges {
            exchange.request.url = self.secrets().mask_url(&exchange.request.url);
            exchange.page_url = self.secrets().mask_url(&exchange.page_url);
        }
        Ok(exchanges)
    }

    /// How many requests the buffer has had to let go since it was last cleared.
    pub fn requests_dropped(&self) -> u64 {
        self.tab.state().network.dropped
    }

    /// Forgets the requests up to the one with this number.
    pub fn clear_requests(&self, through: u64) {
        let network = &mut self.tab.state().network;
        network.exchanges.retain(|exchange| exchange.number > through);
        network.dropped = 0;
    }

    /// A body as it went over the wire. The caller masks what it shows of it.
    pub async fn body(&self, exchange: &Exchange, part: BodyPart) -> Result<Vec<u8>> {
        let id = exchange.id();
        match (part, &exchange.progress) {
            (BodyPart::Request, _) if !exchange.request.has_body => return Ok(Vec::new()),
            (BodyPart::Request, _) if exchange.request.body.is_some() => {
                return Ok(exchange.request.body.clone().unwrap_or_default());
            }
            (BodyPart::Response, Progress::Failed(reason)) => fail!(RequestFailed, "{id} has no response: {reason}"),
            (BodyPart::Response, Progress::Pending) if exchange.response.is_none() => {
                fail!(NotFound, "{id} has no response yet")
            }
            (BodyPart::Response, _) if exchange.is_redirect() || exchange.status() == Some(204) => {
                return Ok(Vec::new());
            }
            (BodyPart::Response, &Progress::Finished { bytes }) if bytes > MAX_BODY_BYTES as u64 => {
                fail!(
                    TooLarge,
                    "{id} has {bytes} bytes, and the browser keeps {} MiB; use curl -o",
                    MAX_BODY_BYTES >> 20
                )
            }
            _ => {}
        }
        let reading = tokio::time::timeout_at(self.deadline(), self.engine().body(&exchange.key, part));
        match reading.await.unwrap_or_else(|_| Err(Kind::Timeout.error(format!("the body of {id} has not ended yet"))))
        {
            Err(error) if matches!(error.kind, Kind::ProtocolError | Kind::NodeGone) => {
                fail!(
                    NotFound,
                    "the browser has not kept the body of {id}: it is unfinished, old, or over {} MiB",
                    MAX_BODY_BYTES >> 20
                )
            }
            // Chromium gives nothing, and no error, for a body that the page read as a blob.
            Ok(body) if body.is_empty() && part == BodyPart::Response && exchange.announces_body() => {
                fail!(NotFound, "the browser has not kept the body of {id}; fetch it again")
            }
            outcome => outcome,
        }
    }
}
