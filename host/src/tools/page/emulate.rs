//! Making a tab believe in another device, place or network.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Origin;

use super::TabChoice;
use super::route::parse_headers;
use crate::engine::{Emulation, EngineKind, Viewport};
use crate::error::{Kind, Result, fail};
use crate::page::Page;
use crate::session::Call;
use crate::tools::definition::{Definition, Effect, Reply, ToolSet};
use crate::tools::values::{READ_TIMEOUT, parse_url};

const MAX_SIDE: u32 = 10_000;

/// Override this tab's device, locale, place or network. Settings add up until reset; some show only after a reload.
#[derive(Deserialize, JsonSchema)]
pub struct Emulate {
    device: Option<Device>,
    /// Such as 800x600
    viewport: Option<String>,
    color_scheme: Option<ColorScheme>,
    reduced_motion: Option<bool>,
    /// Such as de-DE
    locale: Option<String>,
    /// Such as Asia/Tokyo
    timezone: Option<String>,
    /// "latitude,longitude"; also grants the permission
    geolocation: Option<String>,
    /// Granted to the origin, such as notifications
    #[serde(default)]
    permissions: Vec<String>,
    user_agent: Option<String>,
    offline: Option<bool>,
    /// Added to requests to the origin
    headers: Option<BTreeMap<String, String>>,
    /// "user:password", for the origin's HTTP authentication
    http_auth: Option<String>,
    /// Default: the page's, or for a blank tab the next page's
    origin: Option<String>,
    /// Drop earlier settings first
    #[serde(default)]
    reset: bool,
    #[serde(flatten)]
    place: TabChoice,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Device {
    Iphone,
    Ipad,
    Android,
    Laptop,
    Desktop,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ColorScheme {
    Light,
    Dark,
}

impl Definition for Emulate {
    const NAME: &str = "browser_emulate";
    const EFFECT: Effect = Effect::Additive;
    const SET: ToolSet = ToolSet::All;

    async fn run(self, call: &Call) -> Result<Reply> {
        let page = self.place.page(call, READ_TIMEOUT).await?;
        let emulation = self.applied_to(if self.reset { Emulation::default() } else { page.emulation() })?;
        let headers = self.headers.as_ref().map(parse_headers).transpose()?;
        let credentials = self.http_auth.as_deref().map(parse_credentials).transpose()?;
        let origin = Some(parse_url(self.origin.as_deref().unwrap_or(&page.url()))?.origin()).filter(Origin::is_tuple);
        let mut permissions = self.permissions;
        permissions.extend(self.geolocation.map(|_| "geolocation".into()));
        if origin.is_none() && !permissions.is_empty() {
            fail!(InvalidArgument, "a permission belongs to an origin; open the page first, or give origin");
        }

        page.emulate(emulation).await?;
        if self.reset {
            page.revoke_permissions().await?;
        }
        if let Some(origin) = &origin {
            for permission in &permissions {
                page.grant_permission(&origin.ascii_serialization(), permission).await?;
            }
        }
        if self.reset || headers.is_some() || credentials.is_some() {
            credentials.iter().for_each(|(_, password)| page.secrets().add_password(password));
            page.change_rules(|rules| {
                // What was meant for one origin is not carried over to another.
                if self.reset || rules.origin != origin {
                    (rules.headers, rules.credentials, rules.origin) = (Vec::new(), None, origin);
                }
                rules.headers = headers.unwrap_or(std::mem::take(&mut rules.headers));
                rules.credentials = credentials.or(rules.credentials.take());
            })
            .await?;
        }
        Ok(summary(&page))
    }
}

impl Emulate {
    fn applied_to(&self, mut emulation: Emulation) -> Result<Emulation> {
        if let Some(device) = self.device {
            let (viewport, user_agent) = device.traits();
            (emulation.viewport, emulation.user_agent) = (Some(viewport), user_agent);
        }
        if let Some(text) = &self.viewport {
            let size = pair::<u32>(text, 'x').filter(|sides| sides.iter().all(|side| (1..=MAX_SIDE).contains(side)));
            let Some([width, height]) = size else {
                fail!(InvalidArgument, "viewport {text:?} is not a size such as 800x600, up to {MAX_SIDE} a side")
            };
            emulation.viewport =
                Some(Viewport { width, height, ..emulation.viewport.unwrap_or(Device::Desktop.traits().0) });
        }
        if let Some(text) = &self.geolocation {
            let place = pair::<f64>(text, ',')
                .filter(|[latitude, longitude]| latitude.abs() <= 90.0 && longitude.abs() <= 180.0);
            emulation.geolocation = Some(place.ok_or_else(|| {
                Kind::InvalidArgument.error(format!("geolocation {text:?} is not a place such as 48.86,2.35"))
            })?);
        }
        let scheme = self.color_scheme.map(|scheme| if scheme == ColorScheme::Dark { "dark" } else { "light" });
        Ok(Emulation {
            color_scheme: scheme.or(emulation.color_scheme),
            reduced_motion: self.reduced_motion.or(emulation.reduced_motion),
            locale: self.locale.clone().or(emulation.locale),
            time_zone: self.timezone.clone().or(emulation.time_zone),
            user_agent: self.user_agent.clone().or(emulation.user_agent),
            offline: self.offline.unwrap_or(emulation.offline),
            ..emulation
        })
    }
}

impl Device {
    fn traits(self) -> (Viewport, Option<String>) {
        let apple = |device| {
            format!(
                "Mozilla/5.0 ({device} OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.0 Mobile/15E148 Safari/604.1"
            )
        };
        let android = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36";
        let (width, height, scale, user_agent) = match self {
            Self::Iphone => (393, 852, 3.0, Some(apple("iPhone; CPU iPhone"))),
            Self::Ipad => (820, 1180, 2.0, Some(apple("iPad; CPU"))),
            Self::Android => (412, 915, 2.625, Some(android.into())),
            Self::Laptop => (1440, 900, 2.0, None),
            Self::Desktop => (1920, 1080, 1.0, None),
        };
        (Viewport { width, height, scale, mobile: user_agent.is_some() }, user_agent)
    }
}

fn pair<T: std::str::FromStr>(text: &str, separator: char) -> Option<[T; 2]> {
    let (first, second) = text.split_once(separator)?;
    Some([first.trim().parse().ok()?, second.trim().parse().ok()?])
}

fn parse_credentials(text: &str) -> Result<(String, String)> {
    let (user, password) =
        text.split_once(':').ok_or_else(|| Kind::InvalidArgument.error("http_auth has the form user:password"))?;
    Ok((user.into(), password.into()))
}

/// All that is in force. Header values and the password are left out.
fn summary(page: &Page) -> Reply {
    let (emulation, rules) = (page.emulation(), page.rules());
    let mut data = json!(emulation);
    data["permissions"] = json!(page.permissions());
    data["headers"] = rules.headers.iter().map(|(name, _)| name.as_str()).collect();
    data["http_auth_user"] = json!(rules.credentials.map(|(user, _)| user));
    let is_set = |value: &Value| !value.is_null() && *value != false && *value != json!([]);
    let settings = data.as_object().into_iter().flatten().filter(|(_, value)| is_set(value));
    let mut lines: Vec<_> = settings.map(|(name, value)| format!("{name}: {value}")).collect();
    if page.engine_kind() == EngineKind::Firefox && emulation.viewport.is_some_and(|viewport| viewport.mobile) {
        lines.push(
            "Firefox takes the size, scale and user agent, but cannot emulate touch or the viewport meta tag".into(),
        );
    }
    Reply::text(if lines.is_empty() { "nothing is emulated".into() } else { lines.join("\n") }).with_data(data)
}
