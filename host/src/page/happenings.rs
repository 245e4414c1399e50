//! The lines of a reply about what its tree does not show: messages, requests, errors, popups and downloads.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::{OptionFuture, join_all};
use serde::Deserialize;

use super::network::{Exchange, Progress};
use super::report::{DETAIL_PATIENCE, Look};
use super::text::{at_most, clip, quote, squeeze};
use super::tree::NodeId;
use super::{Page, Tab};
use crate::engine::BodyPart;

const POPUP_CHARS: u32 = 3000;
const MAX_LINES_OF_A_KIND: usize = 5;
const MAX_MESSAGE_CHARS: usize = 240;

/// What the runtime saw happen that the tree does not show.
#[derive(Clone, Default, Deserialize)]
pub(super) struct News {
    pub flashes: Vec<String>,
    pub invalid: Vec<Invalid>,
    pub passwords: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Invalid {
    id: NodeId,
    message: String,
}

impl Page {
    pub(super) async fn event_lines(&self, before: &Look, now: &Look) -> Vec<String> {
        let mut lines = self.message_lines(before, now).await;
        lines.extend(self.request_lines(before.time, now).await);
        lines.extend(self.error_lines(before.time, now).await);
        if let Some((time, url)) = &self.tab.state().handoff
            && (before.time + 1..=now.time).contains(time)
        {
            lines.push(format!("the page stays: {} is for another program", self.shown_url(url, "")));
        }
        for popup in self.popups_since(before.time).into_iter().filter(|popup| self.viewer.seen(popup).is_none()) {
            lines.extend(Box::pin(self.popup_lines(popup, before.time)).await);
        }
        lines.extend(self.downloads_between(before.time, now.time).iter().map(super::Download::line));
        lines
    }

    async fn message_lines(&self, before: &Look, now: &Look) -> Vec<String> {
        let shown = |text: &str| quote(&clip(&self.secrets().mask(text), MAX_MESSAGE_CHARS));
        let mut lines = Vec::new();
        if !now.news.flashes.is_empty() {
            let known: Vec<_> =
                [before, now].iter().filter_map(|look| Some(super::condition::text_of(look.tree.as_ref()?))).collect();
            let unseen = now
                .news
                .flashes
                .iter()
                .filter(|text| !known.iter().any(|page| page.contains(&squeeze(text).to_lowercase())));
            let mut latest: Vec<_> =
                unseen.rev().take(MAX_LINES_OF_A_KIND).map(|text| format!("shown and gone: {}", shown(text))).collect();
            latest.reverse();
            lines.extend(latest);
        }
        for Invalid { id, message } in now.news.invalid.iter().take(MAX_LINES_OF_A_KIND) {
            let field = self.describe(*id).await.unwrap_or_else(|_| "a field".into());
            lines.push(format!("not submitted: {field} is invalid: {}", shown(message)));
        }
        lines
    }

    async fn request_lines(&self, since: u64, now: &Look) -> Vec<String> {
        let notable = self.exchanges(|exchange| {
            let is_chatter = exchange.polling
                || exchange.request.resource_type == "Ping"
                || matches!(exchange.progress, Progress::Failed(_));
            (since + 1..=now.time).contains(&exchange.decided)
                && !exchange.is_document_of(&self.tab.id)
                && (exchange.is_failure() || exchange.is_write() && !is_chatter)
        });
        // Failed calls first, then writes, then failed files; each once.
        let mut distinct = BTreeMap::<_, (&Exchange, usize)>::new();
        for exchange in &notable {
            let key = (super::text::without_query(&exchange.request.url), &exchange.request.method, exchange.outcome());
            distinct.entry(key).or_insert((exchange, 0)).1 += 1;
        }
        let mut distinct: Vec<_> = distinct.into_values().collect();
        distinct.sort_by_key(|(exchange, _)| (exchange.is_static(), !exchange.is_failure(), exchange.number));
        let line = async |&(exchange, count): &(&Exchange, usize)| {
            let explains = exchange.status() >= Some(400) && !exchange.is_static();
            let body = OptionFuture::from(explains.then(|| self.start_of_body(exchange))).await.flatten();
            let times = if count > 1 { format!(" ({count} times)") } else { String::new() };
            format!(
                "{}{times}{}",
                self.request_line(exchange, &now.url),
                body.map(|body| format!(" {}", quote(&body))).unwrap_or_default()
            )
        };
        let mut lines = join_all(distinct.iter().take(MAX_LINES_OF_A_KIND).map(line)).await;
        lines.resize(distinct.len(), String::new());
        at_most(lines, MAX_LINES_OF_A_KIND, |more| format!("… {more} more requests; see network_requests"))
    }

    async fn start_of_body(&self, exchange: &Exchange) -> Option<String> {
        let body = tokio::time::timeout(DETAIL_PATIENCE, self.body(exchange, BodyPart::Response)).await.ok()?.ok()?;
        let text = self.secrets().mask_data(&String::from_utf8_lossy(&body[..body.len().min(8192)]));
        // An error page starts with markup; its title is the message.
        let title =
            text.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).map(|(title, _)| title);
        Some(clip(&squeeze(title.unwrap_or(&text)), MAX_MESSAGE_CHARS).into_owned()).filter(|start| !start.is_empty())
    }

    async fn error_lines(&self, since: u64, now: &Look) -> Vec<String> {
        let errors = match self.script_errors(since, now.time).await {
            Ok(errors) => errors,
            Err(error) => return vec![format!("script error, which cannot be shown: {error}")],
        };
        let mut lines = Vec::new();
        for entry in errors.into_iter().map(|logged| logged.entry).filter(|entry| entry.source == "exception") {
            let place = if entry.url.is_empty() {
                String::new()
            } else {
                format!(" at {}:{}", self.shown_url(&entry.url, &now.url), entry.line)
            };
            let line = format!(
                "script error: {}{place}",
                quote(&clip(entry.text.lines().next().unwrap_or_default(), MAX_MESSAGE_CHARS))
            );
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        at_most(lines, MAX_LINES_OF_A_KIND, |more| format!("… {more} more errors; see console_messages"))
    }

    /// A popup is shown, so that its refs can be used at once, but it does not become the current tab.
    async fn popup_lines(&self, popup: Arc<Tab>, since: u64) -> Vec<String> {
        if popup.is_closed()
            || popup.url() == "about:blank" && self.tab.browser().downloads.lock().any_started(&self.tab, since)
        {
            return Vec::new();
        }
        if popup.shows_error_page() {
            let page = self.on(popup.clone());
            page.mark_seen(&Look { url: popup.url(), time: popup.browser().now(), ..Look::default() });
            let last_hop = page.exchanges(|exchange| exchange.is_document_of(&popup.id)).pop();
            let cause = last_hop.map_or_else(|| self.shown_url(&popup.url(), ""), |hop| self.request_line(&hop, ""));
            return vec![format!("opened tab {}, which shows no page: {cause}", popup.id)];
        }
        let place = self.shown_url(&popup.url(), &self.url());
        let mut lines = vec![format!("opened tab {} at {place}; not selected, but its refs work", popup.id)];
        let page = self.on(popup);
        let showing = async {
            let now = page.look().await?;
            page.mark_seen(&now);
            let Some(tree) = &now.tree else { return Ok(None) };
            let opener = self.last_look().tree;
            let known = opener.as_ref().map(|opener| opener.flat()).unwrap_or_default();
            self.arms.render_arrival(&page, known, page.view(tree, tree.flat()), POPUP_CHARS).await.map(Some)
        };
        match page.unless_leaving(showing).await {
            Ok(content) => lines.extend(content.flatten()),
            Err(error) => lines.push(format!("in that tab: {}", error.message)),
        }
        lines
    }

    pub(super) fn exchanges(&self, wanted: impl Fn(&Exchange) -> bool) -> Vec<Exchange> {
        self.tab.state().network.exchanges.iter().filter(|exchange| wanted(exchange)).cloned().collect()
    }

    pub(super) fn request_line(&self, exchange: &Exchange, base: &str) -> String {
        // A query that is only a timestamp is there to get past caches.
        let is_timestamp = |query: &str| query.len() >= 10 && query.bytes().all(|byte| byte.is_ascii_digit());
        let url = &exchange.request.url;
        let url = url.split_once('?').filter(|(_, query)| is_timestamp(query)).map_or(&**url, |(path, _)| path);
        format!("{} {} {}", exchange.request.method, self.shown_url(url, base), exchange.outcome())
    }
}
