//! Several tools in one call.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Result, fail};
use crate::session::Call;
use crate::tools::definition::{Arguments, Definition, Effect, Reply, ToolSet};
use crate::tools::{dispatch, offered};

const MAX_STEPS: usize = 100;

/// Run several tools in order, e.g. fill a form and submit it. Stops at the first failure. A find or snapshot
/// step after a navigation replaces the new page in the reply.
#[derive(Deserialize, JsonSchema)]
pub struct Batch {
    steps: Vec<Step>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    tool: String,
    #[serde(default)]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    arguments: Arguments,
}

impl Definition for Batch {
    const NAME: &str = "browser_batch";
    const TIME_LIMIT: Option<std::time::Duration> = None;
    const EFFECT: Effect = Effect::Destructive;
    const SET: ToolSet = ToolSet::Core;

    async fn run(self, call: &Call) -> Result<Reply> {
        let total = self.steps.len();
        if !(1..=MAX_STEPS).contains(&total) {
            fail!(InvalidArgument, "a batch has 1 to {MAX_STEPS} steps");
        }
        if self.steps.iter().any(|step| step.tool.trim_start_matches("browser_") == "batch") {
            fail!(InvalidArgument, "a batch cannot hold a batch");
        }
        let (mut texts, mut image) = (Vec::new(), None);
        let is_look = |step: &Step| matches!(step.tool.trim_start_matches("browser_"), "snapshot" | "find");
        let looks: Vec<_> = self.steps.iter().map(is_look).collect();
        for (done, Step { tool, arguments }) in self.steps.into_iter().enumerate() {
            call.set_looks_next(looks.get(done + 1) == Some(&true));
            match Box::pin(async { dispatch(call, &*offered(call, &tool).await?, arguments).await }).await {
                Ok(reply) => {
                    texts.push(reply.text);
                    if let Some(later) = reply.image
                        && image.replace(later).is_some()
                    {
                        texts.push("(this image replaces the earlier one; use save_to to keep several)".into());
                    }
                }
                Err(error) => {
                    let so_far = if texts.is_empty() {
                        String::new()
                    } else {
                        format!("\nthe steps before it were done:\n{}", texts.join("\n"))
                    };
                    return Err(error.kind.error(format!("step {} of {total}: {}{so_far}", done + 1, error.message)));
                }
            }
        }
        Ok(Reply { image, ..Reply::text(texts.join("\n")) })
    }
}
