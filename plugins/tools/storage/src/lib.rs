//! Reads and writes the web storage of the page's origin.

use browser_control_plugin::{Effect, Failure, Reply, Result, Tool, ToolSet, export_tools, page, script};
use regex_lite::Regex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

export_tools!(Get, Set, List);

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Namespace {
    #[default]
    Local,
    Session,
}

#[derive(Serialize, Deserialize)]
struct Item {
    key: String,
    value: Option<String>,
}

/// Read a localStorage or sessionStorage value; null if there is none.
#[derive(Deserialize, JsonSchema)]
struct Get {
    key: String,
    #[serde(default)]
    namespace: Namespace,
}

/// Write a localStorage or sessionStorage value.
#[derive(Deserialize, JsonSchema)]
struct Set {
    key: String,
    value: String,
    #[serde(default)]
    namespace: Namespace,
}

/// List localStorage or sessionStorage: a key, a tab and its value on each line.
#[derive(Deserialize, JsonSchema)]
struct List {
    /// Only keys that match
    key_regex: Option<String>,
    #[serde(default)]
    namespace: Namespace,
}

impl Tool for Get {
    const NAME: &str = "storage_get";
    const EFFECT: Effect = Effect::ReadOnly;
    const POSITIONALS: &[&str] = &["key"];
    const MAX_AGE: bool = true;

    fn run(self) -> Result<Reply> {
        let item: Item = call("get", (self.namespace, self.key))?;
        Reply::text(serde_json::json!(item.value).to_string()).with_data(&item)
    }
}

impl Tool for Set {
    const NAME: &str = "storage_set";
    const POSITIONALS: &[&str] = &["key", "value"];

    fn run(self) -> Result<Reply> {
        call::<()>("set", (self.namespace, &self.key, self.value))?;
        Reply::text("ok").with_data(&serde_json::json!({ "key": self.key }))
    }
}

impl Tool for List {
    const NAME: &str = "storage_list";
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::All;
    const MAX_AGE: bool = true;

    fn run(self) -> Result<Reply> {
        let pattern = Regex::new(self.key_regex.as_deref().unwrap_or_default())
            .map_err(|error| Failure::new("InvalidArgument", format_args!("key_regex: {error}")))?;
        let mut items: Vec<Item> = call("list", [self.namespace])?;
        items.retain(|item| pattern.is_match(&item.key));
        items.sort_by(|one, other| one.key.cmp(&other.key));
        let line =
            |Item { key, value }: &Item| format!("{}\t{}", field(key), field(value.as_deref().unwrap_or_default()));
        Reply::text(items.iter().map(line).collect::<Vec<_>>().join("\n")).with_data(&items)
    }
}

/// Text that would break its line or column is a JSON string.
fn field(text: &str) -> String {
    if text.contains(char::is_control) { serde_json::Value::from(text).to_string() } else { text.into() }
}

fn call<T: DeserializeOwned>(function: &str, arguments: impl Serialize) -> Result<T> {
    script::call_json(page::root()?, include_str!("storage.js"), function, arguments)
}
