//! A client that may use only what replies have shown it, and that counts what they cost.

use std::time::{Duration, Instant};

use crate::{Mcp, Text, Value, json};

pub struct Agent {
    mcp: Mcp,
    /// Every reply so far.
    seen: String,
    pub calls: usize,
    /// For the replies, and not for the checks between them.
    pub waited: Duration,
    reading: Reading,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Reading {
    /// It asks for the controls that its task names, with `find` steps after a navigation.
    Searches,
    /// It leaves those steps out, and reads every page whole.
    WholePages,
}

impl Agent {
    pub fn new(mcp: Mcp, reading: Reading) -> Self {
        Self { mcp, seen: String::new(), calls: 0, waited: Duration::ZERO, reading }
    }

    pub fn bytes(&self) -> usize {
        self.seen.len()
    }

    /// The ref on the latest line that holds `part`.
    #[track_caller]
    pub fn ref_of(&self, part: &str) -> String {
        Text(self.seen.lines().rev().collect::<Vec<_>>().join("\n")).ref_of(part)
    }

    /// The ref on the first line that holds `part`, from the latest that holds `context`.
    #[track_caller]
    pub fn ref_after(&self, context: &str, part: &str) -> String {
        let start = self.seen.rfind(context).unwrap_or_else(|| panic!("no reply has shown {context:?}"));
        Text(self.seen[self.seen[..start].rfind('\n').unwrap_or(0)..].into()).ref_of(part)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Text {
        self.assert_known(&arguments);
        let start = Instant::now();
        let reply = self.mcp.ok(tool, arguments.clone());
        self.waited += start.elapsed();
        self.calls += 1;
        self.seen += &reply;
        self.seen.push('\n');
        if std::env::var_os("TRANSCRIPT").is_some() {
            println!(">>> {tool} {arguments}\n{reply}\n<<< {} bytes, {:.0?}", reply.len(), start.elapsed());
        }
        reply
    }

    #[track_caller]
    pub fn batch(&mut self, steps: &[(&str, Value)]) -> Text {
        let wanted = steps.iter().filter(|(tool, _)| *tool != "find" || self.reading == Reading::Searches);
        let steps: Vec<_> = wanted.map(|(tool, arguments)| json!({"tool": tool, "arguments": arguments})).collect();
        self.call("batch", json!({"steps": steps}))
    }

    #[track_caller]
    fn assert_known(&self, arguments: &Value) {
        for step in arguments["steps"].as_array().into_iter().flatten() {
            self.assert_known(&step["arguments"]);
        }
        assert!(arguments["selector"].is_null(), "a selector would use knowledge from outside the replies");
        let reference = arguments["ref"].as_str().map(|reference| format!("[ref={reference}]"));
        let values = arguments["values"].as_array().into_iter().flatten().map(Value::to_string);
        for name in reference.into_iter().chain(values) {
            assert!(self.seen.contains(&name), "no reply has shown {name}");
        }
    }
}
