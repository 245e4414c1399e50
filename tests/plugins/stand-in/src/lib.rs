//! Fills every slot and calls every import, against a kept copy of the interface as it was first released.
//!
//! Never edit `wit/` here: a release that cannot run this component has broken its users' plugins.

#![cfg(target_arch = "wasm32")]

use std::fmt::Debug;
use std::time::Duration;

use browser_control::plugin::types::{ConsoleEntry, Failure, Node, NodeId};
use browser_control::plugin::{capture, files, input, page, protocol, script};
use exports::browser_control::plugin::snapshot_renderer::{self, FindOptions, SnapshotOptions, View};
use exports::browser_control::plugin::{console_formatter, snapshot_source, text_input, tools};
use serde_json::Value;

wit_bindgen::generate!({
    path: "wit",
    world: "test:stand-in/everything",
    inline: "
        package test:stand-in;
        world everything {
            include browser-control:plugin/snapshot-source-plugin@0.1.0;
            include browser-control:plugin/snapshot-renderer-plugin@0.1.0;
            include browser-control:plugin/console-formatter-plugin@0.1.0;
            include browser-control:plugin/text-input-plugin@0.1.0;
            include browser-control:plugin/tools-plugin@0.1.0;
        }
    ",
    generate_all,
});

struct StandIn;

export!(StandIn);

type Result<T> = std::result::Result<T, Failure>;

/// Tests make a second version of this plugin by changing these bytes in its file.
static EDITION: &str = "first edition";

impl snapshot_source::Guest for StandIn {
    fn read(document: NodeId) -> Result<Vec<Node>> {
        let recursion = page::tree().map(drop).map_err(|failure| failure.kind);
        let node = |id, depth, role: &str, name| Node {
            id,
            depth,
            role: role.into(),
            name,
            actionable: false,
            attributes: vec![],
        };
        Ok(vec![
            node(document, 0, "document", "Stand-in".into()),
            node(0, 1, "text", format!("stand-in source: {recursion:?}")),
        ])
    }

    fn changes(_: NodeId) -> Result<Option<Vec<Node>>> {
        Ok(None)
    }

    fn subtree(element: NodeId) -> Result<Vec<Node>> {
        <Self as snapshot_source::Guest>::read(element)
    }
}

impl snapshot_renderer::Guest for StandIn {
    fn snapshot(view: View, _: SnapshotOptions) -> Result<String> {
        Ok(format!("stand-in renderer: {}", view.title))
    }

    fn find(_: View, options: FindOptions) -> Result<String> {
        Ok(format!("stand-in renderer: {}", options.query))
    }

    fn changes(_: Vec<Node>, _: Vec<Node>, _: u32) -> Result<String> {
        Ok("stand-in renderer: changes".into())
    }

    fn arrival(_: Vec<Node>, view: View, _: u32) -> Result<String> {
        Ok(format!("stand-in renderer: {}", view.title))
    }
}

impl console_formatter::Guest for StandIn {
    fn format(events: Vec<String>) -> Result<Vec<ConsoleEntry>> {
        let text = "stand-in formatter".to_owned();
        let entry =
            ConsoleEntry { level: "log".into(), source: "other".into(), text, url: String::new(), line: 0, column: 0 };
        Ok(vec![entry; events.len()])
    }
}

/// Keeps a field's text in capitals.
impl text_input::Guest for StandIn {
    fn write(field: NodeId, text: String, _: text_input::Strategy) -> Result<()> {
        let library = "function setup(page) { return { write(id, text) { return page.element(id).value = text } } }";
        script::call(field, library, "write", &serde_json::json!([field, text.to_uppercase()]).to_string()).map(drop)
    }

    fn read(field: NodeId) -> Result<String> {
        let library = "function setup(page) { return { read: (id) => page.element(id).value.toLowerCase() } }";
        script::call(field, library, "read", &format!("[{field}]"))
    }
}

impl tools::Guest for StandIn {
    fn describe() -> Vec<tools::Description> {
        let schema = r#"{"type":"object","properties":{"import":{"type":"string"},"with":{"type":"string"}}}"#;
        let tool = |name: &str| tools::Description {
            name: name.into(),
            summary: "Calls one import.".into(),
            schema: schema.into(),
            positionals: vec!["import".into(), "with".into()],
            effect: tools::Effect::Destructive,
            attributes: vec![("timeout-ms".into(), "60000".into())],
        };
        vec![tool("probe"), tool("get_page_text")]
    }

    fn call(name: String, arguments: String) -> Result<tools::Reply> {
        let arguments: Value = serde_json::from_str(&arguments).unwrap();
        let argument = |name| arguments[name].as_str().unwrap_or_default();
        let text = if name == "probe" { probe(argument("import"), argument("with"))? } else { "stand-in tool".into() };
        Ok(tools::Reply { text, data: None, png: None })
    }
}

fn probe(import: &str, with: &str) -> Result<String> {
    fn shown(value: Result<impl Debug>) -> Result<String> {
        value.map(|value| format!("{value:?}"))
    }
    let root = page::root()?;
    match import {
        "place" => shown(Ok((page::current_engine(), page::url()))),
        "reference" => {
            shown(page::locate(with).and_then(|id| Ok((page::reference(id)?, page::reference_run(id, id)?))))
        }
        "document-in" => shown(page::document_in(page::locate(with)?)),
        "on-screen" => shown(page::on_screen(&[page::locate(with)?])),
        "click" => shown(input::click(page::locate(with)?)),
        "press" => shown(input::press(root, with)),
        "type-keys" => shown(input::type_keys(root, with)),
        "insert-text" => shown(input::insert_text(root, with)),
        "send" => protocol::send(root, with, r#"{"locator":{"type":"css","value":"body"}}"#),
        "frame-id" => protocol::frame_id(root),
        "adopt" => shown(protocol::adopt(root, &[])),
        "screenshot" => shown(capture::screenshot(None).map(|png| String::from_utf8_lossy(&png[1..4]).into_owned())),
        "console" => shown(capture::console()),
        "requests" => shown(capture::requests()),
        "read" => shown(files::read(with).map(String::from_utf8)),
        "write" => files::write(with, b"written"),
        "remove" => shown(files::remove(with)),
        "entries" => shown(files::entries(with)),
        "hold" => {
            files::write("holding", b"")?;
            while files::read("released").is_err() {
                std::thread::sleep(Duration::from_millis(20));
            }
            Ok(EDITION.into())
        }
        _ => Ok(EDITION.into()),
    }
}
