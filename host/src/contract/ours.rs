//! Reads our own requests, by the definitions and the parser that run them.

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{Contract, Field, at};
use crate::error::{Kind, Result, fail};
use crate::plugin::Plugins;
use crate::tools::definition::{Arguments, Tool, ToolSet};
use crate::tools::{self, short_name};

/// Our command line, which is a layer above this one.
pub trait CommandLine {
    /// What these words ask for, whatever the environment and the configuration hold.
    fn declare(&self, argv: &[String]) -> impl Future<Output = Result<Declared>>;
    fn plugins(&self) -> &Plugins;
}

pub struct Declared {
    pub tool: String,
    pub arguments: Arguments,
    /// What the flags that every command takes add to the call.
    pub flags: Contract,
}

pub(super) async fn read_cli(argv: &[String], command_line: &impl CommandLine) -> Result<Contract> {
    let Declared { tool, arguments, flags } = command_line.declare(argv).await?;
    let mut contract = read_call(command_line.plugins(), &tool, arguments, &|_, _| {}).await?;
    contract.arguments.extend(flags.arguments);
    Ok(Contract { origins: flags.origins, artifacts: flags.artifacts, profile: flags.profile, ..contract })
}

pub(super) async fn read_mcp(name: &str, arguments: Arguments, command_line: &impl CommandLine) -> Result<Contract> {
    if tools::find(command_line.plugins(), name).await.is_none_or(|tool| tool.set == ToolSet::Shell) {
        fail!(InvalidArgument, "there is no tool {name:.80?}");
    }
    read_call(command_line.plugins(), name, arguments, &|_, _| {}).await
}

/// `complete` is given each tool with its contract, those of a batch's steps too.
pub(super) fn read_call<'a>(
    plugins: &'a Plugins,
    name: &'a str,
    mut arguments: Arguments,
    complete: &'a (dyn Fn(&Tool, &mut Contract) + Sync),
) -> BoxFuture<'a, Result<Contract>> {
    Box::pin(async move {
        let unknown = || Kind::InvalidArgument.error(format!("there is no tool {name:.80?}"));
        let tool = tools::find(plugins, name).await.ok_or_else(unknown)?;
        tool.check(&mut arguments)?;
        let steps = if short_name(&tool.name) == "batch" { arguments.shift_remove("steps") } else { None };
        let mut contract = Contract::of_request(&tool.name, arguments)?;
        for (place, step) in steps.iter().filter_map(Value::as_array).flatten().enumerate() {
            let (name, arguments) = (step["tool"].as_str(), step["arguments"].as_object().cloned());
            let step = read_call(plugins, name.unwrap_or_default(), arguments.unwrap_or_default(), complete).await;
            contract.steps.push(step.map_err(at(format!("steps[{place}]")))?);
        }
        complete(&tool, &mut contract);
        Ok(contract)
    })
}

impl Declared {
    /// Records a flag that is no part of the policy, if it was given.
    pub fn note_flag(&mut self, name: &str, value: Value) {
        if !(value.is_null() || value == false || value.as_array().is_some_and(Vec::is_empty)) {
            self.flags.arguments.insert(name.into(), Field::requested(value));
        }
    }
}
