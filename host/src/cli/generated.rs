//! A tool's subcommand, made from its definition.

use std::io::Read;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::Value;

use super::options;
use crate::daemon::ToolCall;
use crate::error::{Kind, Result, fail};
use crate::page::Ref;
use crate::tools::definition::{Arguments, Tool};
use crate::tools::{ALIASES, short_name};

const STDIN: &str = "stdin";

pub fn name(tool: &Tool) -> String {
    short_name(&tool.name).replace('_', "-")
}

pub fn unaliased(name: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, tool)| tool)
}

pub fn command(tool: &Tool) -> Command {
    let name = name(tool);
    let alias = ALIASES.iter().filter(|(_, aliased)| *aliased == name).map(|(alias, _)| *alias);
    let (summary, details) = tool.description.split_once(". ").unzip();
    let summary = summary.unwrap_or(tool.description.trim_end_matches('.'));
    let mut command = Command::new(&name).visible_aliases(alias).about(summary.to_owned());
    if let Some(details) = details {
        command = command.after_help(details.to_owned());
    }
    for positional in &tool.positionals {
        let argument = Arg::new(format!("positional {positional}")).value_name(positional.to_uppercase());
        let argument = match element_prefix(tool, positional) {
            Some(_) => argument.help("A ref (e12) or a selector (CSS, text=, label=, role=, testid=)"),
            None => argument.help(help(positional, schema(tool, positional))),
        };
        let takes_rest = is_list(schema(tool, positional)) && tool.positionals.last() == Some(positional);
        command = command.arg(argument.allow_negative_numbers(true).action(if takes_rest {
            ArgAction::Append
        } else {
            ArgAction::Set
        }));
    }
    let shared = options::root();
    for (property, schema) in tool.properties() {
        let mut long = property.replace('_', "-");
        if long == "help" || shared.get_arguments().any(|shared| shared.get_long() == Some(&long)) {
            long.insert_str(0, "arg-");
        }
        let flag = Arg::new(format!("flag {property}")).long(long).help(help(property, schema));
        let is_positional = tool.positionals.contains(property) && element_prefix(tool, property).is_none();
        let flag = flag.value_name(property.to_uppercase());
        command =
            command.arg(typed(flag.hide(is_positional && !takes_secret(tool)), schema, tool.positionals.is_empty()));
    }
    if takes_secret(tool) {
        let help = "Read the text from standard input, and hide it in every reply";
        command =
            command.arg(Arg::new(STDIN).long(STDIN).action(ArgAction::SetTrue).conflicts_with("flag text").help(help));
    }
    command
}

fn typed(flag: Arg, schema: &Value, has_no_positionals: bool) -> Arg {
    if schema["type"] == "boolean" {
        let flag = flag.num_args(0..=1).default_missing_value("true").require_equals(!has_no_positionals);
        return flag.value_parser(["true", "false"]).value_name("true|false").hide_possible_values(true);
    }
    let flag = flag.allow_hyphen_values(true).action(if is_list(schema) { ArgAction::Append } else { ArgAction::Set });
    match schema["enum"]
        .as_array()
        .and_then(|choices| choices.iter().map(|choice| choice.as_str().map(String::from)).collect())
    {
        Some::<Vec<_>>(choices) => flag.value_parser(PossibleValuesParser::new(choices)),
        None => flag,
    }
}

/// Arguments that many tools share have no description in the schema, where each copy would cost a model tokens.
fn help(property: &str, schema: &Value) -> String {
    let shared = match property {
        "tab" => "A named tab, in place of the session's current one",
        "target" => "The tab whose URL matches this regex",
        "ref" => "The element's ref, such as e12",
        "selector" => "CSS, text=Save, label=Email, role=button[name=\"Save\"] or testid=cart",
        "expect" => "Done only once this holds: SELECTOR is visible, !SELECTOR is gone, or url=REGEX",
        _ => "",
    };
    let default = schema.get("default").map(|default| format!(" [default: {}]", super::output::cell(default)));
    format!("{}{}", schema["description"].as_str().unwrap_or(shared), default.unwrap_or_default()).trim().into()
}

pub fn call(tool: &Tool, matches: &ArgMatches) -> Result<ToolCall> {
    let words =
        |id: String| matches.get_many::<String>(&id).into_iter().flatten().map(String::as_str).collect::<Vec<_>>();
    let mut arguments = Arguments::new();
    for (property, schema) in tool.properties() {
        let given = words(format!("flag {property}"));
        if !given.is_empty() {
            arguments.insert(property.clone(), value(property, schema, &given)?);
        }
    }
    let secret = takes_secret(tool) && matches.get_flag(STDIN);
    if secret {
        let text = read_stdin()?;
        let line = text.strip_suffix('\n').map_or(&*text, |line| line.strip_suffix('\r').unwrap_or(line));
        if line.is_empty() {
            fail!(InvalidArgument, "standard input was empty, so nothing was typed; to clear a field use --text ''");
        }
        arguments.insert("text".into(), line.into());
    }

    // The words go, in order, to the positionals that no flag has filled.
    let given: Vec<_> =
        tool.positionals.iter().flat_map(|positional| words(format!("positional {positional}"))).collect();
    let mut rest = &given[..];
    for positional in &tool.positionals {
        let keys = match element_prefix(tool, positional) {
            Some(prefix) => vec![format!("{prefix}ref"), format!("{prefix}selector")],
            None => vec![positional.clone()],
        };
        if rest.is_empty() || keys.iter().any(|key| arguments.contains_key(key)) {
            continue;
        }
        let key = &keys[if rest[0].parse::<Ref>().is_ok() { 0 } else { keys.len() - 1 }];
        let takes_rest = is_list(schema(tool, key)) && tool.positionals.last() == Some(positional);
        let (taken, left) = rest.split_at(if takes_rest { rest.len() } else { 1 });
        arguments.insert(key.clone(), value(key, schema(tool, key), taken)?);
        rest = left;
    }
    let see_help = format!("see `browser-control {} --help`", name(tool));
    if !rest.is_empty() {
        fail!(InvalidArgument, "an argument is given both by position and by flag; {see_help}");
    }
    let mut required =
        tool.schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    if let Some(missing) = required.find(|&property| !arguments.contains_key(property)) {
        fail!(InvalidArgument, "{} needs its {missing}; {see_help}", name(tool));
    }
    Ok(ToolCall { name: tool.name.clone(), arguments, secret, wants_data: false })
}

fn value(property: &str, schema: &Value, words: &[&str]) -> Result<Value> {
    let json = |word: &str| {
        let wanted = schema["type"].as_str().unwrap_or("JSON");
        serde_json::from_str(word)
            .map_err(|cause| Kind::InvalidArgument.error(format!("{property}: {word:.60?} is no {wanted} ({cause})")))
    };
    match (schema["type"].as_str(), words) {
        (Some("array"), [whole]) if schema["items"]["type"] != "string" && whole.trim_start().starts_with('[') => {
            json(whole)
        }
        (Some("array"), _) => words.iter().map(|word| value(property, &schema["items"], &[word])).collect(),
        (Some("string"), _) => Ok(words[0].into()),
        (Some(_), _) => json(words[0]),
        (None, _) => Ok(json(words[0]).unwrap_or_else(|_| words[0].into())),
    }
}

pub fn read_stdin() -> Result<String> {
    let mut text = String::new();
    let read = std::io::stdin().read_to_string(&mut text);
    read.map_err(|cause| Kind::InvalidArgument.error(format!("cannot read standard input: {cause}")))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// For a positional that stands for a ref or a selector, what starts the names of those two arguments.
fn element_prefix(tool: &Tool, positional: &str) -> Option<String> {
    let prefix = if positional == "element" { String::new() } else { format!("{positional}_") };
    schema(tool, &format!("{prefix}ref")).is_object().then_some(prefix)
}

fn schema<'a>(tool: &'a Tool, property: &str) -> &'a Value {
    tool.properties().find(|(name, _)| *name == property).map_or(&Value::Null, |(_, schema)| schema)
}

fn is_list(schema: &Value) -> bool {
    schema["type"] == "array"
}

fn takes_secret(tool: &Tool) -> bool {
    tool.name == "browser_type"
}
