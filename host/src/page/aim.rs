//! Finding where the pointer reaches an element, through all the frames around it.

use serde::Deserialize;
use serde_json::json;

use super::Page;
use super::runtime::NO_ARGUMENTS;
use super::tree::NodeId;
use crate::engine::{FrameId, Input, Point};
use crate::error::{Error, Kind, Result};

/// A place at which pointer input reaches a node.
#[derive(Debug, Clone)]
pub(super) struct Aim {
    pub node: NodeId,
    pub frame: FrameId,
    pub in_frame: Point,
    pub in_tab: Point,
}

/// What the element has to allow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Hover,
    Press,
    Keys,
}

#[derive(Deserialize)]
struct Points {
    points: Vec<Option<Point>>,
    scrolled: bool,
    obstacle: Vec<NodeId>,
}

impl Aim {
    pub fn approach(&self, dragging: bool) -> Input {
        Input::Move { in_frame: self.in_frame, in_tab: self.in_tab, dragging }
    }

    pub fn shifted(&self, dx: f64, dy: f64) -> Self {
        let shift = |point: Point| Point { x: (point.x + dx).max(0.0), y: (point.y + dy).max(0.0) };
        Self { in_frame: shift(self.in_frame), in_tab: shift(self.in_tab), ..self.clone() }
    }
}

impl Page {
    /// Scrolls as needed. Fails with `Covered`, `NotVisible` or `Disabled` where a person could not reach it either.
    pub(super) async fn aim(&self, node: NodeId, purpose: Purpose) -> Result<Aim> {
        let (aim, scrolled) = self.aim_once(node, purpose).await?;
        if !scrolled {
            return Ok(aim);
        }
        // Scroll handlers move things, and the browser routes input to frames by what it last painted.
        self.ask::<()>(self.root().await?, "painted", NO_ARGUMENTS).await?;
        Ok(self.aim_once(node, purpose).await?.0)
    }

    /// Whatever is at a point of the viewport.
    pub(super) async fn aim_at(&self, in_tab: Point) -> Result<Aim> {
        #[derive(Deserialize)]
        struct Pointed {
            id: NodeId,
            inner: Option<Point>,
        }
        let (mut document, mut in_frame) = (self.document_in(&self.tab.id).await?, in_tab);
        loop {
            let Pointed { id, inner } = self.ask(document.id, "pointed", [in_frame]).await?;
            let Some(inner) = inner else {
                return Ok(Aim { node: id, frame: document.frame.clone(), in_frame, in_tab });
            };
            (document, in_frame) = (self.document_within(id).await?, inner);
        }
    }

    async fn aim_once(&self, node: NodeId, purpose: Purpose) -> Result<(Aim, bool)> {
        let frames = self.frames_around(node)?;
        let needs = json!({"enabled": purpose != Purpose::Hover, "keyboard": purpose == Purpose::Keys, "every": !frames.is_empty()});
        let mut found: Points = self.ask_about(node, "aim", (node, needs)).await?;
        let mut scrolled = found.scrolled;
        // Each point in the element's own frame, and in the frame reached so far.
        let mut points: Vec<_> = found.points.iter().flatten().map(|&point| (point, point)).collect();
        for frame in frames {
            if points.is_empty() {
                break;
            }
            let inner: Vec<_> = points.iter().map(|(_, point)| point).collect();
            found = match self.ask(frame, "aimThrough", (frame, inner)).await {
                Err(error) => return Err(self.about(node, error).await),
                Ok(found) => found,
            };
            scrolled |= found.scrolled;
            points = points.iter().zip(&found.points).filter_map(|(&(own, _), &outer)| Some((own, outer?))).collect();
        }
        match points.first() {
            Some(&(in_frame, in_tab)) => Ok((Aim { node, frame: self.frame_id(node)?, in_frame, in_tab }, scrolled)),
            None => Err(self.covered(node, &found.obstacle).await?),
        }
    }

    /// `layers` are the covering element and its ancestors, innermost first.
    async fn covered(&self, node: NodeId, layers: &[NodeId]) -> Result<Error> {
        let index = self.index();
        let is_dialog = |facts: &super::tree::Facts| facts.role.ends_with("dialog");
        let shown = || layers.iter().rev().filter_map(|&layer| index.node(layer));
        let has_text = |node: &super::tree::Node| node.walk().any(|(_, node)| !node.facts.name.is_empty());
        // A backdrop says nothing; the dialog that it belongs to does.
        let dialog_within =
            shown().flat_map(|layer| layer.walk()).map(|(_, node)| &node.facts).find(|facts| is_dialog(facts));
        let any_dialog = || index.nodes().map(|node| &node.facts).filter(|facts| is_dialog(facts)).last();
        let telling = shown().find(|layer| has_text(layer)).map(|layer| &layer.facts);
        let obstacle = dialog_within.or(telling).or_else(any_dialog).map(|facts| facts.id).or(layers.last().copied());
        let (element, obstacle) = (self.describe(node).await?, self.describe(obstacle.unwrap_or(node)).await?);
        Ok(Kind::Covered.error(format!("{element} is under {obstacle}; close that first")))
    }
}
