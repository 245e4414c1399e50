//! Reads BiDi's remote values.

use console_shared::{Value, element};
use serde::Deserialize;
use serde_json::value::RawValue;

/// `value` stays unparsed until it is shown, since Firefox sends objects of any depth.
#[derive(Deserialize)]
pub struct Remote {
    r#type: String,
    value: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details {
    pattern: String,
    flags: String,
    node_type: u8,
    local_name: String,
    attributes: Attributes,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attributes {
    id: String,
    class: String,
}

/// A call's arguments. An error arrives with no message, so its wording is cut out of Firefox's `text`, which
/// is a label for each argument with spaces between.
pub fn arguments(remotes: &[Remote], text: &str) -> Vec<Value> {
    let mut values: Vec<_> = remotes.iter().map(|remote| remote.to_value(true)).collect();
    let labels: Vec<_> = remotes.iter().zip(&values).map(|(remote, value)| label(remote, value)).collect();
    let mut rest = text;
    for (index, value) in values.iter_mut().enumerate() {
        let length = labels[index].as_ref().map_or_else(|| length_before(&labels[index + 1..], rest), String::len);
        let (own, after) = rest.split_at_checked(length).unwrap_or((rest, ""));
        if let Value::Worded { text, .. } = value {
            *text = own.into();
        }
        rest = after.strip_prefix(' ').unwrap_or(after);
    }
    values
}

/// How much of `text` comes before the next labels that are known.
fn length_before(following: &[Option<String>], text: &str) -> usize {
    let from_known = || following.iter().skip_while(|label| label.is_none());
    let marker: String = from_known().map_while(|label| Some(format!(" {}", label.as_ref()?))).collect();
    let found = if from_known().all(Option::is_some) { text.rfind(&marker) } else { text.find(&marker) };
    found.unwrap_or(text.len())
}

/// What Firefox writes for an argument, where that follows from the argument.
fn label(remote: &Remote, value: &Value) -> Option<String> {
    Some(match (&*remote.r#type, value) {
        (_, Value::Worded { .. }) => return None,
        ("bigint", _) => remote.parsed(),
        ("string" | "number" | "boolean" | "regexp", _) => value.to_string(),
        (kind, _) if remote.value.is_none() => kind.into(),
        ("array", Value::Array { length, .. }) => format!("Array({length})"),
        (_, Value::Object { properties, .. }) => format!("Object({})", properties.len()),
        (_, Value::Map { size, .. }) => format!("Map({size})"),
        (_, Value::Set { size, .. }) => format!("Set({size})"),
        (kind, _) => kind.into(),
    })
}

impl Remote {
    fn parsed<'a, T: Deserialize<'a> + Default>(&'a self) -> T {
        self.value.as_ref().and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default()
    }

    /// Members are read only if `open`.
    fn to_value(&self, open: bool) -> Value {
        let members: Vec<&RawValue> = if self.r#type == "string" { Vec::new() } else { self.parsed() };
        let shown = members.iter().filter(|_| open);
        let items = || shown.clone().map(|item| member(item)).collect();
        let pairs = shown.clone().filter_map(|pair| serde_json::from_str(pair.get()).ok());
        let pairs = pairs.map(|(key, value)| (member(key), member(value)));
        match &*self.r#type {
            "string" => Value::Text(self.parsed()),
            "number" | "boolean" => {
                Value::Plain(self.value.as_ref().map_or("", |value| value.get()).trim_matches('"').into())
            }
            "bigint" => Value::Plain(self.parsed::<String>() + "n"),
            word @ ("null" | "undefined") => Value::Plain(word.into()),
            "error" => Value::Worded { kind: "error", text: String::new() },
            "date" => Value::Worded { kind: "date", text: String::new() },
            "regexp" => {
                let Details { pattern, flags, .. } = self.parsed();
                Value::Plain(format!("/{pattern}/{flags}"))
            }
            "node" => node(self.parsed()),
            "array" | "nodelist" | "htmlcollection" => Value::Array { length: members.len(), items: items() },
            "set" => Value::Set { size: members.len(), items: items() },
            "map" => Value::Map { size: members.len(), entries: pairs.collect() },
            "object" | "proxy" => {
                let properties = pairs.map(|(key, value)| (key.to_string(), value)).collect();
                Value::Object { properties, more: self.value.is_none() }
            }
            kind => Value::opaque(kind),
        }
    }
}

/// An item, a key or a value. A key that is a string stands bare.
fn member(json: &RawValue) -> Value {
    match serde_json::from_str::<Remote>(json.get()) {
        Ok(remote) => remote.to_value(false),
        Err(_) => Value::Text(serde_json::from_str(json.get()).unwrap_or_default()),
    }
}

fn node(Details { node_type, local_name, attributes, .. }: Details) -> Value {
    let name = match node_type {
        3 => "#text",
        8 => "#comment",
        9 => "#document",
        11 => "#document-fragment",
        _ => &local_name,
    };
    element(name, &attributes.id, &attributes.class)
}
