//! A stand-in for the browser, so that `cargo test` runs a plugin natively.
//!
//! ```
//! use browser_control_plugin::page;
//! use browser_control_plugin::testing::{FakePage, node};
//!
//! FakePage { nodes: vec![node(1, 0, "document", "Shop"), node(2, 1, "button", "Pay")], ..FakePage::default() }.install();
//! assert_eq!(page::tree().unwrap()[1].name, "Pay");
//! ```

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::capture::Request;
use crate::{ConsoleEntry, Engine, Failure, Node, NodeId, Result};

/// Takes the name of a script function or a protocol method, and its JSON arguments.
pub type Responder = Box<dyn FnMut(&str, &str) -> Result<String>>;

/// The page of this thread's test. A node's ref has the number of its id, and `page::locate` takes only refs.
pub struct FakePage {
    pub engine: Engine,
    pub url: String,
    pub nodes: Vec<Node>,
    pub off_screen: Vec<NodeId>,
    pub script: Responder,
    pub protocol: Responder,
    /// The input that was sent, such as `click 7` or `press Enter`.
    pub input: Vec<String>,
    pub screenshot: Vec<u8>,
    pub console: Vec<ConsoleEntry>,
    pub requests: Vec<Request>,
    pub files: BTreeMap<String, Vec<u8>>,
}

thread_local!(static PAGE: RefCell<FakePage> = RefCell::default());

impl FakePage {
    pub fn install(self) {
        PAGE.set(self);
    }

    /// Reads or changes the installed page.
    pub fn with<T>(look: impl FnOnce(&mut Self) -> T) -> T {
        PAGE.with_borrow_mut(look)
    }
}

impl Default for FakePage {
    fn default() -> Self {
        let unanswered = |name: &str, _: &str| Err(missing(name));
        Self {
            engine: Engine::Chromium,
            url: "about:blank".into(),
            nodes: vec![node(1, 0, "document", "")],
            off_screen: Vec::new(),
            script: Box::new(unanswered),
            protocol: Box::new(unanswered),
            input: Vec::new(),
            screenshot: Vec::new(),
            console: Vec::new(),
            requests: Vec::new(),
            files: BTreeMap::new(),
        }
    }
}

/// A node without attributes, which cannot be acted on.
pub fn node(id: NodeId, depth: u32, role: &str, name: &str) -> Node {
    Node { id, depth, role: role.into(), name: name.into(), actionable: false, attributes: Vec::new() }
}

fn missing(what: &str) -> Failure {
    Failure::new("NotFound", format_args!("the fake page has no {what}"))
}

/// The functions of `wit/capabilities.wit`, which documents them.
pub(crate) mod host {
    use super::*;

    pub mod page {
        use super::*;

        pub fn current_engine() -> Engine {
            FakePage::with(|page| page.engine)
        }
        pub fn url() -> String {
            FakePage::with(|page| page.url.clone())
        }
        pub fn root() -> Result<NodeId> {
            FakePage::with(|page| page.nodes.first().map(|node| node.id).ok_or_else(|| missing("document")))
        }
        pub fn document_in(frame: NodeId) -> Result<NodeId> {
            Err(missing(&format!("document in {frame}")))
        }
        pub fn tree() -> Result<Vec<Node>> {
            Ok(FakePage::with(|page| page.nodes.clone()))
        }
        pub fn locate(element: &str) -> Result<NodeId> {
            tree()?.iter().map(|node| node.id).find(|id| element == format!("e{id}")).ok_or_else(|| missing(element))
        }
        pub fn reference(id: NodeId) -> Result<u64> {
            Ok(id)
        }
        /// Gives `first * 1_000_000 + last`.
        pub fn reference_run(first: NodeId, last: NodeId) -> Result<u64> {
            Ok(first * 1_000_000 + last)
        }
        pub fn on_screen(ids: &[NodeId]) -> Result<Vec<bool>> {
            Ok(FakePage::with(|page| ids.iter().map(|id| !page.off_screen.contains(id)).collect()))
        }
    }

    pub mod script {
        use super::*;

        pub fn call(_within: NodeId, _library: &str, function: &str, arguments: &str) -> Result<String> {
            FakePage::with(|page| (page.script)(function, arguments))
        }
    }

    pub mod input {
        use super::*;

        fn send(step: String) -> Result<()> {
            FakePage::with(|page| page.input.push(step));
            Ok(())
        }
        pub fn click(element: NodeId) -> Result<()> {
            send(format!("click {element}"))
        }
        pub fn press(_within: NodeId, chord: &str) -> Result<()> {
            send(format!("press {chord}"))
        }
        pub fn type_keys(_within: NodeId, text: &str) -> Result<()> {
            send(format!("type {text}"))
        }
        pub fn insert_text(_within: NodeId, text: &str) -> Result<()> {
            send(format!("insert {text}"))
        }
    }

    pub mod protocol {
        use super::*;

        pub fn send(_within: NodeId, method: &str, params: &str) -> Result<String> {
            FakePage::with(|page| (page.protocol)(method, params))
        }
        pub fn frame_id(within: NodeId) -> Result<String> {
            Ok(format!("frame-{within}"))
        }
        /// Reads each name as the id itself.
        pub fn adopt(_within: NodeId, nodes: &[String]) -> Result<Vec<NodeId>> {
            Ok(nodes.iter().map(|name| name.parse().unwrap_or(0)).collect())
        }
    }

    pub mod capture {
        use super::*;
        pub use crate::bindings::host::browser_control::plugin::capture::Request;

        pub fn screenshot(_element: Option<NodeId>) -> Result<Vec<u8>> {
            Ok(FakePage::with(|page| page.screenshot.clone()))
        }
        pub fn console() -> Result<Vec<ConsoleEntry>> {
            Ok(FakePage::with(|page| page.console.clone()))
        }
        pub fn requests() -> Result<Vec<Request>> {
            Ok(FakePage::with(|page| page.requests.clone()))
        }
    }

    pub mod files {
        use super::*;

        pub fn read(path: &str) -> Result<Vec<u8>> {
            FakePage::with(|page| page.files.get(path).cloned().ok_or_else(|| missing(path)))
        }
        pub fn write(path: &str, contents: &[u8]) -> Result<String> {
            FakePage::with(|page| page.files.insert(path.into(), contents.into()));
            Ok(format!("/{path}"))
        }
        pub fn remove(path: &str) -> Result<()> {
            FakePage::with(|page| page.files.remove(path).map(drop).ok_or_else(|| missing(path)))
        }
        pub fn entries(path: &str) -> Result<Vec<String>> {
            let prefix = if path == "." { String::new() } else { format!("{path}/") };
            let name = |file: &String| Some(file.strip_prefix(&prefix)?.split('/').next()?.to_owned());
            let mut names: Vec<_> = FakePage::with(|page| page.files.keys().filter_map(name).collect());
            names.dedup();
            Ok(names)
        }
    }
}
