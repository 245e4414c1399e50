//! Scrolling.

use serde::Deserialize;

use super::aim::Purpose;
use super::tree::NodeId;
use super::{Element, Page};
use crate::engine::{Input, Point};
use crate::error::Result;

#[derive(Deserialize)]
struct Scrolled {
    moved: Point,
    position: Point,
    limit: Point,
}

impl Page {
    pub async fn on_screen(&self, nodes: &[NodeId]) -> Result<Vec<bool>> {
        let mut visible = vec![false; nodes.len()];
        for document in self.documents() {
            let frames = self.frames_around(document)?;
            let (places, ids): (Vec<usize>, Vec<NodeId>) =
                nodes.iter().enumerate().filter(|(_, id)| super::runtime::document_id(**id) == document).unzip();
            let mut shown = !ids.is_empty();
            for frame in frames {
                shown = shown && self.ask::<[bool; 1]>(frame, "onScreen", [[frame]]).await? == [true];
            }
            if shown {
                let answers: Vec<bool> = self.ask(document, "onScreen", [ids]).await?;
                places.into_iter().zip(answers).for_each(|(place, answer)| visible[place] = answer);
            }
        }
        Ok(visible)
    }

    pub async fn scroll_into_view(&self, element: &Element) -> Result<()> {
        let attempt = |node| async move {
            self.ask_about::<()>(node, "reveal", [node]).await?;
            self.claim(node, format!("scrolled {} into view", self.describe(node).await?));
            Ok(())
        };
        self.with_element(element, attempt).await
    }

    /// Scrolls the element, what it is in, or else the page.
    pub async fn scroll_by(&self, element: Option<&Element>, by: Point) -> Result<()> {
        match element {
            Some(element) => {
                self.with_element(element, |node| async move {
                    self.scroll_node(node, self.describe(node).await?, by).await
                })
                .await
            }
            None => self.scroll_node(self.root().await?, "the page".into(), by).await,
        }
    }

    async fn scroll_node(&self, node: NodeId, description: String, by: Point) -> Result<()> {
        let is_frame = self.index().node(node).is_some_and(|node| node.facts.is_frame());
        let node = if is_frame { self.document_within(node).await?.id } else { node };
        let Some(Scrolled { moved, position, limit }) = self.ask_about(node, "scroll", (node, by.x, by.y)).await?
        else {
            // Maps, canvases and some lists move their content themselves.
            let aim = self.aim(node, Purpose::Hover).await?;
            self.claim(node, format!("{description} has nothing to scroll; turned the wheel over it"));
            return self
                .send_pointer(&aim, &[], [Input::Wheel { in_frame: aim.in_frame, in_tab: aim.in_tab, by }])
                .await;
        };
        let axes = [("x", by.x, position.x, limit.x), ("y", by.y, position.y, limit.y)];
        let places: Vec<_> = axes
            .iter()
            .filter(|axis| axis.1 != 0.0)
            .map(|(axis, _, at, of)| format!("{axis}={at:.0} of {of:.0}"))
            .collect();
        let places = places.join(", ");
        let claim = match moved == Point::default() {
            true => format!("{description} cannot scroll further: it is at {places}"),
            false => format!("scrolled {description} to {places}"),
        };
        self.claim(node, claim);
        Ok(())
    }
}
