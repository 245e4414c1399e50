//! Running scripts, in our isolated world and in the page's own.

use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::Cdp;
use super::targets::SessionId;
use crate::engine::json::Fields;
use crate::engine::remote::{self, PLAIN_DEPTH, TO_JSON};
use crate::engine::transport::Pending;
use crate::engine::{Argument, Evaluated, FrameId, Inspected, Invocation, NativeNode, Script, WORLD};
use crate::error::{Kind, Result, fail};

impl Cdp {
    /// Gives the `RemoteObject` of the result: by value, or serialized `deep` enough to show nodes.
    pub(super) async fn call_isolated(&self, frame: &FrameId, invocation: Invocation<'_>, deep: bool) -> Result<Value> {
        let world = self.world(frame).await?;
        let mut objects = Objects::new(self, frame)?;
        let mut arguments: Vec<_> = invocation.strings.iter().map(|text| json!({"value": text})).collect();
        let nodes =
            join_all(invocation.nodes.iter().map(|node| objects.resolve(node, Some(world))).collect::<Vec<_>>()).await;
        arguments.extend(nodes.into_iter().map(|node| match node {
            Ok(node) if node["object"]["objectId"].is_string() => json!({"objectId": node["object"]["objectId"]}),
            _ => json!({"value": null}),
        }));
        let mut params = json!({
            "functionDeclaration": invocation.function,
            "executionContextId": world,
            "awaitPromise": true,
            "returnByValue": !deep,
        });
        params["arguments"] = arguments.into();
        let sent = match deep {
            true => objects.send("Runtime.callFunctionOn", with_deep_result(params, 3)),
            false => self.connection.send(Some(&objects.session), "Runtime.callFunctionOn", params),
        };
        let outcome = result_of(sent).await;
        if outcome.as_ref().is_err_and(|error| error.kind == Kind::NodeGone) {
            self.targets.lock().set_world(frame, None);
        }
        outcome
    }

    pub(super) async fn run_in_page(&self, frame: &FrameId, script: Script<'_>) -> Result<Evaluated> {
        let mut objects = Objects::new(self, frame)?;
        let (method, params) = match script {
            Script::Expression { source, await_promise } => {
                ("Runtime.evaluate", json!({"expression": source, "awaitPromise": await_promise}))
            }
            Script::Function { source, arguments, await_promise } => {
                let (mut values, mut receiver) = (Vec::new(), Value::Null);
                for argument in arguments {
                    values.push(match argument {
                        Argument::Text(text) => json!({"value": text}),
                        Argument::Node(node) => {
                            receiver = objects.resolve(node, None).await?.take_at("/object/objectId");
                            json!({"objectId": receiver})
                        }
                    });
                }
                // The receiver chooses the world: that of a node, or else of the top document.
                if receiver.is_null() {
                    receiver = result_of(objects.send("Runtime.evaluate", json!({"expression": "this"})))
                        .await?
                        .take_at("/objectId");
                }
                let params = json!({"functionDeclaration": source, "objectId": receiver, "arguments": values, "awaitPromise": await_promise});
                ("Runtime.callFunctionOn", params)
            }
        };
        let mut result = result_of(objects.send(method, with_deep_result(params, PLAIN_DEPTH))).await?;
        // A primitive from an expression leaves nothing to release.
        objects.group.take_if(|_| method == "Runtime.evaluate" && result["objectId"].is_null());
        if let Some(value) = remote::plain(&mut result.take_at("/deepSerializedValue")) {
            return Ok(value);
        }
        let object = &result["objectId"];
        let params = json!({"functionDeclaration": TO_JSON, "objectId": object, "arguments": [{"objectId": object}], "returnByValue": true});
        remote::from_json_text(result_of(objects.send("Runtime.callFunctionOn", params)).await?.text("value"))
    }

    /// Serialization reports the browser's own shadow roots as closed ones, and a script that touches one crashes the page.
    pub(super) async fn drop_browser_roots(&self, frame: &FrameId, elements: &mut [Inspected]) {
        let check = async |root: &mut Option<NativeNode>| {
            let params = json!({"backendNodeId": root.as_ref().map(backend_id), "depth": 0});
            let described = self.to_frame(frame, "DOM.describeNode", params).await.unwrap_or_default();
            root.take_if(|_| described["node"]["shadowRootType"] != "closed");
        };
        let roots = elements.iter_mut().map(|element| &mut element.closed_root);
        let mut checks = Vec::new();
        for root in roots.filter(|root| root.is_some()) {
            checks.push(check(root));
        }
        join_all(checks).await;
    }

    async fn world(&self, frame: &FrameId) -> Result<i64> {
        if let Some(world) = self.targets.lock().world_of(frame) {
            return Ok(world);
        }
        let created =
            self.to_frame(frame, "Page.createIsolatedWorld", json!({"frameId": frame, "worldName": WORLD})).await?;
        let world = created["executionContextId"].as_i64();
        self.targets.lock().set_world(frame, world);
        Ok(world.unwrap_or_default())
    }
}

/// The objects that one call creates in the page. They are freed when it ends.
struct Objects<'a> {
    cdp: &'a Cdp,
    session: SessionId,
    group: Option<String>,
}

impl<'a> Objects<'a> {
    fn new(cdp: &'a Cdp, frame: &FrameId) -> Result<Self> {
        Ok(Self { cdp, session: cdp.targets.lock().session_of(frame)?, group: None })
    }

    fn send(&mut self, method: &str, mut params: Value) -> Pending {
        static GROUPS: AtomicU64 = AtomicU64::new(0);
        let group = self.group.get_or_insert_with(|| GROUPS.fetch_add(1, Ordering::Relaxed).to_string());
        params["objectGroup"] = group.as_str().into();
        self.cdp.connection.send(Some(&self.session), method, params)
    }

    fn resolve(&mut self, node: &NativeNode, world: Option<i64>) -> Pending {
        let mut params = json!({"backendNodeId": backend_id(node)});
        if let Some(world) = world {
            params["executionContextId"] = world.into();
        }
        self.send("DOM.resolveNode", params)
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        if let Some(group) = &self.group {
            self.cdp.connection.tell(Some(&self.session), "Runtime.releaseObjectGroup", json!({"objectGroup": group}));
        }
    }
}

pub fn backend_id(node: &NativeNode) -> u64 {
    node.0.parse().unwrap_or_default()
}

fn with_deep_result(mut params: Value, depth: u32) -> Value {
    params["serializationOptions"] =
        json!({"serialization": "deep", "maxDepth": depth, "additionalParameters": {"maxNodeDepth": 0}});
    params
}

async fn result_of(sent: Pending) -> Result<Value> {
    let mut answer = sent.await?;
    let Some(details) = answer.get("exceptionDetails") else { return Ok(answer.take_at("/result")) };
    let thrown = &details["exception"];
    let text = thrown["description"].as_str().or(thrown["value"].as_str()).unwrap_or(details.text("text"));
    fail!(ScriptError, "{}", text.split("\n    at ").next().unwrap_or_default())
}
