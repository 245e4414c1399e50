//! How fast the page loaded, from the browser's own performance timeline.

use browser_control_plugin::{Effect, Reply, Result, Tool, ToolSet, export_tools, page, script};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

export_tools!(Vitals);

/// Report the page's load timings, LCP, CLS and slowest resources.
#[derive(Deserialize, JsonSchema)]
struct Vitals {
    /// How many resources to list
    #[serde(default = "default_limit")]
    limit: u32,
}

fn default_limit() -> u32 {
    5
}

/// Times are milliseconds from the start of the navigation; `None` is what has not happened.
#[derive(Serialize, Deserialize)]
struct Report {
    ttfb_ms: Option<u32>,
    dom_content_loaded_ms: Option<u32>,
    load_ms: Option<u32>,
    fcp_ms: Option<u32>,
    lcp_ms: Option<u32>,
    lcp_element: Option<String>,
    /// `None` where the engine does not measure it.
    cls: Option<f64>,
    resources: u32,
    slowest: Vec<Resource>,
}

#[derive(Serialize, Deserialize)]
struct Resource {
    url: String,
    r#type: String,
    duration_ms: u32,
    /// Zero if it came from the cache, or if its origin does not tell.
    transfer_bytes: u64,
}

impl Tool for Vitals {
    const NAME: &str = "vitals";
    const EFFECT: Effect = Effect::ReadOnly;
    const SET: ToolSet = ToolSet::All;

    fn run(self) -> Result<Reply> {
        let report: Report = script::call_json(page::root()?, include_str!("vitals.js"), "measure", [self.limit])?;
        let time = |(name, time): (&str, Option<u32>)| match time {
            Some(time) => format!("{name} {time} ms"),
            None => format!("{name} not yet"),
        };
        let loading =
            [("TTFB", report.ttfb_ms), ("DOMContentLoaded", report.dom_content_loaded_ms), ("load", report.load_ms)];
        let painting = [("FCP", report.fcp_ms), ("LCP", report.lcp_ms)].map(time).join(", ");
        let mut lines = vec![
            loading.map(time).join(", "),
            painting + &report.lcp_element.as_ref().map(|element| format!(" (<{element}>)")).unwrap_or_default(),
            report.cls.map_or("CLS is not measured by this engine".into(), |cls| format!("CLS {cls:.3}")),
            format!("resources: {}{}", report.resources, if report.slowest.is_empty() { "" } else { ", the slowest:" }),
        ];
        lines.extend(report.slowest.iter().map(|Resource { url, r#type, duration_ms, transfer_bytes }| {
            format!("{duration_ms} ms {type} {url} ({transfer_bytes} bytes)")
        }));
        Reply::text(lines.join("\n")).with_data(&report)
    }
}
