//! The script that we keep in each document's isolated world (`js/`), and calls into it.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::Page;
use super::tree::{Node, NodeId};
use crate::engine::{FrameId, Inspected, Invocation, NativeNode};
use crate::error::{Error, Kind, Result};

/// A node's id is its document's serial number followed by this many bits.
const HANDLE_BITS: u32 = 28;

const INSTALL: &str = concat!(
    "function (id) { 'use strict';\n",
    include_str!("js/core.js"),
    include_str!("js/shadow.js"),
    include_str!("js/query.js"),
    include_str!("js/geometry.js"),
    include_str!("js/aim.js"),
    include_str!("js/guard.js"),
    include_str!("js/controls.js"),
    include_str!("js/drag.js"),
    include_str!("js/signals.js"),
    include_str!("js/main.js"),
    "start(Number(id)); }",
);

/// A function that enters the runtime if it is the one for this document: the protocols' own handles can
/// silently come to mean another document.
macro_rules! entry {
    ($parameters:literal, $call:literal) => {
        concat!(
            "function (id, ",
            $parameters,
            ") { const runtime = globalThis[Symbol.for('browser-control')]; ",
            "return runtime?.id === id ? runtime.",
            $call,
            " : null; }",
        )
    };
}
const CALL: &str = entry!("library, name, json, ...nodes", "call(library, name, json, nodes)");
const PICK: &str = entry!("name, json", "pick(name, json)");

/// One document of one frame, from when we first look at it until it is replaced.
pub(super) struct Document {
    pub id: NodeId,
    pub frame: FrameId,
    pub gone: CancellationToken,
    /// The frame element that holds it.
    pub owner: Mutex<Option<NodeId>>,
    /// The frames of its own frame elements.
    pub frames: Mutex<HashMap<NodeId, FrameId>>,
    /// Its tree without its frames' content, and the version of the source that read it.
    pub tree: Mutex<Option<(u64, Arc<Node>)>>,
    /// Whether a script has met elements that may hide a closed shadow root.
    pub has_suspects: AtomicBool,
    installed: OnceCell<()>,
    libraries: Mutex<HashSet<u64>>,
    has_run_library: AtomicBool,
}

impl Document {
    fn new(frame: FrameId) -> Arc<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        Arc::new(Self {
            id: SERIAL.fetch_add(1, Ordering::Relaxed) << HANDLE_BITS,
            frame,
            gone: CancellationToken::new(),
            owner: Mutex::default(),
            frames: Mutex::default(),
            tree: Mutex::default(),
            has_suspects: AtomicBool::new(false),
            installed: OnceCell::new(),
            libraries: Mutex::default(),
            has_run_library: AtomicBool::new(false),
        })
    }
}

pub(super) fn document_id(node: NodeId) -> NodeId {
    node >> HANDLE_BITS << HANDLE_BITS
}

fn replaced() -> Error {
    Kind::NodeGone.error("the document was replaced during the call; look at the page again")
}

impl Page {
    pub async fn root(&self) -> Result<NodeId> {
        Ok(self.document_in(&self.tab.id).await?.id)
    }

    /// Calls a function of a plugin's library, setting the library up first if this document has not seen it.
    pub async fn run_script(&self, within: NodeId, library: &str, function: &str, arguments: &str) -> Result<String> {
        let document = self.document_of(within)?;
        if document.frame == self.tab.id && !document.has_run_library.swap(true, Ordering::Relaxed) {
            *self.tab.first_library.lock() = Some(library.into());
        }
        let name = self.load_library(&document, library).await?;
        self.enter(&document, &name, function, arguments, &[]).await
    }

    /// Sends a new top document the scripts that its first read will need. The browser can take them in while it waits
    /// for the network. Whatever fails here is done again by that read.
    pub(super) async fn prepare_document(&self) -> Result<()> {
        let document = self.document_in(&self.tab.id).await?;
        let library = self.tab.first_library.lock().clone();
        match library {
            Some(library) => self.load_library(&document, &library).await.map(drop),
            None => Ok(()),
        }
    }

    /// Gives the name that the runtime knows it by.
    async fn load_library(&self, document: &Document, library: &str) -> Result<String> {
        let mut hasher = DefaultHasher::new();
        library.hash(&mut hasher);
        let key = hasher.finish();
        let name = key.to_string();
        if !document.libraries.lock().contains(&key) {
            let load = format!(
                "function (name) {{ globalThis[Symbol.for('browser-control')]?.load(name, \
                 (function () {{ 'use strict';\n{library}\n;return setup; }})); }}"
            );
            self.invoke(document, Invocation { function: &load, strings: &[&name], nodes: &[] }).await?;
            document.libraries.lock().insert(key);
        }
        Ok(name)
    }

    pub async fn adopt_nodes(&self, within: NodeId, nodes: &[String]) -> Result<Vec<NodeId>> {
        let nodes: Vec<_> = nodes.iter().cloned().map(NativeNode).collect();
        self.hand(&*self.document_of(within)?, "adopt", &nodes).await
    }

    /// The current document of a frame, with the runtime in it.
    pub(super) async fn document_in(&self, frame: &FrameId) -> Result<Arc<Document>> {
        let document = {
            let mut state = self.tab.state();
            state
                .frames
                .entry(frame.clone())
                .or_default()
                .document
                .get_or_insert_with(|| Document::new(frame.clone()))
                .clone()
        };
        let install = async || {
            let strings = [&*document.id.to_string()];
            self.invoke(&document, Invocation { function: INSTALL, strings: &strings, nodes: &[] }).await.map(drop)
        };
        document.installed.get_or_try_init(install).await?;
        Ok(document)
    }

    pub(super) fn document_of(&self, node: NodeId) -> Result<Arc<Document>> {
        let state = self.tab.state();
        let found = state
            .frames
            .values()
            .filter_map(|frame| frame.document.as_ref())
            .find(|document| document.id == document_id(node));
        found.cloned().ok_or_else(|| state.obstacle(self.secrets()).unwrap_or_else(replaced))
    }

    /// The frame elements from the one that holds `node`'s document up to the top document.
    pub(super) fn frames_around(&self, node: NodeId) -> Result<Vec<NodeId>> {
        let mut owners = Vec::new();
        while let Some(owner) = *self.document_of(*owners.last().unwrap_or(&node))?.owner.lock() {
            owners.push(owner);
        }
        Ok(owners)
    }

    /// Runs one of the runtime's commands in the document of `within`. `arguments` is a tuple or an array.
    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        within: NodeId,
        command: &str,
        arguments: impl Serialize,
    ) -> Result<T> {
        let answer = self.enter(&*self.document_of(within)?, "", command, &to_json(&arguments), &[]).await?;
        from_json(&answer)
    }

    /// For a command that any top document can answer, and that may run twice.
    pub(super) async fn ask_top<T: DeserializeOwned>(&self, command: &str, arguments: impl Serialize) -> Result<T> {
        self.on_any_document(|| async { self.ask(self.root().await?, command, &arguments).await }).await
    }

    /// What the protocol knows of the elements that a command gives.
    pub(super) async fn inspect(
        &self,
        document: &Document,
        command: &str,
        arguments: impl Serialize,
    ) -> Result<Vec<Inspected>> {
        let strings = [&*document.id.to_string(), command, &to_json(&arguments)];
        self.guard(self.engine().inspect(&document.frame, Invocation { function: PICK, strings: &strings, nodes: &[] }))
            .await
    }

    pub(super) async fn inspect_element(&self, node: NodeId) -> Result<Inspected> {
        match self.inspect(&*self.document_of(node)?, "elements", [node]).await {
            Err(error) if error.kind != Kind::ScriptError => Err(error),
            found => found.unwrap_or_default().pop().ok_or_else(replaced),
        }
    }

    /// Runs a command on nodes that the protocol named.
    pub(super) async fn hand<T: DeserializeOwned>(
        &self,
        document: &Document,
        command: &str,
        nodes: &[NativeNode],
    ) -> Result<T> {
        from_json(&self.enter(document, "", command, "[]", nodes).await?)
    }

    async fn enter(
        &self,
        document: &Document,
        library: &str,
        name: &str,
        json: &str,
        nodes: &[NativeNode],
    ) -> Result<String> {
        #[derive(Deserialize)]
        struct Failure {
            kind: String,
            message: String,
        }
        let strings = [&*document.id.to_string(), library, name, json];
        let mut answer = self.invoke(document, Invocation { function: CALL, strings: &strings, nodes }).await?;
        match answer.chars().next() {
            Some('=') => {}
            Some('+') => document.has_suspects.store(true, Ordering::Relaxed),
            Some('!') => {
                let Failure { kind, message } = from_json(&answer[1..])?;
                return Err(Kind::named(&kind).unwrap_or(Kind::ScriptError).error(message));
            }
            _ => {
                self.forget(document);
                return Err(replaced());
            }
        }
        answer.remove(0);
        Ok(answer)
    }

    /// Firefox never answers a call whose document goes away.
    async fn invoke(&self, document: &Document, invocation: Invocation<'_>) -> Result<String> {
        let call = document.gone.run_until_cancelled(self.engine().invoke(&document.frame, invocation));
        self.guard(async { call.await.unwrap_or_else(|| Err(replaced())) }).await
    }

    fn forget(&self, document: &Document) {
        document.gone.cancel();
        if let Some(frame) = self.tab.state().frames.get_mut(&document.frame) {
            frame.document.take_if(|current| current.id == document.id);
        }
    }
}

fn to_json(arguments: &impl Serialize) -> String {
    serde_json::to_string(arguments).unwrap_or_default()
}

fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(&crate::engine::without_lone_surrogates(json))
        .map_err(|cause| Kind::ProtocolError.error(format!("unexpected answer from the page: {cause}")))
}

/// The arguments of a command that takes none.
pub(super) const NO_ARGUMENTS: [(); 0] = [];
