//! Connecting: a session of our own or one that a WebDriver server opened, and the events that it reports.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use serde_json::json;

use super::{Bidi, READ_PATIENCE};
use crate::engine::json::Fields;
use crate::engine::popups::DetachedOpener;
use crate::engine::transport::{Connection, Fault, Identity};
use crate::engine::{Endpoint, Engine, Sink};
use crate::error::{Result, fail};

impl Bidi {
    pub async fn connect(endpoint: &Endpoint, sink: Sink) -> Result<Arc<Self>> {
        let (connection, inbox) = Connection::open(endpoint).await?;
        let owns_session = endpoint.url.trim_end_matches('/').ends_with("/session");
        let bidi = Arc::new(Self {
            connection,
            sink,
            capture: endpoint.capture,
            // A WebDriver server starts a browser for us alone.
            unattended: AtomicBool::new(endpoint.download_folder.is_some() || !owns_session),
            owns_session,
            contexts: Mutex::default(),
            detached_opener: DetachedOpener::default(),
        });
        let listener = Arc::downgrade(&bidi);
        inbox.start(move |notice| {
            if let Some(bidi) = listener.upgrade() {
                bidi.on_event(&notice);
            }
        });
        let identity = if bidi.owns_session { bidi.new_session().await? } else { bidi.ask_identity().await? };
        bidi.connection.introduce(identity);
        if let Some(folder) = &endpoint.download_folder {
            let behavior = json!({"downloadBehavior": {"type": "allowed", "destinationFolder": folder}});
            bidi.connection.tell(None, "browser.setDownloadBehavior", behavior);
        }
        // For all tabs, since a popup's first load comes before we could subscribe to it.
        let mut events = vec!["browsingContext", "input"];
        events.extend(bidi.capture.then_some(["log", "network"]).into_iter().flatten());
        bidi.send("session.subscribe", json!({"events": events})).await?;
        if bidi.is_unattended() && bidi.capture {
            // Otherwise a server that asks for a login gets a prompt that nobody sees, and the page waits for ever.
            bidi.connection.tell(None, "network.addIntercept", json!({"phases": ["authRequired"]}));
        }
        Ok(bidi)
    }

    async fn new_session(&self) -> Result<Identity> {
        let wanted = json!({"capabilities": {"alwaysMatch": {"unhandledPromptBehavior": {"default": "ignore"}}}});
        match self.send("session.new", wanted).await {
            Ok(session) => {
                let given = &session["capabilities"];
                self.unattended.fetch_or(given["moz:headless"] == true, Relaxed);
                Ok(Identity {
                    version: given.text("browserVersion").into(),
                    user_agent: given.text("userAgent").into(),
                })
            }
            Err(Fault::Refused { message, .. }) if message.contains("Maximum number of active sessions") => {
                fail!(BidiLockBusy, "another program holds this Firefox's one BiDi session; end it there first")
            }
            Err(fault) => Err(fault.into()),
        }
    }

    /// A session that someone else made does not repeat its capabilities.
    async fn ask_identity(&self) -> Result<Identity> {
        let tree = self.send("browsingContext.getTree", json!({"maxDepth": 0})).await?;
        let agent = self
            .read(&tree["contexts"][0].text("context").into(), "() => navigator.userAgent", READ_PATIENCE)
            .await
            .unwrap_or_default();
        Ok(Identity { version: agent.rsplit('/').next().unwrap_or_default().into(), user_agent: agent })
    }
}
