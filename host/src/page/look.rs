//! Snapshots and searches.

use std::sync::Arc;

use super::reading::Extent;
use super::report::{Look, introduced};
use super::tree::{Facts, Flat, Node, NodeId};
use super::{Element, FindOptions, Page, SnapshotOptions, View};
use crate::error::{Kind, Result};

impl Page {
    pub async fn snapshot(&self, scope: Option<&Element>, options: SnapshotOptions) -> Result<String> {
        let now = self.look_by(self.read(if scope.is_some() { Extent::Changes } else { Extent::Whole })).await?;
        let Some(tree) = &now.tree else { return Ok(String::new()) };
        let forest = match scope {
            None => vec![tree.clone()],
            Some(&Element::Ref(reference)) if let Some((first, last)) = self.run_of(reference) => {
                self.siblings(first, last)?
            }
            Some(element) => self.scope(element).await?,
        };
        let nodes = forest.iter().flat_map(|node| node.flat()).collect();
        let text = self.arms.render_snapshot(self, self.view(tree, nodes), options).await?;
        Ok(self.after_news(&now, scope.is_none(), text).await)
    }

    pub async fn search(&self, options: FindOptions) -> Result<String> {
        let now = self.look().await?;
        let Some(tree) = &now.tree else { return Ok(String::new()) };
        let text = self.arms.render_find(self, self.view(tree, tree.flat()), options).await?;
        Ok(self.after_news(&now, false, text).await)
    }

    pub(super) async fn render_whole(&self, tree: &Arc<Node>, max_chars: u32) -> Result<String> {
        let options = SnapshotOptions { interactive_only: false, depth: None, max_chars };
        Ok(self.arms.render_snapshot(self, self.view(tree, tree.flat()), options).await?.trim_end().into())
    }

    pub(super) fn view<'a>(&self, page: &Node, nodes: Flat<&'a Facts>) -> View<'a> {
        View { title: page.facts.name.clone(), url: self.secrets().mask_url(&self.url()), nodes }
    }

    /// Puts late errors, popups and downloads in front. A look at a part leaves the rest's changes for the next action.
    async fn after_news(&self, now: &Look, is_whole: bool, text: String) -> String {
        let seen = self.last_look();
        let mut lines = introduced(self.event_lines(&seen, now).await);
        let stays = !is_whole
            && seen.tree.as_ref().zip(now.tree.as_ref()).is_some_and(|(old, new)| old.facts.id == new.facts.id);
        self.mark_seen(&if stays { Look { time: now.time, ..seen } } else { now.clone() });
        if lines.is_empty() {
            return text;
        }
        lines.push(text);
        lines.join("\n")
    }

    async fn scope(&self, element: &Element) -> Result<Vec<Arc<Node>>> {
        let node = self.find_in_latest(element).await?;
        let forest = self.read_element(node).await?;
        if forest.is_empty() {
            return Err(self.about(node, Kind::NotVisible.error("is hidden, so there is nothing to show")).await);
        }
        Ok(forest)
    }

    /// The siblings from `first` to `last`, with the text on either side.
    fn siblings(&self, first: NodeId, last: NodeId) -> Result<Vec<Arc<Node>>> {
        let index = self.index();
        let siblings = index.parent(first).map_or(&[][..], |parent| &parent.children);
        let place = |id| siblings.iter().position(|sibling| sibling.facts.id == id);
        let (start, end) = (place(first).zip(place(last)).filter(|(start, end)| start <= end))
            .ok_or_else(|| Kind::StaleRef.error("the folded lines have changed; take a new snapshot"))?;
        let is_text = |node: &&Arc<Node>| node.facts.id == 0;
        let (before, after) = (
            siblings[..start].iter().rev().take_while(is_text).count(),
            siblings[end + 1..].iter().take_while(is_text).count(),
        );
        Ok(siblings[start - before..=end + after].to_vec())
    }
}
