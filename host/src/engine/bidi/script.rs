//! Running scripts, in our sandbox and in the page's own realm.

use serde_json::{Value, json};

use super::Bidi;
use crate::engine::json::Fields;
use crate::engine::remote::{self, PLAIN_DEPTH, TO_JSON};
use crate::engine::transport::Pending;
use crate::engine::{Argument, Evaluated, FrameId, Invocation, Script, WORLD};
use crate::error::{Result, fail};

/// Through the prototype, since an element named "title" hides the property.
pub const TITLE: &str = "() => Reflect.get(Document.prototype, 'title', document)";

impl Bidi {
    pub(super) async fn call_isolated(&self, frame: &FrameId, invocation: Invocation<'_>) -> Result<Value> {
        let strings = invocation.strings.iter().map(|text| json!({"type": "string", "value": text}));
        let nodes = invocation.nodes.iter().map(|node| json!({"sharedId": node.0}));
        let mut params = json!({
            "functionDeclaration": invocation.function,
            "target": {"context": frame, "sandbox": WORLD},
            "awaitPromise": true,
            "serializationOptions": {"maxDomDepth": 0},
        });
        params["arguments"] = strings.chain(nodes).collect();
        result_of(self.send("script.callFunction", params)).await
    }

    pub(super) async fn run_in_page(&self, frame: &FrameId, script: Script<'_>) -> Result<Evaluated> {
        let target = json!({"context": frame});
        let (method, mut params) = match script {
            Script::Expression { source, await_promise } => {
                ("script.evaluate", json!({"expression": source, "awaitPromise": await_promise}))
            }
            Script::Function { source, arguments, await_promise } => {
                let local = |argument: &Argument| match argument {
                    Argument::Text(text) => json!({"type": "string", "value": text}),
                    Argument::Node(node) => json!({"sharedId": node.0}),
                };
                let arguments: Vec<_> = arguments.iter().map(local).collect();
                (
                    "script.callFunction",
                    json!({"functionDeclaration": source, "arguments": arguments, "awaitPromise": await_promise}),
                )
            }
        };
        params["target"] = target.clone();
        params["resultOwnership"] = "root".into();
        params["serializationOptions"] = json!({"maxDomDepth": 0, "maxObjectDepth": PLAIN_DEPTH});
        let mut answer = self.send(method, params).await?;
        let handle = answer["result"]["handle"].as_str().or(answer["exceptionDetails"]["exception"]["handle"].as_str());
        let held = handle.map(|handle| Held { bidi: self, params: json!({"handles": [handle], "target": target}) });
        let mut result = unwrap_result(&mut answer)?;
        if let Some(value) = remote::plain(&mut result) {
            return Ok(value);
        }
        let argument = json!({"handle": result["handle"]});
        let params =
            json!({"functionDeclaration": TO_JSON, "target": target, "arguments": [argument], "awaitPromise": false});
        let text = result_of(self.send("script.callFunction", params)).await?;
        drop(held);
        remote::from_json_text(text.text("value"))
    }
}

/// A handle that keeps an object alive in the page until this is dropped.
struct Held<'a> {
    bidi: &'a Bidi,
    params: Value,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.bidi.connection.tell(None, "script.disown", self.params.take());
    }
}

async fn result_of(sent: Pending) -> Result<Value> {
    unwrap_result(&mut sent.await?)
}

fn unwrap_result(answer: &mut Value) -> Result<Value> {
    match answer.get("exceptionDetails") {
        None => Ok(answer.take_at("/result")),
        Some(details) => fail!(ScriptError, "{}", details.text("text")),
    }
}

/// BiDi has no session per tab, so a raw command is confined by naming the frame wherever a command can.
pub fn addressed(frame: &FrameId, method: &str, params: Value) -> Result<Value> {
    let Value::Object(mut params) = params else { fail!(InvalidArgument, "the params of {method} must be an object") };
    params.remove("userContexts");
    let (key, value) = match method.split_once('.').unwrap_or_default() {
        ("browsingContext", "getTree") => ("root", json!(frame)),
        ("browsingContext" | "input", name) if name != "create" => ("context", json!(frame)),
        ("emulation", _) | ("network", "setCacheBehavior" | "setExtraHeaders") => ("contexts", json!([frame])),
        ("script", "evaluate" | "callFunction" | "disown") => {
            let sandbox = params.get("target").and_then(|target| target["sandbox"].as_str());
            (
                "target",
                sandbox.map_or(json!({"context": frame}), |sandbox| json!({"context": frame, "sandbox": sandbox})),
            )
        }
        ("script", "getRealms") => ("context", json!(frame)),
        _ => fail!(PolicyDenied, "{method} cannot be confined to one tab"),
    };
    params.insert(key.into(), value);
    Ok(params.into())
}
