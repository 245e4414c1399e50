//! How console entries read. Each engine's formatter parses its own events and words them here.
//!
//! An entry shows only what both engines report, so that one page gives one log.

mod value;

use std::fmt::Write;

use browser_control_plugin::ConsoleEntry;
use serde::Deserialize;
pub use value::{Value, element};

const MAX_FRAMES: usize = 6;

/// CDP and BiDi agree on this shape. Lines and columns count from 0.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stack {
    pub call_frames: Vec<Frame>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Frame {
    pub function_name: String,
    pub url: String,
    pub line_number: i64,
    pub column_number: i64,
}

impl Frame {
    fn position(&self) -> (u32, u32) {
        let from_one = |number: i64| u32::try_from(number + 1).unwrap_or(0);
        (from_one(self.line_number), from_one(self.column_number))
    }
}

/// A call of `console.METHOD`, with its format string already applied.
pub fn call(method: &str, arguments: &[Value], stack: &Stack) -> ConsoleEntry {
    let mut text = String::new();
    for argument in arguments.iter().map(Value::to_string).filter(|shown| !shown.is_empty()) {
        // Firefox cuts a format string into arguments, which then bring their own spaces.
        if !text.is_empty() && !text.ends_with(char::is_whitespace) && !argument.starts_with(char::is_whitespace) {
            text.push(' ');
        }
        text.push_str(&argument);
    }
    let method = if method == "warn" { "warning" } else { method };
    match method {
        "assert" if text.is_empty() => text.push_str("Assertion failed"),
        "assert" => text.insert_str(0, "Assertion failed: "),
        "trace" => append_frames(&mut text, stack),
        _ => {}
    }
    let level = match method {
        "debug" | "info" | "warning" | "error" => method,
        "assert" => "error",
        _ => "log",
    };
    entry(level, &format!("console.{method}"), text, stack.call_frames.first())
}

/// An exception or a rejection that nothing caught.
pub fn uncaught(thrown: &str, stack: &Stack) -> ConsoleEntry {
    let mut text = format!("Uncaught {thrown}");
    // A single frame is the entry's own location.
    if stack.call_frames.len() > 1 {
        append_frames(&mut text, stack);
    }
    entry("error", "exception", text, stack.call_frames.first())
}

/// A violation of a Content Security Policy. `url` is `None` for inline code.
pub fn policy_violation(directive: &str, url: Option<&str>, enforced: bool) -> ConsoleEntry {
    let (level, verb) = if enforced { ("error", "blocked") } else { ("warning", "would block") };
    let text = format!("Content Security Policy \"{directive}\" {verb} {}", url.unwrap_or("inline code"));
    entry(level, "security", text, None)
}

pub fn entry(level: &str, source: &str, text: String, site: Option<&Frame>) -> ConsoleEntry {
    let site = site.filter(|site| !site.url.is_empty());
    let (line, column) = site.map_or((0, 0), Frame::position);
    let url = site.map(|site| site.url.clone()).unwrap_or_default();
    ConsoleEntry { level: level.into(), source: source.into(), text, url, line, column }
}

/// Stands for an event that could not be parsed, so that it does not take the rest of the log with it.
pub fn unreadable(why: impl std::fmt::Display) -> ConsoleEntry {
    entry("log", "other", format!("(a message that could not be read: {why})"), None)
}

/// The text after `start`, up to the first `end`.
pub fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn append_frames(text: &mut String, stack: &Stack) {
    for frame in stack.call_frames.iter().take(MAX_FRAMES) {
        let (Frame { function_name, url, .. }, (line, column)) = (frame, frame.position());
        // Firefox invents names such as `outer/<` for anonymous functions.
        let _ = match function_name.rsplit('/').next().filter(|name| !name.is_empty() && !name.ends_with('<')) {
            Some(name) => write!(text, "\n    at {name} ({url}:{line}:{column})"),
            None => write!(text, "\n    at {url}:{line}:{column}"),
        };
    }
}
