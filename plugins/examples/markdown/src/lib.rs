//! A snapshot renderer for reading: Markdown, with each control in its sentence as `[name](role:e12)`.
//! It needs no grant.

use std::collections::HashMap;

use browser_control_plugin::{
    FindOptions, Node, Result, SnapshotOptions, SnapshotRenderer, View, export_snapshot_renderer, page, subtree,
};

struct Markdown;

export_snapshot_renderer!(Markdown);

/// Roles that go on in the line of their parent.
const INLINE: &[&str] = &["cell", "columnheader", "gridcell", "img", "rowheader", "text"];
const STATES: &[&str] = &["checked", "disabled", "expanded", "invalid", "pressed", "selected", "value"];

impl SnapshotRenderer for Markdown {
    fn snapshot(view: View, options: SnapshotOptions) -> Result<String> {
        let mut nodes = view.nodes;
        nodes.retain(|node| options.depth.is_none_or(|depth| node.depth <= depth));
        let mut lines = vec![format!("{} <{}>", escaped(&view.title), view.url)];
        if options.interactive_only {
            lines.extend(nodes.iter().filter(|node| node.actionable).map(words).collect::<Result<Vec<_>>>()?);
        } else {
            lines.extend(render(&nodes)?);
        }
        Ok(within(&lines, options.max_chars))
    }

    fn find(view: View, options: FindOptions) -> Result<String> {
        let query = options.query.to_lowercase();
        let wanted =
            |node: &&Node| (node.actionable || !options.interactive_only) && node.name.to_lowercase().contains(&query);
        let found = view.nodes.iter().filter(wanted).take(options.limit as usize).map(words);
        let found = found.collect::<Result<Vec<_>>>()?;
        Ok(if found.is_empty() { "no match".into() } else { found.join("\n") })
    }

    fn changes(before: Vec<Node>, after: Vec<Node>, max_chars: u32) -> Result<String> {
        let (before, after) = (render(&before)?, render(&after)?);
        let gone = only_in(&before, &after).map(|line| format!("gone: {line}"));
        let lines: Vec<_> = gone.chain(only_in(&after, &before).map(|line| format!("new: {line}"))).collect();
        Ok(within(&lines, max_chars))
    }

    fn arrival(_before: Vec<Node>, view: View, max_chars: u32) -> Result<String> {
        Self::snapshot(view, SnapshotOptions { interactive_only: false, depth: None, max_chars })
    }
}

fn render(nodes: &[Node]) -> Result<Vec<String>> {
    let mut lines: Vec<(String, Vec<String>)> = Vec::new();
    // The depth of the block that the last line belongs to.
    let mut block = None;
    for (index, node) in nodes.iter().enumerate().filter(|(_, node)| node.role != "document") {
        let is_block = !node.actionable && !INLINE.contains(&&*node.role);
        if is_block || block.is_none_or(|depth| node.depth <= depth) {
            block = Some(if is_block { node.depth } else { node.depth.saturating_sub(1) });
            let level = node.attribute("level").and_then(|level| level.parse().ok()).unwrap_or(2).min(6);
            let marker = match &*node.role {
                "heading" => "#".repeat(level) + " ",
                "listitem" => "- ".into(),
                _ => String::new(),
            };
            lines.push((marker, Vec::new()));
        }
        let Some((_, line)) = lines.last_mut() else { continue };
        if node.role.ends_with("cell") || node.role.ends_with("header") {
            line.push("|".into());
        }
        // A name that comes from the content is shown there.
        if node.actionable || subtree(nodes, index).len() == 1 {
            line.push(words(node)?);
        }
    }
    let joined = lines.into_iter().map(|(marker, line)| (marker, line.join(" ").trim().to_owned()));
    Ok(joined.filter(|(_, text)| !text.is_empty()).map(|(marker, text)| marker + &text).collect())
}

fn words(node: &Node) -> Result<String> {
    if !node.actionable {
        return Ok(escaped(&node.name));
    }
    let state = |(name, value): &(String, String)| match value.is_empty() {
        true => format!(" {name}"),
        false => format!(" {name}=\"{}\"", escaped(value)),
    };
    let states: String = node.attributes.iter().filter(|(name, _)| STATES.contains(&&**name)).map(state).collect();
    Ok(format!("[{}]({}:e{}{states})", escaped(&node.name), node.role, page::reference(node.id)?))
}

/// Text from the page stays on its line, and cannot pass for a control or a heading.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for letter in text.chars() {
        if "\\[]<#|\"".contains(letter) {
            safe.push('\\');
        }
        safe.push(if letter.is_whitespace() { ' ' } else { letter });
    }
    safe
}

fn only_in<'a>(these: &'a [String], others: &'a [String]) -> impl Iterator<Item = &'a String> {
    let mut unmatched: HashMap<&String, isize> = HashMap::new();
    others.iter().for_each(|line| *unmatched.entry(line).or_default() += 1);
    these.iter().filter(move |&line| {
        let count = unmatched.entry(line).or_default();
        *count -= 1;
        *count < 0
    })
}

fn within(lines: &[String], max_chars: u32) -> String {
    let mut used = 0;
    let fits = |line: &&String| {
        used += line.chars().count() + 1;
        used <= max_chars as usize
    };
    let mut kept: Vec<_> = lines.iter().take_while(fits).cloned().collect();
    if kept.len() < lines.len() {
        kept.push(format!("… {} more lines; raise max_chars or give a selector", lines.len() - kept.len()));
    }
    kept.join("\n")
}
