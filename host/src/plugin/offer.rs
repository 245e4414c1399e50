//! The tools that plugins offer: describing them, settling who gets a name, and calling them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::arms::export;
use super::bindings::tools;
pub use super::bindings::tools::Reply as ToolReply;
use super::runtime::Running;
use super::{Granted, Origin, Plugin, Plugins, Slot, settings};
use crate::engine::EngineKind;
use crate::error::{Error, Result, fail};
use crate::page::Page;

const DESCRIBE_TIME: Duration = Duration::from_secs(3);
const MAX_DESCRIPTION_BYTES: usize = 64 << 10;
const MAX_REPLY_BYTES: usize = 8 << 20;
/// With our prefix, this is the 64 characters that MCP clients allow.
const MAX_NAME_BYTES: usize = 56;

/// The WIT record `description` documents the fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolDescription {
    pub name: String,
    pub summary: String,
    pub schema: Map<String, Value>,
    pub positionals: Vec<String>,
    pub effect: ToolEffect,
    pub attributes: std::collections::BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToolEffect {
    ReadOnly,
    Additive,
    Destructive,
}

#[derive(Clone)]
pub struct PluginTool {
    pub plugin: Arc<Plugin>,
    pub description: Arc<ToolDescription>,
}

#[derive(Default)]
pub struct Offer {
    pub tools: Vec<PluginTool>,
    /// Why files or tools were left out, by plugin name.
    pub problems: Vec<(String, Error)>,
}

impl Plugins {
    /// The tools of all plugins. A name stays with the plugin that came first. `objection` says what keeps the
    /// host from offering a tool, completing the sentence "… is left out, because …".
    pub async fn offer(&self, objection: impl Fn(&ToolDescription) -> Option<String>) -> Offer {
        let inventory = self.inventory();
        let described = futures_util::future::join_all(inventory.plugins.iter().map(|plugin| self.describe(plugin)));
        let mut offer = Offer { tools: Vec::new(), problems: inventory.problems };
        let mut owners = HashMap::new();
        for (plugin, descriptions) in inventory.plugins.iter().zip(described.await) {
            let mut report = |problem| offer.problems.push((plugin.name.clone(), problem));
            for description in descriptions.map_err(&mut report).unwrap_or_default() {
                let name = &description.name;
                let taken = owners.get(name).map(|owner| format!("plugin {owner} already has that name"));
                match taken.or_else(|| objection(&description)) {
                    Some(_) if self.stands_in(plugin, name) => {}
                    Some(why) => report(plugin.failure(format_args!("has its tool {name} left out, because {why}"))),
                    None => {
                        owners.insert(name.clone(), &plugin.name);
                        offer.tools.push(PluginTool { plugin: plugin.clone(), description });
                    }
                }
            }
        }
        offer
    }

    /// One tool of [`Self::offer`]. A plugin that is slow to compile or to describe itself holds up only its own tools.
    pub async fn tool(&self, name: &str, objection: impl Fn(&ToolDescription) -> Option<String>) -> Option<PluginTool> {
        let may_have = |plugin: &&Arc<Plugin>| {
            let declared = &plugin.manifest.tools;
            declared.is_empty() || declared.iter().any(|tool| tool == name)
        };
        let first_among = async |plugins: &[Arc<Plugin>]| {
            for plugin in plugins.iter().filter(may_have).collect::<Vec<_>>() {
                let mut own = self.describe(plugin).await.unwrap_or_default().into_iter();
                if let Some(description) = own.find(|tool| tool.name == name && objection(tool).is_none()) {
                    return Some(PluginTool { plugin: plugin.clone(), description });
                }
            }
            None
        };
        match first_among(self.library.builtins()).await {
            None => first_among(&self.inventory().plugins).await,
            built_in => built_in,
        }
    }

    fn stands_in(&self, plugin: &Plugin, tool: &str) -> bool {
        let chosen = |settings: settings::Settings| {
            settings.arms.keys().any(|&engine| settings.choice(tool, engine) == Some(&plugin.name))
        };
        self.library.settings().is_ok_and(chosen)
    }

    /// A plugin's tools. It is compiled and asked only if this version never was.
    pub async fn describe(&self, plugin: &Plugin) -> Result<Vec<Arc<ToolDescription>>> {
        if !plugin.manifest.slots.contains(&Slot::Tools) {
            return Ok(Vec::new());
        }
        let describe = || async {
            let descriptions = match self.remembered_tools(plugin) {
                Some(descriptions) => descriptions,
                None => {
                    let descriptions = self.ask_for_tools(plugin).await?;
                    let json = serde_json::to_vec(&descriptions).unwrap_or_default();
                    self.library.runtime.cache.put(&cache_key(plugin), &json);
                    descriptions
                }
            };
            Ok(descriptions.into_iter().map(Arc::new).collect())
        };
        plugin.descriptions.get_or_init(describe).await.clone()
    }

    /// A plugin's tools, if they are known without running it.
    pub fn remembered_tools(&self, plugin: &Plugin) -> Option<Vec<ToolDescription>> {
        match plugin.origin {
            Origin::BuiltIn { tools } => serde_json::from_str(tools).ok(),
            Origin::File { .. } => serde_json::from_slice(&self.library.runtime.cache.get(&cache_key(plugin))?).ok(),
        }
    }

    async fn ask_for_tools(&self, plugin: &Plugin) -> Result<Vec<ToolDescription>> {
        let call = async |guest: Running| export!(tools.call_describe())(guest).await.map(Ok);
        let described = self.library.runtime.run(plugin, None, DESCRIBE_TIME, call).await?;
        let descriptions: Result<Vec<_>, _> = described.into_iter().map(ToolDescription::checked).collect();
        let descriptions = descriptions.map_err(|why| plugin.failure(why))?;
        if serde_json::to_vec(&descriptions).unwrap_or_default().len() > MAX_DESCRIPTION_BYTES {
            return Err(plugin.failure(format_args!("takes over {} KiB to describe", MAX_DESCRIPTION_BYTES >> 10)));
        }
        Ok(descriptions)
    }

    /// Checks the grants and compiles, so that the call's deadline can start afterwards. Where the user chose another
    /// plugin for this tool on this engine, the result is that plugin's tool.
    pub async fn ready_tool(&self, tool: &PluginTool, engine: EngineKind) -> Result<PluginTool> {
        let (settings, name) = (self.library.settings()?, &tool.description.name);
        let plugin = match settings.choice(name, engine) {
            Some(settings::EMPTY) => {
                fail!(PluginFailed, "{name} is turned off; `plugin use {name} default` restores it")
            }
            Some(chosen) => self.named(chosen)?,
            None => tool.plugin.clone(),
        };
        Granted::new(plugin.clone(), Slot::Tools, engine, &settings)?;
        plugin.compiled().await?;
        Ok(PluginTool { plugin, description: tool.description.clone() })
    }

    pub async fn call_tool(&self, tool: &PluginTool, page: &Page, arguments: String) -> Result<ToolReply> {
        let granted = Granted::new(tool.plugin.clone(), Slot::Tools, page.engine_kind(), &self.library.settings()?)?;
        let name = tool.description.name.clone();
        let reply = self.run(granted, Slot::Tools, page, export!(tools.call_call(&name, &arguments))).await?;
        let parts = [Some(reply.text.len()), reply.data.as_ref().map(String::len), reply.png.as_ref().map(Vec::len)];
        if parts.into_iter().flatten().any(|bytes| bytes > MAX_REPLY_BYTES) {
            return Err(tool.plugin.failure(format_args!("gave more than {} MiB of output", MAX_REPLY_BYTES >> 20)));
        }
        Ok(reply)
    }
}

fn cache_key(plugin: &Plugin) -> String {
    format!("{}-tools.json", plugin.hash)
}

impl ToolDescription {
    /// One malformed tool can make a client refuse the whole list, so none gets that far.
    fn checked(described: tools::Description) -> Result<Self, String> {
        let tools::Description { name, summary, schema, positionals, effect, attributes } = described;
        if !is_name(&name) || name.contains(|letter: char| letter.is_ascii_uppercase()) {
            return Err(format!("names a tool {name:?}; use up to {MAX_NAME_BYTES} lower-case letters, digits and _"));
        }
        let schema = serde_json::from_str::<Map<_, _>>(&schema).ok();
        let Some(schema) = schema.filter(|schema| schema.get("type").is_some_and(|kind| kind == "object")) else {
            return Err(format!("gives {name} a schema that is not JSON with the type object"));
        };
        let none = Map::new();
        let properties = schema.get("properties").map_or(Some(&none), Value::as_object);
        let Some(properties) = properties.filter(|properties| properties.keys().all(|key| is_name(key))) else {
            return Err(format!("gives {name} arguments that are not named with letters, digits and _"));
        };
        let misplaced =
            |&(at, key): &(usize, &String)| !properties.contains_key(key) || positionals[..at].contains(key);
        if let Some((_, key)) = positionals.iter().enumerate().find(misplaced) {
            return Err(format!("gives {name} the positional {key:?}, which is repeated or not an argument"));
        }
        let effect = match effect {
            tools::Effect::ReadOnly => ToolEffect::ReadOnly,
            tools::Effect::Additive => ToolEffect::Additive,
            tools::Effect::Destructive => ToolEffect::Destructive,
        };
        Ok(Self { name, summary, schema, positionals, effect, attributes: attributes.into_iter().collect() })
    }
}

fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plugin::Library;

    /// The build embeds each `tools.json`. `UPDATE_EXPECT=1` rewrites them.
    #[tokio::test]
    async fn embedded_descriptions_are_what_the_built_ins_say() {
        let folder = tempfile::tempdir().unwrap();
        let plugins = Plugins::new(Library::new(folder.path(), folder.path()), Vec::new());
        let mut checked = 0;
        for plugin in plugins.inventory().plugins.iter().filter(|plugin| plugin.manifest.slots.contains(&Slot::Tools)) {
            let said = plugins.ask_for_tools(plugin).await.unwrap();
            if std::env::var_os("UPDATE_EXPECT").is_some() {
                let file = format!("{}/../plugins/tools/{}/tools.json", env!("CARGO_MANIFEST_DIR"), plugin.name);
                std::fs::write(file, serde_json::to_string_pretty(&said).unwrap() + "\n").unwrap();
            } else {
                assert_eq!(plugins.remembered_tools(plugin), Some(said), "run this test with UPDATE_EXPECT=1");
            }
            checked += 1;
        }
        assert!(checked > 0);
    }
}
