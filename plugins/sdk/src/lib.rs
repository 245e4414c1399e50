//! Write plugins for browser-control.
//!
//! A plugin is a `cdylib` crate built for `wasm32-wasip2`. It implements a slot's trait and calls that slot's macro:
//!
//! | Trait | Macro |
//! |---|---|
//! | [`Tool`] | [`export_tools!`] |
//! | [`SnapshotSource`] | [`export_snapshot_source!`] |
//! | [`SnapshotRenderer`] | [`export_snapshot_renderer!`] |
//! | [`ConsoleFormatter`] | [`export_console_formatter!`] |
//! | [`TextInput`] | [`export_text_input!`] |
//!
//! It reaches the browser through [`page`], [`script`], [`input`], [`protocol`], [`capture`] and [`files`], and the
//! ones that it calls are the capabilities that it asks for. Its name is its file's; a built-in's is its package's.
//! [`manifest!`] declares the rest. In a native `cargo test`, `testing::FakePage` stands in for the browser.

#[doc(hidden)]
pub mod bindings;
mod export;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod tool;

use std::fmt;

pub use bindings::console_formatter::exports::browser_control::plugin::console_formatter::Guest as ConsoleFormatter;
#[cfg(target_arch = "wasm32")]
use bindings::host::browser_control::plugin as host;
pub use bindings::host::browser_control::plugin::types::{ConsoleEntry, Engine, Failure, Node, NodeId};
pub use bindings::snapshot_renderer::exports::browser_control::plugin::snapshot_renderer::{
    FindOptions, Guest as SnapshotRenderer, SnapshotOptions, View,
};
pub use bindings::snapshot_source::exports::browser_control::plugin::snapshot_source::Guest as SnapshotSource;
pub use bindings::text_input::exports::browser_control::plugin::text_input::{Guest as TextInput, Strategy};
pub use bindings::tools::exports::browser_control::plugin::tools::{Description, Effect, Reply};
#[doc(hidden)]
pub use export::{joined, joined_length};
pub use host::{capture, files, input, page, protocol};
#[cfg(not(target_arch = "wasm32"))]
use testing::host;
pub use tool::{Tool, ToolSet, call_tool, describe_tool};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Runs JavaScript in an isolated world of the call's tab. This is full access to the page.
pub mod script {
    use serde::Serialize;
    use serde::de::DeserializeOwned;

    pub use crate::host::script::call;
    use crate::{NodeId, Result};

    /// [`call`] with typed values. `arguments` is a tuple or an array, and the function must not return a bare string.
    pub fn call_json<T: DeserializeOwned>(
        within: NodeId,
        library: &str,
        function: &str,
        arguments: impl Serialize,
    ) -> Result<T> {
        Ok(serde_json::from_str(&call(within, library, function, &serde_json::to_string(&arguments)?)?)?)
    }
}

impl Failure {
    /// `kind` is one of the host's error kinds, such as `InvalidArgument`. Any other becomes `PluginFailed`.
    pub fn new(kind: &str, message: impl fmt::Display) -> Self {
        Self { kind: kind.into(), message: message.to_string() }
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::new("PluginFailed", format_args!("unexpected JSON: {error}"))
    }
}

impl Node {
    /// The value of a state or property. A flag gives `Some("")`.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// The node at `index` of a tree, and all below it.
pub fn subtree(nodes: &[Node], index: usize) -> &[Node] {
    let below = nodes[index + 1..].iter().take_while(|node| node.depth > nodes[index].depth).count();
    &nodes[index..=index + below]
}
