//! What a ref meant when it was shown, apart from which DOM node it was.
//!
//! Frameworks rebuild nodes and reuse them for other data, so the node alone proves nothing. An element is known by
//! its role and name and, where those do not tell it from its twins or it stands in a row, by the first texts of that row.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::text::{clip, quote, squeeze};
use super::tree::{Facts, Node, NodeId};

const MAX_KEY_TEXTS: usize = 6;
/// How many texts name a row that has no twins to be told from.
const LONE_KEY_TEXTS: usize = 2;
/// How far into a row its texts are looked for, in nodes.
const MAX_ROW_SCAN: usize = 60;
const MAX_LABEL_CHARS: usize = 60;
const ROW_ROLES: &[&str] = &["row", "listitem", "article", "dialog", "alertdialog"];
/// Every row has the same of these, and their names change with their state.
const CONTROL_ROLES: &[&str] =
    &["button", "checkbox", "radio", "switch", "textbox", "combobox", "spinbutton", "option"];

#[derive(Debug, Clone)]
pub(super) struct Identity {
    role: String,
    name: String,
    key: Vec<String>,
    /// Whether the key matters. It does not for the page's only "Save" button.
    keyed: bool,
}

/// A tree in document order, with parents and twins at hand.
#[derive(Default)]
pub(super) struct Index {
    slots: Vec<Slot>,
    by_id: HashMap<NodeId, usize>,
    /// The elements that share a role and a name, by the hash of those.
    twins: HashMap<u64, SmallVec<[usize; 2]>>,
    /// How many texts tell each such group's rows apart.
    key_lengths: Mutex<HashMap<u64, usize>>,
    hasher: RandomState,
}

struct Slot {
    node: Arc<Node>,
    parent: Option<usize>,
    end: usize,
}

impl Index {
    pub fn of(tree: &Arc<Node>) -> Self {
        let mut index = Self::default();
        index.slots.reserve(tree.size());
        index.by_id.reserve(tree.size());
        index.add(tree, None);
        index
    }

    pub fn node(&self, id: NodeId) -> Option<&Arc<Node>> {
        Some(&self.slots[*self.by_id.get(&id)?].node)
    }

    pub fn parent(&self, id: NodeId) -> Option<&Arc<Node>> {
        Some(&self.slots[self.slots[*self.by_id.get(&id)?].parent?].node)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.slots.iter().map(|slot| &slot.node)
    }

    pub fn identity(&self, id: NodeId) -> Option<Identity> {
        let at = *self.by_id.get(&id)?;
        let (role, name) = (&self.facts(at).role, name_of(self.facts(at)));
        let length = if self.twins_of(at).len() > 1 { self.key_length(at) } else { LONE_KEY_TEXTS };
        let key = self.texts(self.row(at), at).take(length).map(Into::into).collect();
        Some(Identity { role: role.clone(), name: name.into(), key, keyed: self.is_keyed(at) })
    }

    /// Whether the node `id` is what `identity` describes.
    pub fn is(&self, id: NodeId, identity: &Identity) -> bool {
        self.by_id.get(&id).is_some_and(|&at| self.fits(at, identity))
    }

    /// The nodes that `identity` describes.
    pub fn matching<'a>(&'a self, identity: &'a Identity) -> impl Iterator<Item = NodeId> + 'a {
        let group = self.twins.get(&self.hash(&identity.role, &identity.name)).into_iter().flatten();
        group.filter(|&&at| self.fits(at, identity)).map(|&at| self.facts(at).id)
    }

    fn add(&mut self, node: &Arc<Node>, parent: Option<usize>) {
        let at = self.slots.len();
        self.slots.push(Slot { node: node.clone(), parent, end: at });
        if node.facts.id != 0 {
            self.by_id.insert(node.facts.id, at);
            self.twins.entry(self.hash(&node.facts.role, name_of(&node.facts))).or_default().push(at);
        }
        node.children.iter().for_each(|child| self.add(child, Some(at)));
        self.slots[at].end = self.slots.len();
    }

    fn hash(&self, role: &str, name: &str) -> u64 {
        self.hasher.hash_one((role, name))
    }

    fn facts(&self, at: usize) -> &Facts {
        &self.slots[at].node.facts
    }

    fn twins_of(&self, at: usize) -> &[usize] {
        self.twins.get(&self.hash(&self.facts(at).role, name_of(self.facts(at)))).map_or(&[], SmallVec::as_slice)
    }

    fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |&at| self.slots[at].parent)
    }

    fn is_keyed(&self, at: usize) -> bool {
        self.twins_of(at).len() > 1 || self.ancestors(at).skip(1).any(|ancestor| self.is_row(ancestor))
    }

    fn is_row(&self, at: usize) -> bool {
        ROW_ROLES.contains(&self.facts(at).role.as_str())
    }

    fn fits(&self, at: usize, identity: &Identity) -> bool {
        let facts = self.facts(at);
        let starts_with_key = |scope| self.texts(scope, at).take(identity.key.len()).eq(&identity.key);
        (&facts.role, name_of(facts)) == (&identity.role, &identity.name)
            && (!(identity.keyed || self.twins_of(at).len() > 1) || self.scopes(at).any(starts_with_key))
    }

    /// The parts of the tree that hold this node and none of its twins, from the smallest. The last is all that lies
    /// between it and the twin before it, for rows that have no element of their own.
    fn scopes(&self, at: usize) -> impl Iterator<Item = Range<usize>> {
        let twins = self.twins_of(at);
        let place = twins.partition_point(|&twin| twin < at);
        let before = place.checked_sub(1).map(|place| twins[place]);
        let after = twins[place..].iter().copied().find(|&twin| twin >= self.slots[at].end);
        let is_alone = move |scope: &Range<usize>| ![before, after].iter().flatten().any(|twin| scope.contains(twin));
        let ancestors = self.ancestors(at).map(|ancestor| ancestor..self.slots[ancestor].end);
        let shared = ancestors.map(move |scope| (is_alone(&scope), scope));
        shared.scan(false, move |done, (alone, scope)| {
            let lead_in = before.map_or(0, |twin| self.slots[twin].end.min(at)).max(scope.start)..at;
            (!std::mem::replace(done, !alone)).then_some(if alone { scope } else { lead_in })
        })
    }

    /// The part of the tree that says which data the node stands for.
    fn row(&self, at: usize) -> Range<usize> {
        let scopes: Vec<_> = self.scopes(at).filter(|scope| self.texts(scope.clone(), at).next().is_some()).collect();
        let marked = scopes.iter().find(|scope| scope.contains(&at) && self.is_row(scope.start));
        let unmarked = match self.twins_of(at).len() {
            1 => scopes.first(),
            _ => scopes.iter().rfind(|scope| scope.contains(&at)).or(scopes.last()),
        };
        marked.or(unmarked).cloned().unwrap_or(at..at)
    }

    fn texts(&self, scope: Range<usize>, except: usize) -> impl Iterator<Item = &str> {
        let others = scope.take(MAX_ROW_SCAN).filter(move |&at| at != except).map(|at| self.facts(at));
        others
            .filter(|facts| !CONTROL_ROLES.contains(&facts.role.as_str()))
            .map(|facts| facts.name.trim())
            .filter(|name| !name.is_empty())
    }

    /// The fewest texts that tell as many of the node's twins apart as any number does.
    fn key_length(&self, at: usize) -> usize {
        let group = self.hash(&self.facts(at).role, name_of(self.facts(at)));
        *self.key_lengths.lock().entry(group).or_insert_with(|| {
            let key = |&twin: &usize| self.texts(self.row(twin), twin).take(MAX_KEY_TEXTS).collect::<Vec<_>>();
            let keys: Vec<_> = self.twins_of(at).iter().map(key).collect();
            let distinct =
                |length: usize| keys.iter().map(|key| &key[..length.min(key.len())]).collect::<HashSet<_>>().len();
            let most = distinct(MAX_KEY_TEXTS);
            (1..MAX_KEY_TEXTS).find(|&length| distinct(length) == most).unwrap_or(MAX_KEY_TEXTS)
        })
    }
}

impl Identity {
    pub fn describe(&self) -> String {
        let element = labelled(&self.role, &self.name);
        if self.keyed && !self.key.is_empty() {
            format!("{element} of {}", shown(&self.key.join(" ")))
        } else {
            element
        }
    }
}

/// A field without a name is known by the hint that is shown in its place. That of other elements may be a class,
/// which changes with their state.
fn name_of(facts: &Facts) -> &str {
    let is_unnamed_field =
        facts.name.is_empty() && matches!(facts.role.as_str(), "textbox" | "searchbox" | "spinbutton");
    facts.attribute("hint").filter(|_| is_unnamed_field).unwrap_or(&facts.name)
}

/// `role "name"`, or the node's first text where it has no name.
pub(super) fn label(node: &Node) -> String {
    let has_value = node.facts.actionable && CONTROL_ROLES.contains(&node.facts.role.as_str());
    let mut names = node.walk().take(if has_value { 1 } else { MAX_ROW_SCAN }).map(|(_, node)| node.facts.name.trim());
    labelled(&node.facts.role, names.find(|name| !name.is_empty()).unwrap_or_default())
}

fn labelled(role: &str, name: &str) -> String {
    if name.is_empty() { role.into() } else { format!("{role} {}", shown(name)) }
}

fn shown(text: &str) -> String {
    quote(&clip(&squeeze(text), MAX_LABEL_CHARS))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A list whose rows are wrapped in `wrapper`, or in nothing. Each is a text and a "Delete" button with the given id.
    fn list(wrapper: Option<&str>, rows: &[(&str, NodeId)]) -> Index {
        let node = |depth, id, role: &str, name: &str| {
            (depth, Facts { id, role: role.into(), name: name.into(), ..Facts::default() })
        };
        let mut flat = vec![node(0, 1, "document", "Invoices"), node(1, 2, "generic", "")];
        for &(text, id) in rows {
            flat.extend(wrapper.map(|role| node(2, id + 100, role, "")));
            let depth = 2 + u32::from(wrapper.is_some());
            flat.extend([
                node(depth, 0, "text", "Invoice"),
                node(depth, 0, "text", text),
                node(depth, id, "button", "Delete"),
            ]);
        }
        Index::of(&Node::forest(flat)[0])
    }

    #[test]
    fn an_identity_follows_its_row_and_not_its_node() {
        for wrapper in [Some("listitem"), Some("generic"), None] {
            let shown = list(wrapper, &[("101", 11), ("102", 12), ("103", 13)]).identity(12).unwrap();
            let matching = |rows: &[(&str, NodeId)]| list(wrapper, rows).matching(&shown).collect::<Vec<_>>();
            assert_eq!(matching(&[("100", 11), ("101", 12), ("102", 13), ("103", 14)]), [13], "{wrapper:?}");
            assert_eq!(matching(&[("201", 11), ("202", 12), ("203", 13)]), [0; 0], "{wrapper:?}");
            assert_eq!(matching(&[("102", 21)]), [21], "{wrapper:?}");
            assert_eq!(matching(&[("103", 12)]), [0; 0], "{wrapper:?}");
        }
    }

    #[test]
    fn an_only_row_is_not_mistaken_for_one_put_in_front_of_it() {
        for wrapper in [Some("listitem"), Some("generic")] {
            let shown = list(wrapper, &[("101", 11)]).identity(11).unwrap();
            assert_eq!(list(wrapper, &[("100", 11), ("101", 12)]).matching(&shown).collect::<Vec<_>>(), [12]);
        }
    }
}
