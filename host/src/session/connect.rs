//! Connecting to a browser, letting go of it, and closing it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::{BROWSER_PATIENCE, Instance, Tabs};
use crate::browser::firefox;
use crate::browser::registry::{self, Launched, Origin};
use crate::engine::{Endpoint, EngineKind};
use crate::error::{Kind, Result, fail};
use crate::page::Browser;
use crate::process::Process;

/// From launch to first window, on a busy machine.
pub(super) const START_PATIENCE: Duration = Duration::from_secs(60);
/// For a browser to save its profile and exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(20);
const BRIEF: Duration = Duration::from_secs(2);
/// Firefox tells nobody when its session becomes free.
const RETRY_INTERVALS: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(250));

impl Instance {
    /// Waits up to `bidi_wait` for another program to end its Firefox session.
    pub(super) async fn connect(self: &Arc<Self>, capture: bool, bidi_wait: Duration) -> Result<Arc<Browser>> {
        let url = self.ready(START_PATIENCE).await?;
        let deadline = Instant::now() + bidi_wait.max(BRIEF);
        let mut interval = RETRY_INTERVALS.0;
        loop {
            let (instance, url) = (self.clone(), url.clone());
            // A cancelled call must not leave a session half opened.
            let attempt = tokio::spawn(async move { instance.attempt(url, capture).await });
            match attempt.await.map_err(|cause| Kind::BrowserGone.error(cause))? {
                Err(busy) if busy.kind == Kind::BidiLockBusy && Instant::now() < deadline => sleep(interval).await,
                outcome => return outcome,
            }
            interval = RETRY_INTERVALS.1.min(interval * 2);
        }
    }

    async fn attempt(self: Arc<Self>, url: String, capture: bool) -> Result<Arc<Browser>> {
        let age = Duration::from_millis(registry::now().saturating_sub(self.record.lock().started));
        let patience = START_PATIENCE.saturating_sub(age).max(BROWSER_PATIENCE);
        let connecting = async {
            let _turn = self.connecting.lock().await;
            if let Some(browser) = self.connection() {
                return Ok(browser);
            }
            let headers = self.remote.get().map(|remote| remote.headers_for(&url)).unwrap_or_default();
            let download_folder = self.launched().and_then(Launched::download_folder);
            let endpoint = Endpoint { engine: self.engine(), url, headers, capture, download_folder };
            if self.opens_session(&endpoint.url) {
                self.reserve_session(&endpoint).await?;
            }
            let browser = Browser::connect(endpoint, self.refs.clone()).await.or_else(|error| {
                if error.kind == Kind::BidiLockBusy {
                    self.update(|record| record.session_owner = None)?;
                }
                Err(error)
            })?;
            self.prove_boundary(&browser).await?;
            Tabs { instance: self.clone(), browser: browser.clone() }.recover().await?;
            *self.connection.lock() = Some(browser.clone());
            Ok(browser)
        };
        timeout(patience, connecting).await.unwrap_or_else(|_| {
            fail!(BrowserHung, "{} does not answer; `browser-control stop` ends it", self.name);
        })
    }

    fn opens_session(&self, url: &str) -> bool {
        self.engine() == EngineKind::Firefox && url.trim_end_matches('/').ends_with("/session")
    }

    /// Records us as the owner of Firefox's one session, if it is free. Frees it only if we left it behind.
    async fn reserve_session(&self, endpoint: &Endpoint) -> Result<()> {
        let us = Process::current();
        if firefox::session_is_free(&endpoint.url, &endpoint.headers).await? {
            return self.update(|record| record.session_owner = Some(us));
        }
        let owner = self.record.lock().session_owner;
        let orphaned = owner.is_some_and(|owner| owner == us || !owner.is_alive());
        match self.launched().and_then(|launched| launched.marionette_port) {
            Some(port) if orphaned => {
                firefox::free_session(port).await?;
                self.update(|record| record.session_owner = None)?;
            }
            None if orphaned => {
                fail!(BrowserGone, "this Firefox keeps the session of a connection that broke; restart that Firefox")
            }
            _ => {}
        }
        fail!(
            BidiLockBusy,
            "another program holds the one BiDi session of {}; end it there, or use another --profile",
            self.name
        )
    }

    /// Lets go of the browser, which keeps running.
    pub(super) async fn disconnect(&self) {
        let Some(browser) = self.connection() else { return };
        if timeout(BRIEF, browser.engine().end_session()).await.is_ok() {
            let _ = self.update(|record| record.session_owner = None);
        }
    }

    /// Ends a browser that we launched. One that we attached to is only let go.
    pub(super) async fn close(self: &Arc<Self>) {
        match &self.origin {
            Origin::Launched(launched) if self.is_isolated() => {
                launched.process.kill();
                launched.process.ends_within(EXIT_PATIENCE).await;
            }
            Origin::Launched(launched) => {
                // Only a browser that is asked through its protocol is sure to save its cookies.
                launched.process.resume();
                let asking = async { self.connect(false, BRIEF).await?.engine().close_browser().await };
                let asked = timeout(BROWSER_PATIENCE, asking).await.is_ok_and(|outcome| match outcome {
                    Ok(()) => true,
                    Err(error) => error.kind == Kind::BrowserGone,
                });
                if !(asked && launched.process.ends_within(EXIT_PATIENCE).await) {
                    launched.process.end(BROWSER_PATIENCE).await;
                }
            }
            Origin::Attached(attached) => {
                self.disconnect().await;
                let remote = self.remote.get().cloned().or_else(|| attached.without_credentials());
                if let Some((session, remote)) = attached.webdriver.as_ref().zip(remote)
                    && let Err(error) = remote.end_session(&session.id).await
                {
                    tracing::warn!("{error}");
                }
            }
        }
    }
}
