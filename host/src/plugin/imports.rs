//! The capabilities: all that a guest can reach. Its WASI has clocks and randomness, but no files, sockets or
//! environment.

use std::sync::Arc;

use wasmtime::component::ResourceTable;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::bindings::types::{self, Failure, NodeId};
use super::bindings::{self, capture, input, page, protocol, script};
use super::files::Files;
use super::manifest::{Capability, Slot};
use super::runtime::Memory;
use super::settings::Grant;
use super::{Granted, Library, Plugin};
use crate::engine::EngineKind;
use crate::error::{self, Kind};
use crate::page::{Exchange, Page, Progress, ShotOptions};

type Result<T> = std::result::Result<T, Failure>;

const MAX_STDERR_BYTES: usize = 1 << 20;

/// No grant covers methods that start like these: they reach past the call's tab, or past the session's file rules.
const NEVER_SENT: &[&str] = &[
    "Browser.",
    "DOM.setFileInputFiles",
    "Extensions.",
    "Input.dispatchDragEvent",
    "Network.clearBrowser",
    "Network.deleteCookies",
    "Network.getAllCookies",
    "Network.getCookies",
    "Network.loadNetworkResource",
    "Network.setCookie",
    "Page.navigate",
    "Page.setDownloadBehavior",
    "Storage.",
    "Target.",
    "Tracing.",
    "browser.",
    "browsingContext.create",
    "browsingContext.getTree",
    "browsingContext.navigate",
    "input.setFiles",
    "network.",
    "script.addPreloadScript",
    "session.",
    "storage.",
    "webExtension.",
];

/// The state of one call's store.
pub struct Guest {
    pub stderr: MemoryOutputPipe,
    pub memory: Memory,
    wasi: WasiCtx,
    resources: ResourceTable,
    /// `None` while a plugin describes its tools.
    access: Option<Access>,
}

/// What one call may reach.
pub struct Access {
    plugin: Arc<Plugin>,
    grant: Grant,
    slot: Slot,
    page: Page,
    files: Files,
}

impl Access {
    pub(super) fn new(library: &Library, Granted { plugin, grant }: Granted, slot: Slot, page: &Page) -> Self {
        Self { files: Files::new(library.files.join(&plugin.name)), plugin, grant, slot, page: page.clone() }
    }

    fn refuse(&self, kind: Kind, predicate: impl std::fmt::Display) -> Failure {
        kind.error(format!("plugin {} {predicate}", self.plugin.name)).into()
    }

    /// The page, for a function that the host serves by calling the slot `served_by`. This is what rules out recursion.
    fn page_above(&self, served_by: Slot, function: &str) -> Result<&Page> {
        if self.slot <= served_by {
            return Err(self.refuse(Kind::PluginFailed, format_args!("cannot call {function} as the {}", self.slot)));
        }
        Ok(&self.page)
    }
}

impl Guest {
    pub fn new(access: Option<Access>) -> Self {
        let stderr = MemoryOutputPipe::new(MAX_STDERR_BYTES);
        let wasi = WasiCtx::builder().stderr(stderr.clone()).build();
        Self { stderr, memory: Memory::default(), wasi, resources: ResourceTable::new(), access }
    }

    fn access(&mut self) -> Result<&mut Access> {
        self.access.as_mut().ok_or_else(|| Kind::PluginFailed.error("there is no page in `describe`").into())
    }

    fn granted(&mut self, capability: Capability) -> Result<&mut Access> {
        let access = self.access()?;
        if !access.grant.capabilities.contains(&capability) {
            return Err(access.refuse(Kind::PolicyDenied, format_args!("has not been granted {capability}")));
        }
        Ok(access)
    }

    fn with_files<T>(&mut self, work: impl FnOnce(&mut Files) -> error::Result<T>) -> Result<T> {
        let access = self.granted(Capability::Files)?;
        work(&mut access.files).map_err(|error| access.refuse(error.kind, error.message))
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

impl types::Host for Guest {}

impl page::Host for Guest {
    fn current_engine(&mut self) -> wasmtime::Result<types::Engine> {
        Ok(match self.access()?.page.engine_kind() {
            EngineKind::Chromium => types::Engine::Chromium,
            EngineKind::Firefox => types::Engine::Firefox,
        })
    }

    fn url(&mut self) -> wasmtime::Result<String> {
        let page = &self.access()?.page;
        Ok(page.secrets().mask_url(&page.url()))
    }

    async fn root(&mut self) -> Result<NodeId> {
        Ok(self.access()?.page.root().await?)
    }

    async fn document_in(&mut self, frame: NodeId) -> Result<NodeId> {
        Ok(self.access()?.page.frame_document(frame).await?)
    }

    async fn tree(&mut self) -> Result<Vec<types::Node>> {
        let tree = self.access()?.page_above(Slot::ConsoleFormatter, "page.tree")?.tree().await?;
        Ok(bindings::to_nodes(tree.flat()))
    }

    async fn locate(&mut self, element: String) -> Result<NodeId> {
        Ok(self.access()?.page_above(Slot::SnapshotRenderer, "page.locate")?.locate(&element).await?)
    }

    fn reference(&mut self, id: NodeId) -> Result<u64> {
        Ok(self.access()?.page.reference(id)?)
    }

    async fn reference_run(&mut self, first: NodeId, last: NodeId) -> Result<u64> {
        Ok(self.access()?.page.reference_run(first, last)?)
    }

    async fn on_screen(&mut self, ids: Vec<NodeId>) -> Result<Vec<bool>> {
        Ok(self.access()?.page.on_screen(&ids).await?)
    }
}

impl script::Host for Guest {
    async fn call(&mut self, within: NodeId, library: String, function: String, arguments: String) -> Result<String> {
        Ok(self.granted(Capability::Script)?.page.run_script(within, &library, &function, &arguments).await?)
    }
}

impl input::Host for Guest {
    async fn click(&mut self, element: NodeId) -> Result<()> {
        let page = self.granted(Capability::Input)?.page_above(Slot::SnapshotRenderer, "input.click")?;
        Ok(page.click_node(element).await?)
    }

    async fn press(&mut self, within: NodeId, chord: String) -> Result<()> {
        Ok(self.granted(Capability::Input)?.page.press(within, &chord).await?)
    }

    async fn type_keys(&mut self, within: NodeId, text: String) -> Result<()> {
        Ok(self.granted(Capability::Input)?.page.type_keys(within, &text).await?)
    }

    async fn insert_text(&mut self, within: NodeId, text: String) -> Result<()> {
        Ok(self.granted(Capability::Input)?.page.insert_text(within, &text).await?)
    }
}

impl protocol::Host for Guest {
    async fn send(&mut self, within: NodeId, method: String, params: String) -> Result<String> {
        let access = self.granted(Capability::Protocol)?;
        if NEVER_SENT.iter().any(|start| method.starts_with(start)) {
            return Err(
                access.refuse(Kind::PolicyDenied, format_args!("cannot send {method}, which reaches past the tab"))
            );
        }
        if !access.grant.methods.contains(&method) {
            return Err(access.refuse(Kind::PolicyDenied, format_args!("has not been granted the method {method}")));
        }
        let params: serde_json::Map<_, _> = serde_json::from_str(&params).map_err(|error| {
            access.refuse(Kind::PluginFailed, format_args!("gave {method} no JSON object of parameters: {error}"))
        })?;
        Ok(access.page.send_raw(within, &method, params.into()).await?.to_string())
    }

    async fn frame_id(&mut self, within: NodeId) -> Result<String> {
        Ok(self.granted(Capability::Protocol)?.page.frame_id(within)?.to_string())
    }

    async fn adopt(&mut self, within: NodeId, nodes: Vec<String>) -> Result<Vec<NodeId>> {
        Ok(self.granted(Capability::Protocol)?.page.adopt_nodes(within, &nodes).await?)
    }
}

impl capture::Host for Guest {
    async fn screenshot(&mut self, element: Option<NodeId>) -> Result<Vec<u8>> {
        let page = self.granted(Capability::Capture)?.page_above(Slot::SnapshotRenderer, "capture.screenshot")?;
        let shoot = || page.screenshot(ShotOptions { element, ..Default::default() });
        Ok(if element.is_some() { shoot().await } else { page.on_any_document(shoot).await }?)
    }

    async fn console(&mut self) -> Result<Vec<types::ConsoleEntry>> {
        let page = self.granted(Capability::Capture)?.page_above(Slot::ConsoleFormatter, "capture.console")?;
        Ok(page.console_entries().await?.into_iter().map(Into::into).collect())
    }

    async fn requests(&mut self) -> Result<Vec<capture::Request>> {
        let page = &self.granted(Capability::Capture)?.page;
        let request = |exchange: Exchange| {
            let mut attributes = vec![("type".into(), exchange.request.resource_type.into())];
            if let Progress::Failed(reason) = &exchange.progress {
                attributes.push(("failure".into(), reason.clone()));
            }
            let (url, status) = (page.secrets().mask_url(&exchange.request.url), exchange.status().unwrap_or(0));
            capture::Request { method: exchange.request.method, url, status, attributes }
        };
        Ok(page.requests()?.into_iter().map(request).collect())
    }
}

impl bindings::files::Host for Guest {
    async fn read(&mut self, path: String) -> Result<Vec<u8>> {
        self.with_files(|files| files.read(&path))
    }

    async fn write(&mut self, path: String, contents: Vec<u8>) -> Result<String> {
        self.granted(Capability::Files)?.page.file_rules().check_writing()?;
        self.with_files(|files| files.write(&path, &contents))
    }

    async fn remove(&mut self, path: String) -> Result<()> {
        self.granted(Capability::Files)?.page.file_rules().check_writing()?;
        self.with_files(|files| files.remove(&path))
    }

    async fn entries(&mut self, path: String) -> Result<Vec<String>> {
        self.with_files(|files| files.entries(&path))
    }
}
