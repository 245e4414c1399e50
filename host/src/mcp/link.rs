//! One MCP client's session in the daemon.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{Mutex, oneshot, watch};
use tokio::task::JoinSet;

use crate::daemon::{Client, Event};
use crate::disk;
use crate::session::Settings;

/// Dropping it ends the session.
pub struct Link {
    pub client: Client,
    settings: Settings,
    /// `None` until the client has been asked for them.
    pub roots: Mutex<Option<Vec<PathBuf>>>,
    pub tools_changed: watch::Sender<()>,
    attendance: Mutex<JoinSet<()>>,
}

impl Link {
    pub fn new(client: Client, settings: Settings) -> Arc<Self> {
        Arc::new(Self {
            client,
            settings: Settings { session: format!("mcp:{}", disk::random_hex::<6>()), ..settings },
            roots: Mutex::default(),
            tools_changed: watch::Sender::new(()),
            attendance: Mutex::default(),
        })
    }

    /// A new session with the same settings.
    pub fn another(&self) -> Arc<Self> {
        Self::new(self.client.clone(), self.settings.clone())
    }

    /// The session's settings, once a daemon knows that it has a client. If none can start, the request will say why.
    pub async fn attended(self: Arc<Self>) -> Settings {
        let mut attendance = self.attendance.lock().await;
        attendance.try_join_next();
        if attendance.is_empty() {
            let (client, settings, tools_changed) =
                (self.client.clone(), self.settings.clone(), self.tools_changed.clone());
            let (started, start) = oneshot::channel();
            let mut started = Some(started);
            attendance.spawn(async move {
                let on_event = |event| match event {
                    Event::Attending => drop(started.take().map(|started| started.send(()))),
                    Event::ToolsChanged => tools_changed.send_replace(()),
                };
                if let Err(error) = client.attend(&settings, on_event).await {
                    tracing::warn!("{error}");
                }
            });
            let _ = start.await;
        }
        self.settings.clone()
    }
}
