//! The console formatter for Firefox.

mod remote;

use browser_control_plugin::{ConsoleEntry, ConsoleFormatter, Result, export_console_formatter, manifest};
use console_shared::{Stack, Value, between};
use serde::Deserialize;

struct Bidi;

manifest! { engines: [firefox] }
export_console_formatter!(Bidi);

#[derive(Deserialize)]
struct Event {
    params: Entry,
}

/// The parameters of `log.entryAdded`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    r#type: String,
    method: String,
    level: String,
    text: Option<String>,
    args: Vec<remote::Remote>,
    stack_trace: Option<Stack>,
}

impl ConsoleFormatter for Bidi {
    fn format(events: Vec<String>) -> Result<Vec<ConsoleEntry>> {
        let format = |event: &String| match serde_json::from_str::<Event>(event) {
            Ok(event) => format(event.params),
            Err(error) => console_shared::unreadable(error),
        };
        Ok(events.iter().map(format).collect())
    }
}

fn format(Entry { r#type, method, level, text, args, stack_trace }: Entry) -> ConsoleEntry {
    let (text, stack) = (text.unwrap_or_default(), stack_trace.unwrap_or_default());
    if r#type == "console" {
        let arguments = match &*method {
            // The count or the time is only in the text.
            "count" | "timeLog" | "timeEnd" => vec![Value::Text(text.trim_end_matches(" - timer ended").into())],
            _ => remote::arguments(&args, &text),
        };
        return console_shared::call(&method, &arguments, &stack);
    }
    // Firefox reports its own complaints as script errors.
    let level = if level == "warn" { "warning" } else { &level };
    if text.starts_with("Content-Security-Policy: ") || text.starts_with("Cross-Origin Request Blocked: ") {
        return policy_violation(&text).unwrap_or_else(|| console_shared::entry(level, "security", text, None));
    }
    // A rejection has no stack, so it is known by how it starts: "TypeError: …", "uncaught exception: …".
    let starts_as_thrown = |(name, _): (&str, &str)| !name.contains(' ') || name == "uncaught exception";
    match level {
        "error" if !stack.call_frames.is_empty() || text.split_once(':').is_some_and(starts_as_thrown) => {
            console_shared::uncaught(text.strip_prefix("uncaught exception: ").unwrap_or(&text), &stack)
        }
        _ => console_shared::entry(level, "javascript", text, stack.call_frames.first()),
    }
}

fn policy_violation(text: &str) -> Option<ConsoleEntry> {
    let directive = between(text, "the following directive: “", "”")?;
    Some(console_shared::policy_violation(
        directive,
        between(text, ") at ", " "),
        !text.contains("(Report-Only policy)"),
    ))
}
