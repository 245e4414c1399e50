//! Overrides and interception as BiDi commands.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::engine::emulation::Command;
use crate::engine::{Emulation, Headers, Ruling, TabId};
use crate::error::{Result, fail};

pub fn commands(tab: &TabId, emulation: &Emulation) -> Result<Vec<Command>> {
    let Emulation { viewport, color_scheme, reduced_motion, locale, time_zone, geolocation, user_agent, offline } =
        emulation;
    if color_scheme.is_some() || reduced_motion.is_some() {
        fail!(
            EngineUnsupported,
            "Firefox's WebDriver BiDi has no command for colour scheme or reduced motion; use Chromium"
        );
    }
    let size = viewport.map(|viewport| json!({"width": viewport.width, "height": viewport.height}));
    let coordinates = geolocation.map(|[latitude, longitude]| json!({"latitude": latitude, "longitude": longitude}));
    let conditions = offline.then(|| json!({"type": "offline"}));
    Ok(vec![
        (
            "browsingContext.setViewport",
            json!({"context": tab, "viewport": size, "devicePixelRatio": viewport.map(|viewport| viewport.scale)}),
        ),
        ("emulation.setLocaleOverride", json!({"contexts": [tab], "locale": locale})),
        ("emulation.setUserAgentOverride", json!({"contexts": [tab], "userAgent": user_agent})),
        ("emulation.setTimezoneOverride", json!({"contexts": [tab], "timezone": time_zone})),
        ("emulation.setGeolocationOverride", json!({"contexts": [tab], "coordinates": coordinates})),
        ("emulation.setNetworkConditions", json!({"contexts": [tab], "networkConditions": conditions})),
    ])
}

pub fn ruling(request: &str, ruling: Ruling) -> Command {
    let entry = |(name, value): (String, String)| json!({"name": name, "value": {"type": "string", "value": value}});
    let entries = |headers: Headers| headers.into_iter().map(entry).collect::<Value>();
    let (method, mut params) = match ruling {
        Ruling::Proceed(None) => ("network.continueRequest", json!({})),
        Ruling::Proceed(Some(headers)) => ("network.continueRequest", json!({"headers": entries(headers)})),
        Ruling::Answer { status, headers, body } => {
            let body = json!({"type": "base64", "value": BASE64_STANDARD.encode(body)});
            (
                "network.provideResponse",
                json!({"statusCode": status, "reasonPhrase": "Mocked", "headers": entries(headers), "body": body}),
            )
        }
        Ruling::Block => ("network.failRequest", json!({})),
        Ruling::Credentials(None) => ("network.continueWithAuth", json!({"action": "cancel"})),
        Ruling::Credentials(Some((username, password))) => {
            let credentials = json!({"type": "password", "username": username, "password": password});
            ("network.continueWithAuth", json!({"action": "provideCredentials", "credentials": credentials}))
        }
    };
    params["request"] = request.into();
    (method, params)
}
