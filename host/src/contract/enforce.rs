//! The one way in for a call.
//!
//! What a contract rules out is refused here, before a browser is started for it. What a page or a step does later
//! meets the same rules in `session::Files` and in the proxy. None of it looks at a tool's annotations.

use super::explain::{self, explain};
use super::{Contract, Field};
use crate::boundary::BLOCKED;
use crate::error::Result;
use crate::page::text::{at_most, clip, inert};
use crate::session::Call;
use crate::tools::definition::{Arguments, Effect, Reply};
use crate::tools::{self, short_name};

const MAX_BLOCKED_LINES: usize = 5;
const MAX_URL_CHARS: usize = 120;

pub async fn perform(call: &Call, name: &str, mut arguments: Arguments) -> Result<Reply> {
    if short_name(name) == explain::NAME {
        return explain::explain_tool().run(call, arguments).await;
    }
    if call.settings.explain {
        return explain(call, name, arguments).await;
    }
    let tool = tools::offered(call, name).await?;
    tool.check(&mut arguments)?;
    check(call, &Contract::of_request(&tool.name, arguments.clone())?)?;
    let mut outcome = tools::dispatch(call, &tool, arguments).await;
    let blocked = call.blocked();
    match &mut outcome {
        _ if blocked.is_empty() => {}
        Err(error) => error.message.extend(blocked_lines(&blocked, &error.message).map(|lines| format!("\n{lines}"))),
        // Text that is a result in itself stays as it is.
        Ok(reply) if reply.data.is_some() || reply.note.is_some() || tool.effect == Effect::ReadOnly => {
            let notes = reply.note.take().into_iter().chain(blocked_lines(&blocked, &reply.text));
            reply.note = notes.reduce(|first, second| format!("{first}\n{second}"));
        }
        Ok(reply) => reply.text.extend(blocked_lines(&blocked, &reply.text).map(|lines| format!("\n{lines}"))),
    }
    outcome
}

/// Fails if the session's policy rules out what the contract declares.
pub(super) fn check(call: &Call, contract: &Contract) -> Result<()> {
    contract.urls().iter().try_for_each(|url| call.files().check_url(url))?;
    let written = if contract.action.value == "state_save" { "file" } else { "save_to" };
    if let Some(path) = contract.arguments.get(written).and_then(|Field { value, .. }| value.as_str()) {
        call.files().check_writable(path)?;
    }
    contract.steps.iter().try_for_each(|step| check(call, step))
}

/// Leaves out the requests that `told` already reports.
fn blocked_lines(blocked: &[String], told: &str) -> Option<String> {
    let shown = blocked.iter().map(|url| inert(&clip(url, MAX_URL_CHARS)).into_owned());
    let is_told = |url: &str| {
        told.lines().any(|line| line.contains(BLOCKED) && line.split(' ').any(|word| word.trim_end_matches(':') == url))
    };
    let lines = shown.filter(|url| !is_told(url)).map(|url| format!("{BLOCKED}: {url}")).collect();
    let lines = at_most(lines, MAX_BLOCKED_LINES, |more| format!("… {more} more {BLOCKED}"));
    (!lines.is_empty()).then(|| lines.join("\n"))
}
