//! Makes tools of what plugins offer. The host finds the tab, so no plugin needs to know about tabs.

use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use serde::Deserialize;
use serde_json::{Value, json};

use super::definition::{Arguments, Effect, Image, Reply, Tool, ToolSet, condense, defaults_of, parse};
use super::page::TabChoice;
use crate::error::{Kind, Result, fail};
use crate::page::{Element, Page};
use crate::plugin::{Offer, Origin, PluginTool, Plugins, ToolDescription, ToolEffect, ToolReply};
use crate::session::Call;
use crate::tools::values::{READ_TIMEOUT, parse_duration};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(600);

/// The arguments that the host adds to a plugin's own.
#[derive(Deserialize)]
struct Added {
    max_age: Option<String>,
    #[serde(flatten)]
    place: TabChoice,
}

const ADDED: [&str; 3] = ["max_age", "tab", "target"];

/// The plugins' tools that may be offered, and why any others may not.
pub async fn offer(plugins: &Plugins) -> Offer {
    plugins.offer(objection).await
}

/// `name` has no prefix.
pub async fn find(plugins: &Plugins, name: &str) -> Option<Tool> {
    plugins.tool(name, objection).await.map(Tool::from)
}

/// Lines to follow "there is no such tool": a plugin that could not be loaded may be the reason.
pub async fn losses(plugins: &Plugins) -> String {
    let problems = offer(plugins).await.problems.into_iter().take(3);
    problems.map(|(_, problem)| format!("\n{}", problem.message)).collect()
}

fn objection(ToolDescription { name, schema, .. }: &ToolDescription) -> Option<String> {
    let command = name.replace('_', "-");
    let is_taken = super::native_named(name).is_some()
        || super::COMMAND_NAMES.contains(&&*command)
        || super::ALIASES.iter().any(|(alias, _)| *alias == command);
    if is_taken {
        return Some("browser-control has a tool or command of that name".into());
    }
    if name.starts_with("browser_") {
        return Some("the prefix browser_ is the host's to add".into());
    }
    let added = ADDED.into_iter().find(|&name| schema.get("properties").is_some_and(|own| own.get(name).is_some()));
    added.map(|name| format!("the argument {name} is the host's"))
}

impl From<PluginTool> for Tool {
    fn from(tool: PluginTool) -> Self {
        let ToolDescription { name, summary, schema, positionals, effect, attributes } = (*tool.description).clone();
        let mut schema = Value::Object(schema);
        let defaults = defaults_of(&schema);
        condense(&mut schema);
        for name in ADDED.into_iter().filter(|&name| name != "max_age" || attributes.contains_key("max-age")) {
            schema["properties"][name] = json!({"type": "string"});
        }
        Self {
            name: format!("browser_{name}"),
            description: summary.replace('\n', " "),
            schema: serde_json::from_value(schema).unwrap_or_default(),
            positionals,
            effect: match effect {
                ToolEffect::ReadOnly => Effect::ReadOnly,
                ToolEffect::Additive => Effect::Additive,
                ToolEffect::Destructive => Effect::Destructive,
            },
            set: attributes.get("set").and_then(|set| ToolSet::from_str(set, false).ok()).unwrap_or_default(),
            time_limit: Some(timeout(&tool.description)),
            defaults,
            validate,
            handler: Arc::new(move |call, arguments| Box::pin(run(tool.clone(), call, arguments))),
        }
    }
}

/// As much as the schema's top level tells. The plugin checks the rest when it runs.
fn validate(tool: &Tool, arguments: &Arguments) -> Result<()> {
    let mut required =
        tool.schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    if let Some(missing) = required.find(|&name| !arguments.contains_key(name)) {
        fail!(InvalidArgument, "missing field `{missing}`");
    }
    for (name, schema, value) in
        tool.properties().filter_map(|(name, schema)| Some((name, schema, arguments.get(name)?)))
    {
        let has_type = match schema["type"].as_str() {
            Some("string") => value.is_string(),
            Some("boolean") => value.is_boolean(),
            Some("integer" | "number") => value.is_number(),
            _ => true,
        };
        if !has_type || schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
            fail!(InvalidArgument, "{name}: expected {}", schema.get("enum").unwrap_or(&schema["type"]));
        }
    }
    Ok(())
}

async fn run(tool: PluginTool, call: &Call, mut arguments: Arguments) -> Result<Reply> {
    let added: Added = parse(ADDED.into_iter().filter_map(|name| arguments.shift_remove_entry(name)).collect())?;
    let max_age = added.max_age.as_deref().map(parse_duration).transpose()?;
    // As with the host's own tools, a ref names its tab.
    let element = ["ref", "selector"].into_iter().find_map(|name| arguments.get(name)?.as_str()?.parse().ok());
    let page = added.place.page_of(call, &[element.map(Element::Ref).as_ref()], READ_TIMEOUT).await?;
    let tool = call.plugins().ready_tool(&tool, page.engine_kind()).await?;
    if let Some(max_age) = max_age {
        page.refresh_if_older(max_age).await?;
    }
    let page = call.page(page.tab().clone(), timeout(&tool.description));
    let arguments = Value::Object(arguments).to_string();
    let once = || call.plugins().call_tool(&tool, &page, arguments.clone());
    // Another author's word that a tool only reads is no reason to risk running it twice.
    let is_repeatable =
        matches!((&tool.plugin.origin, tool.description.effect), (Origin::BuiltIn { .. }, ToolEffect::ReadOnly));
    let reply = if is_repeatable { page.on_any_document(once).await } else { once().await }?;
    masked(reply, &page).map_err(|cause| {
        Kind::PluginFailed.error(format!("plugin {} gave data that is not JSON: {cause}", tool.plugin.name))
    })
}

fn timeout(description: &ToolDescription) -> Duration {
    let asked = description.attributes.get("timeout-ms").and_then(|milliseconds| milliseconds.parse().ok());
    asked.map_or(DEFAULT_TIMEOUT, Duration::from_millis).min(MAX_TIMEOUT)
}

/// A script can read text that was typed as a secret, but no reply may show it.
fn masked(ToolReply { text, data, png }: ToolReply, page: &Page) -> serde_json::Result<Reply> {
    fn mask(value: &mut Value, page: &Page) {
        match value {
            Value::String(text) => *text = page.secrets().mask_with_urls(text),
            Value::Array(items) => items.iter_mut().for_each(|item| mask(item, page)),
            Value::Object(fields) => fields.values_mut().for_each(|field| mask(field, page)),
            _ => {}
        }
    }
    let mut data = data.as_deref().map(serde_json::from_str).transpose()?;
    data.iter_mut().for_each(|data| mask(data, page));
    let image = png.map(|bytes| Image { media_type: "image/png", bytes });
    Ok(Reply { text: page.secrets().mask_with_urls(&text), data, image, ..Reply::default() })
}
