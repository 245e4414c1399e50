//! The console formatter for Chromium.

mod remote;
mod template;

use browser_control_plugin::{ConsoleEntry, ConsoleFormatter, Result, export_console_formatter, manifest};
use console_shared::{Frame, Stack, between};
use remote::Remote;
use serde::Deserialize;

struct Cdp;

manifest! { engines: [chromium] }
export_console_formatter!(Cdp);

/// The parameters of `Runtime.consoleAPICalled`, `Runtime.exceptionThrown` or `Log.entryAdded`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    r#type: String,
    args: Vec<Remote>,
    stack_trace: Stack,
    exception_details: Option<Exception>,
    entry: Option<BrowserEntry>,
}

#[derive(Deserialize)]
struct Event {
    params: Params,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Exception {
    text: String,
    exception: Option<Remote>,
    stack_trace: Option<Stack>,
    url: String,
    line_number: i64,
    column_number: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BrowserEntry {
    source: String,
    level: String,
    text: String,
    stack_trace: Stack,
}

impl ConsoleFormatter for Cdp {
    fn format(events: Vec<String>) -> Result<Vec<ConsoleEntry>> {
        let format = |event: &String| match serde_json::from_str::<Event>(event).map(|event| event.params) {
            Ok(Params { exception_details: Some(exception), .. }) => uncaught(exception),
            Ok(Params { entry: Some(entry), .. }) => from_browser(entry),
            Ok(call) => from_console(call),
            Err(error) => console_shared::unreadable(error),
        };
        Ok(events.iter().map(format).collect())
    }
}

fn from_console(call: Params) -> ConsoleEntry {
    let method = match &*call.r#type {
        "startGroup" => "group",
        "startGroupCollapsed" => "groupCollapsed",
        "endGroup" => "groupEnd",
        other => other,
    };
    let mut arguments: Vec<_> = call.args.iter().map(Remote::to_value).collect();
    // Chromium gives a call without arguments its own name as one.
    if arguments == [console_shared::Value::Text(format!("console.{method}"))] {
        arguments.clear();
    }
    console_shared::call(method, &template::applied(arguments), &call.stack_trace)
}

fn uncaught(details: Exception) -> ConsoleEntry {
    let Exception { text, exception, stack_trace, url, line_number, column_number } = details;
    let thrown = exception.map_or_else(|| text.trim_start_matches("Uncaught ").into(), |it| it.to_value().to_string());
    let site = || Stack { call_frames: vec![Frame { url, line_number, column_number, ..Frame::default() }] };
    console_shared::uncaught(&thrown, &stack_trace.unwrap_or_else(site))
}

fn from_browser(BrowserEntry { source, level, text, stack_trace }: BrowserEntry) -> ConsoleEntry {
    policy_violation(&text).unwrap_or_else(|| {
        let source = if text.contains("blocked by CORS policy") { "security" } else { &source };
        let level = if level == "verbose" { "debug" } else { &level };
        console_shared::entry(level, source, text, stack_trace.call_frames.first())
    })
}

fn policy_violation(text: &str) -> Option<ConsoleEntry> {
    let (subject, rest) = text.split_once(" violates the following Content Security Policy directive")?;
    let rest = rest.trim_start_matches([':', ' ']);
    let directive = if rest.starts_with('"') { between(rest, "\"", "\"") } else { between(rest, "'", "'. ") }?;
    let url = subject.split_once('\'').and_then(|(_, quoted)| Some(quoted.rsplit_once('\'')?.0));
    Some(console_shared::policy_violation(
        directive,
        url,
        !text.contains("report-only") && !text.contains("[Report Only]"),
    ))
}
