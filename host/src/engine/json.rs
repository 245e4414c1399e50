//! Reading what browsers send.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::error::{Kind, Result};

/// Lenient reading of protocol JSON: a missing or mistyped field is empty, never a panic.
pub trait Fields {
    fn text(&self, key: &str) -> &str;
    fn list(&self, key: &str) -> &[Value];
    fn take_at(&mut self, pointer: &str) -> Value;
}

impl Fields for Value {
    fn text(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_default()
    }

    fn list(&self, key: &str) -> &[Value] {
        self[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn take_at(&mut self, pointer: &str) -> Value {
        self.pointer_mut(pointer).map(Value::take).unwrap_or_default()
    }
}

pub fn decode_base64(data: &str) -> Result<Vec<u8>> {
    use base64::Engine;
    base64::prelude::BASE64_STANDARD.decode(data).map_err(|cause| Kind::ProtocolError.error(cause))
}

/// JavaScript strings may hold half a surrogate pair, which JSON can carry and Rust cannot.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("valid pattern")
    });
    if !json.contains(r"\ud") && !json.contains(r"\uD") {
        return json.into();
    }
    ESCAPE.replace_all(
        json,
        |found: &Captures| if found.get(1).is_some() { "\u{fffd}".into() } else { found[0].to_owned() },
    )
}

#[cfg(test)]
mod tests {
    use super::without_lone_surrogates;

    #[test]
    fn only_unpaired_surrogates_are_replaced() {
        let read = |json| serde_json::from_str::<String>(&without_lone_surrogates(json)).unwrap();
        assert_eq!(read(r#""a\ud83c b\udf89""#), "a\u{fffd} b\u{fffd}");
        assert_eq!(read(r#""\ud83c\ud83c\udf89""#), "\u{fffd}🎉");
        assert_eq!(read(r#""\\ud83c""#), r"\ud83c");
    }
}
