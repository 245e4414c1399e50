//! Navigation over a flat tree.

use std::ops::Range;

use browser_control_plugin::Node;

pub struct Tree<'a> {
    pub nodes: &'a [Node],
    /// For each node, the index after its last descendant.
    ends: Vec<usize>,
    parents: Vec<Option<usize>>,
}

impl<'a> Tree<'a> {
    pub fn new(nodes: &'a [Node]) -> Self {
        let (mut ends, mut parents) = (vec![nodes.len(); nodes.len()], Vec::with_capacity(nodes.len()));
        let mut open: Vec<usize> = Vec::new();
        for (index, node) in nodes.iter().enumerate() {
            while let Some(closed) = open.pop_if(|last| nodes[*last].depth >= node.depth) {
                ends[closed] = index;
            }
            parents.push(open.last().copied());
            open.push(index);
        }
        Self { nodes, ends, parents }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.nodes.len()
    }

    pub fn subtree(&self, index: usize) -> Range<usize> {
        index..self.ends[index]
    }

    pub fn below(&self, index: usize) -> Range<usize> {
        index + 1..self.ends[index]
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.parents[index]
    }

    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[index], |&above| self.parents[above])
    }

    /// The roots of the subtrees that make up `range`.
    pub fn roots(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let within = move |index: usize| (index < range.end).then_some(index);
        std::iter::successors(within(range.start), move |&index| within(self.ends[index]))
    }

    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        self.roots(self.below(index))
    }
}

/// Sums of a quantity over any range of nodes.
pub struct Totals(Vec<usize>);

impl Totals {
    pub fn new(amounts: impl Iterator<Item = usize>) -> Self {
        let running = amounts.scan(0, |sum, amount| {
            *sum += amount;
            Some(*sum)
        });
        Self(std::iter::once(0).chain(running).collect())
    }

    pub fn over(&self, range: Range<usize>) -> usize {
        self.0[range.end] - self.0[range.start]
    }
}
