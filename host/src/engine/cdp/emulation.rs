//! Overrides and interception as CDP commands.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::Cdp;
use crate::engine::emulation::Command;
use crate::engine::{Emulation, Headers, Ruling, TabId};
use crate::error::Result;

impl Cdp {
    /// Sends a setting to the tab, to its frames and workers that have sessions of their own, and to those yet to come.
    pub(super) async fn configure(&self, tab: &TabId, (method, params): Command) -> Result<()> {
        self.to_frame(tab, method, params.clone()).await?;
        let others = self.targets.lock().remember_setting(tab, (method, params.clone()));
        others.iter().for_each(|session| self.connection.tell(Some(session), method, params.clone()));
        Ok(())
    }
}

pub fn commands(emulation: &Emulation, own_user_agent: &str) -> Vec<Command> {
    let Emulation { viewport, color_scheme, reduced_motion, locale, time_zone, geolocation, user_agent, offline } =
        emulation;
    let metrics = viewport.map_or(("Emulation.clearDeviceMetricsOverride", json!({})), |viewport| {
        let params = json!({"width": viewport.width, "height": viewport.height, "deviceScaleFactor": viewport.scale, "mobile": viewport.mobile});
        ("Emulation.setDeviceMetricsOverride", params)
    });
    let motion = reduced_motion.map(|reduce| if reduce { "reduce" } else { "no-preference" });
    let features = [("prefers-color-scheme", color_scheme), ("prefers-reduced-motion", &motion)];
    let features = features.map(|(name, value)| json!({"name": name, "value": value.unwrap_or_default()}));
    let position = geolocation.map_or(("Emulation.clearGeolocationOverride", json!({})), |[latitude, longitude]| {
        ("Emulation.setGeolocationOverride", json!({"latitude": latitude, "longitude": longitude, "accuracy": 1}))
    });
    let locale = locale.as_deref().unwrap_or_default();
    // The locale override alone leaves navigator.language and Accept-Language as they are.
    let agent = user_agent.as_deref().unwrap_or(if locale.is_empty() { "" } else { own_user_agent });
    vec![
        metrics,
        ("Emulation.setTouchEmulationEnabled", json!({"enabled": viewport.is_some_and(|viewport| viewport.mobile)})),
        ("Emulation.setEmulatedMedia", json!({"features": features})),
        ("Emulation.setLocaleOverride", json!({"locale": locale})),
        ("Emulation.setUserAgentOverride", json!({"userAgent": agent, "acceptLanguage": locale})),
        ("Emulation.setTimezoneOverride", json!({"timezoneId": time_zone.as_deref().unwrap_or_default()})),
        position,
        (
            "Network.emulateNetworkConditions",
            json!({"offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}),
        ),
    ]
}

pub fn interception(on: bool) -> Command {
    match on {
        true => ("Fetch.enable", json!({"patterns": [{"urlPattern": "*"}], "handleAuthRequests": true})),
        false => ("Fetch.disable", json!({})),
    }
}

pub fn ruling(request: &str, ruling: Ruling) -> Command {
    let entries = |headers: Headers| {
        headers.into_iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()
    };
    let (method, mut params) = match ruling {
        Ruling::Proceed(None) => ("Fetch.continueRequest", json!({})),
        Ruling::Proceed(Some(headers)) => ("Fetch.continueRequest", json!({"headers": entries(headers)})),
        Ruling::Answer { status, headers, body } => {
            // Chromium refuses a status that it has no phrase of its own for.
            let params = json!({"responseCode": status, "responsePhrase": "Mocked", "responseHeaders": entries(headers), "body": BASE64_STANDARD.encode(body)});
            ("Fetch.fulfillRequest", params)
        }
        Ruling::Block => ("Fetch.failRequest", json!({"errorReason": "BlockedByClient"})),
        Ruling::Credentials(credentials) => {
            let answer = credentials.map_or(json!({"response": "CancelAuth"}), |(username, password)| {
                json!({"response": "ProvideCredentials", "username": username, "password": password})
            });
            ("Fetch.continueWithAuth", json!({"authChallengeResponse": answer}))
        }
    };
    params["requestId"] = request.into();
    (method, params)
}
