//! Waiting for what an action started, and for nothing else.

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::Instant;

use super::action::Step;
use super::network::{Exchange, Progress};
use super::runtime::{NO_ARGUMENTS, document_id};
use super::tab::{Stage, State};
use super::tree::NodeId;
use super::{Page, Tab};
use crate::error::Result;

/// A result may need a request that needs another; a page that never stops asking must not hold the reply.
const MAX_ROUNDS: usize = 6;
/// For a read, which may be a long poll. A write is waited for until the deadline.
const READ_PATIENCE: Duration = Duration::from_secs(3);
/// For a body after its headers, which may be a stream, or never be read.
const BODY_PATIENCE: Duration = Duration::from_millis(250);
/// For a navigation that has no request to show for itself.
const STALL_PATIENCE: Duration = Duration::from_secs(2);
/// For a document that never finishes parsing, and then for a load event that never comes.
const PARSE_PATIENCE: Duration = Duration::from_secs(5);
const LOAD_PATIENCE: Duration = Duration::from_millis(1500);
/// For a new page that is still empty and still fetching.
const START_PATIENCE: Duration = Duration::from_secs(8);
/// For a frame of animation. A sandboxed page runs no callbacks, and a busy one delays the next read anyway.
const QUIET_PATIENCE: Duration = Duration::from_millis(1500);
/// For a popup's first page, and for a download.
const SIDE_PATIENCE: Duration = Duration::from_secs(3);
const POPUP_PATIENCE: Duration = Duration::from_millis(500);

impl Page {
    pub(super) async fn settle(&self) -> Result<()> {
        let Step { began, subject, settled_at, .. } = *self.step.lock();
        if settled_at.is_some_and(|time| !self.tab.state().has_started_since(time)) {
            return Ok(());
        }
        for _ in 0..MAX_ROUNDS {
            if !self.await_documents(began).await {
                break;
            }
            let quiet_from = self.tab.browser().now();
            let is_quiet = self.await_quiet(subject, quiet_from).await?;
            let waited = self.await_requests(began, quiet_from).await;
            if is_quiet && !waited && !self.tab.state().has_moved_since(quiet_from) || Instant::now() >= self.deadline {
                break;
            }
        }
        self.step.lock().settled_at = Some(self.tab.browser().now());
        self.await_popups(began).await;
        let downloads = &self.tab.browser().downloads;
        self.tab.wait(self.soon(SIDE_PATIENCE), |_| !downloads.lock().any_running(&self.tab, began)).await;
        Ok(())
    }

    /// Whether the browser has told of a navigation, request or popup only after the page had settled.
    pub(super) fn is_unsettled_again(&self) -> bool {
        let settled_at = self.step.lock().settled_at;
        settled_at.is_some_and(|time| self.tab.state().has_started_since(time))
    }

    /// Waits for the top document, and the one acted in, to stop changing. Gives whether they are still there.
    async fn await_quiet(&self, subject: Option<NodeId>, since: u64) -> Result<bool> {
        let asking = async {
            let root = self.root().await?;
            let other = subject.map(document_id).filter(|id| *id != root && self.document_of(*id).is_ok());
            let quiet = |document| self.ask::<bool>(document, "quiet", NO_ARGUMENTS);
            try_join_all([root].into_iter().chain(other).map(quiet)).await
        };
        let Ok(answers) = tokio::time::timeout(QUIET_PATIENCE, self.unless_leaving(asking)).await else {
            return Ok(true);
        };
        let Some(reacted) = answers? else { return Ok(false) };
        // Whatever a page that shows nothing has done, the browser may be about to say.
        if !reacted.contains(&true) && !self.engine().event_lag().is_zero() {
            self.tab.wait(self.soon(self.engine().event_lag()), |state| state.has_started_since(since)).await;
        }
        Ok(true)
    }

    /// An application shows nothing until its scripts have come and run, and an empty page would cost another call.
    pub(super) async fn await_content(&self) -> Result<()> {
        let (limit, began) = (self.soon(START_PATIENCE), self.step.lock().began);
        let is_busy = |state: &State| {
            state.stage(&self.tab.id) < Stage::Loaded || Self::unfinished(state, began).next().is_some()
        };
        while Instant::now() < limit && is_busy(&self.tab.state()) {
            let Some(tree) = self.unless_leaving(self.tree()).await? else { break };
            if tree.walk().skip(1).any(|(_, node)| !node.facts.name.is_empty() || node.facts.actionable) {
                break;
            }
            self.pause().await?;
            self.step.lock().settled_at = None;
            self.settle().await?;
        }
        Ok(())
    }

    /// The requests that the action started and that a result may depend on.
    pub(super) fn unfinished(state: &State, began: u64) -> impl Iterator<Item = &Exchange> {
        awaited(state, began).filter(|exchange| exchange.progress == Progress::Pending)
    }

    pub(super) fn soon(&self, patience: Duration) -> Instant {
        self.deadline.min(Instant::now() + patience)
    }

    /// Gives whether the top document can be asked anything.
    async fn await_documents(&self, began: u64) -> bool {
        let (tab, top) = (&self.tab, &self.tab.id);
        if !self.await_navigation().await {
            return false;
        }
        let reached = |stage| {
            move |state: &State| {
                let is_ours = |time| time > began;
                state.is_navigating(top)
                    || state.frames.values().all(|frame| {
                        let is_there = frame.stage >= stage || !is_ours(frame.committed_at);
                        frame.given_up || is_there && !frame.navigating_since.is_some_and(is_ours)
                    })
            }
        };
        let is_new = tab.state().frames.get(top).is_some_and(|frame| frame.committed_at > began && !frame.given_up);
        let parsed = !is_new || self.await_parsing().await;
        let loaded = parsed && tab.wait(self.soon(LOAD_PATIENCE), reached(Stage::Loaded)).await;
        if !loaded {
            // Later rounds and later actions do not wait for it again.
            tab.state().give_up_loading();
        }
        !tab.state().is_blocked()
    }

    /// Gives whether the top document was parsed, or left, in time.
    async fn await_parsing(&self) -> bool {
        let (top, limit) = (&self.tab.id, self.soon(PARSE_PATIENCE));
        let _ = tokio::time::timeout_at(limit, self.unless_leaving(self.prepare_document())).await;
        self.tab.wait(limit, |state| state.stage(top) >= Stage::Parsed || state.is_navigating(top)).await
    }

    /// Gives whether the top frame's navigation, if it has one, came to an end. Firefox never tells of the end of one that
    /// it refuses, as for a link to a `data:` URL, or that the page stops.
    async fn await_navigation(&self) -> bool {
        let (tab, top) = (&self.tab, &self.tab.id);
        let can_tell = self.require_capture().is_ok();
        let is_stalled = |state: &State| {
            let since = state.frames.get(top).and_then(|frame| frame.navigating_since);
            can_tell && since.is_some_and(|since| !state.network.promises_document(top, since))
        };
        while tab.wait(self.deadline, |state| !state.is_navigating(top) || is_stalled(state)).await {
            if !tab.state().is_navigating(top) {
                return true;
            }
            if !tab.wait(self.soon(STALL_PATIENCE), |state| !is_stalled(state)).await {
                if tab.state().is_blocked() || Instant::now() >= self.deadline {
                    break;
                }
                tab.update(State::stop_navigations);
            }
        }
        false
    }

    /// Gives whether a response came that the page has not had a frame to show.
    async fn await_requests(&self, began: u64, quiet_from: u64) -> bool {
        // Later requests are for the next round, or a page that keeps asking would never let this one end.
        let started_by = self.tab.browser().now();
        let open = |state: &State| {
            let known = Self::unfinished(state, began).filter(|exchange| exchange.started <= started_by);
            known
                .filter_map(|exchange| {
                    Some((exchange.number, exchange.response.is_some(), self.patience_for(exchange)?))
                })
                .next()
        };
        let mut waited = false;
        loop {
            let Some((number, answered, limit)) = open(&self.tab.state()) else { break };
            let is_as_before =
                |exchange: &Exchange| exchange.number == number && exchange.response.is_some() == answered;
            waited |= self.tab.wait(limit, |state| !Self::unfinished(state, began).any(is_as_before)).await;
            if self.tab.state().is_blocked() {
                break;
            }
        }
        let is_news = |exchange: &Exchange| exchange.decided > quiet_from || exchange.started > started_by;
        waited || awaited(&self.tab.state(), began).any(is_news)
    }

    /// Until when a request is worth waiting for; `None` if no longer.
    fn patience_for(&self, exchange: &Exchange) -> Option<Instant> {
        let allowed = match exchange.waited {
            Some(waited) => waited + BODY_PATIENCE,
            None if exchange.is_write() => self.timeout,
            None => READ_PATIENCE,
        };
        let left = allowed.checked_sub(exchange.at.elapsed().unwrap_or_default())?;
        Some(self.soon(left)).filter(|&limit| limit > Instant::now())
    }

    async fn await_popups(&self, began: u64) {
        self.tab.wait(self.soon(POPUP_PATIENCE), |state| state.popup_coming.is_none_or(|time| time <= began)).await;
        let limit = self.soon(SIDE_PATIENCE);
        for popup in self.popups_since(began) {
            let downloads = &self.tab.browser().downloads;
            let is_download = |_: &State| downloads.lock().any_started(&self.tab, began);
            // One that a script writes into never navigates.
            let is_under_way = |state: &State| {
                state.url != "about:blank"
                    || state.is_navigating(&popup.id)
                    || state.network.is_fetching_document(&popup.id)
            };
            if popup.wait(self.soon(POPUP_PATIENCE), is_under_way).await {
                popup
                    .wait(limit, |state| {
                        state.url != "about:blank" && state.stage(&popup.id) >= Stage::Parsed || is_download(state)
                    })
                    .await;
            }
        }
    }

    pub(super) fn popups_since(&self, time: u64) -> Vec<std::sync::Arc<Tab>> {
        self.tab
            .state()
            .popups
            .iter()
            .filter(|(opened, _)| *opened > time)
            .filter_map(|(_, popup)| popup.upgrade())
            .collect()
    }
}

fn awaited(state: &State, began: u64) -> impl Iterator<Item = &Exchange> {
    let started = state.network.exchanges.iter().rev().take_while(move |exchange| exchange.started > began);
    started.filter(|exchange| {
        !exchange.polling && matches!(exchange.request.resource_type, "Fetch" | "XHR" | "Script" | "Stylesheet")
    })
}

impl State {
    /// Whether a frame has got a new document since `time`, or has set out for one.
    fn has_moved_since(&self, time: u64) -> bool {
        self.frames.values().any(|frame| frame.committed_at > time || frame.navigating_since > Some(time))
    }

    fn has_started_since(&self, time: u64) -> bool {
        let has_popup = self.popups.back().is_some_and(|(opened, _)| *opened > time);
        has_popup || self.has_moved_since(time) || awaited(self, time).next().is_some()
    }

    fn give_up_loading(&mut self) {
        for frame in self.frames.values_mut() {
            frame.given_up = true;
        }
    }
}
