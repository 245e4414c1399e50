//! Finds common accessibility faults. It only reads the page's tree, so it needs no grant.

use browser_control_plugin::{Effect, Node, Reply, Result, Tool, export_tools, page, subtree};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

export_tools!(Audit);

const FIELDS: &[&str] =
    &["checkbox", "combobox", "listbox", "radio", "searchbox", "slider", "spinbutton", "switch", "textbox"];
const CONTROLS: &[&str] = &["button", "link", "menuitem", "tab"];
const VAGUE_LINKS: &[&str] = &["click here", "here", "learn more", "link", "more", "read more"];

/// Check the page for missing names and labels, skipped heading levels and other common accessibility faults.
#[derive(Deserialize, JsonSchema)]
struct Audit {
    /// How many findings to list (50)
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Finding {
    /// The WCAG 2 success criterion that it bears on.
    wcag: &'static str,
    problem: String,
    #[serde(rename = "ref")]
    reference: Option<String>,
}

impl Tool for Audit {
    const NAME: &str = "a11y_audit";
    const EFFECT: Effect = Effect::ReadOnly;

    fn run(self) -> Result<Reply> {
        let nodes = page::tree()?;
        let faults = faults(&nodes);
        let mut lines = vec![format!("findings: {}", faults.len())];
        let mut findings = Vec::new();
        for (node, wcag, problem) in faults.iter().take(self.limit.unwrap_or(50)).cloned() {
            let is_element = node.id != 0 && node.role != "document";
            let reference =
                is_element.then(|| page::reference(node.id)).transpose()?.map(|number| format!("e{number}"));
            let place = reference.as_ref().map(|reference| format!(" [ref={reference}]")).unwrap_or_default();
            lines.push(format!("- {problem}{place} (WCAG {wcag})"));
            findings.push(Finding { wcag, problem, reference });
        }
        if findings.len() < faults.len() {
            lines.push(format!("… {} more; raise limit", faults.len() - findings.len()));
        }
        Reply::text(lines.join("\n")).with_data(&findings)
    }
}

fn faults(nodes: &[Node]) -> Vec<(&Node, &'static str, String)> {
    let mut faults = Vec::new();
    let mut last_level = 0;
    for (index, node) in nodes.iter().enumerate() {
        let mut report = |wcag, problem: &str| faults.push((node, wcag, problem.to_owned()));
        let (role, name) = (node.role.as_str(), node.name.trim());
        let is_blank = || subtree(nodes, index).iter().all(|below| below.name.trim().is_empty());
        match role {
            "document" if index == 0 && name.is_empty() => report("2.4.2", "the page has no title"),
            "img" if name.is_empty() => report("1.1.1", "an image has no text alternative"),
            "iframe" | "dialog" if name.is_empty() => report("4.1.2", &format!("this {role} has no name")),
            "generic"
                if node.actionable && node.attribute("scrollable").is_none() && node.attribute("for").is_none() =>
            {
                report("4.1.2", "something that can be clicked has no role");
            }
            "link" if VAGUE_LINKS.contains(&&*name.to_lowercase()) => {
                report("2.4.4", &format!("the link {name:?} does not say where it leads"));
            }
            "heading" if is_blank() => report("2.4.6", "a heading is empty"),
            "heading" => {
                let level = node.attribute("level").and_then(|level| level.parse().ok()).unwrap_or(2u32);
                if last_level != 0 && level.saturating_sub(last_level) > 1 {
                    report("1.3.1", &format!("a heading jumps from level {last_level} to {level}"));
                }
                last_level = level;
            }
            "table" if !subtree(nodes, index).iter().any(|cell| cell.role.ends_with("header")) => {
                report("1.3.1", "a table has no header cells");
            }
            _ if FIELDS.contains(&role) && name.is_empty() => report("3.3.2", &format!("a {role} has no label")),
            _ if CONTROLS.contains(&role) && is_blank() => report("4.1.2", &format!("a {role} has no name")),
            _ => {}
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use browser_control_plugin::testing::{FakePage, node};

    use super::*;

    #[test]
    fn lists_faults_with_refs_up_to_the_limit() {
        let nodes = vec![
            node(1, 0, "document", "Shop"),
            node(2, 1, "button", ""),
            node(3, 1, "button", "Pay"),
            node(4, 1, "textbox", ""),
        ];
        FakePage { nodes, ..FakePage::default() }.install();
        let reply = Audit { limit: Some(1) }.run().unwrap();
        assert_eq!(reply.text, "findings: 2\n- a button has no name [ref=e2] (WCAG 4.1.2)\n… 1 more; raise limit");
    }
}
