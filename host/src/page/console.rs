//! A tab's console messages. They are kept as the engine sent them, and formatted only when someone looks.

use std::collections::VecDeque;
use std::time::SystemTime;

use serde_json::Value;

use super::network::{Exchange, Progress};
use super::text::clip;
use super::{ConsoleEntry, Page};
use crate::error::{Result, fail};

const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: usize = 4 << 20;
/// A larger event has its long strings and lists cut.
const MAX_EVENT_BYTES: usize = 64 << 10;
const MAX_STRING_CHARS: usize = 16_000;
const MAX_LIST_ITEMS: usize = 120;

#[derive(Default)]
pub(super) struct ConsoleLog {
    records: VecDeque<Record>,
    bytes: usize,
    dropped: u64,
}

#[derive(Clone)]
struct Record {
    time: u64,
    at: SystemTime,
    page_url: String,
    uncaught: bool,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Event(String),
    Formatted(ConsoleEntry),
}

pub struct LoggedEntry {
    /// Counts up within a browser.
    pub sequence: u64,
    pub at: SystemTime,
    pub page_url: String,
    pub entry: ConsoleEntry,
}

impl ConsoleLog {
    pub fn record_event(&mut self, time: u64, page_url: &str, mut payload: String, uncaught: bool) {
        if payload.len() > MAX_EVENT_BYTES
            && let Ok(mut event) = serde_json::from_str(&payload)
        {
            shorten(&mut event);
            payload = event.to_string();
        }
        self.push(time, page_url, uncaught, Content::Event(payload));
    }

    /// Made here because only one engine logs these itself.
    pub fn record_failed_request(&mut self, time: u64, page_url: &str, request: &Exchange) {
        let cause = match (&request.progress, &request.response) {
            (Progress::Failed(reason), _) => reason.clone(),
            (_, response) => format!("status {}", response.as_ref().map_or(0, |response| response.status)),
        };
        let (level, source, url) = ("error".into(), "network".into(), request.request.url.clone());
        let entry =
            ConsoleEntry { level, source, text: format!("Failed to load resource: {cause}"), url, line: 0, column: 0 };
        self.push(time, page_url, false, Content::Formatted(entry));
    }

    fn push(&mut self, time: u64, page_url: &str, uncaught: bool, content: Content) {
        let record = Record { time, at: SystemTime::now(), page_url: page_url.into(), uncaught, content };
        self.bytes += record.bytes();
        self.records.push_back(record);
        while (self.records.len() > MAX_ENTRIES || self.bytes > MAX_BYTES)
            && let Some(oldest) = self.records.pop_front()
        {
            self.bytes -= oldest.bytes();
            self.dropped += 1;
        }
    }
}

impl Record {
    fn bytes(&self) -> usize {
        self.page_url.len()
            + match &self.content {
                Content::Event(payload) => payload.len(),
                Content::Formatted(entry) => entry.url.len(),
            }
    }
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) => *text = clip(text, MAX_STRING_CHARS).into_owned(),
        Value::Array(items) => {
            items.truncate(MAX_LIST_ITEMS);
            items.iter_mut().for_each(shorten);
        }
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}

impl Page {
    pub async fn console_entries(&self) -> Result<Vec<ConsoleEntry>> {
        Ok(self.console().await?.into_iter().map(|logged| logged.entry).collect())
    }

    pub async fn console(&self) -> Result<Vec<LoggedEntry>> {
        self.require_capture()?;
        let records = self.tab.state().console.records.iter().cloned().collect();
        self.format(records).await
    }

    /// How many messages the buffer has had to let go since it was last cleared.
    pub fn console_dropped(&self) -> u64 {
        self.tab.state().console.dropped
    }

    /// Forgets the messages up to the one with this sequence number.
    pub fn clear_console(&self, through: u64) {
        let console = &mut self.tab.state().console;
        console.records.retain(|record| record.time > through);
        console.bytes = console.records.iter().map(Record::bytes).sum();
        console.dropped = 0;
    }

    pub(super) async fn script_errors(&self, since: u64, until: u64) -> Result<Vec<LoggedEntry>> {
        let is_news = |record: &&Record| record.uncaught && since < record.time && record.time <= until;
        let records = self.tab.state().console.records.iter().filter(is_news).cloned().collect();
        self.format(records).await
    }

    pub(super) fn require_capture(&self) -> Result<()> {
        if !self.tab.browser().captures {
            fail!(PolicyDenied, "console and network capture is off, since BROWSER_CONTROL_CAPTURE=0");
        }
        Ok(())
    }

    async fn format(&self, mut records: Vec<Record>) -> Result<Vec<LoggedEntry>> {
        let events: Vec<_> = (records.iter_mut())
            .filter_map(|record| {
                if let Content::Event(payload) = &mut record.content { Some(std::mem::take(payload)) } else { None }
            })
            .collect();
        let mut formatted =
            if records.is_empty() { Vec::new() } else { self.arms.format_console(self, events).await? }.into_iter();
        let secrets = self.secrets();
        let logged = |record: Record| {
            let entry = match record.content {
                Content::Event(_) => formatted.next()?,
                Content::Formatted(entry) => entry,
            };
            let entry =
                ConsoleEntry { text: secrets.mask_data(&entry.text), url: secrets.mask_url(&entry.url), ..entry };
            Some(LoggedEntry {
                sequence: record.time,
                at: record.at,
                page_url: secrets.mask_url(&record.page_url),
                entry,
            })
        };
        Ok(records.into_iter().filter_map(logged).collect())
    }
}
