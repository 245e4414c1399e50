//! The default snapshot source: a script that walks the DOM, so that every engine gives the same tree.
//!
//! The script keeps a mirror of the document (`mirror.js`), updates it (`changes.js`) and writes it out (`output.js`).

mod decode;

use browser_control_plugin::{Node, NodeId, Result, SnapshotSource, export_snapshot_source, script};

use crate::decode::decode;

const LIBRARY: &str = concat!(
    include_str!("js/dom.js"),
    include_str!("js/sheets.js"),
    include_str!("js/styles.js"),
    include_str!("js/look.js"),
    include_str!("js/roles.js"),
    include_str!("js/secrets.js"),
    include_str!("js/names.js"),
    include_str!("js/states.js"),
    include_str!("js/text.js"),
    include_str!("js/mirror.js"),
    include_str!("js/output.js"),
    include_str!("js/changes.js"),
    include_str!("js/setup.js"),
);

/// What the script's `changes` answers when the document has to be read afresh.
const READ_AGAIN: &str = "!";

struct DomWalker;

impl SnapshotSource for DomWalker {
    fn read(document: NodeId) -> Result<Vec<Node>> {
        decode(&script::call(document, LIBRARY, "read", "[]")?)
    }

    fn changes(document: NodeId) -> Result<Option<Vec<Node>>> {
        let lines = script::call(document, LIBRARY, "changes", "[]")?;
        (lines != READ_AGAIN).then(|| decode(&lines)).transpose()
    }

    fn subtree(element: NodeId) -> Result<Vec<Node>> {
        decode(&script::call(element, LIBRARY, "subtree", &format!("[{element}]"))?)
    }
}

export_snapshot_source!(DomWalker);
