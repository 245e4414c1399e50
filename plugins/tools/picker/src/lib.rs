//! Lets a person point out an element, and words selectors for elements.

mod durable;

use std::time::{Duration, Instant};

use browser_control_plugin::{Effect, Failure, NodeId, Reply, Result, Tool, export_tools, page, script};
use schemars::JsonSchema;
use serde::Deserialize;

export_tools!(SelectElement, durable::SelectorFor);

const LIBRARY: &str = include_str!("picker.js");
const NOT_UNIQUE: &str = " (the selector matches others too)";
const PATIENCE: Duration = Duration::from_secs(120);

/// Ask the person at the browser to click an element. Returns its selector and ref.
#[derive(Deserialize, JsonSchema)]
struct SelectElement {}

#[derive(Deserialize)]
#[serde(tag = "state", rename_all = "lowercase")]
enum Progress {
    Waiting,
    Cancelled,
    Picked { element: NodeId, selector: String },
}

impl Tool for SelectElement {
    const NAME: &str = "select_element";
    const EFFECT: Effect = Effect::ReadOnly;
    const TIMEOUT: Duration = PATIENCE.saturating_add(Duration::from_secs(10));

    fn run(self) -> Result<Reply> {
        let started = Instant::now();
        let mut first = true;
        while started.elapsed() < PATIENCE {
            // The document is looked up each time, so the overlay follows the person to another page.
            match script::call_json(page::root()?, LIBRARY, "wait", [std::mem::take(&mut first)]) {
                Ok(Progress::Picked { element, selector }) => return reply(element, selector),
                Ok(Progress::Cancelled) => return Err(Failure::new("Cancelled", "the person pressed Escape")),
                Err(failure) if !["StaleRef", "NodeGone"].contains(&&*failure.kind) => return Err(failure),
                Ok(Progress::Waiting) | Err(_) => {}
            }
        }
        Err(Failure::new("Timeout", "nobody clicked an element in two minutes; `show` brings the browser forward"))
    }
}

fn reply(element: NodeId, selector: String) -> Result<Reply> {
    let reference = format!("e{}", page::reference(element)?);
    // Our selectors see through shadow roots and frames, where this one may match again.
    let caveat = if page::locate(&selector) == Ok(element) { "" } else { NOT_UNIQUE };
    Reply::text(format!("{selector}\n[ref={reference}]{caveat}"))
        .with_data(&serde_json::json!({ "selector": selector, "ref": reference }))
}
