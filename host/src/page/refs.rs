//! Refs: the short names by which agents mean elements. A number is given out once, when an element is shown.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::identity::{Identity, Index};
use super::text::without_fragment;
use super::tree::NodeId;
use super::{Page, Tab};
use crate::error::{Error, Kind, Result, fail};

/// Numbers are reserved on disk in blocks that double from the first size to the last.
const BLOCK_SIZES: Range<u64> = 500..32_000;
/// Beyond this many refs in a tab, those whose nodes have gone are forgotten.
const PRUNE_FROM: usize = 20_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ref(pub u64);

/// The daemon's ref numbers, and the tabs that they are in.
pub struct Refs {
    reserve: Box<dyn Fn(u64) -> Result<u64> + Send + Sync>,
    /// The numbers that are ours to give, and the size of the next block.
    free: Mutex<(Range<u64>, u64)>,
    tabs: Mutex<Vec<Weak<Tab>>>,
}

#[derive(Default)]
pub(super) struct RefTable {
    meanings: HashMap<Ref, Meaning>,
    by_node: HashMap<NodeId, Ref>,
    runs: HashMap<(NodeId, NodeId), Ref>,
    /// The top document and URL that the latest ref was given on.
    page: (NodeId, Arc<str>),
    size_after_pruning: usize,
}

#[derive(Clone)]
struct Meaning {
    node: NodeId,
    /// For a run of siblings, its last one.
    last: Option<NodeId>,
    /// `None` for an element that the tree has no node for.
    identity: Option<Identity>,
    url: Arc<str>,
}

impl Refs {
    /// `reserve(n)` gives the first of `n` numbers that nobody has had, also before a restart.
    pub fn new(reserve: impl Fn(u64) -> Result<u64> + Send + Sync + 'static) -> Self {
        Self { reserve: Box::new(reserve), free: Mutex::new((0..0, BLOCK_SIZES.start)), tabs: Mutex::default() }
    }

    pub fn tab_of(&self, reference: Ref) -> Result<Arc<Tab>> {
        let tabs: Vec<_> = self.tabs.lock().iter().filter_map(Weak::upgrade).collect();
        match tabs.into_iter().find(|tab| tab.refs.lock().meanings.contains_key(&reference) && !tab.is_closed()) {
            Some(tab) => Ok(tab),
            None => Err(self.unknown(reference)),
        }
    }

    pub(super) fn register(&self, tab: &Arc<Tab>) {
        let mut tabs = self.tabs.lock();
        tabs.retain(|tab| tab.strong_count() > 0);
        tabs.push(Arc::downgrade(tab));
    }

    fn unknown(&self, reference: Ref) -> Error {
        match self.with_free(|free| free.start) {
            Ok(next) if (1..next).contains(&reference.0) => {
                Kind::StaleRef.error(format!("{reference} is from a page that is no longer shown; take a new snapshot"))
            }
            Ok(_) => {
                Kind::RefUnknown.error(format!("no reply has shown {reference}; take a snapshot and use a ref from it"))
            }
            Err(error) => error,
        }
    }

    fn next(&self) -> Result<Ref> {
        self.with_free(|free| Ref(free.next().unwrap_or_default()))
    }

    fn with_free<T>(&self, take: impl FnOnce(&mut Range<u64>) -> T) -> Result<T> {
        let (free, block) = &mut *self.free.lock();
        if free.is_empty() {
            let first = (self.reserve)(*block)?;
            *free = first..first + *block;
            *block = (*block * 2).min(BLOCK_SIZES.end);
        }
        Ok(take(free))
    }
}

impl RefTable {
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Notes the page that refs are now given on. Those of another page can never work again; those of the same
    /// page loaded anew can, so that a form that comes back from the server need not be shown twice.
    fn turn_to(&mut self, index: &Index, url: &str) {
        let document = index.nodes().next().map_or(0, |root| root.facts.id);
        let is_new_document = document != self.page.0;
        if is_new_document || *self.page.1 != *url {
            self.page = (document, url.into());
        }
        let is_crowded = self.meanings.len() > PRUNE_FROM.max(self.size_after_pruning * 2);
        if is_new_document || is_crowded {
            self.meanings
                .retain(|_, meaning| index.node(meaning.node).is_some() || !is_crowded && *meaning.url == *url);
            self.by_node.retain(|_, reference| self.meanings.contains_key(reference));
            self.runs.retain(|_, reference| self.meanings.contains_key(reference));
            self.size_after_pruning = self.meanings.len();
        }
    }

    fn mean(&mut self, reference: Ref, node: NodeId, last: Option<NodeId>, identity: Option<Identity>) {
        self.meanings.insert(reference, Meaning { node, last, identity, url: self.page.1.clone() });
    }
}

impl Tab {
    /// The role and name that a ref was shown with.
    pub fn shown_as(&self, reference: Ref) -> Option<String> {
        Some(self.refs.lock().meanings.get(&reference)?.identity.as_ref()?.describe())
    }
}

impl Page {
    /// The number of the node's ref. It keeps the one it has for as long as it means the same.
    pub fn reference(&self, node: NodeId) -> Result<u64> {
        let (index, url) = (self.index(), self.url());
        let mut table = self.tab.refs.lock();
        table.turn_to(&index, without_fragment(&url));
        let still_fits = |reference: &Ref| {
            let meaning = table.meanings.get(reference).filter(|meaning| meaning.node == node);
            meaning.is_some_and(|meaning| {
                meaning.identity.as_ref().is_none_or(|was| index.node(node).is_none() || index.is(node, was))
            })
        };
        let reference = match table.by_node.get(&node).copied().filter(still_fits) {
            Some(reference) if index.node(node).is_none() => return Ok(reference.0),
            Some(reference) => reference,
            None => self.tab.browser().refs.next()?,
        };
        table.by_node.insert(node, reference);
        table.mean(reference, node, None, index.identity(node));
        Ok(reference.0)
    }

    pub fn reference_run(&self, first: NodeId, last: NodeId) -> Result<u64> {
        let (index, url) = (self.index(), self.url());
        let mut table = self.tab.refs.lock();
        table.turn_to(&index, without_fragment(&url));
        let reference = table.runs.get(&(first, last)).copied().map_or_else(|| self.tab.browser().refs.next(), Ok)?;
        table.runs.insert((first, last), reference);
        table.mean(reference, first, Some(last), None);
        Ok(reference.0)
    }

    /// The first and last of the siblings that a ref folds, if it is such a ref.
    pub(super) fn run_of(&self, reference: Ref) -> Option<(NodeId, NodeId)> {
        let table = self.tab.refs.lock();
        let meaning = table.meanings.get(&reference)?;
        Some((meaning.node, meaning.last?))
    }

    /// The node that is now what the ref was shown as, by the latest tree.
    pub(super) async fn resolve(&self, reference: Ref) -> Result<NodeId> {
        let meaning = self.tab.refs.lock().meanings.get(&reference).cloned();
        let Meaning { node, last, identity, url } =
            meaning.ok_or_else(|| self.tab.browser().refs.unknown(reference))?;
        if last.is_some() {
            fail!(
                InvalidArgument,
                "{reference} stands for folded lines; open them with snapshot and use a ref from there"
            );
        }
        let index = self.index();
        if identity.as_ref().is_some_and(|was| index.is(node, was)) {
            return Ok(node);
        }
        let was = identity.as_ref().map_or("an element".into(), Identity::describe);
        let is_in_tree = index.node(node).is_some();
        let has_document = self.document_of(node).is_ok();
        // Hidden for now, or never in the tree: whoever acts on it finds out.
        if (!is_in_tree || identity.is_none()) && has_document && self.ask(node, "exists", [node]).await? {
            return Ok(node);
        }
        let successors: Vec<_> = identity.iter().flat_map(|was| index.matching(was)).take(2).collect();
        if let ([successor], true) = (&successors[..], *url == *without_fragment(&self.url())) {
            let mut table = self.tab.refs.lock();
            table.by_node.insert(*successor, reference);
            table.mean(reference, *successor, None, identity);
            return Ok(*successor);
        }
        match index.identity(node) {
            Some(now) => {
                let (now, new) = (now.describe(), Ref(self.reference(node)?));
                fail!(StaleRef, "{reference} was {was}, and that place now shows {now} [ref={new}]; nothing was done")
            }
            None if has_document => {
                fail!(NodeGone, "{reference} was {was}, which has left the page; look at the page again")
            }
            None => fail!(StaleRef, "{reference} was {was} on a page that is no longer shown; take a new snapshot"),
        }
    }

    /// An element that changed because it was acted on is still the same one, as "Play" that became "Pause" is,
    /// unless it has taken over another's data or its own has moved elsewhere.
    pub(super) fn accept_change_of(&self, node: NodeId, before: &Index) {
        let mut table = self.tab.refs.lock();
        let Some(meaning) = table.by_node.get(&node).copied().and_then(|reference| table.meanings.get_mut(&reference))
        else {
            return;
        };
        let index = self.index();
        if let (Some(was), Some(now)) = (&meaning.identity, index.identity(node))
            && index.matching(was).next().is_none()
            && before.matching(&now).next().is_none()
        {
            meaning.identity = Some(now);
        }
    }
}

impl fmt::Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "e{}", self.0)
    }
}

impl FromStr for Ref {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = text.strip_prefix('@').unwrap_or(text).strip_prefix('e');
        match digits
            .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
            .and_then(|digits| digits.parse().ok())
        {
            Some(number) => Ok(Self(number)),
            None => fail!(RefUnknown, "{text:?} is not a ref such as e12; for anything else use a selector"),
        }
    }
}
