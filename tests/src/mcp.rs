//! An MCP client over standard input and output. It shares no code with the server.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};

use crate::{Outcome, PATIENCE, Text};

/// Dropping it closes the connection and waits for the server to exit.
pub struct Mcp {
    /// The result of `initialize`.
    pub server: Value,
    process: Child,
    shared: Arc<Shared>,
    next_id: AtomicU64,
}

#[derive(Default)]
struct Shared {
    input: Mutex<Option<ChildStdin>>,
    waiting: Mutex<HashMap<u64, mpsc::Sender<Value>>>,
    notifications: Mutex<Vec<Value>>,
}

/// A request that has been sent.
pub struct Pending {
    pub id: u64,
    answer: mpsc::Receiver<Value>,
}

impl Mcp {
    /// `roots` are `file:` URLs. With none, the client does not offer roots.
    pub fn start(mut command: Command, roots: &[String]) -> Self {
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let shared = Arc::new(Shared { input: Mutex::new(process.stdin.take()), ..Shared::default() });
        let (output, reader) = (BufReader::new(process.stdout.take().unwrap()), shared.clone());
        let listed = json!({"roots": roots.iter().map(|uri| json!({"uri": uri})).collect::<Vec<_>>()});
        std::thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                let message: Value = serde_json::from_str(&line).expect("the server prints only JSON");
                match (message["method"].as_str(), message["id"].as_u64()) {
                    (Some("roots/list"), _) => reader.send(json!({"id": message["id"], "result": listed})),
                    (None, Some(id)) => {
                        drop(reader.waiting.lock().unwrap().remove(&id).map(|waiter| waiter.send(message)))
                    }
                    _ => reader.notifications.lock().unwrap().push(message),
                }
            }
            reader.waiting.lock().unwrap().clear();
        });
        let mut mcp = Self { server: Value::Null, process, shared, next_id: AtomicU64::new(1) };
        let capabilities = if roots.is_empty() { json!({}) } else { json!({"roots": {}}) };
        let client = json!({"name": "tests", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client});
        mcp.server = mcp.request("initialize", hello).answer()["result"].take();
        mcp.notify("notifications/initialized", json!({}));
        mcp
    }

    pub fn pid(&self) -> u64 {
        self.process.id().into()
    }

    pub fn request(&self, method: &str, params: Value) -> Pending {
        let (id, (sender, answer)) = (self.next_id.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        self.shared.waiting.lock().unwrap().insert(id, sender);
        self.shared.send(json!({"id": id, "method": method, "params": params}));
        Pending { id, answer }
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.shared.send(json!({"method": method, "params": params}));
    }

    /// Starts a call. The tool's name may lack its `browser_` prefix.
    pub fn begin(&self, tool: &str, arguments: Value) -> Pending {
        let prefix = if tool.starts_with("browser_") || tool == "list_targets" { "" } else { "browser_" };
        self.request("tools/call", json!({"name": format!("{prefix}{tool}"), "arguments": arguments}))
    }

    pub fn cancel(&self, pending: Pending) {
        self.notify("notifications/cancelled", json!({"requestId": pending.id}));
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Outcome {
        self.begin(tool, arguments).outcome()
    }

    /// The text of a call that must succeed.
    #[track_caller]
    pub fn ok(&self, tool: &str, arguments: Value) -> Text {
        self.call(tool, arguments).ok()
    }

    /// The text of a call that must fail with this kind.
    #[track_caller]
    pub fn fails(&self, kind: &str, tool: &str, arguments: Value) -> Text {
        self.call(tool, arguments).fails(kind)
    }

    #[track_caller]
    pub fn open(&self, url: &str) -> Text {
        self.ok("navigate", json!({"url": url}))
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.ok("eval", json!({"expression": expression})).json()
    }

    pub fn tools(&self) -> Vec<Value> {
        serde_json::from_value(self.request("tools/list", json!({})).answer()["result"]["tools"].take()).unwrap()
    }

    pub fn tool_names(&self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// The notifications with this method so far.
    pub fn notifications(&self, method: &str) -> Vec<Value> {
        self.shared
            .notifications
            .lock()
            .unwrap()
            .iter()
            .filter(|message| message["method"] == method)
            .cloned()
            .collect()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.shared.input.lock().unwrap().take();
        if std::thread::panicking() {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
    }
}

impl Shared {
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        if let Some(input) = &mut *self.input.lock().unwrap() {
            let _ = input.write_all(format!("{message}\n").as_bytes());
        }
    }
}

impl Pending {
    /// The whole JSON-RPC answer.
    #[track_caller]
    pub fn answer(self) -> Value {
        self.answer.recv_timeout(PATIENCE).expect("the server answers")
    }

    #[track_caller]
    pub fn outcome(self) -> Outcome {
        let answer = self.answer();
        let Some(content) = answer["result"]["content"].as_array().cloned() else { panic!("no tool result: {answer}") };
        let text = content.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n");
        match answer["result"]["isError"] == true {
            true => Outcome { status: 1, output: Vec::new(), error: Text(text), content },
            false => Outcome { status: 0, output: text.into(), error: Text(String::new()), content },
        }
    }
}
