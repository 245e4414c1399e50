//! Reads CDP's `RemoteObject`, and the previews within one.

use console_shared::{Value, between, element};
use serde::Deserialize;

/// A `RemoteObject`, a `PropertyPreview` or an `ObjectPreview`, which differ in where they keep their text.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Remote {
    r#type: String,
    subtype: String,
    name: String,
    value: Option<serde_json::Value>,
    description: Option<String>,
    preview: Option<Box<Remote>>,
    overflow: bool,
    properties: Vec<Remote>,
    entries: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    key: Remote,
    value: Remote,
}

impl Remote {
    pub fn to_value(&self) -> Value {
        let text = match (&self.description, &self.value) {
            (Some(text), _) | (None, Some(serde_json::Value::String(text))) => text.clone(),
            (None, value) => value.as_ref().map(ToString::to_string).unwrap_or_default(),
        };
        let count = between(&text, "(", ")").and_then(|count| count.parse().ok()).unwrap_or(0);
        let none = Self::default();
        let preview = self.preview.as_deref().unwrap_or(&none);
        let entries = preview.entries.iter();
        match (&*self.r#type, &*self.subtype) {
            ("string", _) => Value::Text(text),
            ("number" | "boolean" | "bigint", _) | (_, "regexp") => Value::Plain(text),
            (word @ "undefined", _) | (_, word @ "null") => Value::Plain(word.into()),
            (_, "error") => Value::Worded { kind: "error", text: text.split("\n    at ").take(1).collect() },
            (_, "date") => Value::Worded { kind: "date", text },
            (_, "node") => element(&text, "", ""),
            (_, "array") => Value::Array { length: count, items: preview.items(count) },
            (_, "set") => Value::Set { size: count, items: entries.map(|entry| entry.value.to_value()).collect() },
            (_, "map") => {
                let pair = |entry: &Entry| (entry.key.to_value(), entry.value.to_value());
                Value::Map { size: count, entries: entries.map(pair).collect() }
            }
            ("object", "") if text == "Window" => Value::opaque("window"),
            ("object", "" | "proxy") => {
                let properties = preview.properties.iter().map(|property| (property.name.clone(), property.to_value()));
                Value::Object { properties: properties.collect(), more: preview.overflow }
            }
            ("object", kind) | (kind, _) => Value::opaque(kind),
        }
    }

    /// An array's first items. The preview leaves out holes, and adds properties that are not items.
    fn items(&self, length: usize) -> Vec<Value> {
        const PREVIEWED: usize = 100;
        let item = |index: usize| {
            let name = index.to_string();
            let found = self.properties.iter().find(|property| property.name == name);
            found.map_or(Value::Plain("undefined".into()), Self::to_value)
        };
        (0..if self.description.is_some() { length.min(PREVIEWED) } else { 0 }).map(item).collect()
    }
}
