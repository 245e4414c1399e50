//! Going to a page.

use std::time::Duration;

use serde::Deserialize;
use url::Url;

use super::Page;
use super::condition::Condition;
use super::network::Progress;
use super::report::{Look, introduced};
use super::runtime::NO_ARGUMENTS;
use super::text::{without_fragment, without_query};
use crate::boundary::BLOCKED;
use crate::engine::{ABORTED, Travel, is_handed_off};
use crate::error::{Kind, Result, fail};

const ERROR_PAGE_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub enum Destination {
    Url(Url),
    Back,
    Forward,
    Reload,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Status {
    pub ready_state: String,
    age_ms: f64,
}

impl Page {
    /// Gives the reply: the new page, with what the last one also had folded.
    pub async fn navigate(&self, destination: Destination, expect: Option<&Condition>) -> Result<String> {
        let _one_at_a_time = self.tab.acting.lock().await;
        // The old page is not asked anything: it may be hung, and leaving it is the way out.
        let mut before = self.last_look();
        let left = Look { time: self.tab.browser().now(), url: self.url(), ..Look::default() };
        let earlier = introduced(self.event_lines(&before, &left).await);
        before.time = left.time;
        let document = self.index().nodes().next().map(|root| root.facts.id);
        let outcome = self.travel(&destination).await;
        if let Err(error) = &outcome
            && error.kind != Kind::DialogOpen
        {
            self.mark_seen(&Look { time: self.tab.browser().now(), ..before });
            return Err(error.clone());
        }
        if document.is_some_and(|document| self.document_of(document).is_err()) {
            self.tab.refs.lock().clear();
            // Asking for a page again is asking to see it.
            if without_query(&before.url) == without_query(&self.url()) || before.url == "about:blank" {
                before.tree = None;
            }
        }
        if outcome.is_err() && self.tab.state().dialog.as_ref().is_some_and(|dialog| dialog.kind == "beforeunload") {
            self.reword_claim("not navigated yet".into());
        }
        self.conclude(outcome, earlier, &before, None, expect.map(|expect| (expect, false))).await
    }

    /// Navigates for a tool that needs a page and does not show it.
    pub async fn load(&self, url: Url) -> Result<()> {
        self.arrive(&Destination::Url(url)).await
    }

    pub async fn refresh_if_older(&self, max_age: Duration) -> Result<()> {
        if self.status().await?.age_ms > max_age.as_secs_f64() * 1000.0 {
            self.arrive(&Destination::Reload).await
        } else {
            Ok(())
        }
    }

    pub(super) async fn status(&self) -> Result<Status> {
        self.ask_top("status", NO_ARGUMENTS).await
    }

    async fn arrive(&self, destination: &Destination) -> Result<()> {
        let _one_at_a_time = self.tab.acting.lock().await;
        let page = self.on(self.tab.clone());
        page.travel(destination).await?;
        page.tab.refs.lock().clear();
        page.settle().await
    }

    /// Returns once the navigation has brought a document, or has ended without one.
    async fn travel(&self, destination: &Destination) -> Result<()> {
        let is_revival = self.tab.state().crashed;
        match self.travel_once(destination).await {
            // Firefox's own page about the crash comes a moment later, and can push ours aside.
            Err(error) if is_revival && error.kind == Kind::TabCrashed => self.travel_once(destination).await,
            outcome => outcome,
        }
    }

    async fn travel_once(&self, destination: &Destination) -> Result<()> {
        let (tab, top) = (&self.tab, &self.tab.id);
        let began = tab.browser().now();
        self.step.lock().began = began;
        let (travel, place) = match destination {
            Destination::Url(url) => (Travel::To(url.as_str()), self.shown_url(url.as_str(), "")),
            Destination::Back => (Travel::Back, "back".into()),
            Destination::Forward => (Travel::Forward, "forward".into()),
            Destination::Reload => (Travel::Reload, self.shown_url(&self.url(), "")),
        };
        if let Some(dialog) = tab.state().obstacle(self.secrets()).filter(|obstacle| obstacle.kind == Kind::DialogOpen)
        {
            return Err(Kind::NavigationFailed.error(format!("a {}", dialog.message)));
        }
        if matches!(travel, Travel::To(url) if is_handed_off(url)) {
            fail!(InvalidArgument, "{place} is for another program; a browser shows http, https and file URLs");
        }
        tab.state().crashed = false;
        let going = async {
            self.engine().travel(top, travel).await?;
            let has_arrived = |state: &super::tab::State| {
                let is_download = tab.browser().downloads.lock().any_started(tab, began);
                is_download
                    || state
                        .frames
                        .get(top)
                        .is_some_and(|frame| frame.arrived_at > began && frame.navigating_since.is_none())
            };
            tab.until(|state| has_arrived(state).then_some(())).await;
            Ok(())
        };
        let outcome = self.unless_stuck(going).await;
        // The browser's error page is still on its way, and would replace the document under the next call.
        if matches!(travel, Travel::To(_)) && outcome.as_ref().is_err_and(|error| error.kind == Kind::NavigationFailed)
        {
            tab.wait(self.soon(ERROR_PAGE_PATIENCE), |state| state.document_number(top) > began).await;
        }
        let is_last_hop = |exchange: &&super::Exchange| exchange.started > began && exchange.is_document_of(top);
        let last_hop = tab.state().network.exchanges.iter().rfind(is_last_hop).cloned();
        if let Some(hop) = last_hop.as_ref().filter(|hop| hop.is_blocked()) {
            fail!(PolicyDenied, "{}: {BLOCKED}; only the user can widen that", self.shown_url(&hop.request.url, ""));
        }
        match outcome {
            Err(error) if error.kind == Kind::NavigationFailed && matches!(travel, Travel::To(_)) => {
                let reason = tab.browser().obstacle_to(last_hop.as_ref().map_or("", |hop| &hop.request.url));
                fail!(NavigationFailed, "{place}: {}", reason.unwrap_or(&error.message))
            }
            Err(error) if matches!(error.kind, Kind::Timeout | Kind::TabHung) => {
                fail!(
                    Timeout,
                    "{place} gave no page in {} ms; raise timeout_ms, or go elsewhere",
                    self.timeout.as_millis()
                )
            }
            outcome => outcome?,
        }
        match last_hop.as_ref().map(|hop| (&hop.progress, without_fragment(&hop.request.url))) {
            Some((Progress::Failed(reason), url)) if reason != ABORTED => {
                fail!(NavigationFailed, "{}: {reason}", self.shown_url(url, ""))
            }
            _ => Ok(()),
        }
    }
}
