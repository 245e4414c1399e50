//! The neutral page tree.
//!
//! Versions of a tree share their unchanged subtrees, so keeping what each session saw last is cheap
//! and comparing two versions costs as much as they differ.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// An element or document: the document's serial number, then the element's number within it.
pub type NodeId = u64;

/// Deeper nodes are attached at this depth, which bounds every recursion over a tree.
const MAX_DEPTH: usize = 200;
/// A changed subtree of up to this many nodes is compared whole, so that a change keeps its context.
const CONTEXT_SIZE: usize = 64;

/// A node without its children. The WIT record `node` documents the fields.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Facts {
    pub id: NodeId,
    pub role: String,
    pub name: String,
    pub actionable: bool,
    pub attributes: Vec<(String, String)>,
}

impl Facts {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn is_frame(&self) -> bool {
        self.role == "iframe" && self.id != 0
    }
}

/// A tree as plugins exchange it: nodes in document order, each with its depth.
pub type Flat<F = Facts> = Vec<(u32, F)>;

#[derive(Debug, PartialEq, Eq)]
pub struct Node {
    pub facts: Facts,
    pub children: Vec<Arc<Node>>,
    size: usize,
    /// Whether it or a node below it is a frame element.
    has_frames: bool,
}

impl Node {
    pub fn new(facts: Facts, children: Vec<Arc<Node>>) -> Arc<Self> {
        let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
        let has_frames = facts.is_frame() || children.iter().any(|child| child.has_frames);
        Arc::new(Self { facts, children, size, has_frames })
    }

    /// Of it and all below it.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn frame_elements(&self) -> Vec<&Facts> {
        let below = self.children.iter().filter(|child| child.has_frames).flat_map(|child| child.frame_elements());
        self.facts.is_frame().then_some(&self.facts).into_iter().chain(below).collect()
    }

    pub fn forest(flat: Flat) -> Vec<Arc<Self>> {
        type Open = Vec<(Facts, Vec<Arc<Node>>)>;
        fn close(open: &mut Open, roots: &mut Vec<Arc<Node>>, depth: usize) {
            while open.len() > depth
                && let Some((facts, children)) = open.pop()
            {
                open.last_mut().map_or(&mut *roots, |(_, siblings)| siblings).push(Node::new(facts, children));
            }
        }
        let (mut open, mut roots) = (Open::new(), Vec::new());
        for (depth, facts) in flat {
            close(&mut open, &mut roots, (depth as usize).min(MAX_DEPTH));
            open.push((facts, Vec::new()));
        }
        close(&mut open, &mut roots, 0);
        roots
    }

    /// This node and all below it in document order, each with its depth.
    pub fn walk(&self) -> impl Iterator<Item = (u32, &Node)> {
        let mut stack = vec![(0, self)];
        std::iter::from_fn(move || {
            let (depth, node) = stack.pop()?;
            stack.extend(node.children.iter().rev().map(|child| (depth + 1, &**child)));
            Some((depth, node))
        })
    }

    pub fn flat(&self) -> Flat<&Facts> {
        self.walk().map(|(depth, node)| (depth, &node.facts)).collect()
    }

    /// The nodes from this one down to `id`.
    pub fn path_to(self: &Arc<Self>, id: NodeId) -> Option<Vec<&Arc<Node>>> {
        fn search<'a>(node: &'a Arc<Node>, id: NodeId, path: &mut Vec<&'a Arc<Node>>) -> bool {
            path.push(node);
            let found = node.facts.id == id || node.children.iter().any(|child| search(child, id, path));
            if !found {
                path.pop();
            }
            found
        }
        let mut path = Vec::new();
        search(self, id, &mut path).then_some(path)
    }

    pub fn find(self: &Arc<Self>, id: NodeId) -> Option<&Arc<Node>> {
        self.path_to(id)?.pop()
    }

    /// A version in which each subtree of `replacements` stands for the one with its id. Those used are removed.
    pub fn splice(self: &Arc<Self>, replacements: &mut HashMap<NodeId, Arc<Node>>) -> Arc<Self> {
        self.spliced(replacements).unwrap_or_else(|| self.clone())
    }

    fn spliced(self: &Arc<Self>, replacements: &mut HashMap<NodeId, Arc<Node>>) -> Option<Arc<Self>> {
        if replacements.is_empty() || self.facts.id == 0 && self.children.is_empty() {
            return None;
        }
        if let Some(new) = replacements.remove(&self.facts.id) {
            return Some(new.sharing_with(self)).filter(|new| !Arc::ptr_eq(new, self));
        }
        let mut children = None;
        for (index, child) in self.children.iter().enumerate() {
            if let Some(new) = child.spliced(replacements) {
                children.get_or_insert_with(|| self.children.clone())[index] = new;
            }
        }
        children.map(|children| Node::new(self.facts.clone(), children))
    }

    /// An equal tree that uses the subtrees of `old` wherever they are the same, or are said to be `unchanged`.
    pub fn sharing_with(self: Arc<Self>, old: &Arc<Self>) -> Arc<Self> {
        if self.facts.role == "unchanged" || Arc::ptr_eq(&self, old) {
            return old.clone();
        }
        let counterparts = old.children_by_id();
        let share = |child: &Arc<Node>| match counterparts.get(&child.facts.id) {
            Some(old) => child.clone().sharing_with(old),
            None => child.clone(),
        };
        let children: Vec<_> = self.children.iter().map(share).collect();
        let same = |(new, old): (&Arc<Node>, &Arc<Node>)| Arc::ptr_eq(new, old) || new.facts.id == 0 && new == old;
        if self.facts == old.facts
            && children.len() == old.children.len()
            && children.iter().zip(&old.children).all(same)
        {
            return old.clone();
        }
        Node::new(self.facts.clone(), children)
    }

    fn children_by_id(&self) -> HashMap<NodeId, &Arc<Node>> {
        self.children.iter().filter(|child| child.facts.id != 0).map(|child| (child.facts.id, child)).collect()
    }

    /// This tree without the bulk that it shares with `other`.
    pub fn apart_from<'a>(&'a self, other: &Node) -> Flat<&'a Facts> {
        let mut flat = Vec::new();
        self.collect_apart(Some(other), 0, &mut flat);
        flat
    }

    fn collect_apart<'a>(&'a self, other: Option<&Node>, depth: u32, flat: &mut Flat<&'a Facts>) {
        let Some(other) = other.filter(|other| self.size.max(other.size) > CONTEXT_SIZE) else {
            return flat.extend(self.walk().map(|(below, node)| (depth + below, &node.facts)));
        };
        flat.push((depth, &self.facts));
        let counterparts = other.children_by_id();
        // Where the same children stand in another order, the order is the change.
        let (mine, theirs) = (self.shared_children(other), other.shared_children(self));
        let in_order = mine == theirs;
        for child in &self.children {
            let counterpart = counterparts.get(&child.facts.id).copied();
            if !(in_order && counterpart.is_some_and(|same| Arc::ptr_eq(same, child))) {
                child.collect_apart(counterpart.filter(|_| in_order).map(|node| &**node), depth + 1, flat);
            }
        }
    }

    fn shared_children(&self, other: &Node) -> Vec<NodeId> {
        let theirs: HashSet<_> = other.children.iter().map(Arc::as_ptr).collect();
        let shared = self.children.iter().filter(|child| theirs.contains(&Arc::as_ptr(child)));
        shared.map(|child| child.facts.id).filter(|&id| id != 0).collect()
    }
}
