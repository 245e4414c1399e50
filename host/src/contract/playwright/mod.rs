//! Reads requests written for Playwright's CLI and MCP server.

mod meaning;
mod vocabulary;

use clap::{Arg, ArgAction, Command};
use serde_json::Value;

pub use self::vocabulary::{CLI_SOURCE, MCP_SOURCE, Source};
use self::vocabulary::{Row, Type};
use super::Contract;
use crate::error::{Kind, Result, fail};
use crate::tools::definition::Arguments;

/// A row of a vocabulary.
struct Entry {
    tool: &'static str,
    parameters: Vec<Parameter>,
    implied: Arguments,
}

struct Parameter {
    theirs: &'static str,
    ours: &'static str,
    kind: Type,
    is_flag: bool,
    is_required: bool,
}

pub fn read_cli(argv: &[String]) -> Result<Contract> {
    let base =
        || Command::new("playwright-cli").no_binary_name(true).disable_help_flag(true).disable_help_subcommand(true);
    let shared = parameters("", vocabulary::CLI_FLAGS);
    let root = base()
        .args(shared.iter().map(|parameter| parameter.argument().global(true)))
        .mut_arg("session", |flag| flag.short('s'));
    let outline = root.clone().allow_external_subcommands(true).try_get_matches_from(argv).map_err(super::misuse)?;
    let Some(name) = outline.subcommand_name() else { fail!(InvalidArgument, "it names no command") };
    let Some(entry) = Entry::find(vocabulary::CLI, name, '-') else {
        fail!(InvalidArgument, "Playwright CLI {} has no command {name:.60?}", CLI_SOURCE.tag);
    };
    let command =
        base().name(name.to_owned()).no_binary_name(false).args(entry.parameters.iter().map(Parameter::argument));
    let matches = root.subcommand(command).try_get_matches_from(argv).map_err(super::misuse)?;
    let matches = matches.subcommand_matches(name).expect("it was found by this name");
    let mut arguments = entry.implied.clone();
    // `--json` and `--raw` only change how the reply is printed.
    for parameter in entry.parameters.iter().chain(shared.iter().filter(|flag| flag.theirs == "session")) {
        let words: Vec<&String> = matches.get_many(parameter.theirs).into_iter().flatten().collect();
        let value = match (parameter.kind, &words[..]) {
            (_, []) => continue,
            (Type::Boolean | Type::Number, [word]) => word.parse().unwrap_or_else(|_| word.as_str().into()),
            (Type::Texts | Type::Anything, _) => words.into_iter().cloned().collect(),
            (_, [word, ..]) => word.as_str().into(),
        };
        arguments.insert(parameter.ours.into(), parameter.checked(value)?);
    }
    meaning::contract(entry.tool, arguments)
}

pub fn read_mcp(tool: &str, given: &Arguments) -> Result<Contract> {
    let Some(entry) = tool.strip_prefix("browser_").and_then(|name| Entry::find(vocabulary::MCP, name, '_')) else {
        fail!(InvalidArgument, "Playwright MCP {} has no tool {tool:.60?}", MCP_SOURCE.tag);
    };
    let mut arguments = entry.implied.clone();
    for (name, value) in given {
        let Some(parameter) = entry.parameters.iter().find(|parameter| parameter.theirs == name) else {
            let known: Vec<_> = entry.parameters.iter().map(|parameter| parameter.theirs).collect();
            fail!(InvalidArgument, "{tool} has no argument {name:.60?}; it takes: {}", known.join(", "));
        };
        let clears = value.is_null() && tool == "browser_emulate_media";
        arguments
            .insert(parameter.ours.into(), if clears { "clear".into() } else { parameter.checked(value.clone())? });
    }
    if let Some(missing) =
        entry.parameters.iter().find(|wanted| wanted.is_required && !given.contains_key(wanted.theirs))
    {
        fail!(InvalidArgument, "{tool} needs the argument {}", missing.theirs);
    }
    meaning::contract(entry.tool, arguments)
}

impl Entry {
    fn find(rows: &[Row], name: &str, separator: char) -> Option<Self> {
        let storage = name.split_once(separator).and_then(|(store, verb)| Some((store.strip_suffix("storage")?, verb)));
        let storage = storage.filter(|(namespace, _)| matches!(*namespace, "local" | "session"));
        let (rows, name) = storage.map_or((rows, name), |(_, verb)| (vocabulary::STORAGE, verb));
        let [_, listed, meaning] = rows.iter().find(|row| row[0] == name)?;
        let mut words = meaning.split(' ');
        let tool = words.next()?;
        let pairs = words.filter_map(|pair| pair.split_once('='));
        let mut implied: Arguments =
            pairs.map(|(name, json)| (name.into(), json.parse().expect("the table holds JSON"))).collect();
        implied.extend(storage.map(|(namespace, _)| ("namespace".into(), namespace.into())));
        Some(Self { tool, parameters: parameters(name, listed), implied })
    }
}

fn parameters(request: &str, listed: &'static str) -> Vec<Parameter> {
    let parameter = |word: &'static str| {
        let (marked, renamed) = word.split_once('>').map_or((word, None), |(marked, ours)| (marked, Some(ours)));
        let theirs = marked.trim_start_matches('-').trim_end_matches('!');
        Parameter {
            theirs,
            ours: renamed.unwrap_or(theirs),
            kind: vocabulary::type_of(request, theirs),
            is_flag: marked.starts_with("--"),
            is_required: marked.ends_with('!'),
        }
    };
    listed.split_whitespace().map(parameter).collect()
}

impl Parameter {
    fn argument(&self) -> Arg {
        let argument =
            Arg::new(self.theirs).required(self.is_required).allow_negative_numbers(self.kind != Type::Boolean);
        let argument = if self.is_flag { argument.long(self.theirs) } else { argument };
        match self.kind {
            Type::Boolean => argument.action(ArgAction::Set).num_args(0).default_missing_value("true"),
            Type::Texts | Type::Anything => argument.action(ArgAction::Append),
            _ => argument,
        }
    }

    fn checked(&self, value: Value) -> Result<Value> {
        let (fits, wanted) = match self.kind {
            Type::Text => (value.is_string(), "a string".into()),
            Type::Boolean => (value.is_boolean(), "true or false".into()),
            Type::Number => (value.is_number(), "a number".into()),
            Type::Texts => {
                (value.as_array().is_some_and(|items| items.iter().all(Value::is_string)), "a list of strings".into())
            }
            Type::OneOf(words) => (words.split(' ').any(|word| value == word), format!("one of: {words}")),
            Type::Anything => (true, String::new()),
        };
        let unfit = || {
            Kind::InvalidArgument.error(format!("{} is {:.60}, and must be {wanted}", self.theirs, value.to_string()))
        };
        if fits { Ok(value) } else { Err(unfit()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_can_be_given() {
        for [name, ..] in vocabulary::CLI {
            let entry = Entry::find(vocabulary::CLI, name, '-').unwrap();
            let word = |parameter: &Parameter| match parameter.kind {
                Type::Number => "1",
                Type::OneOf(words) => words.split(' ').next().unwrap(),
                _ => "e7",
            };
            let required = entry.parameters.iter().filter(|parameter| parameter.is_required).map(word);
            let argv: Vec<_> = [*name].into_iter().chain(required).map(String::from).collect();
            assert!(read_cli(&argv).is_ok(), "{argv:?}: {:?}", read_cli(&argv));
        }
    }
}
