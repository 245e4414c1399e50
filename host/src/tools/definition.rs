//! What a tool is. One definition yields its MCP listing, its subcommand and its reference entry.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Kind, Result, fail};
use crate::session::Call;
pub use crate::session::ToolSet;

pub type Arguments = Map<String, Value>;

/// A native tool. The type holds its arguments, and the type's doc comment is its description.
pub trait Definition: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const EFFECT: Effect;
    const SET: ToolSet = ToolSet::Default;
    /// The arguments that the command line takes without a flag, in order. `element` is a ref or a selector.
    const POSITIONALS: &[&str] = &[];

    /// How long it may take, if no argument says.
    const TIME_LIMIT: Option<Duration> = Some(crate::tools::values::READ_TIMEOUT);
    /// Defaults that `run` applies to absent arguments, as JSON. Stating them in the schema would cost a model tokens.
    const DEFAULTS: &str = "{}";

    fn run(self, call: &Call) -> impl Future<Output = Result<Reply>> + Send;
}

/// What a tool may do to the page or the user's data. A hint for clients; enforcement never rests on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    ReadOnly,
    Additive,
    Destructive,
}

pub type Handler = Arc<dyn for<'a> Fn(&'a Call, Arguments) -> BoxFuture<'a, Result<Reply>> + Send + Sync>;

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema of type `object`.
    pub schema: Map<String, Value>,
    pub positionals: Vec<String>,
    pub effect: Effect,
    pub set: ToolSet,
    pub time_limit: Option<Duration>,
    /// What absent arguments stand for.
    pub defaults: Arguments,
    /// Checks the arguments' types without running anything.
    pub validate: fn(&Tool, &Arguments) -> Result<()>,
    pub handler: Handler,
}

/// A native tool whose schema has not been worked out yet. A command that calls one tool needs no other's.
#[derive(Clone, Copy)]
pub struct Native {
    pub name: &'static str,
    pub build: fn() -> Tool,
}

impl Native {
    pub const fn of<D: Definition>() -> Self {
        Self { name: D::NAME, build: Tool::of::<D> }
    }
}

impl Tool {
    pub fn of<D: Definition>() -> Self {
        let (mut schema, mut defaults) = schema_and_defaults::<D>();
        defaults.extend(serde_json::from_str::<Arguments>(D::DEFAULTS).expect("the defaults are a JSON object"));
        let description = schema.shift_remove("description");
        Self {
            name: D::NAME.into(),
            description: description.as_ref().and_then(Value::as_str).unwrap_or_default().into(),
            schema,
            positionals: D::POSITIONALS.iter().map(|&name| name.into()).collect(),
            effect: D::EFFECT,
            set: D::SET,
            time_limit: D::TIME_LIMIT,
            defaults,
            validate: |_, arguments| parse::<D>(arguments.clone()).map(drop),
            handler: Arc::new(|call, arguments| Box::pin(async move { parse::<D>(arguments)?.run(call).await })),
        }
    }

    pub fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema.get("properties").and_then(Value::as_object).into_iter().flatten()
    }

    pub async fn run(&self, call: &Call, mut arguments: Arguments) -> Result<Reply> {
        self.check(&mut arguments)?;
        (self.handler)(call, arguments).await
    }

    /// An argument that the tool does not declare is refused, so that none is silently ignored. A null is not given.
    pub fn check(&self, arguments: &mut Arguments) -> Result<()> {
        arguments.retain(|_, value| !value.is_null());
        if let Some(unknown) = arguments.keys().find(|&given| self.properties().all(|(name, _)| name != given)) {
            let known: Vec<_> = self.properties().map(|(name, _)| name.as_str()).collect();
            fail!(InvalidArgument, "{} has no argument {unknown:?}; it takes: {}", self.name, known.join(", "));
        }
        (self.validate)(self, arguments)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub text: String,
    /// The same facts for programs; `--json` prints it.
    pub data: Option<Value>,
    pub image: Option<Image>,
    /// Said about the text and kept apart from it: a second MCP block, or standard error.
    pub note: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Image {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A reply whose text is the JSON itself.
    pub fn json(data: Value) -> Self {
        Self::text(data.to_string()).with_data(data)
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }
}

pub fn parse<T: DeserializeOwned>(arguments: Arguments) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        Kind::InvalidArgument.error(match error.path().iter().next() {
            Some(_) => error.to_string(),
            None => error.inner().to_string(),
        })
    })
}

fn schema_and_defaults<T: JsonSchema>() -> (Map<String, Value>, Arguments) {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    let defaults = defaults_of(&schema);
    condense(&mut schema);
    let Value::Object(mut schema) = schema else { return Default::default() };
    schema.entry("properties").or_insert_with(|| Map::new().into());
    (schema, defaults)
}

/// To be read before [`condense`] drops some.
pub fn defaults_of(schema: &Value) -> Arguments {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .filter(|(_, property)| !property["default"].is_null())
        .map(|(name, property)| (name.clone(), property["default"].clone()))
        .collect()
}

/// Drops what costs a model bytes and tells it nothing.
pub fn condense(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.retain(|key, value| match key.as_str() {
        "$schema" | "title" | "format" => false,
        "minimum" => *value != 0,
        "maximum" => *value != u8::MAX,
        "default" => {
            !matches!(value, Value::Null | Value::Bool(false)) && value.as_array().is_none_or(|list| !list.is_empty())
        }
        _ => true,
    });
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_slice() {
            schema["type"] = only.clone();
        }
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(condense),
            ("items" | "additionalProperties", inner) => condense(inner),
            _ => {}
        }
    }
}
