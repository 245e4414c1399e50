//! Pictures of the viewport, the page or one element.

use super::Page;
use super::runtime::NO_ARGUMENTS;
use super::tree::NodeId;
use crate::engine::{ImageFormat, Point, Rect, Shot};
use crate::error::{Kind, Result, fail};

/// Firefox refuses a taller picture, and JPEG cannot hold one.
const MAX_SIDE_PIXELS: f64 = 65_000.0;

#[derive(Debug, Clone, Copy)]
pub struct ShotOptions {
    pub format: ImageFormat,
    pub quality: u8,
    pub full_page: bool,
    pub element: Option<NodeId>,
}

impl Default for ShotOptions {
    fn default() -> Self {
        Self { format: ImageFormat::Png, quality: 80, full_page: false, element: None }
    }
}

/// Both in document coordinates.
#[derive(serde::Deserialize)]
struct Metrics {
    viewport: Rect,
    document: Rect,
}

impl Page {
    pub async fn screenshot(&self, options: ShotOptions) -> Result<Vec<u8>> {
        let clip = self.clip(options).await?;
        if let Some(Rect { width, height, .. }) = clip.filter(|clip| clip.width.max(clip.height) > MAX_SIDE_PIXELS) {
            fail!(
                TooLarge,
                "{width:.0}x{height:.0} px is over the {MAX_SIDE_PIXELS} px that a side may have; take the viewport or an element"
            );
        }
        let shot = Shot { format: options.format, quality: options.quality, clip };
        let image = self.guard(self.engine().screenshot(&self.tab.id, shot)).await?;
        if image.is_empty() {
            fail!(TooLarge, "the browser could not make an image of this size; take the viewport or an element");
        }
        Ok(image)
    }

    /// What a screenshot with these options shows, in CSS pixels from its top left: its size, and the ref and box of
    /// each element that can be acted on.
    pub async fn marks(&self, options: ShotOptions) -> Result<(Rect, Vec<(super::Ref, Rect)>)> {
        let tree = self.tree().await?;
        let clip = self.clip(options).await?;
        let viewport = self.metrics().await?.viewport;
        let area = clip.unwrap_or(viewport);
        let mut marks = Vec::new();
        for document in self.documents() {
            let actionable = tree.walk().map(|(_, node)| &node.facts).filter(|facts| facts.actionable);
            let nodes: Vec<_> =
                actionable.map(|facts| facts.id).filter(|&id| super::runtime::document_id(id) == document).collect();
            for (node, found) in nodes.iter().zip(self.boxes_in_tab(document, &nodes).await?) {
                let Some(found) = found else { continue };
                let (x, y) = (found.x + viewport.x - area.x, found.y + viewport.y - area.y);
                if x < area.width && y < area.height && x + found.width > 0.0 && y + found.height > 0.0 {
                    marks.push((super::Ref(self.reference(*node)?), Rect { x, y, ..found }));
                }
            }
        }
        Ok((area, marks))
    }

    /// An element's box in the top viewport.
    pub(super) async fn box_in_tab(&self, node: NodeId) -> Result<Rect> {
        match self.boxes_in_tab(node, &[node]).await?.pop().flatten() {
            Some(found) => Ok(found),
            None => Err(self.about(node, Kind::NotVisible.error("has no size")).await),
        }
    }

    async fn boxes_in_tab(&self, within: NodeId, nodes: &[NodeId]) -> Result<Vec<Option<Rect>>> {
        let mut boxes: Vec<Option<Rect>> = self.ask(within, "boxes", [nodes]).await?;
        for frame in self.frames_around(within)? {
            let unit = [Point::default(), Point { x: 1.0, y: 1.0 }];
            let [origin, one]: [Point; 2] = self.ask(frame, "outOfFrame", (frame, unit)).await?;
            let (across, down) = (one.x - origin.x, one.y - origin.y);
            for Rect { x, y, width, height } in boxes.iter_mut().flatten() {
                (*x, *y, *width, *height) =
                    (origin.x + *x * across, origin.y + *y * down, *width * across, *height * down);
            }
        }
        Ok(boxes)
    }

    async fn clip(&self, options: ShotOptions) -> Result<Option<Rect>> {
        let Some(node) = options.element else {
            return Ok(if options.full_page { Some(self.metrics().await?.document) } else { None });
        };
        self.ask_about::<()>(node, "reveal", [node]).await?;
        self.ask::<()>(self.root().await?, "painted", NO_ARGUMENTS).await?;
        let (Rect { x, y, width, height }, viewport) = (self.box_in_tab(node).await?, self.metrics().await?.viewport);
        let (x, y) = ((x + viewport.x).round().max(0.0), (y + viewport.y).round().max(0.0));
        Ok(Some(Rect { x, y, width: width.round().max(1.0), height: height.round().max(1.0) }))
    }

    async fn metrics(&self) -> Result<Metrics> {
        self.ask(self.root().await?, "metrics", NO_ARGUMENTS).await
    }
}
