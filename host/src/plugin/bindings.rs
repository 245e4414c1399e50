//! The generated bindings, and the conversions between their types and the host's.

pub use browser_control::plugin::{capture, files, input, page, protocol, script, types};
pub use exports::browser_control::plugin::{console_formatter, snapshot_renderer, snapshot_source, text_input, tools};

use crate::error::{Error, Kind};
use crate::page::ConsoleEntry;
use crate::page::tree::{Facts, Flat};

wasmtime::component::bindgen!({
    path: "wit",
    inline: "
        package browser-control:host;
        world every-slot {
            include browser-control:plugin/host@0.1.0;
            export browser-control:plugin/snapshot-source@0.1.0;
            export browser-control:plugin/snapshot-renderer@0.1.0;
            export browser-control:plugin/console-formatter@0.1.0;
            export browser-control:plugin/text-input@0.1.0;
            export browser-control:plugin/tools@0.1.0;
        }
    ",
    imports: {
        "browser-control:plugin/page.current-engine": trappable,
        "browser-control:plugin/page.url": trappable,
        // A renderer asks for thousands of refs, and a call that cannot suspend is the cheapest.
        "browser-control:plugin/page.reference": exact,
        default: async,
    },
    exports: { default: async },
});

pub fn to_nodes(flat: Flat<&Facts>) -> Vec<types::Node> {
    let node = |(depth, facts): (u32, &Facts)| {
        let Facts { id, role, name, actionable, attributes } = facts.clone();
        types::Node { id, depth, role, name, actionable, attributes }
    };
    flat.into_iter().map(node).collect()
}

pub fn to_flat(nodes: Vec<types::Node>) -> Flat {
    let entry = |types::Node { id, depth, role, name, actionable, attributes }| {
        (depth, Facts { id, role, name, actionable, attributes })
    };
    nodes.into_iter().map(entry).collect()
}

impl From<Error> for types::Failure {
    fn from(error: Error) -> Self {
        Self { kind: error.kind.to_string(), message: error.message }
    }
}

impl types::Failure {
    /// A kind that the host knows is kept, since callers retry on some.
    pub fn into_error(self, plugin: &super::Plugin) -> Error {
        match Kind::named(&self.kind) {
            Some(kind) if kind != Kind::PluginFailed || self.message.starts_with("plugin ") => {
                kind.error(super::component::clipped(self.message))
            }
            _ => plugin.failure(format_args!("failed: {}", self.message)),
        }
    }
}

impl From<types::ConsoleEntry> for ConsoleEntry {
    fn from(types::ConsoleEntry { level, source, text, url, line, column }: types::ConsoleEntry) -> Self {
        Self { level, source, text, url, line, column }
    }
}

impl From<ConsoleEntry> for types::ConsoleEntry {
    fn from(ConsoleEntry { level, source, text, url, line, column }: ConsoleEntry) -> Self {
        Self { level, source, text, url, line, column }
    }
}
