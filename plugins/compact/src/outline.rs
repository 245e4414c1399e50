//! Decides which nodes get a line, and what it says. The tree keeps its shape, because folds must name real siblings.

use std::borrow::Cow;
use std::ops::Range;

use browser_control_plugin::Node;

use crate::line::{Line, clip, quoted};
use crate::tree::Tree;

pub struct Outline<'a> {
    pub tree: Tree<'a>,
    /// For each node, its line. The children of one that has none are printed in its place.
    pub lines: Vec<Option<Line<'a>>>,
    /// The first node was asked for by name, so it has a line whatever it is.
    scoped: bool,
}

impl<'a> Outline<'a> {
    pub fn new(nodes: &'a [Node], scoped: bool) -> Self {
        let tree = Tree::new(nodes);
        let line = |(index, node): (usize, &'a Node)| {
            let in_frame = || tree.parent(index).is_none_or(|parent| nodes[parent].role == "iframe");
            match node.role.as_str() {
                "text" => Some(Line::text(node, &node.name)),
                _ if scoped && index == 0 => Some(Line::element(node)),
                "document" if in_frame() => None,
                role => Some(Line::element(node)).filter(|line| !(line.is_bare() && is_wrapper(role))),
            }
        };
        let mut outline = Self { lines: nodes.iter().enumerate().map(line).collect(), tree, scoped };
        outline.drop_repeats();
        for index in outline.tree.all().rev() {
            outline.condense(index);
        }
        outline
    }

    pub fn is_scope(&self, index: usize) -> bool {
        self.scoped && index == 0
    }

    /// The lines in a range, with their indices.
    pub fn lines_in(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, &Line<'a>)> {
        range.filter_map(|index| Some((index, self.lines[index].as_ref()?)))
    }

    /// The first words in a range.
    pub fn label(&self, range: Range<usize>) -> Option<&str> {
        let mut labels = self.lines_in(range).flat_map(|(_, line)| [line.label(), &line.node.name]);
        labels.find(|label| !label.is_empty())
    }

    /// Moves text up into the line of the element that holds it, and drops groups that group nothing.
    fn condense(&mut self, index: usize) {
        let Some(line) = self.lines[index].as_ref().filter(|line| !line.is_text()) else { return };
        let (role, bare) = (line.role, line.is_bare() && !self.is_scope(index));
        let is_redundant = if bare { is_wrapper(role) } else { self.only_wraps_control(index, line) };
        if is_redundant {
            self.lines[index] = None;
            return;
        }
        let is_empty_heading = role == "heading" && line.name.is_empty() && !line.has_ref() && !self.is_scope(index);
        if role == "row" {
            self.join_cells(index);
        }
        let mut content = self.lines_in(self.tree.below(index));
        let (first, alone) = (content.next().map(|(first, line)| (first, line.is_text())), content.next().is_none());
        drop(content);
        let is_item = matches!(role, "row" | "listitem" | "article");
        match first {
            None if (bare && role != "iframe") || is_empty_heading => self.lines[index] = None,
            Some((_, is_text)) if bare && alone && is_item && !(is_text && role == "row") => self.lines[index] = None,
            Some((first, true)) if (alone && !is_landmark(role)) || is_item => {
                let text = self.lines[first].take().map(|line| line.text).unwrap_or_default();
                if let Some(line) = &mut self.lines[index] {
                    line.text = text;
                }
            }
            _ => {}
        }
    }

    /// A component often puts a second focusable or clickable box around its control.
    fn only_wraps_control(&self, index: usize, line: &Line) -> bool {
        let says_nothing =
            line.role == "generic" && line.name.is_empty() && line.states().all(|(key, _)| key == "disabled");
        if !says_nothing || self.is_scope(index) {
            return false;
        }
        let below = self.tree.below(index);
        self.lines_in(below.clone()).next().is_some_and(|(first, inner)| {
            let is_control = inner.has_ref() || matches!(inner.role, "menu" | "tablist" | "tree");
            is_control && self.lines_in(self.tree.subtree(first).end..below.end).next().is_none()
        })
    }

    /// Puts each run of plain cells on one line. Other cells give way to their content.
    fn join_cells(&mut self, row: usize) {
        let cells: Vec<_> = self.tree.children(row).map(|cell| (cell, self.plain_cell(cell))).collect();
        for run in cells.chunk_by(|(_, first), (_, second)| first.is_some() && second.is_some()) {
            let (first, last) = (run[0].0, run[run.len() - 1].0);
            if run[0].1.is_none() {
                if is_cell(&self.tree.nodes[first].role) && self.lines[first].as_ref().is_some_and(Line::is_bare) {
                    self.lines[first] = None;
                }
                continue;
            }
            let texts: Vec<_> = run.iter().filter_map(|(_, text)| text.as_deref()).collect();
            self.lines[first..self.tree.subtree(last).end].fill(None);
            if texts.iter().any(|text| !text.is_empty()) {
                self.lines[first] = Some(Line::text(&self.tree.nodes[first], texts.join(" | ").trim().to_owned()));
            }
        }
    }

    /// The text of a cell that has nothing else to say.
    fn plain_cell(&self, cell: usize) -> Option<String> {
        if !is_cell(&self.tree.nodes[cell].role) {
            return None;
        }
        let mut parts = Vec::new();
        for (index, line) in self.lines_in(self.tree.subtree(cell)) {
            let is_words = index == cell || line.is_text() || line.role == "img";
            if !is_words || line.has_ref() || line.states().next().is_some() || line.text.contains('\n') {
                return None;
            }
            parts.extend([&*line.name, &*line.text].into_iter().filter(|part| !part.is_empty()));
        }
        let text = parts.join(" ");
        Some(if text.contains('|') { quoted(&text) } else { text })
    }

    /// Keeps what can be acted on, what says where that is, and messages.
    pub fn keep_interactive(&mut self) {
        let mut holds_control = vec![false; self.lines.len()];
        for index in self.tree.all().rev() {
            let node = &self.tree.nodes[index];
            holds_control[index] |= node.actionable;
            if let Some(parent) = self.tree.parent(index) {
                holds_control[parent] |= holds_control[index];
            }
            let keep = self.is_scope(index) || self.is_in_message(index);
            self.lines[index]
                .take_if(|line| !keep && (!holds_control[index] || line.is_bare() || line.role == "heading"));
            if let Some(line) = self.lines[index].as_mut().filter(|line| line.has_ref() && line.name.is_empty()) {
                line.name = clip(&node.name, 80);
            }
        }
    }

    pub fn keep_messages(&mut self) {
        for index in self.tree.all() {
            if !self.is_in_message(index) {
                self.lines[index] = None;
            }
        }
    }

    /// A message is short. Further down, it is a page that is all one live region.
    fn is_in_message(&self, index: usize) -> bool {
        std::iter::once(index)
            .chain(self.tree.ancestors(index))
            .take(5)
            .any(|above| is_message(&self.tree.nodes[above]))
    }

    /// What tells this node from others like it: the first words of the smallest part around it that has any.
    pub fn context(&self, index: usize) -> Option<Cow<'_, str>> {
        let own = self.tree.subtree(index);
        let label = self.lines[index].as_ref().map_or("", Line::label);
        // The other entries of a list do not say which list it is.
        let entry = self.tree.ancestors(index).find(|&above| self.tree.nodes[above].role == "listitem");
        let list = entry.and_then(|entry| self.tree.parent(entry)).map_or(0..0, |list| self.tree.below(list));
        let is_peer =
            |other| list.contains(&other) && entry.is_some_and(|entry| !self.tree.subtree(entry).contains(&other));
        self.tree.ancestors(index).find_map(|above| {
            let others = self
                .lines_in(self.tree.subtree(above))
                .take(12)
                .filter(|(other, _)| !own.contains(other) && !is_peer(*other));
            let mut labelled =
                others.map(|(_, line)| line).filter(|line| !line.label().is_empty() && line.label() != label);
            labelled.find(|line| !is_row_control(line)).map(|line| clip(line.label(), 60))
        })
    }
}

/// These are the same in every row. A button that has opened a section is that section's title.
fn is_row_control(line: &Line) -> bool {
    matches!(line.role, "button" | "checkbox" | "option") && line.node.attribute("expanded").is_none()
}

/// Roles that say nothing without a name or a state.
fn is_wrapper(role: &str) -> bool {
    let is_text_block = matches!(role, "paragraph" | "blockquote" | "caption" | "term" | "definition" | "figure");
    let is_box = matches!(role, "generic" | "none" | "group" | "region" | "form" | "document" | "list" | "rowgroup");
    // The other landmarks set themselves apart from the main content, which would indent nearly every line.
    is_text_block || is_box || matches!(role, "main" | "sectionheader" | "sectionfooter" | "separator" | "img")
}

fn is_landmark(role: &str) -> bool {
    matches!(role, "banner" | "complementary" | "contentinfo" | "navigation" | "search" | "table" | "iframe")
}

fn is_cell(role: &str) -> bool {
    matches!(role, "cell" | "columnheader" | "gridcell" | "rowheader")
}

/// Whether the page means it to be noticed.
pub fn is_message(node: &Node) -> bool {
    let flagged = node.attributes.iter().any(|(key, _)| key == "live" || key == "invalid");
    flagged || matches!(node.role.as_str(), "alert" | "alertdialog" | "status")
}
