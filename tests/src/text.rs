//! Replies, and assertions on them that show the whole reply when they fail.

use std::fmt;
use std::ops::Deref;

use regex_lite::Regex;
use serde_json::Value;

/// What a command or a tool call gave.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The exit status. For MCP, 1 with `isError` and else 0.
    pub status: i32,
    /// Standard output, or MCP's text blocks joined by line breaks.
    pub output: Vec<u8>,
    /// Standard error, or the text of an MCP error.
    pub error: Text,
    /// MCP's content blocks.
    pub content: Vec<Value>,
}

impl Outcome {
    /// The text of a success, without its last line break.
    #[track_caller]
    pub fn ok(&self) -> Text {
        assert_eq!(self.status, 0, "expected success, got:\n{}", self.error);
        let text = String::from_utf8_lossy(&self.output);
        Text(text.strip_suffix('\n').unwrap_or(&text).into())
    }

    /// The text of a failure of this kind.
    #[track_caller]
    pub fn fails(&self, kind: &str) -> Text {
        assert_ne!(self.status, 0, "expected {kind}, got success:\n{:.4000}", String::from_utf8_lossy(&self.output));
        assert!(self.error.starts_with(&format!("{kind}: ")), "expected {kind}, got:\n{}", self.error);
        self.error.clone()
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Text(pub String);

impl Text {
    #[track_caller]
    pub fn has(&self, part: &str) -> &Self {
        assert!(self.contains(part), "expected {part:?} in:\n{:.6000}", self.0);
        self
    }

    #[track_caller]
    pub fn lacks(&self, part: &str) -> &Self {
        assert!(!self.contains(part), "expected no {part:?} in:\n{:.6000}", self.0);
        self
    }

    /// The pattern's first group, or its whole match.
    #[track_caller]
    pub fn capture(&self, pattern: &str) -> String {
        let Some(found) = Regex::new(pattern).unwrap().captures(self) else {
            panic!("expected /{pattern}/ in:\n{:.6000}", self.0);
        };
        found.get(1).map_or(&found[0], |group| group.as_str()).into()
    }

    /// The ref on the first line that holds `part`, such as `button "Save"`.
    #[track_caller]
    pub fn ref_of(&self, part: &str) -> String {
        let Some(line) = self.lines().find(|line| line.contains(part) && line.contains("[ref=")) else {
            panic!("expected {part:?} with a ref in:\n{:.6000}", self.0);
        };
        Self(line.into()).capture(r"\[ref=(e\d+)\]")
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(self) {
            Ok(value) => value,
            Err(cause) => panic!("expected JSON ({cause}):\n{:.6000}", self.0),
        }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl PartialEq<String> for Text {
    fn eq(&self, other: &String) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}
