//! Selectors that will still name an element in another run.

use browser_control_plugin::{Effect, Node, NodeId, Reply, Result, Tool, ToolSet, page, script};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::LIBRARY;

/// Get a durable selector for an element: its test id, else its role and name, else CSS.
#[derive(Deserialize, JsonSchema)]
pub struct SelectorFor {
    /// A ref or any selector
    selector: String,
}

/// What the DOM offers to know an element by.
#[derive(Deserialize)]
struct Handles {
    css: String,
    testid: Option<String>,
    /// Whether other tools, such as Playwright, see the same role as our snapshot does.
    standard_role: bool,
    secret: bool,
}

#[derive(Serialize)]
struct Durable {
    selector: String,
    /// Whether the selector matches nothing else in the whole tab.
    unique: bool,
    /// CSS for the frames that it is in, from the outermost.
    frames: Vec<String>,
    /// Whether it is a field whose value is kept secret.
    secret: bool,
}

impl Tool for SelectorFor {
    const NAME: &str = "selector_for";
    const EFFECT: Effect = Effect::ReadOnly;
    const POSITIONALS: &[&str] = &["selector"];
    const SET: ToolSet = ToolSet::All;

    fn run(self) -> Result<Reply> {
        let element = page::locate(&self.selector)?;
        let (Handles { css, testid, standard_role, secret }, nodes) = (handles(element)?, page::tree()?);
        let lineage = lineage(&nodes, element);
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let named = lineage.first().filter(|node| standard_role && (1..=100).contains(&node.name.len()));
        let candidates = [
            testid.map(|id| format!("testid={}", quoted(&id))),
            named.map(|node| format!("role={}[name={}]", node.role, quoted(&node.name))),
            Some(css.clone()),
        ];
        let found = candidates.into_iter().flatten().find(|selector| page::locate(selector) == Ok(element));
        let frames = lineage.iter().skip(1).rev().filter(|node| node.role == "iframe");
        let durable = Durable {
            unique: found.is_some(),
            selector: found.unwrap_or(css),
            frames: frames.map(|frame| Ok(handles(frame.id)?.css)).collect::<Result<_>>()?,
            secret: secret || lineage.first().is_some_and(|node| node.attribute("secret").is_some()),
        };
        Reply::text(format!("{}{}", durable.selector, if durable.unique { "" } else { crate::NOT_UNIQUE }))
            .with_data(&durable)
    }
}

fn handles(element: NodeId) -> Result<Handles> {
    script::call_json(element, LIBRARY, "handles", [element])
}

/// The element's node, then the nodes above it. Empty if it has none.
fn lineage(nodes: &[Node], element: NodeId) -> Vec<&Node> {
    let mut lineage: Vec<&Node> = Vec::new();
    for node in nodes.iter().rev().skip_while(|node| node.id != element) {
        if lineage.last().is_none_or(|below| node.depth < below.depth) {
            lineage.push(node);
        }
    }
    lineage
}
