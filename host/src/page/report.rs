//! The lines of a reply: what changed on the page, and what the tab still waits for.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::happenings::News;
use super::identity::Index;
use super::network::{Exchange, Progress};
use super::runtime::NO_ARGUMENTS;
use super::tab::{Stage, describe_dialog};
use super::text::{at_most, clip, inert, relative_url, without_fragment};
use super::tree::Node;
use super::viewer::Seen;
use super::{DEFAULT_MAX_CHARS, Page};
use crate::error::{Kind, Result};

pub(super) const NOTHING_CHANGED: &str = "nothing changed";
const CHANGES_CHARS: u32 = 6000;
const MAX_URL_CHARS: usize = 120;
/// A reply does not wait longer for a failed response's body, or for a frame's news.
pub(super) const DETAIL_PATIENCE: Duration = Duration::from_millis(500);

/// The page at one moment.
#[derive(Clone, Default)]
pub(super) struct Look {
    /// `None` while the page cannot be read.
    pub tree: Option<Arc<Node>>,
    pub url: String,
    pub time: u64,
    pub news: News,
}

impl Page {
    pub(super) async fn look(&self) -> Result<Look> {
        self.look_by(self.tree()).await
    }

    pub(super) async fn look_by(&self, reading: impl Future<Output = Result<Arc<Node>>>) -> Result<Look> {
        let documents: Vec<_> =
            self.tab.state().frames.values().filter_map(|frame| Some(frame.document.as_ref()?.id)).collect();
        let asking = documents
            .iter()
            .map(|&document| tokio::time::timeout(DETAIL_PATIENCE, self.ask::<News>(document, "news", NO_ARGUMENTS)));
        let (answers, tree) = tokio::join!(join_all(asking), reading);
        let mut news = News::default();
        for answer in answers.into_iter().flatten().flatten() {
            news.flashes.extend(answer.flashes);
            news.invalid.extend(answer.invalid);
            answer.passwords.iter().for_each(|password| self.secrets().add_password(password));
        }
        Ok(Look { tree: Some(tree?), url: self.url(), time: self.tab.browser().now(), news })
    }

    /// What the session was last shown. One that has seen nothing of the tab is not told its past.
    pub(super) fn last_look(&self) -> Look {
        let Seen { tree, url, time } =
            self.viewer.seen(&self.tab).unwrap_or(Seen { time: self.tab.browser().now(), ..Seen::default() });
        Look { tree, url, time, news: News::default() }
    }

    pub(super) fn mark_seen(&self, Look { tree, url, time, .. }: &Look) {
        self.viewer.record(&self.tab, Seen { tree: tree.clone(), url: url.clone(), time: *time });
    }

    /// What arrived between the last reply and `now`, to open this one.
    pub(super) async fn report_earlier(&self, now: &Look) -> Result<Vec<String>> {
        let seen = self.last_look();
        let mut lines = if seen.tree.is_some() { self.page_lines(&seen, now).await? } else { Vec::new() };
        lines.extend(self.event_lines(&seen, now).await);
        Ok(introduced(lines))
    }

    /// What happened since `before`, which the session now has seen.
    pub(super) async fn report_outcome(&self, before: &Look, index_before: Option<&Arc<Index>>) -> Result<Vec<String>> {
        let looked = match self.look_when_settled().await {
            Err(error) if matches!(error.kind, Kind::DialogOpen | Kind::TabNotFound) => None,
            looked => looked?,
        };
        let now =
            looked.unwrap_or_else(|| Look { time: self.tab.browser().now(), news: News::default(), ..before.clone() });
        if let (Some(subject), Some(index)) = (self.step.lock().subject, index_before) {
            self.accept_change_of(subject, index);
        }
        let mut lines = self.page_lines(before, &now).await?;
        lines.extend(self.event_lines(before, &now).await);
        lines.extend(self.state_lines(before).await);
        if lines.is_empty() {
            lines.push(NOTHING_CHANGED.into());
        }
        self.mark_seen(&now);
        Ok(lines)
    }

    /// `None` while the page is being left.
    async fn look_when_settled(&self) -> Result<Option<Look>> {
        let first = self.unless_leaving(self.look()).await?;
        if !self.is_unsettled_again() {
            return Ok(first);
        }
        self.settle().await.or_else(super::action::excuse)?;
        let mut second = self.unless_leaving(self.look()).await?;
        if let (Some(first), Some(second)) = (first, &mut second) {
            second.news.flashes.splice(..0, first.news.flashes);
            second.news.invalid.extend(first.news.invalid);
        }
        Ok(second)
    }

    /// Navigation and changes.
    async fn page_lines(&self, before: &Look, now: &Look) -> Result<Vec<String>> {
        let top = &self.tab.id;
        let hops = self.exchanges(|exchange| {
            exchange.is_document_of(top) && exchange.decided > before.time && exchange.decided <= now.time
        });
        // No title follows a failure to say which site it was on.
        let base = if hops.last().is_some_and(|hop| matches!(hop.progress, Progress::Failed(_))) {
            &before.url
        } else {
            &now.url
        };
        let mut journey: Vec<_> = hops.iter().map(|hop| self.request_line(hop, base)).collect();
        let Some(tree) = &now.tree else {
            return Ok(Vec::from_iter((!journey.is_empty()).then(|| journey.join(", "))));
        };
        let is_same_url = without_fragment(&before.url) == without_fragment(&now.url);
        let is_same_document = before.tree.as_ref().is_some_and(|old| old.facts.id == tree.facts.id);
        let content = match &before.tree {
            // The browser's own error page says nothing that the request does not.
            _ if !is_same_document && hops.last().is_some_and(|hop| matches!(hop.progress, Progress::Failed(_))) => {
                String::new()
            }
            Some(old) if is_same_document => {
                if before.url != now.url {
                    journey.push(format!("now at {}", self.shown_url(&now.url, &before.url)));
                }
                match Arc::ptr_eq(old, tree) {
                    true => String::new(),
                    false => {
                        self.arms
                            .render_changes(self, old.apart_from(tree), tree.apart_from(old), CHANGES_CHARS)
                            .await?
                    }
                }
            }
            Some(old) if is_same_url && have_one_title(old, tree) => {
                journey.push("same page".into());
                self.arms.render_changes(self, old.flat(), tree.flat(), CHANGES_CHARS).await?
            }
            _ if self.skims => self.arms.render_arrival(self, Vec::new(), self.view(tree, tree.flat()), 0).await?,
            Some(old) => {
                self.arms.render_arrival(self, old.flat(), self.view(tree, tree.flat()), DEFAULT_MAX_CHARS).await?
            }
            None => self.render_whole(tree, DEFAULT_MAX_CHARS).await?,
        };
        Ok([journey.join(", "), content.trim_end().into()].into_iter().filter(|part| !part.is_empty()).collect())
    }

    /// What the tab is waiting for, from us or from others.
    async fn state_lines(&self, before: &Look) -> Vec<String> {
        if self.tab.is_closed() {
            return Box::pin(self.closing_lines()).await;
        }
        let began = self.step.lock().began;
        let (state, top) = (self.tab.state(), &self.tab.id);
        let mut lines = Vec::new();
        if let Some(dialog) = &state.dialog {
            return vec![describe_dialog(dialog, self.secrets())];
        }
        if state.chooser.as_ref().is_some_and(|chooser| chooser.time > before.time) {
            lines.push("a file chooser opened; answer it with file_upload".into());
        }
        let is_loading = state.is_navigating(top) || state.stage(top) < Stage::Loaded && state.url != before.url;
        let is_open = |exchange: &&Exchange| exchange.progress == Progress::Pending && exchange.started > began;
        let open: Vec<_> = match is_loading {
            true => state.network.exchanges.iter().filter(is_open).collect(),
            false => Self::unfinished(&state, began).filter(|exchange| exchange.response.is_none()).collect(),
        };
        let named = |exchange: &&Exchange| {
            format!("{} {}", exchange.request.method, self.shown_url(&exchange.request.url, &state.url))
        };
        let open = at_most(open.iter().map(named).collect(), 2, |more| format!("{more} more")).join(", ");
        match (is_loading, open.is_empty()) {
            (false, true) => {}
            (true, true) => lines.push("still loading".into()),
            (true, false) => lines.push(format!("still loading: {open}")),
            (false, false) => lines.push(format!("still waiting for {open}")),
        }
        lines
    }

    /// A popup that closes has usually left its result in its opener.
    async fn closing_lines(&self) -> Vec<String> {
        let Some(opener) = self.tab.opener() else { return vec!["the tab closed".into()] };
        let page = self.on(opener);
        let before = page.last_look();
        page.step.lock().began = before.time;
        let reporting = async {
            page.settle().await?;
            page.report_outcome(&before, None).await
        };
        let header = format!("the tab closed; in its opener, tab {}:", page.tab.id);
        [header].into_iter().chain(reporting.await.unwrap_or_else(|error| vec![error.message])).collect()
    }

    pub(super) fn shown_url(&self, url: &str, base: &str) -> String {
        inert(&clip(&self.secrets().mask_url(relative_url(url, base)), MAX_URL_CHARS)).into_owned()
    }
}

/// A form that comes back may add "Error:" to its title. A confirmation at the same address has another.
fn have_one_title(first: &Node, second: &Node) -> bool {
    let (first, second) = (&first.facts.name, &second.facts.name);
    first.contains(second) || second.contains(first)
}

/// Sets late news apart from what the call itself caused.
pub(super) fn introduced(mut lines: Vec<String>) -> Vec<String> {
    if !lines.is_empty() {
        lines.insert(0, "since the last call:".into());
    }
    lines
}
