//! Folds the parts of a new page that the last page had too, such as its header and sidebar.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::layout::{Fold, Layout};
use crate::outline::{Outline, is_message};

pub fn fold_familiar(layout: &mut Layout, before: &Outline, after: &Outline) {
    let known: HashSet<_> = fingerprints(before).into_iter().flatten().collect();
    let prints = fingerprints(after);
    let tree = &after.tree;
    let is_known = |index: usize| prints[index].is_some_and(|print| known.contains(&print));
    // Someone who asks for the same page again wants to see it.
    if tree.roots(tree.all()).all(is_known) {
        return;
    }
    let mut index = 0;
    while let Some(node) = tree.nodes.get(index) {
        let subtree = tree.subtree(index);
        // A page's fields and dialogs are what comes next, however alike two pages have them.
        let is_task = |role: &str| matches!(role, "dialog" | "textbox");
        let needed = || after.lines_in(subtree.clone()).any(|(_, line)| is_task(line.role) || is_message(line.node));
        if is_known(index) && node.id != 0 && !needed() {
            layout.fold(subtree.clone(), Fold::Familiar);
            index = subtree.end;
        } else if node.role == "form" {
            // Of a form, only the choices of a list are worth folding.
            for list in subtree.clone().filter(|&list| tree.nodes[list].role == "listbox") {
                if tree.children(list).all(is_known) {
                    layout.fold(tree.below(list), Fold::Familiar);
                }
            }
            index = subtree.end;
        } else if is_task(&node.role) || is_message(node) || node.role == "row" {
            index = subtree.end;
        } else {
            index += 1;
        }
    }
}

/// For each node that has any lines in it, a hash of them.
fn fingerprints(outline: &Outline) -> Vec<Option<u64>> {
    let mut prints = vec![None; outline.lines.len()];
    for index in outline.tree.all().rev() {
        let mut parts = outline.tree.children(index).filter_map(|child| prints[child]).peekable();
        if outline.lines[index].is_none() && parts.peek().is_none() {
            continue;
        }
        let mut hasher = DefaultHasher::new();
        parts.for_each(|part: u64| part.hash(&mut hasher));
        if let Some(line) = &outline.lines[index] {
            (line.role, &line.name, &line.text).hash(&mut hasher);
            // A menu is the same menu whichever of its entries is the current one.
            line.states().filter(|(key, _)| *key != "current").for_each(|state| state.hash(&mut hasher));
        }
        prints[index] = Some(hasher.finish());
    }
    prints
}
