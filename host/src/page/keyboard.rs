//! Keys, and text that is read back after it is written. How text is written is the `text-input` arm's business.

use serde::Deserialize;

use super::aim::Purpose;
use super::runtime::{NO_ARGUMENTS, document_id};
use super::text::{clip, quote};
use super::tree::NodeId;
use super::{Element, Page, Strategy};
use crate::engine::{Chord, Input, Key, Modifier};
use crate::error::{Kind, Result, fail};

/// Characters sent at a time. A call that is cancelled stops between two batches, with no key held.
const KEYS_PER_BATCH: usize = 40;
const MAX_SHOWN_CHARS: usize = 100;

#[derive(Clone, Copy, Deserialize)]
struct Field {
    id: NodeId,
    password: bool,
}

impl Page {
    pub async fn press_key(&self, chord: &str) -> Result<()> {
        let steps = chord.parse::<Chord>()?.steps();
        let focus = self.focused().await?;
        let place =
            if focus == document_id(focus) { String::new() } else { format!(" on {}", self.describe(focus).await?) };
        self.claim(focus, format!("pressed {}{place}", super::text::inert(chord)));
        self.send_keys(focus, &steps).await
    }

    /// Replaces the content of a field, or of the focused one.
    pub async fn type_text(&self, element: Option<&Element>, text: &str, how: Strategy, submit: bool) -> Result<()> {
        let focus;
        let element = match element {
            Some(element) => element,
            None => {
                let node = self.focused().await?;
                if node == document_id(node) {
                    fail!(NotEditable, "no field has the focus; name one by ref or selector");
                }
                focus = Element::Ref(super::Ref(self.reference(node)?));
                &focus
            }
        };
        let (field, description) = self.with_element(element, |node| self.write(node, text, how)).await?;
        let mut claim = format!("{} {description}", if how == Strategy::Keys { "typed into" } else { "filled" });
        self.claim(field.id, claim.clone());

        let read = async |node| self.arms.read_text(self, self.ask::<Field>(node, "field", [node]).await?.id).await;
        let shown = |text: &str| match field.password {
            true => format!("{} characters", text.chars().count()),
            false => quote(&clip(&self.secrets().mask(text), MAX_SHOWN_CHARS)),
        };
        match self.read_back(element, read).await? {
            None if submit => {
                fail!(Unconfirmed, "the field left the page before it could be read back, so Enter was not pressed")
            }
            None => claim += "; it left the page before it could be read back",
            Some(actual) if actual == text.replace("\r\n", "\n") => {}
            Some(actual) => {
                let difference = format!("wanted {}, and it holds {}", shown(text), shown(&actual));
                // A row of one-character boxes passes the focus along as it fills.
                let moved_on = how == Strategy::Keys
                    && text.starts_with(&actual)
                    && !actual.is_empty()
                    && self.focused().await? != field.id;
                if !moved_on && (field.password || !is_only_formatted(text, &actual)) {
                    let unsent = if submit { "; Enter was not pressed" } else { "" };
                    return Err(Kind::ValueMismatch.error(format!("{difference}{unsent}")));
                }
                claim += &format!("; {difference}{}", if moved_on { ", and the focus moved on" } else { "" });
            }
        }
        if submit {
            self.claim(field.id, claim + ", then pressed Enter");
            return self.send_keys(field.id, &Key::typing('\n').stroke()).await;
        }
        self.reword_claim(claim);
        Ok(())
    }

    pub async fn press(&self, within: NodeId, chord: &str) -> Result<()> {
        self.send_keys(within, &chord.parse::<Chord>()?.steps()).await
    }

    pub async fn type_keys(&self, within: NodeId, text: &str) -> Result<()> {
        // WebDriver would take these private-use characters for Enter, Delete and the like.
        if text.contains(|c| ('\u{e000}'..='\u{e05d}').contains(&c)) {
            fail!(InvalidArgument, "cannot take U+E000 to U+E05D key by key; leave out press_sequentially");
        }
        let stroke = |character: &char| {
            let shift = character.is_ascii_uppercase().then_some(Modifier::Shift);
            Modifier::hold(shift.as_slice(), Key::typing(*character).stroke())
        };
        let characters: Vec<_> = text.replace("\r\n", "\n").chars().collect();
        for batch in characters.chunks(KEYS_PER_BATCH) {
            self.send_keys(within, &batch.iter().flat_map(stroke).collect::<Vec<_>>()).await?;
        }
        Ok(())
    }

    pub async fn insert_text(&self, within: NodeId, text: &str) -> Result<()> {
        self.guard(self.engine().insert_text(&self.frame_id(within)?, text)).await
    }

    async fn write(&self, node: NodeId, text: &str, how: Strategy) -> Result<(Field, String)> {
        let is_frame = self.index().node(node).is_some_and(|node| node.facts.is_frame());
        let node = if is_frame { self.document_within(node).await?.id } else { node };
        let field: Field = self.ask(node, "field", [node]).await?;
        self.aim(field.id, Purpose::Keys).await?;
        let description = self.describe(field.id).await?;
        if field.password {
            self.secrets().add_password(text);
        }
        match self.arms.write_text(self, field.id, text, how).await {
            Ok(()) => Ok((field, description)),
            Err(error) => Err(self.about(field.id, error).await),
        }
    }

    async fn send_keys(&self, within: NodeId, steps: &[Input]) -> Result<()> {
        self.guard(self.engine().input(&self.frame_id(within)?, steps)).await
    }

    /// The element that gets keys, or the document if none does.
    async fn focused(&self) -> Result<NodeId> {
        #[derive(Deserialize)]
        struct Focused {
            id: NodeId,
            frame: bool,
        }
        let mut document = self.root().await?;
        loop {
            match self.ask(document, "focused", NO_ARGUMENTS).await? {
                Focused { id, frame: true } => document = self.document_within(id).await?.id,
                Focused { id, frame: false } => return Ok(id),
            }
        }
    }
}

/// Whether a mask only dressed the text up: it changed case or spacing, or added punctuation other than a decimal point.
fn is_only_formatted(wanted: &str, actual: &str) -> bool {
    let bare = |text: &str| text.to_lowercase().split_whitespace().collect::<String>();
    let wanted = bare(wanted);
    let mut missing = wanted.chars().peekable();
    let fits = |c: char| missing.next_if_eq(&c).is_some() || !(c.is_alphanumeric() || ".,".contains(c));
    let sign_added = actual.starts_with('-') && !wanted.starts_with('-');
    bare(actual).chars().all(fits) && missing.next().is_none() && !sign_added
}

#[cfg(test)]
mod tests {
    use super::is_only_formatted;

    #[test]
    fn a_mask_may_dress_a_value_but_not_change_it() {
        for (wanted, actual) in [("5551234567", "(555) 123-4567"), ("ab12 3cd", "AB123CD"), (" x ", "x")] {
            assert!(is_only_formatted(wanted, actual), "{actual}");
        }
        for (wanted, actual) in
            [("1234", "12.34"), ("-5", "5"), ("5", "-5"), ("1.5", "15"), ("abcdef", "abc"), ("a", "")]
        {
            assert!(!is_only_formatted(wanted, actual), "{actual}");
        }
    }
}
