//! The cases file: pairs of requests, each in an envelope that declares its policy.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::playwright::{self, Source};
use super::{CommandLine, Contract, at, ours};
use crate::boundary::{Allowed, Boundary};
use crate::disk::failed;
use crate::error::{Kind, Result, fail};
use crate::session::Provenance;
use crate::tools::definition::Arguments;

const VERSION: f64 = 1.0;
const MAX_FILE_BYTES: u64 = 16 << 20;
/// While a request is read, an element that it names by role stands as a ref from here up.
const STAND_IN_REFS: usize = 4_000_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a list of cases")]
struct File {
    version: Option<f64>,
    cases: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case")]
struct Written {
    id: String,
    left: Envelope,
    right: Envelope,
    page: Option<String>,
    #[serde(default)]
    assertions: Vec<Assertion>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an interface, a request and a policy")]
struct Envelope {
    interface: Interface,
    request: Request,
    #[serde(default)]
    policy: Policy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interface {
    #[serde(rename = "playwright-cli@0.1.21")]
    PlaywrightCli,
    #[serde(rename = "playwright-mcp@0.0.82")]
    PlaywrightMcp,
    #[serde(rename = "browser-control-cli")]
    OurCli,
    #[serde(rename = "browser-control-mcp")]
    OurMcp,
}

/// In place of an element's ref, a word or an argument may be a [`Named`].
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "argv, or a tool and its arguments")]
pub struct Request {
    pub argv: Option<Vec<Value>>,
    pub tool: Option<String>,
    pub arguments: Option<Arguments>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub role: String,
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a policy")]
struct Policy {
    origins: Option<Vec<String>>,
    expect: Option<String>,
    timeout: Option<Timeout>,
    artifacts: Option<String>,
    profile: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "ms and provenance")]
struct Timeout {
    ms: f64,
    provenance: Provenance,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an expression and its wanted value")]
pub struct Assertion {
    pub expression: String,
    pub value: Value,
}

pub struct Case {
    pub id: String,
    pub left: Side,
    pub right: Side,
    pub page: Option<String>,
    pub assertions: Vec<Assertion>,
}

#[derive(Serialize)]
pub struct Side {
    pub interface: Interface,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    #[serde(flatten)]
    pub contract: Contract,
    #[serde(skip)]
    pub request: Request,
    /// The wrapper's origins, also where the request has its own.
    #[serde(skip)]
    pub wrapper_origins: Vec<String>,
}

/// Reads a whole file, or fails with the place of its first fault.
pub async fn read_cases(path: &Path, command_line: &impl CommandLine) -> Result<Vec<Case>> {
    let mut bytes = Vec::new();
    let reading = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if reading.map_err(failed("read", path))? as u64 > MAX_FILE_BYTES {
        fail!(TooLarge, "{} is over {} MiB", path.display(), MAX_FILE_BYTES >> 20);
    }
    parse(&bytes, command_line).await.map_err(at(path.display()))
}

async fn parse(bytes: &[u8], command_line: &impl CommandLine) -> Result<Vec<Case>> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if is_damaged {
        let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().split('\n').count();
        fail!(InvalidArgument, "line {line} is not UTF-8; save the file as that");
    }
    let mut json = serde_json::Deserializer::from_str(&text);
    let File { version, cases: written } = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let is_in_a_field = error.path().iter().next().is_some() && error.inner().is_data();
        Kind::InvalidArgument.error(if is_in_a_field { error.to_string() } else { error.inner().to_string() })
    })?;
    json.end().map_err(|cause| Kind::InvalidArgument.error(cause))?;
    if version.is_some_and(|version| version != VERSION) {
        fail!(InvalidArgument, "version: this release reads version {VERSION}");
    }
    let (mut cases, mut places) = (Vec::new(), HashMap::new());
    for (place, Written { id, left, right, page, assertions }) in written.into_iter().enumerate() {
        if let Some(earlier) = places.insert(id.clone(), place) {
            fail!(InvalidArgument, "cases[{place}].id: cases[{earlier}] is {id:.60?} too");
        }
        let left = left.read(&format!("cases[{place}].left"), command_line).await?;
        let right = right.read(&format!("cases[{place}].right"), command_line).await?;
        cases.push(Case { id, left, right, page, assertions });
    }
    Ok(cases)
}

impl Envelope {
    async fn read(self, place: &str, command_line: &impl CommandLine) -> Result<Side> {
        let Self { interface, request, policy } = self;
        let mut contract = request.read(interface, command_line).await.map_err(at(format!("{place}.request")))?;
        let origin =
            |(index, text): (usize, &String)| origin(text).map_err(at(format!("{place}.policy.origins[{index}]")));
        let mut wrapper_origins =
            policy.origins.iter().flatten().enumerate().map(origin).collect::<Result<Vec<_>>>()?;
        wrapper_origins.sort();
        wrapper_origins.dedup();
        if policy.origins.is_some() {
            contract.origins.fall_back_to(&wrapper_origins, Provenance::LocalPolicy);
        }
        if let Some(Timeout { ms, provenance }) = policy.timeout {
            if ms < 0.0 || ms.fract() != 0.0 {
                fail!(InvalidArgument, "{place}.policy.timeout.ms: {ms} is not a whole number of milliseconds");
            }
            contract.timeout_ms.fall_back_to(ms, provenance);
        }
        for (name, field, label) in [
            ("expect", &mut contract.expect, policy.expect),
            ("artifacts", &mut contract.artifacts, policy.artifacts),
            ("profile", &mut contract.profile, policy.profile),
        ] {
            match label {
                Some(label) if label.trim().is_empty() => fail!(InvalidArgument, "{place}.policy.{name}: it is empty"),
                Some(label) => field.fall_back_to(label, Provenance::LocalPolicy),
                None => {}
            }
        }
        let source = match interface {
            Interface::PlaywrightCli => Some(playwright::CLI_SOURCE),
            Interface::PlaywrightMcp => Some(playwright::MCP_SOURCE),
            Interface::OurCli | Interface::OurMcp => None,
        };
        Ok(Side { interface, source, contract, request, wrapper_origins })
    }
}

/// Any URL declares its origin, so that one which only looks like loopback is judged by where it leads.
fn origin(text: &str) -> Result<String> {
    text.parse::<Allowed>().map(String::from).or_else(|error| match Url::parse(text) {
        Ok(url) if url.origin().is_tuple() => Ok(url.origin().ascii_serialization()),
        Ok(url) if !url.cannot_be_a_base() => Ok(url.into()),
        _ => Err(error),
    })
}

impl Side {
    pub fn origins(&self) -> Option<Vec<String>> {
        serde_json::from_value(self.contract.origins.value.clone()).ok()
    }

    pub fn boundary(&self) -> Option<Boundary> {
        Some(self.origins()?.iter().filter_map(|origin| origin.parse::<Allowed>().ok()).collect())
    }
}

impl Request {
    pub async fn read(&self, interface: Interface, command_line: &impl CommandLine) -> Result<Contract> {
        let mut named = Vec::new();
        let request = self.with_refs(|element| {
            named.push(element);
            Ok(format!("e{}", STAND_IN_REFS + named.len() - 1))
        })?;
        let arguments = request.arguments.clone().unwrap_or_default();
        let mut contract = match (interface, &request) {
            (Interface::PlaywrightCli, Self { argv: Some(_), tool: None, arguments: None }) => {
                playwright::read_cli(&request.words()?).map_err(at("argv"))?
            }
            (Interface::OurCli, Self { argv: Some(_), tool: None, arguments: None }) => {
                ours::read_cli(&request.words()?, command_line).await.map_err(at("argv"))?
            }
            (Interface::PlaywrightMcp, Self { argv: None, tool: Some(tool), .. }) => {
                playwright::read_mcp(tool, &arguments)?
            }
            (Interface::OurMcp, Self { argv: None, tool: Some(tool), .. }) => {
                ours::read_mcp(tool, arguments, command_line).await?
            }
            (Interface::PlaywrightCli | Interface::OurCli, _) => {
                fail!(InvalidArgument, "a command line has argv and nothing else")
            }
            _ => fail!(InvalidArgument, "an MCP request has a tool and its arguments, and no argv"),
        };
        if restore_names(&mut contract, &named) < named.len() {
            fail!(InvalidArgument, "a role and a name can stand only for an element");
        }
        Ok(contract)
    }

    /// The request with a ref wherever it names an element by role.
    pub fn with_refs(&self, mut resolve: impl FnMut(Named) -> Result<String>) -> Result<Self> {
        fn replace(value: &mut Value, resolve: &mut impl FnMut(Named) -> Result<String>) -> Result<()> {
            match (value.is_object().then(|| Named::deserialize(&*value).ok()).flatten(), value) {
                (Some(named), value) => resolve(named).map(|reference| *value = reference.into()),
                (_, Value::Array(items)) => items.iter_mut().try_for_each(|item| replace(item, resolve)),
                (_, Value::Object(fields)) => fields.values_mut().try_for_each(|field| replace(field, resolve)),
                _ => Ok(()),
            }
        }
        let mut request = self.clone();
        let mut values =
            request.argv.iter_mut().flatten().chain(request.arguments.iter_mut().flat_map(Arguments::values_mut));
        values.try_for_each(|value| replace(value, &mut resolve))?;
        drop(values);
        Ok(request)
    }

    pub fn words(&self) -> Result<Vec<String>> {
        let word = |(place, word): (usize, &Value)| match word {
            Value::String(word) => Ok(word.clone()),
            _ => fail!(InvalidArgument, "argv[{place}] is neither a string nor a role and a name"),
        };
        self.argv.iter().flatten().enumerate().map(word).collect()
    }
}

/// Gives how many it found.
fn restore_names(contract: &mut Contract, named: &[Named]) -> usize {
    let mut found = 0;
    for (_, part) in contract.target.value.as_object_mut().into_iter().flatten().filter(|(key, _)| key.ends_with("ref"))
    {
        let number = part.as_str().and_then(|text| text.strip_prefix('e')?.parse::<usize>().ok());
        if let Some(element) = number.and_then(|number| named.get(number.checked_sub(STAND_IN_REFS)?)) {
            *part = json!(element);
            found += 1;
        }
    }
    found + contract.steps.iter_mut().map(|step| restore_names(step, named)).sum::<usize>()
}
