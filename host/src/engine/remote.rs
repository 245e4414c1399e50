//! BiDi's `RemoteValue`, which CDP's deep serialization also produces.

use serde_json::{Map, Value};

use super::json::{Fields, without_lone_surrogates};
use super::{Evaluated, Inspected, NativeNode};
use crate::error::{Kind, Result};

/// How deep the protocol serializes a result before [`TO_JSON`] has to.
pub const PLAIN_DEPTH: u32 = 6;
/// Turns any value into JSON text inside the page. It is the second choice because a page can break it.
pub const TO_JSON: &str = include_str!("js/to-json.js");

/// A result that consists of primitives, arrays and plain objects alone, as JSON.
pub fn plain(remote: &mut Value) -> Option<Evaluated> {
    let value = remote.take_at("/value");
    let json = match (remote.text("type"), value) {
        ("undefined", _) => return Some(None),
        ("number", Value::String(special)) if special == "-0" => 0.into(),
        ("number", Value::String(_)) | ("null", _) => Value::Null,
        ("string" | "number" | "boolean" | "bigint", value) => value,
        ("array", Value::Array(items)) => {
            items.into_iter().map(|mut item| Some(plain(&mut item)?.unwrap_or_default())).collect::<Option<_>>()?
        }
        // An object that shows no properties may be a platform object with getters.
        ("object", Value::Array(entries)) if !entries.is_empty() => {
            let mut object = Map::new();
            for mut entry in entries {
                if let Some(value) = plain(entry.get_mut(1)?)? {
                    object.insert(entry[0].as_str()?.into(), value);
                }
            }
            object.into()
        }
        _ => return None,
    };
    Some(Some(json))
}

/// Reads what [`TO_JSON`] gave.
pub fn from_json_text(text: &str) -> Result<Evaluated> {
    serde_json::from_str(&without_lone_surrogates(text))
        .map(Some)
        .map_err(|cause| Kind::ScriptError.error(format!("the result has no JSON form: {cause}")))
}

/// Reads an array of `[element, element.contentWindow]`.
pub fn inspected(pairs: &Value) -> Vec<Inspected> {
    let native = |node: &Value| match (&node["sharedId"], &node["value"]["backendNodeId"]) {
        (Value::String(id), _) => Some(NativeNode(id.clone())),
        (_, Value::Number(id)) => Some(NativeNode(id.to_string())),
        _ => None,
    };
    let read = |pair: &Value| {
        let (element, window) = (&pair["value"][0], &pair["value"][1]);
        let root = &element["value"]["shadowRoot"];
        let closed_root = native(root).filter(|_| root["value"]["mode"] == "closed");
        let frame = element["value"]["frameId"].as_str().or(window["value"]["context"].as_str());
        Some(Inspected { node: native(element)?, closed_root, content_frame: frame.map(Into::into) })
    };
    pairs.list("value").iter().filter_map(read).collect()
}
