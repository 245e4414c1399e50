//! Clicks and hovers.

use futures_util::future::try_join_all;
use serde::Deserialize;

use super::aim::{Aim, Purpose};
use super::runtime::NO_ARGUMENTS;
use super::tree::NodeId;
use super::{Element, Page};
use crate::engine::{Button, Input, Modifier, Point};
use crate::error::{Kind, Result, fail};

#[derive(Debug, Clone)]
pub struct Click {
    pub button: Button,
    pub count: u8,
    pub modifiers: Vec<Modifier>,
    /// The state that a checkbox is to end in; it is clicked only if needed.
    pub checked: Option<bool>,
}

impl Default for Click {
    fn default() -> Self {
        Self { button: Button::Left, count: 1, modifiers: Vec::new(), checked: None }
    }
}

#[derive(Debug, Clone)]
pub enum Spot {
    Element(Element),
    /// In the viewport.
    Point(Point),
    /// From the element's top left corner.
    Within(Element, Point),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Unseen,
    Hit,
    Missed,
}

impl Page {
    pub async fn click(&self, spot: &Spot, click: &Click) -> Result<()> {
        match (spot, click.checked) {
            (Spot::Element(element), Some(wanted)) => self.set_checked(element, wanted, click).await,
            (_, Some(_)) => fail!(InvalidArgument, "checked needs an element, and no x or y"),
            (Spot::Element(element), None) => self.with_element(element, |node| self.click_once(node, click)).await,
            (Spot::Point(point), None) => self.press_at(&self.aim_at(*point).await?, click).await,
            (Spot::Within(element, offset), None) => {
                self.with_element(element, |node| async move {
                    self.press_at(&self.aim_within(node, *offset).await?, click).await
                })
                .await
            }
        }
    }

    /// A plugin's click.
    pub async fn click_node(&self, node: NodeId) -> Result<()> {
        let (page, click) = (self.on(self.tab.clone()), Click::default());
        page.engine().focus(&page.tab.id).await?;
        page.retry(|| page.click_once(node, &click)).await
    }

    pub async fn hover(&self, element: &Element) -> Result<()> {
        let attempt = |node| async move {
            let (aim, description) = (self.aim(node, Purpose::Hover).await?, self.describe(node).await?);
            self.send_pointer(&aim, &[], []).await?;
            // What appears under the pointer may cover the element, but something must have come of the move.
            if !self.ask::<bool>(node, "isHovered", [node]).await? && self.aim(node, Purpose::Hover).await.is_ok() {
                fail!(NotVisible, "{description} keeps moving away from the pointer");
            }
            self.claim(node, format!("hovered over {description}"));
            Ok(())
        };
        self.with_element(element, attempt).await
    }

    pub(super) async fn click_once(&self, node: NodeId, click: &Click) -> Result<()> {
        // A native list opens outside the page, so its options cannot be pointed at.
        if self.index().node(node).is_none_or(|node| node.facts.role == "option")
            && self.choose_if_option(node, click).await?
        {
            return Ok(());
        }
        self.press_at(&self.aim(node, Purpose::Press).await?, click).await
    }

    /// Moves the pointer there, then sends `steps`.
    pub(super) async fn send_pointer(
        &self,
        aim: &Aim,
        modifiers: &[Modifier],
        steps: impl IntoIterator<Item = Input>,
    ) -> Result<()> {
        // Firefox takes two clicks for a double click unless the pointer moves between them.
        let stayed = self.tab.state().pointer.replace(aim.in_tab) == Some(aim.in_tab);
        let moves = stayed.then(|| aim.shifted(0.5, 0.0).approach(false)).into_iter().chain([aim.approach(false)]);
        self.guard(self.engine().input(&aim.frame, &Modifier::hold(modifiers, moves.chain(steps)))).await
    }

    async fn press_at(&self, aim: &Aim, click: &Click) -> Result<()> {
        let (node, in_tab, button) = (aim.node, aim.in_tab, click.button);
        let description = self.describe(node).await?;
        let guarded: Vec<_> = [node].into_iter().chain(self.frames_around(node)?).collect();
        try_join_all(guarded.iter().map(|&target| self.ask::<()>(target, "arm", [target]))).await?;

        self.claim(node, format!("{} {description}", click.verb()));
        let presses = (1..=click.count)
            .flat_map(|count| [Input::Down { in_tab, button, count }, Input::Up { in_tab, button, count }]);
        self.send_pointer(aim, &click.modifiers, presses).await?;

        // A miss is swallowed, so a click that began a navigation was a hit.
        let collecting =
            try_join_all(guarded.iter().map(|&target| self.ask::<Verdict>(target, "disarm", NO_ARGUMENTS)));
        let Some(verdicts) = self.unless_leaving(collecting).await? else { return Ok(()) };
        if verdicts.contains(&Verdict::Missed) {
            self.withdraw_claim();
            fail!(Covered, "{description} moved, or was covered, each time that the pointer arrived");
        }
        if verdicts[0] == Verdict::Unseen {
            let cause = match self.tab.state().handoff {
                Some(_) => "the browser may be asking whether to open another program, so use a new tab",
                None => "another frame, or a dialog of the browser's own, may have",
            };
            fail!(Unconfirmed, "the click was sent, but {description} did not get it; {cause}");
        }
        Ok(())
    }

    async fn aim_within(&self, node: NodeId, offset: Point) -> Result<Aim> {
        self.aim(node, Purpose::Press).await?;
        let corner = self.box_in_tab(node).await?;
        let aim = self.aim_at(Point { x: corner.x + offset.x, y: corner.y + offset.y }).await?;
        if !self.ask::<Vec<NodeId>>(aim.node, "ancestors", [aim.node]).await?.contains(&node) {
            let (element, other) = (self.describe(node).await?, self.describe(aim.node).await?);
            fail!(Covered, "that point is not on {element}, but on {other}");
        }
        Ok(Aim { node, ..aim })
    }

    async fn set_checked(&self, element: &Element, wanted: bool, click: &Click) -> Result<()> {
        let state = if wanted { "checked" } else { "unchecked" };
        let is_as_wanted =
            async |node| Ok(self.ask_about::<Option<bool>>(node, "isChecked", [node]).await? == Some(wanted));
        let attempt = |node| async move {
            let already: Result<bool> = is_as_wanted(node).await;
            if already? {
                self.claim(node, format!("{} was already {state}", self.describe(node).await?));
                return Ok(());
            }
            self.click_once(node, click).await
        };
        self.with_element(element, attempt).await?;
        match self.read_back(element, is_as_wanted).await? {
            Some(false) => Err(Kind::ValueMismatch.error(format!("it was clicked, but is still not {state}"))),
            _ => Ok(()),
        }
    }
}

impl Click {
    fn verb(&self) -> String {
        let count = ["", "double-", "triple-"].get(usize::from(self.count).saturating_sub(1)).unwrap_or(&"");
        let button = match self.button {
            Button::Left => "",
            Button::Middle => "middle-",
            Button::Right => "right-",
        };
        let modifiers: String = self.modifiers.iter().map(|modifier| format!("{modifier:?}-")).collect();
        format!("{modifiers}{count}{button}clicked")
    }
}
