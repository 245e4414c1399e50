//! Where a Playwright request says the same as one of ours in another shape.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::contract::{Contract, Field};
use crate::error::{Kind, Result};
use crate::tools::definition::{Arguments, parse};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Form {
    fields: Vec<FormField>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FormField {
    target: String,
    #[serde(rename = "name")]
    _name: String,
    #[serde(rename = "element", default)]
    _element: String,
    r#type: FieldType,
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum FieldType {
    Textbox,
    Checkbox,
    Radio,
    Combobox,
    Slider,
}

/// `given` has our names already, apart from those of elements.
pub(super) fn contract(tool: &str, mut given: Arguments) -> Result<Contract> {
    let mut take = |name| given.shift_remove(name);
    let tool = match tool {
        "batch" => return form(parse(given)?),
        "tabs" => format!("tab_{}", take("action").unwrap_or_default().as_str().unwrap_or_default()),
        "emulate" => {
            let viewport = take("width").zip(take("height")).map(|(width, height)| format!("{width}x{height}"));
            given.extend(viewport.map(|viewport| ("viewport".into(), viewport.into())));
            tool.into()
        }
        "navigate" if !given.contains_key("url") && !given.contains_key("history") => "start".into(),
        _ => tool.into(),
    };
    let persistent = given.shift_remove("persistent").map(|_| json!("persistent"));
    let profile = given.shift_remove("profile").or(persistent);
    // These only describe an element for people.
    given.retain(|name, _| !matches!(name.as_str(), "element" | "startElement" | "endElement"));
    let arguments = given.into_iter().map(|(name, value)| argument(name, value)).collect::<Result<_>>()?;
    Ok(Contract {
        profile: profile.map(Field::requested).unwrap_or_default(),
        ..Contract::of_request(&tool, arguments)?
    })
}

fn argument(name: String, value: Value) -> Result<(String, Value)> {
    static REF: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(f\d+)?e\d+$").expect("valid pattern"));
    let element =
        |prefix, text| (format!("{prefix}{}", if REF.is_match(text) { "ref" } else { "selector" }), text.into());
    Ok(match (name.as_str(), value.as_str()) {
        ("target", Some(text)) => element("", text),
        ("startTarget", Some(text)) => element("source_", text),
        ("endTarget", Some(text)) => element("target_", text),
        ("values", Some(only)) => (name, json!([only])),
        ("count", _) if value.is_boolean() => (name, json!(if value == true { 2 } else { 1 })),
        ("hires", Some(scale)) => (name, json!(scale == "device")),
        ("offline", Some(state)) => (name, json!(state == "offline")),
        ("reduced_motion", Some(motion)) if motion != "clear" => (name, json!(motion == "reduce")),
        ("level", Some("error")) => ("only_errors".into(), json!(true)),
        ("part", Some("request-body")) => (name, json!("request")),
        ("part", Some("response-body")) => (name, json!("response")),
        ("headers", _) => (name, value.as_array().into_iter().flatten().map(header).collect::<Result<_>>()?),
        // Playwright gives https to whatever has no scheme, unless it is on localhost.
        ("url", Some(url)) if url::Url::parse(url).is_err() && !url.starts_with("localhost") => {
            (name, json!(format!("https://{url}")))
        }
        _ => (name, value),
    })
}

fn header(line: &Value) -> Result<(String, Value)> {
    let pair = line.as_str().and_then(|line| line.split_once(':'));
    let (name, value) = pair.ok_or_else(|| Kind::InvalidArgument.error("write a header as \"Name: value\""))?;
    Ok((name.trim().into(), value.trim().into()))
}

fn form(Form { fields }: Form) -> Result<Contract> {
    let step = |FormField { target, r#type, value, .. }| {
        let (tool, name, value) = match r#type {
            FieldType::Textbox | FieldType::Slider => ("type", "text", json!(value)),
            FieldType::Checkbox | FieldType::Radio => ("click", "checked", json!(value == "true")),
            FieldType::Combobox => ("select_option", "values", json!(value)),
        };
        contract(tool, [("target".into(), target.into()), (name.into(), value)].into_iter().collect())
    };
    Ok(Contract {
        steps: fields.into_iter().map(step).collect::<Result<_>>()?,
        ..Contract::of_request("batch", Arguments::new())?
    })
}
