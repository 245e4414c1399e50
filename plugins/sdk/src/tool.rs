//! Tools with typed arguments.

use std::time::Duration;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Description, Effect, Failure, Reply, Result};

/// A tool. The type holds its arguments, and the doc comments on it and its fields are what users read.
pub trait Tool: DeserializeOwned + JsonSchema {
    /// Lower-case letters, digits and `_`. MCP lists it with the prefix `browser_`.
    const NAME: &str;
    const EFFECT: Effect = Effect::Destructive;
    /// The arguments that the command line takes without a flag, in order.
    const POSITIONALS: &[&str] = &[];
    const SET: ToolSet = ToolSet::Default;
    /// How long a call may take: at most ten minutes.
    const TIMEOUT: Duration = Duration::from_secs(10);
    /// Whether the host offers `max_age`, which reloads an older page before the call.
    const MAX_AGE: bool = false;

    fn run(self) -> Result<Reply>;
}

/// The smallest set that offers a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolSet {
    Core,
    Default,
    All,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), data: None, png: None }
    }

    /// A reply whose text is the JSON itself.
    pub fn json(data: &impl Serialize) -> Result<Self> {
        Self::text(serde_json::to_string(data)?).with_data(data)
    }

    /// Adds the same facts for programs.
    pub fn with_data(self, data: &impl Serialize) -> Result<Self> {
        Ok(Self { data: Some(serde_json::to_string(data)?), ..self })
    }
}

/// What the host learns about a tool.
pub fn describe_tool<T: Tool>() -> Description {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let summary = schema.remove("description");
    let set = match T::SET {
        ToolSet::Core => "core",
        ToolSet::Default => "default",
        ToolSet::All => "all",
    };
    let mut attributes = vec![("set".into(), set.into()), ("timeout-ms".into(), T::TIMEOUT.as_millis().to_string())];
    attributes.extend(T::MAX_AGE.then(|| ("max-age".into(), String::new())));
    Description {
        name: T::NAME.into(),
        summary: summary.as_ref().and_then(|text| text.as_str()).unwrap_or_default().into(),
        schema: schema.to_value().to_string(),
        positionals: T::POSITIONALS.iter().map(|&name| name.into()).collect(),
        effect: T::EFFECT,
        attributes,
    }
}

/// Runs a tool on a JSON object of arguments, as the host does.
pub fn call_tool<T: Tool>(arguments: &str) -> Result<Reply> {
    // By way of a value, so that errors name the argument and not a column.
    let arguments: serde_json::Value = serde_json::from_str(arguments)?;
    let tool: T =
        serde_path_to_error::deserialize(arguments).map_err(|error| Failure::new("InvalidArgument", error))?;
    tool.run()
}
