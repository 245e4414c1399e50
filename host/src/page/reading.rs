//! Keeping a tab's tree current: the snapshot source reads each document, and frames are put in place here.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};

use super::Page;
use super::identity::Index;
use super::runtime::{Document, NO_ARGUMENTS};
use super::tree::{Facts, Flat, Node, NodeId};
use crate::error::{Kind, Result};

/// A frame that hangs must not take the whole page with it.
const FRAME_PATIENCE: Duration = Duration::from_secs(2);
const MAX_FRAME_DEPTH: usize = 10;
/// Each level of closed shadow roots takes another read.
const MAX_CLOSED_DEPTH: usize = 8;

/// The latest tree of a tab.
#[derive(Default)]
pub(super) struct Reading {
    tree: Option<Arc<Node>>,
    index: Option<Arc<Index>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Whole,
    Changes,
}

impl Page {
    pub async fn tree(&self) -> Result<Arc<Node>> {
        self.read(Extent::Changes).await
    }

    pub(super) async fn read(&self, extent: Extent) -> Result<Arc<Node>> {
        let _one_at_a_time = self.guard(async { Ok(self.tab.reading.lock().await) }).await?;
        let reading = || async { self.read_with_frames(&*self.document_in(&self.tab.id).await?, extent, 0).await };
        let tree = self.on_any_document(reading).await?;
        let mut latest = self.tab.latest.lock();
        let tree = latest.tree.iter().fold(tree, |tree, old| tree.sharing_with(old));
        if !latest.tree.as_ref().is_some_and(|old| Arc::ptr_eq(old, &tree)) {
            *latest = Reading { tree: Some(tree.clone()), index: None };
        }
        Ok(tree)
    }

    /// One element and its content, whether or not the page's tree has a node for it.
    pub(super) async fn read_element(&self, element: NodeId) -> Result<Vec<Arc<Node>>> {
        let forest = self.forest(self.arms.read_subtree(self, element).await?);
        let index = self.index();
        let with_frames = |tree: Arc<Node>| {
            let elements = tree.frame_elements().into_iter();
            let mut frames = elements.filter_map(|frame| Some((frame.id, index.node(frame.id)?.clone()))).collect();
            tree.splice(&mut frames)
        };
        Ok(forest.into_iter().map(with_frames).collect())
    }

    /// The latest tree, indexed. It reads nothing.
    pub(super) fn index(&self) -> Arc<Index> {
        let Reading { tree, index } = &mut *self.tab.latest.lock();
        index.get_or_insert_with(|| Arc::new(tree.as_ref().map(Index::of).unwrap_or_default())).clone()
    }

    /// The documents that the latest tree shows.
    pub(super) fn documents(&self) -> Vec<NodeId> {
        let index = self.index();
        let state = self.tab.state();
        let shown = |document: &&Arc<Document>| {
            document.frame == self.tab.id || document.owner.lock().is_some_and(|owner| index.node(owner).is_some())
        };
        let mut ids: Vec<_> =
            state.frames.values().filter_map(|frame| frame.document.as_ref()).filter(shown).map(|d| d.id).collect();
        ids.sort_unstable();
        ids
    }

    /// The id of the document inside a frame element, if that frame answers in time.
    pub async fn frame_document(&self, element: NodeId) -> Result<NodeId> {
        let document = tokio::time::timeout(FRAME_PATIENCE, self.document_within(element)).await;
        Ok(document.map_err(|_| Kind::Timeout.error("the frame gave no answer"))??.id)
    }

    /// The document inside a frame element.
    pub(super) async fn document_within(&self, element: NodeId) -> Result<Arc<Document>> {
        let parent = self.document_of(element)?;
        // A frame element that is moved gets a new frame.
        let known =
            parent.frames.lock().get(&element).filter(|frame| self.tab.state().frames.contains_key(frame)).cloned();
        let frame = match known {
            Some(frame) => frame,
            None => {
                let found = self.inspect_element(element).await?.content_frame;
                let frame = found.ok_or_else(|| Kind::NodeGone.error("the frame has no document"))?;
                parent.frames.lock().insert(element, frame.clone());
                frame
            }
        };
        let document = self.document_in(&frame).await.inspect_err(|_| drop(parent.frames.lock().remove(&element)))?;
        *document.owner.lock() = Some(element);
        Ok(document)
    }

    fn read_with_frames<'a>(
        &'a self,
        document: &'a Document,
        extent: Extent,
        depth: usize,
    ) -> BoxFuture<'a, Result<Arc<Node>>> {
        async move {
            let tree = self.read_document(document, extent).await?;
            let reads = tree.frame_elements().into_iter().map(|element| self.read_frame(element, extent, depth + 1));
            let mut frames = join_all(reads).await.into_iter().map(|frame| (frame.facts.id, frame)).collect();
            Ok(tree.splice(&mut frames))
        }
        .boxed()
    }

    async fn read_frame(&self, element: &Facts, extent: Extent, depth: usize) -> Arc<Node> {
        let once = async || {
            let document = self.document_within(element.id).await?;
            if self.tab.state().is_unreachable(&document.frame) {
                return Err(Kind::NavigationFailed.error("the frame did not load"));
            }
            self.read_with_frames(&document, extent, depth).await
        };
        let reading = async {
            match once().await {
                Err(error) if error.kind == Kind::NodeGone => once().await,
                outcome => outcome,
            }
        };
        let content =
            if depth > MAX_FRAME_DEPTH { None } else { tokio::time::timeout(FRAME_PATIENCE, reading).await.ok() };
        let mut facts = element.clone();
        match content {
            Some(Ok(document)) => Node::new(facts, document.children.clone()),
            _ => {
                facts.attributes.push(("unreadable".into(), String::new()));
                Node::new(facts, Vec::new())
            }
        }
    }

    async fn read_document(&self, document: &Document, extent: Extent) -> Result<Arc<Node>> {
        let version = self.arms.source_version(self.engine_kind());
        // Taken out, so that a read that is cancelled after the source has moved on leaves nothing to apply changes to.
        let old = document.tree.lock().take().filter(|(read_by, _)| *read_by == version).map(|(_, tree)| tree);
        let mut tree = match &old {
            Some(old) if extent == Extent::Changes => self.apply_changes(document, old).await?,
            _ => None,
        };
        for level in 0.. {
            if tree.is_none() {
                let whole = self.forest(self.arms.read(self, document.id).await?).into_iter().next();
                let whole = whole.unwrap_or_else(|| Node::new(Facts::default(), Vec::new()));
                tree = Some(old.iter().fold(whole, |whole, old| whole.sharing_with(old)));
            }
            if level == MAX_CLOSED_DEPTH || !self.open_closed_roots(document).await? {
                break;
            }
            tree = None;
        }
        *document.tree.lock() = tree.clone().map(|tree| (version, tree));
        tree.ok_or_else(|| Kind::PluginFailed.error("the snapshot source gave no tree"))
    }

    /// `None` if the document has to be read whole.
    async fn apply_changes(&self, document: &Document, old: &Arc<Node>) -> Result<Option<Arc<Node>>> {
        let Some(changes) = self.arms.read_changes(self, document.id).await? else { return Ok(None) };
        let mut replacements: HashMap<_, _> =
            self.forest(changes).into_iter().map(|node| (node.facts.id, node)).collect();
        let tree = old.splice(&mut replacements);
        Ok(replacements.is_empty().then_some(tree))
    }

    /// Gives whether it found a root that the source has not seen into.
    async fn open_closed_roots(&self, document: &Document) -> Result<bool> {
        if !document.has_suspects.swap(false, Ordering::Relaxed) {
            return Ok(false);
        }
        let suspects = self.inspect(document, "takeSuspects", NO_ARGUMENTS).await?;
        let roots: Vec<_> = suspects.into_iter().filter_map(|suspect| suspect.closed_root).collect();
        if !roots.is_empty() {
            self.hand::<Vec<NodeId>>(document, "adopt", &roots).await?;
        }
        Ok(!roots.is_empty())
    }

    /// Secrets are masked here, before a renderer can cut or escape them.
    fn forest(&self, mut flat: Flat) -> Vec<Arc<Node>> {
        let secrets = self.secrets();
        if secrets.any_given() {
            for (_, facts) in &mut flat {
                facts.name = secrets.mask(&facts.name);
                facts.attributes.iter_mut().for_each(|(_, value)| *value = secrets.mask(value));
            }
        }
        Node::forest(flat)
    }
}
