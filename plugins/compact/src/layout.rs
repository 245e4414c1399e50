//! Fits an outline into a budget. What does not fit is folded into lines whose refs open it.

use std::fmt::Write;
use std::ops::Range;

use browser_control_plugin::{Node, NodeId, Result, page};

use crate::line::{Line, clip, quoted, start_line};
use crate::outline::{Outline, is_message};
use crate::tree::Totals;

/// Refs exist only once they are printed, so lines are measured with this one.
const WIDE_REF: u64 = 999_999;
/// About what a fold line takes. Less than this is not worth folding.
const FOLD_COST: usize = 120;
/// A fold holds about this much, so that a snapshot with the default budget opens it whole.
const FOLD_CAPACITY: usize = 10_500;
/// A subtree up to this size is shown whole or not at all.
const UNIT_COST: usize = 400;
const LONG_OPTION_LIST: usize = 16;
const OPTIONS_SHOWN: usize = 5;
const HOW_TO_OPEN: &str = "(To open a folded line, take a snapshot of its ref. Find searches all of the page.)\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Open,
    /// Left out whatever the budget.
    Always,
    /// The last page had the same.
    Familiar,
    OverBudget,
}

enum Piece {
    Line(usize),
    /// A run of sibling subtrees.
    Folded(Range<usize>, Fold),
}

pub struct Layout<'o, 'a> {
    outline: &'o Outline<'a>,
    /// For each node, how many lines it is under.
    indents: Vec<usize>,
    folds: Vec<Fold>,
    sign: char,
}

/// One choice of lines.
struct Plan {
    costs: Totals,
    /// Counts the nodes that are to be shown.
    shown: Totals,
    capacity: usize,
}

impl<'o, 'a> Layout<'o, 'a> {
    pub fn new(outline: &'o Outline<'a>) -> Self {
        let tree = &outline.tree;
        let mut indents = vec![0; tree.nodes.len()];
        for index in tree.all() {
            let under = |parent: usize| indents[parent] + usize::from(outline.lines[parent].is_some());
            indents[index] = tree.parent(index).map_or(0, under);
        }
        let is_change = outline.lines.iter().flatten().next().is_some_and(|line| line.sign != '-');
        let (folds, sign) = (vec![Fold::Open; indents.len()], if is_change { '+' } else { '-' });
        let mut layout = Self { outline, indents, folds, sign };
        for select in tree.all().filter(|&index| tree.nodes[index].attribute("type") == Some("select")) {
            let options = || outline.lines_in(tree.below(select)).filter(|(_, line)| line.role == "option");
            if !outline.is_scope(select)
                && options().count() > LONG_OPTION_LIST
                && let Some((first_cut, _)) = options().nth(OPTIONS_SHOWN)
            {
                layout.fold(first_cut..tree.subtree(select).end, Fold::Always);
                for (option, _) in options().filter(|(_, line)| line.states().any(|(key, _)| key == "selected")) {
                    std::iter::once(option).chain(tree.parent(option)).for_each(|kept| layout.folds[kept] = Fold::Open);
                }
            }
        }
        layout
    }

    pub fn fold(&mut self, range: Range<usize>, why: Fold) {
        self.folds[range].fill(why);
    }

    /// Shows only this many levels of lines. A scoped snapshot's own element is not one of them.
    pub fn fold_below(&mut self, levels: usize) {
        let levels = levels.max(1) + usize::from(self.outline.is_scope(0));
        for (fold, _) in self.folds.iter_mut().zip(&self.indents).filter(|(_, indent)| **indent >= levels) {
            *fold = Fold::Always;
        }
    }

    pub fn write(&self, budget: usize, out: &mut String) -> Result<()> {
        let mut limit = usize::MAX;
        let mut plan = self.plan(limit);
        let mut pieces = self.pieces(&plan);
        if self.measure(&pieces, &plan.costs) > budget {
            // No one line may crowd out all others.
            limit = (budget * 2 / 3).max(80);
            if self.outline.tree.all().any(|index| plan.costs.over(index..index + 1) > limit) {
                plan = self.plan(limit);
            }
            pieces = self.fit(plan, budget.saturating_sub(HOW_TO_OPEN.len()))?;
        }
        for piece in &pieces {
            match piece {
                Piece::Line(index) => {
                    let Some(line) = &self.outline.lines[*index] else { continue };
                    let reference = line.has_ref().then(|| page::reference(line.node.id)).transpose()?;
                    line.write(out, self.indents[*index], reference, limit);
                }
                Piece::Folded(range, why) => {
                    let reference = self.ends(range).map(|(first, last)| page::reference_run(first, last));
                    self.write_fold(out, range, *why, reference.transpose()?);
                }
            }
        }
        if self.sign == '-' && pieces.iter().any(|piece| matches!(piece, Piece::Folded(_, Fold::OverBudget))) {
            out.push_str(HOW_TO_OPEN);
        }
        Ok(())
    }

    /// Shows as much as the budget allows, in order of interest.
    fn fit(&self, mut plan: Plan, budget: usize) -> Result<Vec<Piece>> {
        let units = self.units_by_interest(&plan.costs)?;
        let folds_allowed = (budget * 2 / 5 / FOLD_COST).max(1);
        plan.capacity = FOLD_CAPACITY.max(plan.costs.over(self.outline.tree.all()) / folds_allowed);
        let mut allowance = budget;
        loop {
            let mut shown = vec![false; self.folds.len()];
            let mut spent = 0;
            for unit in &units {
                let above = self.outline.tree.ancestors(unit.start).take_while(|&above| !shown[above]);
                let above: Vec<_> = above.collect();
                let cost: usize = above.iter().map(|&index| plan.costs.over(index..index + 1)).sum();
                let cost = cost + plan.costs.over(unit.clone());
                if spent > 0 && spent + cost > allowance {
                    break;
                }
                spent += cost;
                unit.clone().chain(above).for_each(|index| shown[index] = true);
            }
            plan.shown = Totals::new(shown.into_iter().map(usize::from));
            let pieces = self.pieces(&plan);
            let excess = self.measure(&pieces, &plan.costs).saturating_sub(budget);
            if excess == 0 || (allowance == 0 && plan.capacity == usize::MAX) {
                return Ok(pieces);
            }
            allowance = spent.min(allowance).saturating_sub(excess);
            if allowance < budget / 3 && plan.capacity < usize::MAX {
                // The folds take too much room: make them larger.
                let is_one_fold = plan.capacity > plan.costs.over(self.outline.tree.all());
                plan.capacity = if is_one_fold { usize::MAX } else { plan.capacity * 2 };
                allowance = budget;
            }
        }
    }

    /// Dialogs and messages, then what is on screen, then what follows that, then what comes before it.
    fn units_by_interest(&self, costs: &Totals) -> Result<Vec<Range<usize>>> {
        let tree = &self.outline.tree;
        let mut units = Vec::new();
        let mut urgency = Vec::new();
        let (mut index, mut urgent_until) = (0, 0);
        while let Some(node) = tree.nodes.get(index) {
            let subtree = tree.subtree(index);
            let calls_out = |node: &Node| node.role == "dialog" || is_message(node);
            if calls_out(node) && node.attribute("live").is_none() {
                urgent_until = urgent_until.max(subtree.end);
            }
            if costs.over(subtree.clone()) > UNIT_COST && subtree.len() > 1 {
                index += 1;
                continue;
            }
            if costs.over(subtree.clone()) > 0 && self.folds[index] == Fold::Open {
                urgency.push(index < urgent_until || tree.nodes[subtree.clone()].iter().any(calls_out));
                units.push(subtree.clone());
            }
            index = subtree.end;
        }

        // A wrapper may have no box of its own, so ask about the element that holds the unit's first line.
        let element_of = |unit: &Range<usize>| {
            let first = self.outline.lines_in(unit.clone()).next().map_or(unit.start, |(first, _)| first);
            std::iter::once(first).chain(tree.ancestors(first)).map(|index| tree.nodes[index].id).find(|&id| id != 0)
        };
        let mut elements: Vec<_> = units.iter().filter_map(element_of).collect();
        elements.sort_unstable();
        elements.dedup();
        let answers = page::on_screen(&elements)?;
        let is_on_screen = |unit| {
            let position = element_of(unit).and_then(|id| elements.binary_search(&id).ok());
            position.is_some_and(|position| answers.get(position) == Some(&true))
        };
        let on_screen: Vec<_> = units.iter().map(is_on_screen).collect();
        // Bars that are fixed to the viewport can be anywhere in the document. The longest stretch is the content.
        let mut position = 0;
        let stretches = on_screen.chunk_by(|first, second| first == second).map(|stretch| {
            position += stretch.len();
            (if stretch[0] { stretch.len() } else { 0 }, std::cmp::Reverse(position - stretch.len()))
        });
        let reading_at = stretches.max().map_or(0, |(_, start)| start.0);

        let mut order: Vec<_> = (0..units.len()).collect();
        order.sort_by_key(|&unit| match () {
            () if urgency[unit] => (0, unit),
            () if on_screen[unit] => (1, unit),
            () if unit >= reading_at => (2, unit),
            () => (3, reading_at - unit),
        });
        Ok(order.into_iter().map(|unit| units[unit].clone()).collect())
    }

    /// The plan that shows everything.
    fn plan(&self, limit: usize) -> Plan {
        let mut scratch = String::new();
        let cost = |(index, line): (usize, &Option<Line>)| {
            scratch.clear();
            if let Some(line) = line {
                line.write(&mut scratch, self.indents[index], line.has_ref().then_some(WIDE_REF), limit);
            }
            scratch.chars().count()
        };
        let costs = Totals::new(self.outline.lines.iter().enumerate().map(cost));
        Plan { costs, shown: Totals::new(self.folds.iter().map(|_| 1)), capacity: usize::MAX }
    }

    fn pieces(&self, plan: &Plan) -> Vec<Piece> {
        let mut pieces = Vec::new();
        self.add_siblings(self.outline.tree.all(), plan, &mut pieces);
        pieces
    }

    fn add_siblings(&self, siblings: Range<usize>, plan: &Plan, pieces: &mut Vec<Piece>) {
        let tree = &self.outline.tree;
        let mut run: Option<(Range<usize>, Fold)> = None;
        for index in tree.roots(siblings) {
            let subtree = tree.subtree(index);
            let cost = plan.costs.over(subtree.clone());
            if cost == 0 {
                continue;
            }
            // What is too large for one fold is opened, so that its parts get folds of their own.
            let splits = cost > plan.capacity && subtree.len() > 1;
            let why = match self.folds[index] {
                Fold::Open if plan.shown.over(subtree.clone()) == 0 && !splits => Fold::OverBudget,
                fold => fold,
            };
            let ends_run = |(range, reason): &mut (Range<usize>, Fold)| {
                *reason != why || (why == Fold::OverBudget && plan.costs.over(range.start..subtree.end) > plan.capacity)
            };
            if let Some((range, reason)) = run.take_if(ends_run) {
                self.add_fold(range, reason, plan, pieces);
            }
            if why == Fold::Open {
                pieces.extend(self.outline.lines[index].as_ref().map(|_| Piece::Line(index)));
                self.add_siblings(tree.below(index), plan, pieces);
            } else {
                run.get_or_insert((subtree.clone(), why)).0.end = subtree.end;
            }
        }
        if let Some((range, reason)) = run {
            self.add_fold(range, reason, plan, pieces);
        }
    }

    fn add_fold(&self, range: Range<usize>, why: Fold, plan: &Plan, pieces: &mut Vec<Piece>) {
        if why != Fold::Always && plan.costs.over(range.clone()) <= FOLD_COST {
            pieces.extend(self.outline.lines_in(range).map(|(index, _)| Piece::Line(index)));
        } else {
            pieces.push(Piece::Folded(range, why));
        }
    }

    fn measure(&self, pieces: &[Piece], costs: &Totals) -> usize {
        let cost = |piece: &Piece| match piece {
            Piece::Line(index) => costs.over(*index..index + 1),
            Piece::Folded(range, why) => {
                let mut line = String::new();
                self.write_fold(&mut line, range, *why, Some(WIDE_REF));
                line.chars().count()
            }
        };
        pieces.iter().map(cost).sum()
    }

    /// The elements at the ends of a run. A run of bare text is opened through what holds it.
    fn ends(&self, range: &Range<usize>) -> Option<(NodeId, NodeId)> {
        let tree = &self.outline.tree;
        let mut ids = tree.roots(range.clone()).map(|index| tree.nodes[index].id).filter(|&id| id != 0);
        let first =
            ids.next().or_else(|| tree.ancestors(range.start).map(|above| tree.nodes[above].id).find(|&id| id != 0))?;
        Some((first, ids.last().unwrap_or(first)))
    }

    fn write_fold(&self, out: &mut String, range: &Range<usize>, why: Fold, reference: Option<u64>) {
        let lines = || self.outline.lines_in(range.clone());
        let count = lines().count();
        let noun = if lines().all(|(_, line)| line.role == "option") { "option" } else { "line" };
        start_line(out, self.sign, self.indents[range.start]);
        let _ = write!(out, "folded {count} {noun}{}", if count == 1 { "" } else { "s" });
        if why == Fold::Familiar {
            out.push_str(" as before");
        }
        if let Some(number) = reference {
            let _ = write!(out, " [ref=e{number}]");
        }
        // The start of its first part and of its last, which in a sorted list give the range.
        let label_from = |start| self.outline.label(start..range.end).map(|label| quoted(&clip(label, 32)));
        let last_part = self
            .outline
            .tree
            .roots(range.clone())
            .filter(|&root| self.outline.label(self.outline.tree.subtree(root)).is_some())
            .last();
        if let Some(first) = label_from(range.start) {
            let _ = write!(out, ": {first}");
            if let Some(last) = last_part.and_then(label_from).filter(|last| *last != first) {
                let _ = write!(out, " to {last}");
            }
        }
        out.push('\n');
    }
}
