//! The record that every request is reduced to, whichever interface it was written for.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::engine::{Chord, Modifier};
use crate::error::Result;
use crate::page::Ref;
use crate::session::Provenance;
use crate::tools::definition::Arguments;
use crate::tools::short_name;
use crate::tools::values::parse_url;

/// The arguments that say what is acted on, and their names in the target.
const TARGET_ARGUMENTS: [(&str, &str); 11] = [
    ("ref", "ref"),
    ("selector", "selector"),
    ("source_ref", "source_ref"),
    ("source_selector", "source_selector"),
    ("target_ref", "target_ref"),
    ("target_selector", "target_selector"),
    ("url", "url"),
    ("tab", "tab"),
    ("target", "tab_url"),
    ("target_id", "tab_id"),
    ("tab_index", "tab_index"),
];

/// The arguments that can set a call's time limit, and the milliseconds in their unit.
pub(super) const TIMEOUT_ARGUMENTS: [(&str, f64); 3] =
    [("timeout_ms", 1.0), ("timeout_seconds", 1000.0), ("wait_timeout_seconds", 1000.0)];

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Contract {
    pub action: Field,
    pub target: Field,
    pub arguments: BTreeMap<String, Field>,
    pub origins: Field,
    pub expect: Field,
    pub timeout_ms: Field,
    pub artifacts: Field,
    pub profile: Field,
    /// Of a batch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Contract>,
}

/// Two fields are equal only if their provenance is too.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Field {
    pub value: Value,
    pub provenance: Provenance,
}

impl Field {
    pub fn new(value: impl Serialize, provenance: Provenance) -> Self {
        Self { value: canonical(json!(value)), provenance }
    }

    pub fn requested(value: impl Serialize) -> Self {
        Self::new(value, Provenance::Request)
    }

    pub fn is_absent(&self) -> bool {
        self.provenance == Provenance::Absent
    }

    /// Gives it a value, unless it has one from a source that comes first.
    pub fn fall_back_to(&mut self, value: impl Serialize, provenance: Provenance) {
        if self.is_absent() {
            *self = Self::new(value, provenance);
        }
    }
}

impl Contract {
    /// What a call in our own terms says by itself. All else stays absent.
    pub fn of_request(tool: &str, mut arguments: Arguments) -> Result<Self> {
        arguments.retain(|_, value| !value.is_null());
        let mut contract =
            Self { action: Field::requested(action(short_name(tool), &mut arguments)), ..Self::default() };
        let mut target = Map::new();
        for (argument, name) in TARGET_ARGUMENTS {
            if let Some(value) = arguments.shift_remove(argument) {
                target.insert(name.into(), target_part(tool, name, value)?);
            }
        }
        if !target.is_empty() {
            contract.target = Field::requested(target);
        }
        if let Some(expect) = arguments.shift_remove("expect") {
            contract.expect = Field::requested(expect);
        }
        for (name, unit) in TIMEOUT_ARGUMENTS {
            if let Some(amount) = arguments.shift_remove(name).and_then(|amount| amount.as_f64()) {
                contract.timeout_ms = Field::requested(amount * unit);
            }
        }
        contract.arguments = arguments
            .into_iter()
            .map(|(name, value)| (name.clone(), Field::requested(spelled(short_name(tool), &name, value))))
            .collect();
        Ok(contract)
    }

    pub fn policy(&self) -> [(&'static str, &Field); 5] {
        let Self { origins, expect, timeout_ms, artifacts, profile, .. } = self;
        [
            ("origins", origins),
            ("expect", expect),
            ("timeout_ms", timeout_ms),
            ("artifacts", artifacts),
            ("profile", profile),
        ]
    }

    /// Every field by its path, those of the steps too.
    pub fn fields(&self) -> Vec<(String, &Field)> {
        let own = [("action", &self.action), ("target", &self.target)].map(|(name, field)| (name.to_owned(), field));
        let arguments = self.arguments.iter().map(|(name, field)| (format!("arguments.{name}"), field));
        let policy = self.policy().map(|(name, field)| (name.to_owned(), field));
        let steps = self.steps.iter().enumerate().flat_map(|(place, step)| {
            step.fields().into_iter().map(move |(name, field)| (format!("steps[{place}].{name}"), field))
        });
        own.into_iter().chain(arguments).chain(policy).chain(steps).filter(|(_, field)| !field.is_absent()).collect()
    }

    /// The whole URLs that it goes to.
    pub fn urls(&self) -> Vec<url::Url> {
        let own = self.target.value["url"].as_str().and_then(|url| url.parse().ok());
        let curl = self.arguments.get("args").filter(|_| self.action.value == "curl");
        let words = curl.and_then(|args| serde_json::from_value::<Vec<String>>(args.value.clone()).ok());
        let fetched = words.map(|words| crate::tools::http::curl_urls(&words)).unwrap_or_default();
        own.into_iter().chain(fetched).chain(self.steps.iter().flat_map(Self::urls)).collect()
    }
}

/// A tool that does several things is several actions.
fn action(tool: &str, arguments: &mut Arguments) -> String {
    let mut take = |name| arguments.shift_remove(name).unwrap_or_default();
    match tool {
        "type" => "fill".into(),
        "navigate" => take("history").as_str().map_or(tool.into(), |way| format!("navigate_{way}")),
        "state" => take("action").as_str().map_or(tool.into(), |verb| format!("state_{verb}")),
        "cookie_set" if take("delete") == true => "cookie_delete".into(),
        "route" if take("remove") == true => "route_remove".into(),
        _ => tool.into(),
    }
}

fn target_part(tool: &str, name: &str, value: Value) -> Result<Value> {
    Ok(match value.as_str() {
        // A fetch may be relative to its tab, and a plugin's `url` may mean anything.
        Some(url) if name == "url" && goes_to_url(short_name(tool), url) => parse_url(url)?.as_str().into(),
        Some(text) if name.ends_with("ref") => {
            text.trim().parse::<Ref>().map_or(value.clone(), |known| known.to_string().into())
        }
        _ => value,
    })
}

fn goes_to_url(tool: &str, url: &str) -> bool {
    matches!(tool, "navigate" | "tab_new" | "shell_tab_open") || tool == "fetch" && !url.starts_with('/')
}

/// One spelling for keys and modifiers. `ControlOrMeta` stays, since what it means depends on the machine.
fn spelled(tool: &str, name: &str, value: Value) -> Value {
    let names = |modifiers: Vec<Modifier>| {
        modifiers.iter().map(|modifier| format!("{modifier:?}")).collect::<std::collections::BTreeSet<_>>()
    };
    let is_portable = || !value.to_string().to_lowercase().contains("controlormeta");
    let known = match (tool, name) {
        ("click", "modifiers") if is_portable() => {
            serde_json::from_value(value.clone()).ok().map(|held| json!(names(held)))
        }
        ("press_key", "key") if is_portable() => {
            value.as_str().and_then(|text| text.parse().ok()).map(|Chord { modifiers, key }| {
                names(modifiers).into_iter().chain([key.name]).collect::<Vec<_>>().join("+").into()
            })
        }
        _ => None,
    };
    known.unwrap_or(value)
}

/// Keys in order, and whole numbers without a fraction, so that equal values print the same bytes.
pub(super) fn canonical(value: Value) -> Value {
    const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;
    match value {
        Value::Number(number) => match number.as_f64() {
            Some(float) if number.is_f64() && float.fract() == 0.0 && float.abs() < EXACT_INTEGERS => {
                (float as i64).into()
            }
            _ => number.into(),
        },
        Value::Array(items) => items.into_iter().map(canonical).collect(),
        Value::Object(mut fields) => {
            fields.sort_keys();
            fields.into_iter().map(|(name, field)| (name, canonical(field))).collect()
        }
        other => other,
    }
}
