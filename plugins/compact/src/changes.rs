//! The difference between two outlines. Lines are compared by what they say, so a rebuilt node is no change.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt::Write;
use std::hash::Hash;

use browser_control_plugin::{NodeId, Result};
use imara_diff::{Algorithm, Diff, InternedInput};

use crate::layout::Layout;
use crate::line::{Line, clip, quoted};
use crate::outline::{Outline, is_message};

/// Up to this many lines that went from one place are all listed.
const FEW_REMOVED: usize = 4;
/// The most lines about what went, in all.
const MAX_REMOVED: usize = 12;
/// The most lines that differ only in their digits, as clocks and counters do.
const MAX_RECOUNTED: usize = 8;

/// A name that was shown before needs only to be recognised.
const KNOWN_NAME: usize = 60;

/// The lines of one stretch that differs, by their indices.
struct Hunk {
    removed: Vec<usize>,
    added: Vec<usize>,
}

pub fn changes(before: &Outline, mut after: Outline, budget: usize) -> Result<String> {
    let mut signs = HashMap::new();
    let mut removals = Vec::new();
    let mut recounted = Vec::new();
    let (ids_before, ids_after) = (ids(before), ids(&after));
    for mut hunk in hunks(before, &after) {
        // A line that only groups comes and goes with its content.
        let regrouped = |line: &Line, others: &HashSet<NodeId>| line.is_bare() && others.contains(&line.node.id);
        hunk.removed.retain(|&index| !regrouped(line(before, index), &ids_after));
        hunk.added.retain(|&index| !regrouped(line(&after, index), &ids_before));

        // Only their surroundings changed. A rebuilt control in other surroundings has a new ref, which is news.
        hunk.pair(before, &after, |line| Some((content(line), line.has_ref().then_some(line.node.id))));
        let same_element = hunk.pair(before, &after, |line| identity(line).map(|identity| (identity, line.node.id)));
        let same_name = hunk.pair(before, &after, identity);
        let same_words = hunk.pair(before, &after, wording);
        signs.extend(same_element.iter().chain(&same_name).chain(&same_words).map(|&index| (index, '~')));
        signs.extend(hunk.added.iter().map(|&index| (index, '+')));
        recounted.extend(same_words.into_iter().filter(|&index| !is_message(line(&after, index).node)));
        removals.push(hunk.removed);
    }

    let mut text = String::new();
    write_removed(&mut text, before, &removals, budget / 4);
    let unlisted = recounted.get(MAX_RECOUNTED..).unwrap_or_default();
    for index in unlisted {
        signs.remove(index);
    }
    keep_only(&mut after, &signs);
    Layout::new(&after).write(budget.saturating_sub(text.chars().count()), &mut text)?;
    if !unlisted.is_empty() {
        let _ = writeln!(text, "~ numbers in {} more lines; a snapshot shows them", unlisted.len());
    }
    text.pop();
    Ok(text)
}

fn ids(outline: &Outline) -> HashSet<NodeId> {
    outline.tree.nodes.iter().map(|node| node.id).collect()
}

fn line<'o, 'a>(outline: &'o Outline<'a>, index: usize) -> &'o Line<'a> {
    outline.lines[index].as_ref().expect("hunks hold only the indices of lines")
}

fn content(line: &Line) -> String {
    let mut text = String::new();
    line.write(&mut text, 0, line.has_ref().then_some(0), usize::MAX);
    text
}

/// What makes an element the same one in another state.
fn identity(line: &Line) -> Option<(String, String)> {
    (line.has_ref() || !line.name.is_empty()).then(|| (line.role.into(), line.name.to_string()))
}

/// A line without its digits.
fn wording(line: &Line) -> Option<String> {
    let text = content(line);
    (!line.has_ref() && line.role != "option").then(|| text.replace(|character: char| character.is_ascii_digit(), ""))
}

fn hunks(before: &Outline, after: &Outline) -> Vec<Hunk> {
    let said = |outline: &Outline| -> Vec<_> {
        outline.lines_in(outline.tree.all()).map(|(index, line)| (index, content(line))).collect()
    };
    let (old, new) = (said(before), said(after));
    let mut repeated = HashSet::new();
    for lines in [&old, &new] {
        let mut seen = HashSet::new();
        repeated.extend(lines.iter().map(|(_, text)| text.as_str()).filter(|text| !seen.insert(*text)));
    }
    let mut input = InternedInput::default();
    input.update_before(
        old.iter().map(|(index, text)| (text.as_str(), surroundings(before, *index, repeated.contains(&**text)))),
    );
    input.update_after(
        new.iter().map(|(index, text)| (text.as_str(), surroundings(after, *index, repeated.contains(&**text)))),
    );
    let indices = |lines: &[(usize, String)], range: std::ops::Range<u32>| {
        range.map(|position| lines[position as usize].0).collect()
    };
    let diff = Diff::compute(Algorithm::Myers, &input);
    diff.hunks().map(|hunk| Hunk { removed: indices(&old, hunk.before), added: indices(&new, hunk.after) }).collect()
}

/// Tells a line in one list from the same in another, and the "Delete" of one row from that of the next.
fn surroundings<'o>(outline: &'o Outline, index: usize, is_repeated: bool) -> (&'o str, Option<Cow<'o, str>>) {
    let container = container(outline, index).map_or("", |above| &outline.tree.nodes[above].name);
    (container, (is_repeated && line(outline, index).has_ref()).then(|| outline.context(index)).flatten())
}

/// The nearest ancestor with a name.
fn container(outline: &Outline, index: usize) -> Option<usize> {
    outline.tree.ancestors(index).find(|&above| outline.lines[above].as_ref().is_some_and(|line| !line.name.is_empty()))
}

impl Hunk {
    /// Takes out the removed and added lines that have the same key, and returns the added ones.
    fn pair<K: Hash + Eq>(
        &mut self,
        before: &Outline,
        after: &Outline,
        key: impl Fn(&Line) -> Option<K>,
    ) -> Vec<usize> {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for &index in &self.removed {
            if let Some(key) = key(line(before, index)) {
                waiting.entry(key).or_default().push_back(index);
            }
        }
        let mut taken = HashSet::new();
        let finds_partner = |index: &mut usize| {
            let partner = key(line(after, *index)).and_then(|key| waiting.get_mut(&key)?.pop_front());
            partner.is_some_and(|partner| taken.insert(partner))
        };
        let paired = self.added.extract_if(.., finds_partner).collect();
        self.removed.retain(|index| !taken.contains(index));
        paired
    }
}

/// What went matters less than what came, so much of it is only counted.
fn write_removed(out: &mut String, before: &Outline, removals: &[Vec<usize>], budget: usize) {
    let (mut listed, mut unlisted) = (0, 0);
    for removed in removals {
        let mut rest = removed.as_slice();
        let mut listed_here = 0;
        while let [first, others @ ..] = rest {
            let few = removed.len() <= FEW_REMOVED;
            let inside =
                if few { 0 } else { others.partition_point(|index| before.tree.below(*first).contains(index)) };
            rest = &others[inside..];
            if listed >= MAX_REMOVED || out.len() > budget || (!few && listed_here >= 2) {
                unlisted += 1 + inside;
                continue;
            }
            let mut line = line(before, *first).clone();
            let label = before.label(before.tree.subtree(*first)).filter(|_| line.is_bare() && inside > 0);
            if let Some(label) = label {
                line.text = label.into();
            }
            line.write_gone(out, inside);
            (listed, listed_here) = (listed + 1, listed_here + 1);
        }
    }
    if unlisted > 0 {
        let _ = writeln!(out, "- and {unlisted} more line{}", if unlisted == 1 { "" } else { "s" });
    }
}

/// Leaves the outline with only the signed lines. Where one starts a stretch, it says what it is in.
fn keep_only(outline: &mut Outline, signs: &HashMap<usize, char>) {
    let mut places = HashMap::new();
    let mut last_container = None;
    for (index, line) in outline.lines_in(outline.tree.all()).filter(|(index, _)| signs.get(index) == Some(&'+')) {
        let above = container(outline, index).filter(|&above| outline.tree.nodes[above].role != "generic");
        // Named groups of choices are where it matters: a card in a column, an option in one of two lists.
        let is_choice = matches!(line.role, "option" | "treeitem") || line.node.attribute("draggable").is_some();
        if is_choice
            && let Some(above) = above.filter(|above| !signs.contains_key(above) && last_container != Some(*above))
        {
            let node = &outline.tree.nodes[above];
            places.insert(index, format!("{} {}", node.role, quoted(&clip(&node.name, 40))));
            last_container = Some(above);
        }
    }
    for (index, slot) in outline.lines.iter_mut().enumerate() {
        *slot =
            slot.take().zip(signs.get(&index)).map(|(line, &sign)| Line { sign, place: places.remove(&index), ..line });
        if let Some(line) = slot.as_mut().filter(|line| line.sign == '~' && line.has_ref()) {
            line.name = clip(&line.name, KNOWN_NAME).into_owned().into();
        }
    }
}
