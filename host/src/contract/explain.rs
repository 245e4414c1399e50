//! A call's whole contract, with every default, in place of the call.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::record::TIMEOUT_ARGUMENTS;
use super::{Contract, Field, enforce, ours};
use crate::error::Result;
use crate::session::Provenance::{self, OfficialDefault};
use crate::session::{Artifacts, Call, Front, Settings};
use crate::tools::definition::{Arguments, Definition, Effect, Reply, Tool};
use crate::tools::{self};

pub(super) const NAME: &str = "explain";
const HIDDEN: &str = "[hidden]";
/// The arguments that name files.
const PATH_ARGUMENTS: [&str; 4] = ["save_to", "compare_to", "file", "paths"];

/// Show a call's defaults and this session's policy, without running it.
#[derive(Deserialize, JsonSchema)]
struct Explain {
    tool: String,
    #[serde(default)]
    #[schemars(with = "serde_json::Map<String, Value>")]
    arguments: Arguments,
}

impl Definition for Explain {
    const NAME: &str = "browser_explain";
    const EFFECT: Effect = Effect::ReadOnly;

    async fn run(self, call: &Call) -> Result<Reply> {
        explain(call, &self.tool, self.arguments).await
    }
}

/// MCP's `--explain`. It is in no catalog, since it stands above every tool.
pub fn explain_tool() -> Tool {
    Tool::of::<Explain>()
}

#[derive(Serialize)]
struct Explanation {
    #[serde(flatten)]
    contract: Contract,
    browser: Field,
    /// Where files may be read and written.
    folders: Vec<Field>,
    /// Paths that allow themselves, having been typed on the command line.
    grants: Vec<Field>,
}

pub(super) async fn explain(call: &Call, name: &str, arguments: Arguments) -> Result<Reply> {
    let tool = tools::offered(call, name).await?;
    let complete = |tool: &Tool, contract: &mut Contract| {
        add_defaults(tool, contract);
        hide_secrets(call, contract);
    };
    let mut contract = ours::read_call(call.plugins(), &tool.name, arguments, &complete).await?;
    add_policy(call, &mut contract);
    let note = enforce::check(call, &contract).err().map(|error| format!("this call would be refused: {error}"));
    let grants = if call.settings.front == Front::Shell { grants(&call.settings, &contract) } else { Vec::new() };
    let data = json!(Explanation { contract, browser: browser(call)?, folders: folders(call), grants });
    let lines = data.as_object().into_iter().flatten().map(|(name, field)| format!("  \"{name}\": {field}"));
    let text = format!("{{\n{}\n}}", lines.collect::<Vec<_>>().join(",\n"));
    Ok(Reply { note, ..Reply::text(text).with_data(data) })
}

fn add_defaults(tool: &Tool, contract: &mut Contract) {
    let mut defaults = tool.defaults.clone();
    for (name, unit) in TIMEOUT_ARGUMENTS {
        if let Some(amount) = defaults.shift_remove(name).and_then(|amount| amount.as_f64()) {
            contract.timeout_ms.fall_back_to(amount * unit, OfficialDefault);
        }
    }
    let given = |name: &str| contract.arguments.get(name).and_then(|field| field.value.as_str());
    let saves_jpeg =
        given("save_to").is_some_and(|path| [".jpg", ".jpeg"].iter().any(|end| path.to_lowercase().ends_with(end)));
    match contract.action.value.as_str() {
        Some("take_screenshot") if saves_jpeg => defaults["format"] = "jpeg".into(),
        Some("fetch") if given("body").is_some() => defaults["method"] = "POST".into(),
        _ => {}
    }
    // They have become part of the action.
    defaults.retain(|name, _| !matches!(name.as_str(), "delete" | "remove" | "steps"));
    for (name, default) in defaults {
        contract.arguments.entry(name).or_default().fall_back_to(default, OfficialDefault);
    }
    let has_tab = tool.properties().any(|(name, _)| name == "tab");
    contract.target.fall_back_to(has_tab.then(|| json!({"tab": "current"})), OfficialDefault);
    contract.timeout_ms.fall_back_to(tool.time_limit.map(|limit| limit.as_millis() as u64), OfficialDefault);
    contract.expect.fall_back_to(Value::Null, OfficialDefault);
}

/// No page is asked, so a password field is known by its name or its selector.
fn hide_secrets(call: &Call, contract: &mut Contract) {
    let element = contract.target.value["ref"].as_str().and_then(|text| text.parse().ok());
    let shown = element.and_then(|reference| call.tab_of(reference).ok()?.shown_as(reference));
    let is_password =
        shown.unwrap_or_else(|| contract.target.value["selector"].to_string()).to_lowercase().contains("passw");
    let is_typing = contract.action.value == "fill";
    for (name, field) in &mut contract.arguments {
        if name == "http_auth" || name == "text" && is_typing && (call.secret || is_password) {
            field.value = HIDDEN.into();
        }
    }
}

fn add_policy(call: &Call, contract: &mut Contract) {
    let Settings { boundary, artifacts, profile, sources, .. } = &*call.settings;
    contract.origins = Field::new(boundary, sources.boundary);
    contract.origins.fall_back_to("any", OfficialDefault);
    contract.artifacts = match artifacts {
        Artifacts::Default => Field::new(call.hub.data_folder.join("artifacts"), OfficialDefault),
        Artifacts::None => Field::new("none", sources.artifacts),
        Artifacts::Folder(folder) => Field::new(folder, sources.artifacts),
    };
    contract.profile = Field::new(profile.as_ref().map(ToString::to_string), sources.profile);
    let running = call.running_instance(None).ok().flatten().and_then(|instance| instance.profile());
    if let Some(kept) = running.filter(|profile| *profile != Default::default()) {
        contract.profile.fall_back_to(kept.to_string(), Provenance::Session);
    }
    contract.profile.fall_back_to("persistent", OfficialDefault);
    let policy = contract.clone();
    for step in &mut contract.steps {
        (step.origins, step.artifacts, step.profile) =
            (policy.origins.clone(), policy.artifacts.clone(), policy.profile.clone());
    }
}

fn browser(call: &Call) -> Result<Field> {
    let Settings { browser, environment, config_folder, .. } = &*call.settings;
    let configured = crate::config::read::<crate::config::Config>(config_folder)?.default;
    let (choice, provenance) = match (browser.as_deref(), configured.as_deref()) {
        (Some(given), _) if environment.get("BROWSER_CONTROL") == Some(given) => (given, Provenance::Environment),
        (Some(given), _) => (given, Provenance::Flag),
        (None, Some(configured)) => (configured, Provenance::Configuration),
        (None, None) => ("the one used last, else the first installed", OfficialDefault),
    };
    // An endpoint's login and query may be credentials.
    let endpoint = url::Url::parse(choice).ok().filter(|url| url.origin().is_tuple());
    Ok(Field::new(endpoint.map_or(choice.into(), |url| url.origin().ascii_serialization()), provenance))
}

fn folders(call: &Call) -> Vec<Field> {
    let Settings { roots, allowed_paths, .. } = &*call.settings;
    let provenance = if roots.is_empty() { OfficialDefault } else { Provenance::Session };
    let implicit = call.files().workspaces().into_iter().map(|folder| Field::new(folder, provenance));
    implicit.chain(allowed_paths.iter().map(|folder| Field::new(folder, Provenance::Flag))).collect()
}

fn grants(settings: &Settings, contract: &Contract) -> Vec<Field> {
    let values = PATH_ARGUMENTS.iter().filter_map(|&name| contract.arguments.get(name)).map(|field| &field.value);
    let words = values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let paths = words.filter_map(Value::as_str).map(|word| settings.working_folder.join(Path::new(word)));
    let url = contract.target.value["url"].as_str().and_then(|url| url::Url::parse(url).ok());
    let page = url.filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
    let steps = contract.steps.iter().flat_map(|step| grants(settings, step));
    paths.chain(page).map(Field::requested).chain(steps).collect()
}
