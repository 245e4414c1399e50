//! Browsers that someone else runs: a CDP or BiDi endpoint, or a W3C WebDriver server that opens one for us.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use ureq::http::{Method, Request};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use url::Url;

use super::command;
use super::registry::{Attached, WebDriverSession};
use crate::disk;
use crate::engine::EngineKind;
use crate::error::{Kind, Result, fail};

const PATIENCE: Duration = Duration::from_secs(10);
/// A grid may have to start a machine first.
const SESSION_PATIENCE: Duration = Duration::from_secs(120);

/// An endpoint with its credentials.
#[derive(Debug, Clone)]
pub struct Remote {
    url: Url,
    headers: Vec<(String, String)>,
    capabilities: Map<String, Value>,
}

impl Remote {
    /// A user name and password in the URL become an `Authorization` header.
    pub fn new(mut url: Url, mut headers: Vec<(String, String)>, capabilities: Map<String, Value>) -> Self {
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let pair: Vec<u8> = percent_decode_str(&pair).collect();
            headers.push(("Authorization".into(), format!("Basic {}", BASE64_STANDARD.encode(pair))));
            let _ = (url.set_username(""), url.set_password(None));
        }
        Self { url, headers, capabilities }
    }

    /// Safe to show and to store.
    pub fn address(&self) -> &str {
        &self.url[..url::Position::AfterPath]
    }

    pub fn identity(&self) -> String {
        disk::hex(&Sha256::digest(json!([self.url.as_str(), self.headers, self.capabilities]).to_string()))
    }

    /// The headers for a socket. One on another host, which the server named, does not get our credentials.
    pub fn headers_for(&self, socket_url: &str) -> Vec<(String, String)> {
        let same_host = Url::parse(socket_url).is_ok_and(|socket| socket.host() == self.url.host());
        if same_host { self.headers.clone() } else { Vec::new() }
    }

    /// Finds out what the endpoint speaks, and gives its WebSocket URL. On a WebDriver server this opens a session.
    pub async fn attach(&self, headless: bool) -> Result<(Attached, String)> {
        let (engine, socket_url, webdriver) = match self.discover().await? {
            Some((engine, socket_url)) => (engine, socket_url, None),
            None => {
                let session = self.open_session(headless).await?;
                (EngineKind::Firefox, session.socket_url.clone(), Some(session))
            }
        };
        Ok((Attached { address: self.address().into(), identity: self.identity(), engine, webdriver }, socket_url))
    }

    /// The protocol and WebSocket URL of a browser's own endpoint; `None` for a WebDriver server.
    pub async fn discover(&self) -> Result<Option<(EngineKind, String)>> {
        let mut socket = self.url.clone();
        let _ = socket.set_scheme(if self.is_secure() { "wss" } else { "ws" });
        if socket.path().contains("/devtools/browser") {
            return Ok(Some((EngineKind::Chromium, socket.into())));
        }
        if self.url.scheme().starts_with("http") || socket.path() == "/" {
            let version = self.request(Method::GET, "json/version", None, PATIENCE).await;
            if let Some(announced) = version.as_ref().ok().and_then(|body| body["webSocketDebuggerUrl"].as_str()) {
                // Behind a tunnel or a proxy, the browser does not know the address that reaches it.
                let announced = Url::parse(announced).map_err(|cause| self.unreachable(cause))?;
                socket.set_path(announced.path());
                socket.set_query(announced.query().or(self.url.query()));
                return Ok(Some((EngineKind::Chromium, socket.into())));
            }
            if self.url.scheme().starts_with("http") {
                version?;
                if self.request(Method::GET, "status", None, PATIENCE).await?["value"]["ready"].is_boolean() {
                    return Ok(None);
                }
            }
        }
        let mut bidi = socket.clone();
        if bidi.path() == "/" {
            bidi.set_path("session");
        }
        let mut reply = command::send(bidi.as_str(), &self.headers, "session.status", json!({})).await;
        if reply.is_err() && bidi != socket {
            reply = command::send(socket.as_str(), &self.headers, "session.status", json!({})).await;
        }
        // Only BiDi replies have a `type`.
        Ok(Some(match reply.map_err(|error| self.unreachable(error.message))?.get("type") {
            Some(_) => (EngineKind::Firefox, bidi.into()),
            None => (EngineKind::Chromium, socket.into()),
        }))
    }

    async fn open_session(&self, headless: bool) -> Result<WebDriverSession> {
        let mut wanted = Map::new();
        if headless {
            wanted.insert("moz:firefoxOptions".into(), json!({"args": ["-headless"]}));
            wanted.insert("goog:chromeOptions".into(), json!({"args": ["--headless"]}));
        }
        wanted.extend(self.capabilities.clone());
        wanted.insert("webSocketUrl".into(), true.into());
        wanted.insert("unhandledPromptBehavior".into(), json!({"default": "ignore", "beforeUnload": "ignore"}));
        let body = json!({"capabilities": {"alwaysMatch": wanted}});
        let reply = self.request(Method::POST, "session", Some(body), SESSION_PATIENCE).await?;
        let Some(id) = reply["value"]["sessionId"].as_str() else {
            let cause = reply["value"]["message"].as_str().unwrap_or("no reason given");
            fail!(LaunchFailed, "{} opened no session: {cause:.300}; check --capabilities", self.address());
        };
        let Some(socket_url) = reply["value"]["capabilities"]["webSocketUrl"].as_str() else {
            self.end_session(id).await?;
            fail!(EngineUnsupported, "{} gives no webSocketUrl, so it does not offer WebDriver BiDi", self.address());
        };
        Ok(WebDriverSession { id: id.into(), socket_url: socket_url.into() })
    }

    pub async fn end_session(&self, id: &str) -> Result<()> {
        self.request(Method::DELETE, &format!("session/{id}"), None, PATIENCE).await.map(drop)
    }

    /// The response's JSON, or null if it is not JSON.
    async fn request(&self, method: Method, path: &str, body: Option<Value>, patience: Duration) -> Result<Value> {
        let mut url = self.url.clone();
        let _ = url.set_scheme(if self.is_secure() { "https" } else { "http" });
        url.set_path(&format!("{}/{path}", self.url.path().trim_end_matches('/')));
        let request = Request::builder().method(method).uri(url.as_str()).header("Content-Type", "application/json");
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let secure = self.is_secure();
        let exchange = move || -> Result<_, ureq::Error> {
            let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
            let agent = config.timeout_global(Some(patience)).tls_config(system_trust(secure)).build().new_agent();
            let mut response = match body {
                Some(body) => agent.run(request.body(body.to_string())?)?,
                None => agent.run(request.body(())?)?,
            };
            Ok((response.status(), response.body_mut().read_to_vec()?))
        };
        let outcome = tokio::task::spawn_blocking(exchange).await.map_err(|cause| self.unreachable(cause))?;
        let (status, body) = outcome.map_err(|cause| self.unreachable(cause))?;
        if matches!(status.as_u16(), 401 | 403) {
            return Err(self.unreachable(status));
        }
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    fn is_secure(&self) -> bool {
        matches!(self.url.scheme(), "https" | "wss")
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> crate::error::Error {
        let advice = "check the address and any --endpoint-header";
        Kind::BrowserNotFound.error(format!("no browser answers at {} ({cause}); {advice}", self.address()))
    }
}

/// The certificates that the WebSocket transport trusts too.
fn system_trust(needed: bool) -> TlsConfig {
    let found = if needed { rustls_native_certs::load_native_certs().certs } else { Vec::new() };
    let roots: Vec<_> = found.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    TlsConfig::builder().root_certs(RootCerts::new_with_certs(&roots)).build()
}

impl Attached {
    /// The endpoint as far as the registry knows it.
    pub fn without_credentials(&self) -> Option<Remote> {
        Some(Remote::new(self.address.parse().ok()?, Vec::new(), Map::new()))
    }
}
