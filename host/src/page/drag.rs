//! Drags, both the HTML5 kind and the kind that a page builds from pointer events.

use std::sync::Arc;

use serde::Deserialize;

use super::aim::{Aim, Purpose};
use super::runtime::{NO_ARGUMENTS, document_id};
use super::tree::NodeId;
use super::{Element, Page, Tab};
use crate::engine::{Button, Input, Point};
use crate::error::{Result, fail};

/// Far enough for browsers and libraries to take a press for a drag.
const PICK_UP_PIXELS: f64 = 12.0;
const STEPS: u8 = 5;

#[derive(Default, Deserialize)]
struct Outcome {
    started: bool,
    dropped: bool,
}

impl Page {
    pub async fn drag(&self, source: &Element, target: &Element) -> Result<()> {
        let onto = self.with_element(target, |node| self.aim(node, Purpose::Hover)).await?.node;
        let from = self.with_element(source, |node| self.aim(node, Purpose::Press)).await?;
        let (dragged, destination) = (self.describe(from.node).await?, self.describe(onto).await?);
        for node in [from.node, onto] {
            self.ask::<Outcome>(node, "takeDragOutcome", NO_ARGUMENTS).await?;
        }

        let data: Option<Vec<(String, String)>> = match self.engine().drags_natively() {
            true => None,
            false => self.ask(from.node, "dragStart", [from.in_frame]).await?,
        };
        let claim = || self.claim(from.node, format!("dragged {dragged} onto {destination}"));
        match data {
            Some(data) => self.dispatch_drag(&from, onto, data, claim).await?,
            None => self.pointer_drag(&from, onto, claim).await?,
        }

        self.settle().await?;
        let outcome = async |node| self.ask::<Outcome>(node, "takeDragOutcome", NO_ARGUMENTS).await.unwrap_or_default();
        let at_source = outcome(from.node).await;
        let dropped = at_source.dropped || document_id(from.node) != document_id(onto) && outcome(onto).await.dropped;
        if at_source.started && !dropped {
            fail!(Unconfirmed, "{destination} did not accept the drop");
        }
        Ok(())
    }

    async fn dispatch_drag(
        &self,
        from: &Aim,
        onto: NodeId,
        data: Vec<(String, String)>,
        claim: impl Fn(),
    ) -> Result<()> {
        let dropping = async {
            let to = self.aim(onto, Purpose::Hover).await?;
            claim();
            self.ask::<()>(onto, "dragDrop", (to.in_frame, data)).await
        };
        let dropped = dropping.await;
        dropped.and(self.ask(from.node, "dragEnd", [from.in_frame]).await)
    }

    async fn pointer_drag(&self, from: &Aim, onto: NodeId, claim: impl Fn()) -> Result<()> {
        let mut to = self.aim(onto, Purpose::Hover).await?;
        // Aiming at the target may have scrolled the source away.
        let from = self.aim(from.node, Purpose::Press).await?;
        let mut button = HeldButton { tab: self.tab.clone(), at: Some(from.clone()) };
        self.send_pointer(&from, &[], [Input::Down { in_tab: from.in_tab, button: Button::Left, count: 1 }]).await?;
        let toward = |start: f64, end: f64| (end - start).clamp(-PICK_UP_PIXELS, PICK_UP_PIXELS);
        let picked_up = from.shifted(toward(from.in_tab.x, to.in_tab.x), toward(from.in_tab.y, to.in_tab.y));
        self.drag_to(&from, &picked_up).await?;

        // What is being dragged may now cover the target; then the place found before still holds.
        to = self.aim(onto, Purpose::Hover).await.unwrap_or(to);
        button.at = Some(to.clone());
        self.drag_to(&picked_up, &to).await?;
        claim();
        let release = [to.approach(true), Input::Up { in_tab: to.in_tab, button: Button::Left, count: 1 }];
        button.at = None;
        self.tab.state().pointer = Some(to.in_tab);
        self.guard(self.engine().input(&to.frame, &release)).await
    }

    /// Moves in steps, and lets the page draw: libraries act on a move in the next frame.
    async fn drag_to(&self, from: &Aim, to: &Aim) -> Result<()> {
        let Point { x, y } = from.in_tab;
        for step in (0..STEPS).rev() {
            let left = if from.frame == to.frame { f64::from(step) / f64::from(STEPS) } else { 0.0 };
            let at = to.shifted((x - to.in_tab.x) * left, (y - to.in_tab.y) * left);
            self.guard(self.engine().input(&to.frame, &[at.approach(true)])).await?;
        }
        self.ask(self.root().await?, "painted", NO_ARGUMENTS).await
    }
}

/// Lets go of the button if the drag fails or is cancelled.
struct HeldButton {
    tab: Arc<Tab>,
    at: Option<Aim>,
}

impl Drop for HeldButton {
    fn drop(&mut self) {
        let Some(Aim { frame, in_tab, .. }) = self.at.take() else { return };
        let tab = self.tab.clone();
        tokio::spawn(async move {
            tab.browser().engine().input(&frame, &[Input::Up { in_tab, button: Button::Left, count: 1 }]).await
        });
    }
}
