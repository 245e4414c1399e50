//! The grammar of one line, and the quoting that keeps page text from forging another.

use std::borrow::Cow;
use std::fmt::Write;

use browser_control_plugin::Node;

/// What has gone needs only to be recognised.
const GONE_LIMIT: usize = 60;

#[derive(Clone)]
pub struct Line<'a> {
    pub node: &'a Node,
    pub role: &'a str,
    /// Empty where the lines below say the same.
    pub name: Cow<'a, str>,
    /// What follows the colon.
    pub text: Cow<'a, str>,
    /// `-` in a snapshot; `+` or `~` among changes.
    pub sign: char,
    /// Where it is, when the lines around it do not show that.
    pub place: Option<String>,
}

impl<'a> Line<'a> {
    pub fn element(node: &'a Node) -> Self {
        let (name, text) = (node.name.as_str().into(), "".into());
        Self { node, role: &node.role, name, text, sign: '-', place: None }
    }

    pub fn text(node: &'a Node, text: impl Into<Cow<'a, str>>) -> Self {
        Self { role: "text", name: "".into(), text: text.into(), ..Self::element(node) }
    }

    pub fn is_text(&self) -> bool {
        self.role == "text"
    }

    pub fn has_ref(&self) -> bool {
        self.node.actionable && !self.is_text()
    }

    /// Whether it is there only to group the lines below it.
    pub fn is_bare(&self) -> bool {
        self.label().is_empty() && !self.has_ref() && self.states().next().is_none()
    }

    /// The words that a person would know it by.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.text } else { &self.name }
    }

    pub fn states(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let all = if self.is_text() { &[] } else { self.node.attributes.as_slice() };
        // The value of a closed list already says which option is selected.
        let in_closed_list = self.role == "option" && !self.node.actionable;
        let all = all.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        all.filter(move |&state| is_printed(state) && !(in_closed_list && state.0 == "selected"))
    }

    /// `limit` is the most characters of any one name, value or text that are printed.
    pub fn write(&self, out: &mut String, indent: usize, reference: Option<u64>, limit: usize) {
        start_line(out, self.sign, indent);
        out.push_str(self.role);
        if !self.name.is_empty() {
            out.push(' ');
            quote(out, &cut(&self.name, limit));
        }
        if let Some(number) = reference {
            let _ = write!(out, " [ref=e{number}]");
        }
        let (mut message, mut text) = ("", &*self.text);
        for (key, value) in self.states() {
            match key {
                "secret" => out.push_str(" [value=hidden]"),
                "value" if text.is_empty() && is_block(value) => text = value,
                "invalid" => {
                    out.push_str(" [invalid]");
                    message = value;
                }
                _ => write_state(out, key, &cut(value, limit)),
            }
        }
        if let Some(place) = &self.place {
            let _ = write!(out, " [in {place}]");
        }
        if !message.is_empty() {
            out.push(' ');
            quote(out, &cut(message, limit));
        }
        if is_block(text) {
            out.push(':');
            for row in cut(text, limit).split('\n') {
                out.push('\n');
                out.extend(std::iter::repeat_n("  ", indent + 1));
                out.push_str(if row.is_empty() { "|" } else { "| " });
                out.push_str(row);
            }
        } else if !text.is_empty() {
            out.push_str(": ");
            out.push_str(&plain_or_quoted(&cut(text, limit)));
        }
        out.push('\n');
    }

    /// The line of something that has left the page, with the number of lines that were under it.
    pub fn write_gone(&self, out: &mut String, inside: usize) {
        out.push_str("- ");
        out.push_str(self.role);
        if !self.name.is_empty() {
            out.push(' ');
            quote(out, &clip(&self.name, GONE_LIMIT));
        }
        if inside > 0 {
            let _ = write!(out, " [lines={}]", inside + 1);
        }
        if !self.text.is_empty() {
            out.push_str(": ");
            out.push_str(&plain_or_quoted(&clip(&self.text, GONE_LIMIT)));
        }
        out.push('\n');
    }
}

fn write_state(out: &mut String, key: &str, value: &str) {
    out.push_str(" [");
    out.push_str(key);
    if !value.is_empty() {
        out.push('=');
        let is_keyword = matches!(key, "level" | "type" | "checked" | "pressed" | "sort");
        if is_keyword && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            out.push_str(value);
        } else {
            quote(out, value);
        }
    }
    out.push(']');
}

fn cut(text: &str, limit: usize) -> Cow<'_, str> {
    match (text.len() > limit).then(|| text.char_indices().nth(limit)).flatten() {
        Some((end, _)) => {
            let missing = text[end..].chars().count();
            format!("{}… ({missing} more characters: take a snapshot with a larger max_chars)", &text[..end]).into()
        }
        None => text.into(),
    }
}

/// Some attributes only inform the renderer.
fn is_printed(state: (&str, &str)) -> bool {
    !matches!(state, ("for" | "live", _) | ("type", "select"))
}

/// A snapshot indents its dashes. Changes keep their signs in the first column.
pub fn start_line(out: &mut String, sign: char, indent: usize) {
    let spaces = std::iter::repeat_n("  ", indent);
    if sign == '-' {
        out.extend(spaces);
        out.push_str("- ");
    } else {
        out.extend([sign, ' ']);
        out.extend(spaces);
    }
}

/// Anything that some reader takes for the end of a line, or that a terminal acts on.
fn needs_escape(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}')
}

fn is_block(text: &str) -> bool {
    text.contains('\n') && !text.contains(|character| needs_escape(character) && !matches!(character, '\n' | '\t'))
}

pub fn plain_or_quoted(text: &str) -> Cow<'_, str> {
    let ambiguous = text.starts_with([' ', '"']) || text.contains(needs_escape) || text.contains("[ref=");
    if ambiguous { quoted(text).into() } else { text.into() }
}

pub fn quoted(text: &str) -> String {
    let mut out = String::new();
    quote(&mut out, text);
    out
}

/// Writes a JSON string. JSON itself would let through line separators beyond ASCII.
fn quote(out: &mut String, text: &str) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(character) => drop(write!(out, "\\u{:04x}", u32::from(character))),
            _ => out.push(character),
        }
    }
    out.push('"');
}

pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()).into(),
        None => text.into(),
    }
}
