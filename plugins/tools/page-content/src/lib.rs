//! A page's text and its HTML.

use browser_control_plugin::{Effect, NodeId, Reply, Result, Tool, ToolSet, export_tools, page, script};
use schemars::JsonSchema;
use serde::Deserialize;

export_tools!(GetPageText, GetHtml);

/// Keeps a reply within the host's limit, at four bytes for a character.
const MOST_CHARS: usize = 2_000_000;

/// Read the page as text, main content first, with headings and lists. No refs.
#[derive(Deserialize, JsonSchema)]
struct GetPageText {
    /// Only this element (a selector or ref)
    selector: Option<String>,
    #[serde(default = "default_max_chars")]
    max_chars: usize,
}

/// Get the live DOM as HTML, with shadow roots. Passwords are masked.
#[derive(Deserialize, JsonSchema)]
struct GetHtml {
    /// Only what is in this element (a selector or ref)
    selector: Option<String>,
    #[serde(default = "default_max_chars")]
    max_chars: usize,
}

fn default_max_chars() -> usize {
    20_000
}

/// The start of some content, and the length of all of it.
#[derive(Default, Deserialize)]
struct Excerpt<T> {
    start: T,
    length: usize,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Frame(NodeId),
}

impl Tool for GetPageText {
    const NAME: &str = "get_page_text";
    const EFFECT: Effect = Effect::ReadOnly;
    const POSITIONALS: &[&str] = &["selector"];
    const SET: ToolSet = ToolSet::Core;

    fn run(self) -> Result<Reply> {
        let max_chars = self.max_chars.min(MOST_CHARS);
        let mut reader = TextReader { max_chars, text: Excerpt::default() };
        reader.read(scope(self.selector)?, true)?;
        let Excerpt { start, length } = &mut reader.text;
        if start.trim().is_empty() && *length <= max_chars {
            return Ok(Reply::text("(no visible text)"));
        }
        Ok(Reply::text(cut(start, *length, max_chars).trim_end()))
    }
}

impl Tool for GetHtml {
    const NAME: &str = "get_html";
    const EFFECT: Effect = Effect::ReadOnly;
    const POSITIONALS: &[&str] = &["selector"];

    fn run(self) -> Result<Reply> {
        let (scope, max_chars) = (scope(self.selector)?, self.max_chars.min(MOST_CHARS));
        let html: Excerpt<String> = script::call_json(scope, include_str!("html.js"), "read", (scope, max_chars))?;
        Ok(Reply::text(cut(&html.start, html.length, max_chars)))
    }
}

fn scope(selector: Option<String>) -> Result<NodeId> {
    selector.map_or_else(page::root, |selector| page::locate(&selector))
}

struct TextReader {
    max_chars: usize,
    text: Excerpt<String>,
}

impl TextReader {
    fn read(&mut self, scope: NodeId, titled: bool) -> Result<()> {
        let room = self.max_chars.saturating_sub(self.text.length);
        let own: Excerpt<Vec<Part>> = script::call_json(scope, include_str!("text.js"), "read", (scope, room, titled))?;
        let mut unsent = own.length;
        for part in own.start {
            match part {
                Part::Text(text) => unsent = unsent.saturating_sub(self.push(&text)),
                Part::Frame(frame) => {
                    if let Err(failure) = page::document_in(frame).and_then(|document| self.read(document, false)) {
                        self.push(&format!("(a frame could not be read: {})\n", failure.kind));
                    }
                }
            }
        }
        self.text.length += unsent;
        Ok(())
    }

    /// Gives the number of characters.
    fn push(&mut self, text: &str) -> usize {
        let length = text.chars().count();
        self.text.start.push_str(text);
        self.text.length += length;
        length
    }
}

/// Keeps `max_chars` of content that has `length` characters in all, and says what is missing.
fn cut(start: &str, length: usize, max_chars: usize) -> String {
    if length <= max_chars {
        return start.into();
    }
    let kept = &start[..start.char_indices().nth(max_chars).map_or(start.len(), |(at, _)| at)];
    // At the end of a line, unless that loses much.
    let kept = kept.rfind('\n').filter(|&end| end > kept.len() * 3 / 4).map_or(kept, |end| &kept[..end]);
    format!("{kept}\n… {} more characters; raise max_chars or give a selector", length - kept.chars().count())
}

#[cfg(test)]
mod tests {
    use super::cut;

    #[test]
    fn a_cut_counts_characters_and_prefers_the_end_of_a_line() {
        assert_eq!(cut("äöü", 3, 3), "äöü");
        assert_eq!(cut("äöü", 9, 2), "äö\n… 7 more characters; raise max_chars or give a selector");
        assert!(cut("0123456789\nab", 20, 12).starts_with("0123456789\n… 10 more"));
    }
}
