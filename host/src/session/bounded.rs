//! A browser's proxy: starting it, finding it again after a restart, and proving that the browser uses it.

use std::sync::Arc;

use super::{BROWSER_PATIENCE, Call, Instance};
use crate::boundary::{Boundary, Proxy};
use crate::browser::Profile;
use crate::browser::registry::{Bounds, Launched, Registry};
use crate::engine::Travel;
use crate::error::{Kind, Result, fail};
use crate::page::Browser;

/// Port 0 takes a free one.
pub(super) fn start_proxy(registry: &Arc<Registry>, boundary: &Boundary, port: u16) -> Result<Proxy> {
    let registry = registry.clone();
    // `loopback` must not be a way into other browsers.
    let controls_a_browser = move |port| {
        let has_port = |launched: &Launched| ports(launched).contains(&Some(port));
        registry.browsers().map_or(true, |records| records.iter().filter_map(|record| record.launched()).any(has_port))
    };
    Proxy::start(boundary.clone(), port, controls_a_browser)
        .map_err(|cause| Kind::LaunchFailed.error(format!("cannot start the proxy that --allow-origin needs: {cause}")))
}

fn ports(launched: &Launched) -> [Option<u16>; 3] {
    let debugging = launched.endpoint().and_then(|url| url::Url::parse(&url).ok()?.port());
    [debugging, launched.marionette_port, launched.bounds.as_ref().map(|bounds| bounds.proxy_port)]
}

impl Instance {
    pub fn boundary(&self) -> Option<&Boundary> {
        Some(&self.launched()?.bounds.as_ref()?.boundary)
    }

    /// `None` for a browser that someone else runs.
    pub fn profile(&self) -> Option<Profile> {
        Some(match self.launched()?.profile.file_name()?.to_str()? {
            _ if self.is_isolated() => Profile::Isolated,
            "default" => Profile::Persistent,
            name => Profile::Named(name.into()),
        })
    }

    pub fn proxy(&self) -> Option<Arc<Proxy>> {
        self.proxy.lock().clone()
    }

    /// For a browser that an earlier daemon left. If another program has taken the port, the browser must not go on.
    pub(super) fn resume_proxy(&self) {
        let Some(launched @ Launched { bounds: Some(Bounds { boundary, proxy_port }), .. }) = self.launched() else {
            return;
        };
        match start_proxy(&self.registry, boundary, *proxy_port) {
            Ok(proxy) => *self.proxy.lock() = Some(Arc::new(proxy)),
            Err(error) => {
                tracing::warn!("ending {}: {error}", self.name);
                launched.process.kill();
            }
        }
    }

    /// An administrator's policy or a wrapper script can override what we launch with, so the browser has to show
    /// that it uses the proxy before it gets a page.
    pub(super) async fn prove_boundary(&self, browser: &Arc<Browser>) -> Result<()> {
        let Some(launched) = self.launched().filter(|launched| launched.bounds.is_some()) else { return Ok(()) };
        let proxy = self.proxy().ok_or_else(|| self.lost())?;
        browser.screen_with(proxy.gate().clone());
        let (url, probed) = proxy.probe();
        let tab = browser.open_tab().await?;
        // The proxy answers with no content, which an engine may report as a failure.
        let asking = async {
            let _ = browser.engine().travel(&tab.id, Travel::To(&url)).await;
            std::future::pending().await
        };
        let is_proxied = tokio::select! {
            is_proxied = probed => is_proxied,
            () = asking => false,
            () = tokio::time::sleep(BROWSER_PATIENCE * 2) => false,
        };
        if !is_proxied {
            launched.process.kill();
            let executable = launched.executable.display();
            fail!(
                PolicyDenied,
                "{executable} does not use the proxy that it is given, so --allow-origin cannot hold; use another browser"
            );
        }
        browser.close_tab(&tab.id).await
    }
}

impl Call {
    /// What the boundary has refused this call's browsers since the session was last told.
    pub fn blocked(&self) -> Vec<String> {
        let mut blocked = Vec::new();
        for instance in self.held.lock().clone() {
            let Some((proxy, browser)) = instance.proxy().zip(instance.connection()) else { continue };
            blocked.extend(proxy.gate().news_for(&self.session.key).iter().map(|url| browser.secrets.mask_url(url)));
        }
        blocked
    }
}
