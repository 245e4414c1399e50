//! A logged value, shown one level deep and cut where Chromium cuts its previews.

use std::fmt;

/// How many properties, or entries of a map or set, are shown.
const MAX_MEMBERS: usize = 5;
const MAX_ITEMS: usize = 100;
/// The longest string that is shown whole inside another value.
const MAX_NESTED_CHARS: usize = 100;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Text(String),
    /// Anything that is shown the same wherever it stands, such as a number or an element.
    Plain(String),
    /// An error or a date, whose wording Firefox gives only when it is an argument itself.
    Worded {
        kind: &'static str,
        text: String,
    },
    Array {
        length: usize,
        items: Vec<Value>,
    },
    Object {
        properties: Vec<(String, Value)>,
        more: bool,
    },
    Map {
        size: usize,
        entries: Vec<(Value, Value)>,
    },
    Set {
        size: usize,
        items: Vec<Value>,
    },
}

/// An element, as `div#id.class`.
pub fn element(tag: &str, id: &str, classes: &str) -> Value {
    let id = if id.is_empty() { String::new() } else { format!("#{id}") };
    let classes: String = classes.split_whitespace().map(|class| format!(".{class}")).collect();
    Value::Plain(format!("<{tag}{id}{classes}>"))
}

impl Value {
    /// A value of which BiDi tells only the type. The names are BiDi's, and CDP's subtypes agree with them.
    pub fn opaque(kind: &str) -> Self {
        Self::Plain(format!("[{kind}]"))
    }

    fn nested(&self) -> String {
        match self {
            Self::Text(text) => format!("{:?}", abbreviated(text)),
            Self::Plain(text) => text.clone(),
            Self::Worded { kind, .. } => format!("[{kind}]"),
            Self::Array { length, .. } => format!("Array({length})"),
            Self::Object { .. } => "{…}".into(),
            Self::Map { size, .. } => format!("Map({size})"),
            Self::Set { size, .. } => format!("Set({size})"),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Plain(text) | Self::Worded { text, .. } => f.write_str(text),
            Self::Array { length, items } => write!(f, "[{}]", list(items, MAX_ITEMS, *length, Self::nested)),
            Self::Object { properties, more } => {
                let property = |(name, value): &(String, Self)| format!("{name}: {}", value.nested());
                write!(f, "{{{}}}", list(properties, MAX_MEMBERS, properties.len() + usize::from(*more), property))
            }
            Self::Map { size, entries } => {
                let entry = |(key, value): &(Self, Self)| format!("{} => {}", key.nested(), value.nested());
                write!(f, "Map({size}) {{{}}}", list(entries, MAX_MEMBERS, *size, entry))
            }
            Self::Set { size, items } => write!(f, "Set({size}) {{{}}}", list(items, MAX_MEMBERS, *size, Self::nested)),
        }
    }
}

fn list<T>(members: &[T], limit: usize, total: usize, show: impl Fn(&T) -> String) -> String {
    let mut shown: Vec<_> = members.iter().take(limit).map(show).collect();
    if shown.len() < total {
        shown.push("…".into());
    }
    shown.join(", ")
}

fn abbreviated(text: &str) -> String {
    let length = text.chars().count();
    if length <= MAX_NESTED_CHARS {
        return text.into();
    }
    let half = MAX_NESTED_CHARS / 2;
    text.chars().take(half).chain(['…']).chain(text.chars().skip(length - (half - 1))).collect()
}
