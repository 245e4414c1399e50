//! Removes text that would be said twice: as a name and as content, or as a name and as its label.

use std::collections::HashMap;
use std::ops::Range;

use crate::line::Line;
use crate::outline::Outline;

/// How many nodes away from a field its label or its error message is looked for.
const NEARBY: usize = 24;
/// A longer text is not part of a name by chance.
const SENTENCE: usize = 30;

impl Outline<'_> {
    pub(crate) fn drop_repeats(&mut self) {
        self.drop_labels();
        // What stands between the links of a menu is decoration.
        for index in self.tree.all().skip(1) {
            let follows_link = self.tree.nodes[index - 1].role == "link";
            self.lines[index].take_if(|line| follows_link && matches!(&*line.text, "|" | "›" | "»" | "·" | "•"));
        }
        for index in self.tree.all() {
            let Some(line) = self.lines[index].as_ref().filter(|line| !line.is_text()) else { continue };
            let node = line.node;
            if let Some(message) = node.attribute("invalid").filter(|message| !message.is_empty()) {
                self.drop_message(index, message);
            }
            if !node.name.is_empty() {
                self.drop_name_or_content(index);
            }
        }
    }

    /// A `label` element says nothing that its control's name does not.
    fn drop_labels(&mut self) {
        let nodes = self.tree.nodes;
        let control_of = |index: usize| Some((index, nodes[index].attribute("for")?.parse::<u64>().ok()?));
        let labels: Vec<_> = self.tree.all().filter_map(control_of).collect();
        if labels.is_empty() {
            return;
        }
        let mut names: HashMap<u64, &str> = labels.iter().map(|&(_, control)| (control, "")).collect();
        for node in nodes {
            names.entry(node.id).and_modify(|name| *name = &node.name);
        }
        for (label, control) in labels {
            if self.lines[label].as_ref().is_some_and(|line| !line.has_ref()) {
                self.lines[label] = None;
            }
            for line in &mut self.lines[self.tree.below(label)] {
                let is_words = |line: &Line| matches!(line.role, "text" | "img" | "generic") && !line.has_ref();
                line.take_if(|line| {
                    is_words(line) && !line.label().is_empty() && names[&control].contains(line.label())
                });
            }
        }
    }

    fn drop_message(&mut self, field: usize, message: &str) {
        let around = field.saturating_sub(NEARBY)..(field + NEARBY).min(self.lines.len());
        // The message may be made of several lines. Nearest first, as another field may have the same error.
        let mut nearest: Vec<_> = around.collect();
        nearest.sort_by_key(|index| index.abs_diff(field));
        let mut rest = message.to_owned();
        for index in nearest {
            self.lines[index].take_if(|line| {
                let whole_sentence = line.text.contains(' ') || line.text == message;
                let found = rest.find(&*line.text).filter(|_| line.is_text() && whole_sentence);
                found.map(|start| rest.replace_range(start..start + line.text.len(), "")).is_some()
            });
        }
    }

    fn drop_name_or_content(&mut self, index: usize) {
        let node = &self.tree.nodes[index];
        let below = self.tree.below(index);
        if !below.is_empty() && self.spells(below.clone(), &node.name) {
            let mut content = self.lines[below.clone()].iter().flatten();
            let says_more = |line: &Line| line.has_ref() || (!node.actionable && !line.is_text() && !line.is_bare());
            if !content.any(says_more) {
                self.lines[below].fill(None);
            } else if self.is_scope(index) {
                self.drop_text(below, |_| true);
            } else if let Some(line) = &mut self.lines[index] {
                line.name = "".into();
            }
            return;
        }
        // A legend or a caption comes first inside. What `aria-labelledby` names is usually next to the element.
        let inside = below.clone().find(|&other| self.says_something(other));
        let is_title = |line: &Line| line.role == "heading" && line.name == node.name;
        if matches!(&*node.role, "group" | "region")
            && !self.is_scope(index)
            && inside.and_then(|first| self.lines[first].as_ref()).is_some_and(is_title)
            && let Some(line) = &mut self.lines[index]
        {
            line.name = "".into();
            return;
        }
        let mut beside = [None, None];
        if takes_outside_label(&node.role) {
            // A name that is put together from several elements has whole sentences in it.
            if node.name.len() > SENTENCE {
                self.drop_text(index.saturating_sub(NEARBY)..index, |text| {
                    text.len() > SENTENCE && node.name.contains(text)
                });
            }
            beside[0] = (index.saturating_sub(NEARBY)..index).rfind(|&other| self.says_something(other));
            beside[1] = (below.end..self.lines.len()).take(NEARBY).find(|&other| self.says_something(other));
        }
        for other in [inside].into_iter().chain(beside).flatten() {
            let in_cell = self.tree.parent(other).is_some_and(|parent| self.tree.nodes[parent].role == "cell");
            if !in_cell && self.lines[other].take_if(|line| line.is_text() && line.text == node.name).is_some() {
                return;
            }
        }
    }

    fn says_something(&self, index: usize) -> bool {
        self.lines[index].as_ref().is_some_and(|line| !line.is_bare())
    }

    /// Whether the words of these nodes add up to `name`.
    fn spells(&self, range: Range<usize>, name: &str) -> bool {
        // A name has the ornaments that style sheets add, and text does not.
        let in_word = |character: &char| character.is_alphanumeric();
        let mut wanted = name.chars().filter(in_word);
        let mut index = range.start;
        while index < range.end {
            let words = &self.tree.nodes[index].name;
            if !words.chars().filter(in_word).all(|character| wanted.next() == Some(character)) {
                return false;
            }
            index = if words.is_empty() { index + 1 } else { self.tree.subtree(index).end };
        }
        wanted.next().is_none() && name.contains(char::is_alphanumeric)
    }

    fn drop_text(&mut self, range: Range<usize>, is_repeat: impl Fn(&str) -> bool) {
        for line in &mut self.lines[range] {
            line.take_if(|line| line.is_text() && is_repeat(&line.text));
        }
    }
}

fn takes_outside_label(role: &str) -> bool {
    let is_field = matches!(role, "textbox" | "searchbox" | "combobox" | "listbox" | "spinbutton" | "slider");
    is_field || matches!(role, "checkbox" | "radio" | "switch" | "group" | "radiogroup" | "progressbar" | "meter")
}
