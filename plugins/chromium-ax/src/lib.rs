//! A snapshot source that gives what Chromium tells assistive technology.
//!
//! It is much slower than the walker, and does not know elements that only look clickable. It is the one to use for
//! seeing a page as a screen reader does.

mod convert;

use browser_control_plugin::{
    Node, NodeId, Result, SnapshotSource, export_snapshot_source, manifest, protocol, script, subtree,
};
use serde::Deserialize;
use serde_json::json;

use crate::convert::{AxNode, Wrappers, convert};

const LIBRARY: &str = include_str!("revealed.js");

struct ChromiumAx;

impl SnapshotSource for ChromiumAx {
    fn read(document: NodeId) -> Result<Vec<Node>> {
        let mut nodes = read_frame(document, Wrappers::Drop)?;
        if let Some(root) = nodes.first_mut() {
            root.id = document;
        }
        Ok(nodes)
    }

    /// The protocol does not say what changed.
    fn changes(_document: NodeId) -> Result<Option<Vec<Node>>> {
        Ok(None)
    }

    fn subtree(element: NodeId) -> Result<Vec<Node>> {
        let nodes = read_frame(element, Wrappers::Keep)?;
        let Some(index) = nodes.iter().position(|node| node.id == element) else { return Ok(Vec::new()) };
        let lifted = |node: &Node| Node { depth: node.depth - nodes[index].depth, ..node.clone() };
        Ok(subtree(&nodes, index).iter().map(lifted).collect())
    }
}

fn read_frame(within: NodeId, wrappers: Wrappers) -> Result<Vec<Node>> {
    #[derive(Deserialize)]
    struct Answer {
        nodes: Vec<AxNode>,
    }
    let params = json!({"frameId": protocol::frame_id(within)?}).to_string();
    let answer: Answer = serde_json::from_str(&protocol::send(within, "Accessibility.getFullAXTree", &params)?)?;
    let passwords: Vec<String> = script::call_json(within, LIBRARY, "revealed", [(); 0])?;
    let mut nodes = convert(&answer.nodes, wrappers, &passwords);

    // So far the ids are Chromium's.
    let mut elements: Vec<_> = nodes.iter_mut().skip(1).filter(|node| node.id != 0).collect();
    let native: Vec<_> = elements.iter().map(|node| node.id.to_string()).collect();
    for (node, id) in elements.iter_mut().zip(protocol::adopt(within, &native)?) {
        node.id = id;
        node.actionable &= id != 0;
    }
    Ok(nodes)
}

export_snapshot_source!(ChromiumAx);
manifest! { engines: [chromium], protocol: ["Accessibility.getFullAXTree"] }
