//! Serves the page layer's slots with the session's plugins.

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;

use super::bindings::{console_formatter, snapshot_renderer, snapshot_source, text_input, to_flat, to_nodes};
use super::imports::Access;
use super::runtime::{Outcome, Running};
use super::{Granted, Plugins, Slot};
use crate::engine::EngineKind;
use crate::error::Result;
use crate::page::tree::{Facts, Flat, NodeId};
use crate::page::{Arms, ConsoleEntry, FindOptions, Page, SnapshotOptions, Strategy, View};

/// Lets an import that runs out of time report that itself, which says more than a stopped plugin does.
const GRACE: Duration = Duration::from_millis(200);

/// The closure that calls one function of an exported interface.
macro_rules! export {
    ($interface:ident . $function:ident ($($argument:expr),*)) => {
        async move |mut guest: $crate::plugin::runtime::Running| {
            let exports = $interface::GuestIndices::new(&guest.component)?.load(&mut guest.store, &guest.instance)?;
            exports.$function(&mut guest.store, $($argument),*).await
        }
    };
}
pub(super) use export;

impl Plugins {
    pub(super) async fn run<T>(
        &self,
        granted: Granted,
        slot: Slot,
        page: &Page,
        call: impl AsyncFnOnce(Running) -> Outcome<T>,
    ) -> Result<T> {
        let plugin = granted.plugin.clone();
        let time = page.deadline().saturating_duration_since(Instant::now()) + GRACE;
        self.library.runtime.run(&plugin, Some(Access::new(&self.library, granted, slot, page)), time, call).await
    }

    async fn run_arm<T>(&self, slot: Slot, page: &Page, call: impl AsyncFnOnce(Running) -> Outcome<T>) -> Result<T> {
        self.run(self.arm(slot, page.engine_kind())?, slot, page, call).await
    }
}

#[async_trait]
impl Arms for Plugins {
    fn source_version(&self, engine: EngineKind) -> u64 {
        let source = self.arm_for(Slot::SnapshotSource, engine).ok();
        source.and_then(|plugin| u64::from_str_radix(&plugin.hash[..16], 16).ok()).unwrap_or(0)
    }

    async fn read(&self, page: &Page, document: NodeId) -> Result<Flat> {
        self.run_arm(Slot::SnapshotSource, page, export!(snapshot_source.call_read(document))).await.map(to_flat)
    }

    async fn read_changes(&self, page: &Page, document: NodeId) -> Result<Option<Flat>> {
        let changes = self.run_arm(Slot::SnapshotSource, page, export!(snapshot_source.call_changes(document))).await?;
        Ok(changes.map(to_flat))
    }

    async fn read_subtree(&self, page: &Page, element: NodeId) -> Result<Flat> {
        self.run_arm(Slot::SnapshotSource, page, export!(snapshot_source.call_subtree(element))).await.map(to_flat)
    }

    async fn render_snapshot(&self, page: &Page, view: View<'_>, options: SnapshotOptions) -> Result<String> {
        let (view, SnapshotOptions { interactive_only, depth, max_chars }) = (to_view(view), options);
        let options = snapshot_renderer::SnapshotOptions { interactive_only, depth, max_chars };
        self.run_arm(Slot::SnapshotRenderer, page, export!(snapshot_renderer.call_snapshot(&view, options))).await
    }

    async fn render_find(&self, page: &Page, view: View<'_>, options: FindOptions) -> Result<String> {
        let (view, FindOptions { query, interactive_only, limit }) = (to_view(view), options);
        let options = snapshot_renderer::FindOptions { query, interactive_only, limit };
        self.run_arm(Slot::SnapshotRenderer, page, export!(snapshot_renderer.call_find(&view, &options))).await
    }

    async fn render_changes(
        &self,
        page: &Page,
        before: Flat<&Facts>,
        after: Flat<&Facts>,
        max_chars: u32,
    ) -> Result<String> {
        let (before, after) = (to_nodes(before), to_nodes(after));
        let call = export!(snapshot_renderer.call_changes(&before, &after, max_chars));
        self.run_arm(Slot::SnapshotRenderer, page, call).await
    }

    async fn render_arrival(
        &self,
        page: &Page,
        before: Flat<&Facts>,
        view: View<'_>,
        max_chars: u32,
    ) -> Result<String> {
        let (before, view) = (to_nodes(before), to_view(view));
        let call = export!(snapshot_renderer.call_arrival(&before, &view, max_chars));
        self.run_arm(Slot::SnapshotRenderer, page, call).await
    }

    async fn format_console(&self, page: &Page, events: Vec<String>) -> Result<Vec<ConsoleEntry>> {
        let arm = self.arm(Slot::ConsoleFormatter, page.engine_kind())?;
        let (plugin, count) = (arm.plugin.clone(), events.len());
        let entries =
            self.run(arm, Slot::ConsoleFormatter, page, export!(console_formatter.call_format(&events))).await?;
        if entries.len() != count {
            return Err(plugin.failure(format_args!("gave {} entries for {count} events", entries.len())));
        }
        Ok(entries.into_iter().map(Into::into).collect())
    }

    async fn write_text(&self, page: &Page, field: NodeId, text: &str, how: Strategy) -> Result<()> {
        let how = match how {
            Strategy::Fill => text_input::Strategy::Fill,
            Strategy::Keys => text_input::Strategy::Keys,
        };
        let text = text.to_owned();
        self.run_arm(Slot::TextInput, page, export!(text_input.call_write(field, &text, how))).await
    }

    async fn read_text(&self, page: &Page, field: NodeId) -> Result<String> {
        self.run_arm(Slot::TextInput, page, export!(text_input.call_read(field))).await
    }
}

fn to_view(View { title, url, nodes }: View<'_>) -> snapshot_renderer::View {
    snapshot_renderer::View { title, url, nodes: to_nodes(nodes) }
}
