//! BiDi's requests and cookies in engine-neutral terms.

use serde_json::{Value, json};

use crate::engine::event::failure_reason;
use crate::engine::json::{Fields, decode_base64};
use crate::engine::{Cookie, Headers, NetworkEvent, Request, Response};
use crate::error::Result;

pub fn translate(name: &str, params: &Value) -> Option<NetworkEvent> {
    let (request, response) = (&params["request"], &params["response"]);
    Some(match name {
        "beforeRequestSent" => NetworkEvent::Request(Request {
            frame: params["context"].as_str().map(Into::into),
            method: request.text("method").into(),
            url: request.text("url").split('#').next().unwrap_or_default().into(),
            headers: headers(request),
            resource_type: resource_type(params),
            has_body: request["bodySize"].as_u64().is_some_and(|size| size > 0),
            body: None,
        }),
        "responseStarted" => NetworkEvent::Response(Response {
            status: response["status"].as_u64().unwrap_or_default() as u16,
            status_text: response.text("statusText").into(),
            protocol: response.text("protocol").into(),
            headers: headers(response),
            from_cache: response["fromCache"] == true,
            media_type: response.text("mimeType").split(';').next().unwrap_or_default().into(),
        }),
        "responseCompleted" => NetworkEvent::Ended { bytes: response["bytesReceived"].as_u64().unwrap_or_default() },
        "fetchError" => NetworkEvent::Failed { reason: failure_reason(params.text("errorText")) },
        _ => return None,
    })
}

/// CDP's resource type, from the Fetch standard's destination and initiator type.
fn resource_type(params: &Value) -> &'static str {
    let request = &params["request"];
    let has_header = |name: &str, value: Option<&str>| {
        headers(request).iter().any(|header| header.0 == name && value.is_none_or(|value| header.1 == value))
    };
    match (request.text("destination"), request.text("initiatorType")) {
        ("document" | "iframe" | "frame", _) => "Document",
        _ if params["navigation"].is_string() => "Document",
        ("style", _) => "Stylesheet",
        ("image", _) => "Image",
        ("audio" | "video", _) => "Media",
        ("font", _) => "Font",
        ("script" | "worker" | "sharedworker" | "serviceworker", _) => "Script",
        ("track", _) => "TextTrack",
        ("manifest", _) => "Manifest",
        _ if has_header("access-control-request-method", None) => "Preflight",
        (_, "xmlhttprequest") => "XHR",
        (_, "fetch") => "Fetch",
        (_, "beacon" | "ping") => "Ping",
        _ if has_header("sec-websocket-key", None) => "WebSocket",
        _ if has_header("accept", Some("text/event-stream")) => "EventSource",
        _ => "Other",
    }
}

fn headers(owner: &Value) -> Headers {
    owner.list("headers").iter().map(|header| (header.text("name").to_lowercase(), text(&header["value"]))).collect()
}

/// Reads a `network.BytesValue`.
pub fn bytes(value: &Value) -> Result<Vec<u8>> {
    if value["type"] == "base64" { decode_base64(value.text("value")) } else { Ok(value.text("value").into()) }
}

fn text(value: &Value) -> String {
    String::from_utf8_lossy(&bytes(value).unwrap_or_default()).into_owned()
}

pub fn cookie(cookie: &Value) -> Cookie {
    Cookie {
        name: cookie.text("name").into(),
        value: text(&cookie["value"]),
        domain: cookie.text("domain").into(),
        path: cookie.text("path").into(),
        secure: cookie["secure"] == true,
        http_only: cookie["httpOnly"] == true,
        same_site: serde_json::from_value(cookie["sameSite"].clone()).ok(),
        expires: cookie["expiry"].as_i64(),
    }
}

pub fn cookie_param(cookie: &Cookie) -> Value {
    let Cookie { name, value, domain, path, secure, http_only, same_site, expires } = cookie;
    let value = json!({"type": "string", "value": value});
    let mut param =
        json!({"name": name, "value": value, "domain": domain, "path": path, "secure": secure, "httpOnly": http_only});
    if let Some(same_site) = same_site {
        param["sameSite"] = format!("{same_site:?}").to_lowercase().into();
    }
    if let Some(expires) = expires {
        param["expiry"] = (*expires).max(1).into();
    }
    param
}
