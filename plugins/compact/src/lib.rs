//! The default snapshot renderer. `docs/snapshots.md` describes what it prints.
//!
//! Every function first decides which nodes get a line (`outline`), and then which lines fit (`layout`).

mod arrival;
mod changes;
mod find;
mod layout;
mod line;
mod outline;
mod repeats;
#[cfg(test)]
mod tests;
mod tree;

use browser_control_plugin::{
    FindOptions, Node, Result, SnapshotOptions, SnapshotRenderer, View, export_snapshot_renderer, page,
};

use crate::layout::Layout;
use crate::outline::Outline;

const MESSAGES_CHARS: u32 = 2000;

struct Compact;

impl SnapshotRenderer for Compact {
    fn snapshot(view: View, options: SnapshotOptions) -> Result<String> {
        let mut outline = Outline::new(&view.nodes, is_scoped(&view.nodes)?);
        if options.interactive_only {
            outline.keep_interactive();
        }
        let mut layout = Layout::new(&outline);
        if let Some(depth) = options.depth {
            layout.fold_below(depth as usize);
        }
        titled(&view, layout, options.max_chars)
    }

    fn find(view: View, options: FindOptions) -> Result<String> {
        find::find(&Outline::new(&view.nodes, false), &options)
    }

    fn changes(before: Vec<Node>, after: Vec<Node>, max_chars: u32) -> Result<String> {
        changes::changes(&Outline::new(&before, false), Outline::new(&after, false), max_chars as usize)
    }

    fn arrival(before: Vec<Node>, view: View, max_chars: u32) -> Result<String> {
        let mut outline = Outline::new(&view.nodes, false);
        if max_chars == 0 {
            outline.keep_messages();
            return titled(&view, Layout::new(&outline), MESSAGES_CHARS);
        }
        let mut layout = Layout::new(&outline);
        arrival::fold_familiar(&mut layout, &Outline::new(&before, false), &outline);
        titled(&view, layout, max_chars)
    }
}

/// Whether the view is of one element, rather than of the page or of a run of siblings.
fn is_scoped(nodes: &[Node]) -> Result<bool> {
    let [first, rest @ ..] = nodes else { return Ok(false) };
    let alone = rest.iter().all(|node| node.depth > first.depth);
    Ok(alone && (first.role != "document" || first.id != page::root()?))
}

fn titled(view: &View, layout: Layout, max_chars: u32) -> Result<String> {
    let (title, url) = (line::clip(&view.title, 200), line::clip(&view.url, 500));
    let (title, url) = (line::plain_or_quoted(&title), line::plain_or_quoted(&url));
    let mut text = if title.is_empty() { format!("# ({url})\n") } else { format!("# {title} ({url})\n") };
    let budget = (max_chars as usize).saturating_sub(text.chars().count());
    layout.write(budget, &mut text)?;
    text.pop();
    Ok(text)
}

export_snapshot_renderer!(Compact);
