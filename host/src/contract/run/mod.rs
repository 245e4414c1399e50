//! Runs both requests of a case for real, and compares what they did.

mod page;
mod process;
mod side;

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use self::page::Stage;
use self::side::{Observation, Run};
use super::cases::{Assertion, Case};
use super::compare::{self, compare};
use super::record::canonical;
use super::{CommandLine, at};
use crate::browser::{BrowserKind, Environment, Installed};
use crate::error::{Result, fail};

/// What the cases are run with.
pub struct Bench {
    pub browsers: Vec<Installed>,
    /// The folder of the cases file, which its paths are relative to.
    pub folder: PathBuf,
    pub environment: Environment,
    pub playwright_cli: Option<String>,
    pub playwright_mcp: Option<String>,
}

/// In the order in which one engine's verdict outweighs another's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Rejected,
    DifferentAtRuntime,
    /// The sides agree, but not on what the case wants.
    FailedOnBoth,
    NotRun,
    EquivalentAtRuntime,
}

#[derive(Serialize)]
pub struct Outcome<'a> {
    id: &'a str,
    verdict: Verdict,
    reasons: Vec<String>,
    declared: compare::Verdict,
    runs: Vec<EngineRun>,
}

#[derive(Serialize)]
struct EngineRun {
    engine: BrowserKind,
    verdict: Verdict,
    /// The first difference, or whatever else kept the sides from being equivalent.
    reason: Option<String>,
    left: Run,
    right: Run,
}

impl Bench {
    pub async fn run<'a>(&self, cases: &'a [Case], command_line: &impl CommandLine) -> Result<Vec<Outcome<'a>>> {
        for (place, case) in cases.iter().enumerate() {
            if case.page.is_none() || case.assertions.is_empty() {
                fail!(InvalidArgument, "cases[{place}]: a case to run needs a page and at least one assertion");
            }
            Stage::check(case, &self.folder).map_err(at(format!("cases[{place}].page")))?;
        }
        let mut outcomes = Vec::new();
        for case in cases {
            outcomes.push(self.run_case(case, command_line).await?);
        }
        Ok(outcomes)
    }

    async fn run_case<'a>(&self, case: &'a Case, command_line: &impl CommandLine) -> Result<Outcome<'a>> {
        let compare::Comparison { id, verdict: declared, reasons, .. } = compare(case);
        let rejected = |reasons| Ok(Outcome { id, verdict: Verdict::Rejected, reasons, declared, runs: Vec::new() });
        if declared == compare::Verdict::Rejected {
            return rejected(reasons);
        }
        let stage = Stage::open(case, &self.folder).await?;
        if [&case.left, &case.right].iter().any(|side| !side::boundary(side).covers(&stage.url)) {
            return rejected(vec![format!(
                "the page {} is not on a loopback origin that both sides declare",
                stage.url
            )]);
        }
        let mut runs = Vec::new();
        for browser in &self.browsers {
            let run = |side| side::run(self, browser, side, &stage.url, &case.assertions, command_line);
            let (left, right) = (run(&case.left).await?, run(&case.right).await?);
            let (verdict, reason) = judge(&left, &right, &case.assertions);
            runs.push(EngineRun { engine: browser.kind, verdict, reason, left, right });
        }
        let verdict = runs.iter().map(|run| run.verdict).min().unwrap_or(Verdict::NotRun);
        let reasons = runs.iter().filter_map(|run| Some(format!("{}: {}", run.engine, run.reason.as_ref()?))).collect();
        Ok(Outcome { id, verdict, reasons, declared, runs })
    }
}

fn judge(left: &Run, right: &Run, assertions: &[Assertion]) -> (Verdict, Option<String>) {
    let (left, right) = match (left, right) {
        (Run::Ran(left), Run::Ran(right)) => (left, right),
        (Run::NotRun { reason, .. }, _) => return (Verdict::NotRun, Some(format!("left was not run: {reason}"))),
        (_, Run::NotRun { reason, .. }) => return (Verdict::NotRun, Some(format!("right was not run: {reason}"))),
    };
    if let Some(difference) = first_difference(left, right, assertions) {
        return (Verdict::DifferentAtRuntime, Some(difference));
    }
    if let Some(error) = &left.error {
        return (Verdict::FailedOnBoth, Some(format!("both requests failed; left: {error}")));
    }
    match assertions.iter().zip(&left.values).find(|(assertion, value)| !assertion.is_met_by(value)) {
        Some((Assertion { expression, value: wanted }, value)) => {
            (Verdict::FailedOnBoth, Some(format!("{expression} is {value} on both sides, and {wanted} is wanted")))
        }
        None => (Verdict::EquivalentAtRuntime, None),
    }
}

fn first_difference(left: &Observation, right: &Observation, assertions: &[Assertion]) -> Option<String> {
    match (&left.error, &right.error) {
        (Some(error), None) => return Some(format!("only the left request failed: {error}")),
        (None, Some(error)) => return Some(format!("only the right request failed: {error}")),
        _ => {}
    }
    let mut values = assertions.iter().zip(left.values.iter().zip(&right.values));
    if let Some((Assertion { expression, value }, (left, right))) = values.find(|(_, (left, right))| left != right) {
        return Some(format!("{expression} is {left} on the left and {right} on the right; {value} is wanted"));
    }
    (left.url != right.url).then(|| format!("the left ended at {} and the right at {}", left.url, right.url))
}

impl Assertion {
    fn is_met_by(&self, value: &Value) -> bool {
        canonical(self.value.clone()) == *value
    }
}
