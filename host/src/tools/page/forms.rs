//! Actions of the keyboard, and choosing from lists.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Acting, ElementChoice, act};
use crate::engine::Chord;
use crate::error::{Result, fail};
use crate::page::Strategy;
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_KEYED_CHARS: usize = 10_000;

/// Replace the text of a field or editor (default: the focused one) and check that it took. Dates are ISO.
#[derive(Deserialize, JsonSchema)]
pub struct Type {
    #[serde(flatten)]
    element: ElementChoice,
    text: String,
    /// Key by key, for fields that listen to keys
    #[serde(default)]
    press_sequentially: bool,
    /// Then press Enter
    #[serde(default)]
    submit: bool,
    #[serde(flatten)]
    acting: Acting,
}

impl Definition for Type {
    const NAME: &str = "browser_type";
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["element", "text"];

    async fn run(self, call: &Call) -> Result<Reply> {
        if self.text.len() > MAX_TEXT_BYTES || self.press_sequentially && self.text.chars().count() > MAX_KEYED_CHARS {
            fail!(
                TooLarge,
                "text may have {MAX_TEXT_BYTES} bytes, or {MAX_KEYED_CHARS} characters with press_sequentially"
            );
        }
        let element = self.element.optional()?;
        let (page, expect) = self.acting.prepare(call, &[element.as_ref()]).await?;
        if call.secret {
            page.secrets().add(&self.text);
        }
        let how = if self.press_sequentially { Strategy::Keys } else { Strategy::Fill };
        act(&page, expect, page.type_text(element.as_ref(), &self.text, how, self.submit)).await
    }
}

/// Press a key or chord at the focus: Enter, ArrowDown, Control+A.
#[derive(Deserialize, JsonSchema)]
pub struct PressKey {
    key: String,
    #[serde(flatten)]
    acting: Acting,
}

impl Definition for PressKey {
    const NAME: &str = "browser_press_key";
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["key"];

    async fn run(self, call: &Call) -> Result<Reply> {
        // Refused before a browser is started for it.
        self.key.parse::<Chord>()?;
        let (page, expect) = self.acting.prepare(call, &[]).await?;
        act(&page, expect, page.press_key(&self.key)).await
    }
}

/// Choose options of a select or listbox, by label or value.
#[derive(Deserialize, JsonSchema)]
pub struct SelectOption {
    #[serde(flatten)]
    element: ElementChoice,
    values: Vec<String>,
    #[serde(flatten)]
    acting: Acting,
}

impl Definition for SelectOption {
    const NAME: &str = "browser_select_option";
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::Core;
    const POSITIONALS: &[&str] = &["element", "values"];

    async fn run(self, call: &Call) -> Result<Reply> {
        let element = self.element.required()?;
        let (page, expect) = self.acting.prepare(call, &[Some(&element)]).await?;
        act(&page, expect, page.select_options(&element, &self.values)).await
    }
}
