//! CDP's requests and cookies in engine-neutral terms.

use serde_json::{Value, json};

use crate::engine::event::failure_reason;
use crate::engine::json::{Fields, decode_base64};
use crate::engine::{Cookie, Headers, NetworkEvent, RESOURCE_TYPES, Request, Response};

pub fn translate(name: &str, params: &Value, emit: impl Fn(NetworkEvent)) {
    let ended =
        |sized: &Value| NetworkEvent::Ended { bytes: sized["encodedDataLength"].as_f64().unwrap_or_default() as u64 };
    match name {
        "requestWillBeSent" => {
            if let Some(redirect) = params.get("redirectResponse") {
                emit(response(redirect));
                emit(ended(redirect));
            }
            emit(NetworkEvent::Request(request(params)));
        }
        "requestWillBeSentExtraInfo" | "responseReceivedExtraInfo" => {
            emit(NetworkEvent::WireHeaders { response: name.starts_with("response"), headers: headers(params) });
        }
        "responseReceived" => emit(response(&params["response"])),
        // As on Firefox, a WebSocket is its opening request.
        "webSocketCreated" => {
            let url = params.text("url").replacen("ws", "http", 1);
            emit(NetworkEvent::Request(Request {
                method: "GET".into(),
                url,
                resource_type: "WebSocket",
                ..Request::default()
            }));
        }
        "webSocketWillSendHandshakeRequest" => {
            emit(NetworkEvent::WireHeaders { response: false, headers: headers(&params["request"]) })
        }
        "webSocketHandshakeResponseReceived" => {
            emit(response(&params["response"]));
            emit(NetworkEvent::Ended { bytes: 0 });
        }
        "webSocketFrameError" => emit(NetworkEvent::Failed { reason: failure_reason(params.text("errorMessage")) }),
        "loadingFinished" => emit(ended(params)),
        "loadingFailed" => {
            let reason = match (params.get("corsErrorStatus"), params["blockedReason"].as_str()) {
                (Some(_), _) => "blocked by CORS".into(),
                (_, Some(reason)) if params["errorText"] == "" => format!("blocked: {reason}"),
                _ => failure_reason(params.text("errorText")),
            };
            emit(NetworkEvent::Failed { reason });
        }
        _ => {}
    }
}

pub fn request(params: &Value) -> Request {
    let request = &params["request"];
    // A part that is a file or too large has no bytes here.
    let parts = request["postDataEntries"].as_array().and_then(|parts| {
        parts.iter().map(|part| decode_base64(part["bytes"].as_str()?).ok()).collect::<Option<Vec<_>>>()
    });
    Request {
        frame: params["frameId"].as_str().map(Into::into),
        method: request.text("method").into(),
        url: request.text("url").into(),
        headers: headers(request),
        resource_type: RESOURCE_TYPES
            .iter()
            .find(|&&name| params["type"] == name || params["resourceType"] == name)
            .unwrap_or(&"Other"),
        has_body: request["hasPostData"] == true,
        body: parts.map(|parts| parts.concat()),
    }
}

fn response(response: &Value) -> NetworkEvent {
    NetworkEvent::Response(Response {
        status: response["status"].as_u64().unwrap_or_default() as u16,
        status_text: response.text("statusText").into(),
        protocol: response.text("protocol").into(),
        headers: headers(response),
        from_cache: response["fromDiskCache"] == true || response["fromPrefetchCache"] == true,
        media_type: response.text("mimeType").into(),
    })
}

/// CDP joins the values of a repeated header with line breaks.
fn headers(owner: &Value) -> Headers {
    let pairs = owner["headers"].as_object().into_iter().flatten();
    pairs
        .flat_map(|(name, values)| {
            values.as_str().unwrap_or_default().split('\n').map(|value| (name.to_lowercase(), value.into()))
        })
        .collect()
}

pub fn cookie(cookie: &Value) -> Cookie {
    Cookie {
        name: cookie.text("name").into(),
        value: cookie.text("value").into(),
        domain: cookie.text("domain").into(),
        path: cookie.text("path").into(),
        secure: cookie["secure"] == true,
        http_only: cookie["httpOnly"] == true,
        same_site: serde_json::from_value(cookie["sameSite"].clone()).ok(),
        expires: cookie["expires"].as_f64().filter(|_| cookie["session"] != true).map(|seconds| seconds as i64),
    }
}

pub fn cookie_param(cookie: &Cookie) -> Value {
    let Cookie { name, value, domain, path, secure, http_only, same_site, expires } = cookie;
    let mut param =
        json!({"name": name, "value": value, "domain": domain, "path": path, "secure": secure, "httpOnly": http_only});
    if let Some(same_site) = same_site {
        param["sameSite"] = json!(same_site);
    }
    if let Some(expires) = expires {
        // Zero and less would mean a session cookie.
        param["expires"] = (*expires).max(1).into();
    }
    param
}
