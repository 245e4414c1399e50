//! What happens in a watched tab, in the same terms on both engines.

use std::path::PathBuf;
use std::sync::Arc;

use super::{FrameId, NativeNode, RequestKey, TabId};

/// Gets each event before the reply to any later command is delivered. It must not block.
pub type Sink = Arc<dyn Fn(&TabId, Event) + Send + Sync>;

pub type Headers = Vec<(String, String)>;

#[derive(Debug)]
pub enum Event {
    /// This tab opened another, which is now watched too.
    Popup(TabId),
    /// This tab is about to open another.
    PopupComing,
    Closed,
    Crashed,
    Frame(FrameId, FrameEvent),
    /// The page asked for a URL that is another program's to open.
    Handoff(String),
    DialogOpened(Dialog),
    DialogClosed,
    FileChooser {
        frame: FrameId,
        input: NativeNode,
        multiple: bool,
    },
    DownloadStarted {
        id: String,
        url: String,
        name: String,
    },
    /// `file` is `None` if the download failed or was cancelled.
    DownloadEnded {
        id: String,
        file: Option<PathBuf>,
    },
    /// `payload` is the protocol's own event, which only the console formatter parses.
    Console {
        payload: String,
        uncaught: bool,
    },
    Network(RequestKey, NetworkEvent),
    Paused(RequestKey, Request),
    /// The server at this URL asks for a user name and a password.
    Challenged(RequestKey, String),
}

#[derive(Debug)]
pub enum FrameEvent {
    NavigationStarted,
    /// The navigation ended without a new document.
    NavigationStopped,
    Committed {
        url: String,
    },
    /// The document that just came is the browser's own error page, which has the URL that failed.
    Unreachable,
    /// The URL changed within the document.
    Moved {
        url: String,
    },
    Parsed,
    Loaded,
    Detached,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dialog {
    /// `alert`, `confirm`, `prompt` or `beforeunload`.
    pub kind: String,
    pub message: String,
    pub default_text: String,
}

/// A redirect is a `Response` and an `Ended`, followed by a `Request` with the same id.
#[derive(Debug)]
pub enum NetworkEvent {
    Request(Request),
    Response(Response),
    /// Headers as they were on the wire, cookies included. They can come before the request.
    WireHeaders {
        response: bool,
        headers: Headers,
    },
    Ended {
        bytes: u64,
    },
    Failed {
        reason: String,
    },
}

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub frame: Option<FrameId>,
    pub method: String,
    pub url: String,
    pub headers: Headers,
    /// One of CDP's resource types, such as `Document`, `Fetch` or `Image`.
    pub resource_type: &'static str,
    pub has_body: bool,
    /// The body, if the event carried it.
    pub body: Option<Vec<u8>>,
}

#[derive(Debug, Clone, Default)]
pub struct Response {
    pub status: u16,
    pub status_text: String,
    pub protocol: String,
    pub headers: Headers,
    pub media_type: String,
    pub from_cache: bool,
}

pub const RESOURCE_TYPES: &[&str] = &[
    "Document",
    "Stylesheet",
    "Image",
    "Media",
    "Font",
    "Script",
    "TextTrack",
    "XHR",
    "Fetch",
    "Prefetch",
    "EventSource",
    "WebSocket",
    "Manifest",
    "Ping",
    "Preflight",
    "Other",
];

/// The reason given for a request that the page or the browser itself gave up.
pub const ABORTED: &str = "aborted";

/// A browser's network error code as words, the same on both engines for the common ones.
pub(super) fn failure_reason(code: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let name = ["net::ERR_", "NS_ERROR_NET_", "NS_ERROR_", "NS_BINDING_"]
        .iter()
        .find_map(|prefix| code.split_once(prefix)?.1.split(|c| !is_word(c)).next());
    match name {
        None => code.into(),
        // Firefox wraps the codes of its TLS library.
        Some("GENERATE_FAILURE" | "CERT_AUTHORITY_INVALID" | "CERT_COMMON_NAME_INVALID" | "CERT_DATE_INVALID")
            if code.contains("CERT") || code.contains("ISSUER") =>
        {
            "untrusted certificate".into()
        }
        Some("GENERATE_FAILURE" | "SSL_PROTOCOL_ERROR") => "TLS failed".into(),
        Some("INVALID_AUTH_CREDENTIALS") => "401, it asks for a login; give one with emulate's http_auth".into(),
        Some("ABORT" | "ABORTED" | "CANCELLED_OLD_LOAD") => ABORTED.into(),
        Some("UNKNOWN_HOST" | "NAME_NOT_RESOLVED") => "host not found".into(),
        Some("OFFLINE" | "INTERNET_DISCONNECTED") => "offline".into(),
        Some("RESET" | "EMPTY_RESPONSE" | "CONNECTION_RESET") => "connection reset".into(),
        Some("REDIRECT_LOOP" | "TOO_MANY_REDIRECTS") => "too many redirects".into(),
        Some("PORT_ACCESS_NOT_ALLOWED" | "UNSAFE_PORT") => "unsafe port".into(),
        Some("DOM_BAD_URI") => "blocked by CORS".into(),
        Some(name) => name.to_lowercase().replace('_', " "),
    }
}

#[cfg(test)]
mod tests {
    use super::failure_reason;

    #[test]
    fn both_engines_name_a_failure_alike() {
        for (chromium, firefox, reason) in [
            ("net::ERR_CONNECTION_REFUSED", "Error: NS_ERROR_CONNECTION_REFUSED", "connection refused"),
            ("net::ERR_NAME_NOT_RESOLVED", "NS_ERROR_UNKNOWN_HOST", "host not found"),
            (
                "net::ERR_CERT_AUTHORITY_INVALID",
                "NS_ERROR_GENERATE_FAILURE(NS_ERROR_MODULE_SECURITY, MOZILLA_PKIX_ERROR_SELF_SIGNED_CERT)",
                "untrusted certificate",
            ),
            ("net::ERR_ABORTED", "NS_BINDING_ABORTED", "aborted"),
        ] {
            assert_eq!([failure_reason(chromium), failure_reason(firefox)], [reason, reason]);
        }
    }
}
