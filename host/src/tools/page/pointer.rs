//! Actions of the pointer.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Acting, ElementChoice, act, element};
use crate::engine::{Button, Modifier, Point};
use crate::error::{Kind, Result, fail};
use crate::page::{self, Spot};
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};

/// Click an element, once a person could. Replies with what that caused, so no snapshot is needed after it.
#[derive(Deserialize, JsonSchema)]
pub struct Click {
    #[serde(flatten)]
    element: ElementChoice,
    button: Option<Button>,
    /// 2 for a double click
    count: Option<u8>,
    #[serde(default)]
    modifiers: Vec<Modifier>,
    /// Click only if needed to reach this state
    checked: Option<bool>,
    /// With y: a point in the viewport, or in the element
    x: Option<f64>,
    y: Option<f64>,
    #[serde(flatten)]
    acting: Acting,
}

impl Definition for Click {
    const NAME: &str = "browser_click";
    const DEFAULTS: &str = r#"{"button": "left", "count": 1, "modifiers": []}"#;
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["element"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let element = self.element.optional()?;
        let spot = match (element.clone(), self.x, self.y) {
            (Some(element), None, None) => Spot::Element(element),
            (Some(element), Some(x), Some(y)) => Spot::Within(element, Point { x, y }),
            (None, Some(x), Some(y)) => Spot::Point(Point { x, y }),
            (None, None, None) => fail!(InvalidArgument, "name the element by ref or selector, or give x and y"),
            _ => fail!(InvalidArgument, "x and y go together"),
        };
        let count = self.count.unwrap_or(1);
        if !(1..=3).contains(&count) {
            fail!(InvalidArgument, "count is 1, 2 or 3");
        }
        let click = page::Click {
            button: self.button.unwrap_or_default(),
            count,
            modifiers: self.modifiers,
            checked: self.checked,
        };
        let (page, expect) = self.acting.prepare(call, &[element.as_ref()]).await?;
        act(&page, expect, page.click(&spot, &click)).await
    }
}

/// Move the pointer over an element, e.g. to open a menu.
#[derive(Deserialize, JsonSchema)]
pub struct Hover {
    #[serde(flatten)]
    element: ElementChoice,
    #[serde(flatten)]
    acting: Acting,
}

impl Definition for Hover {
    const NAME: &str = "browser_hover";
    const EFFECT: Effect = Effect::Additive;
    const POSITIONALS: &[&str] = &["element"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let element = self.element.required()?;
        let (page, expect) = self.acting.prepare(call, &[Some(&element)]).await?;
        act(&page, expect, page.hover(&element)).await
    }
}

/// Drag one element onto another.
#[derive(Deserialize, JsonSchema)]
pub struct Drag {
    source_ref: Option<String>,
    source_selector: Option<String>,
    target_ref: Option<String>,
    target_selector: Option<String>,
    #[serde(flatten)]
    acting: Acting,
}

impl Definition for Drag {
    const NAME: &str = "browser_drag";
    const EFFECT: Effect = Effect::Destructive;
    const POSITIONALS: &[&str] = &["source", "target"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let end = |reference: &Option<String>, selector: &Option<String>, prefix| {
            element(reference.as_deref(), selector.as_deref(), prefix)?
                .ok_or_else(|| Kind::InvalidArgument.error(format!("give {prefix}ref or {prefix}selector")))
        };
        let source = end(&self.source_ref, &self.source_selector, "source_")?;
        let target = end(&self.target_ref, &self.target_selector, "target_")?;
        let (page, expect) = self.acting.prepare(call, &[Some(&source), Some(&target)]).await?;
        act(&page, expect, page.drag(&source, &target)).await
    }
}

/// Scroll an element, else the page, by pixels. Without dx and dy, bring the element into view.
#[derive(Deserialize, JsonSchema)]
pub struct Scroll {
    #[serde(flatten)]
    element: ElementChoice,
    dx: Option<f64>,
    dy: Option<f64>,
    #[serde(flatten)]
    acting: Acting,
}

impl Definition for Scroll {
    const NAME: &str = "browser_scroll";
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["element"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let element = self.element.optional()?;
        let by = Point { x: self.dx.unwrap_or_default(), y: self.dy.unwrap_or_default() };
        let (page, expect) = self.acting.prepare(call, &[element.as_ref()]).await?;
        match &element {
            element if by != Point::default() => act(&page, expect, page.scroll_by(element.as_ref(), by)).await,
            Some(element) => act(&page, expect, page.scroll_into_view(element)).await,
            None => fail!(InvalidArgument, "give dx or dy, or an element to bring into view"),
        }
    }
}
