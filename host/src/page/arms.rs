//! The slots that plugins fill, as the page layer calls them. The host has no logic of its own for any of these.

use async_trait::async_trait;
use serde::Serialize;

use super::Page;
use super::tree::{Facts, Flat, NodeId};
use crate::engine::EngineKind;
use crate::error::Result;

/// The arms in use for one session. `wit/slots.wit` documents each function.
#[async_trait]
pub trait Arms: Send + Sync {
    /// Changes whenever the engine's snapshot source does: one source's changes do not apply to another's tree.
    fn source_version(&self, engine: EngineKind) -> u64;

    async fn read(&self, page: &Page, document: NodeId) -> Result<Flat>;
    async fn read_changes(&self, page: &Page, document: NodeId) -> Result<Option<Flat>>;
    async fn read_subtree(&self, page: &Page, element: NodeId) -> Result<Flat>;

    async fn render_snapshot(&self, page: &Page, view: View<'_>, options: SnapshotOptions) -> Result<String>;
    async fn render_find(&self, page: &Page, view: View<'_>, options: FindOptions) -> Result<String>;
    async fn render_changes(
        &self,
        page: &Page,
        before: Flat<&Facts>,
        after: Flat<&Facts>,
        max_chars: u32,
    ) -> Result<String>;
    async fn render_arrival(&self, page: &Page, before: Flat<&Facts>, view: View<'_>, max_chars: u32)
    -> Result<String>;

    async fn format_console(&self, page: &Page, events: Vec<String>) -> Result<Vec<ConsoleEntry>>;

    async fn write_text(&self, page: &Page, field: NodeId, text: &str, how: Strategy) -> Result<()>;
    async fn read_text(&self, page: &Page, field: NodeId) -> Result<String>;
}

pub struct View<'a> {
    pub title: String,
    pub url: String,
    pub nodes: Flat<&'a Facts>,
}

#[derive(Debug, Clone, Copy)]
pub struct SnapshotOptions {
    pub interactive_only: bool,
    pub depth: Option<u32>,
    pub max_chars: u32,
}

#[derive(Debug, Clone)]
pub struct FindOptions {
    pub query: String,
    pub interactive_only: bool,
    pub limit: u32,
}

#[derive(Debug, Clone, Serialize)]
pub struct ConsoleEntry {
    pub level: String,
    pub source: String,
    pub text: String,
    pub url: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    Fill,
    Keys,
}
