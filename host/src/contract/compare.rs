//! Whether two requests declare the same. This claims nothing about what a browser would do.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::cases::{Case, Side};
use super::{Contract, Field};
use crate::boundary::Allowed;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Rejected,
    Incomparable,
    Mismatch,
    EquivalentDeclaredIntent,
}

#[derive(Serialize)]
pub struct Comparison<'a> {
    pub id: &'a str,
    pub verdict: Verdict,
    pub reasons: Vec<String>,
    left: &'a Side,
    right: &'a Side,
}

pub fn compare(case: &Case) -> Comparison<'_> {
    let Case { id, left, right, .. } = case;
    let of_each = |reasons: fn(&Side) -> Vec<String>| {
        let named = |name, side| reasons(side).into_iter().map(move |reason| format!("{name}: {reason}"));
        named("left", left).chain(named("right", right)).collect::<Vec<_>>()
    };
    let (ours, theirs) = (&left.contract, &right.contract);
    let other_action = (ours.action != theirs.action)
        .then(|| format!("the actions differ: {} and {}", ours.action.value, theirs.action.value));
    let findings = [
        (Verdict::Rejected, of_each(breaches)),
        (Verdict::Incomparable, other_action.into_iter().chain(of_each(omissions)).collect()),
        (Verdict::Mismatch, differences(ours, theirs)),
    ];
    let first = findings.into_iter().find(|(_, reasons)| !reasons.is_empty());
    let (verdict, reasons) = first.unwrap_or((Verdict::EquivalentDeclaredIntent, Vec::new()));
    Comparison { id, verdict, reasons, left, right }
}

fn breaches(side: &Side) -> Vec<String> {
    let mut declared = side.origins().unwrap_or_default();
    declared.extend(side.wrapper_origins.iter().cloned());
    declared.sort();
    declared.dedup();
    declared.retain(|origin| !origin.parse().is_ok_and(|allowed: Allowed| allowed.is_loopback()));
    let foreign = declared.into_iter().map(|origin| format!("the origin {origin} is not loopback"));
    let boundary = side.boundary();
    let outside =
        side.contract.urls().into_iter().filter(|url| boundary.as_ref().is_some_and(|boundary| !boundary.covers(url)));
    foreign.chain(outside.map(|url| format!("{:.200} is not on a declared origin", url.as_str()))).collect()
}

fn omissions(side: &Side) -> Vec<String> {
    let absent = side.contract.policy().into_iter().filter(|(_, field)| field.is_absent());
    absent.map(|(name, _)| format!("the policy omits {}", name.trim_end_matches("_ms"))).collect()
}

fn differences(left: &Contract, right: &Contract) -> Vec<String> {
    let mut pairs = BTreeMap::<String, [Option<&Field>; 2]>::new();
    for (side, contract) in [left, right].into_iter().enumerate() {
        contract.fields().into_iter().for_each(|(name, field)| pairs.entry(name).or_default()[side] = Some(field));
    }
    let shown = |field: Option<&Field>| match field {
        Some(Field { value, provenance }) => {
            format!("{:.200} ({})", value.to_string(), json!(provenance).as_str().unwrap_or_default())
        }
        None => "absent".into(),
    };
    let difference = |(name, [left, right]): (String, [Option<&Field>; 2])| {
        let same_value = left.zip(right).is_some_and(|(left, right)| left.value == right.value);
        let what = if same_value { " in provenance" } else { "" };
        (left != right).then(|| format!("{name} differs{what}: {} and {}", shown(left), shown(right)))
    };
    pairs.into_iter().filter_map(difference).collect()
}
