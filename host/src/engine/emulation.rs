//! What a tab can be made to believe, and what can be done to its requests.

use serde_json::Value;

use super::Headers;

/// The default is no override at all.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct Emulation {
    pub viewport: Option<Viewport>,
    /// `light` or `dark`.
    pub color_scheme: Option<&'static str>,
    pub reduced_motion: Option<bool>,
    pub locale: Option<String>,
    pub time_zone: Option<String>,
    /// Latitude and longitude.
    pub geolocation: Option<[f64; 2]>,
    pub user_agent: Option<String>,
    pub offline: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
    pub scale: f64,
    /// Touch input and the `viewport` meta tag, where the engine has them.
    pub mobile: bool,
}

/// What becomes of a request that interception has paused.
#[derive(Debug, Clone)]
pub enum Ruling {
    /// With these headers in place of its own, if given.
    Proceed(Option<Headers>),
    Answer {
        status: u16,
        headers: Headers,
        body: Vec<u8>,
    },
    Block,
    /// For an authentication challenge: a user name and a password, or none.
    Credentials(Option<(String, String)>),
}

pub(super) type Command = (&'static str, Value);

/// The commands of `after` that `before` does not have as they are.
pub(super) fn changed(before: Vec<Command>, after: Vec<Command>) -> impl Iterator<Item = Command> {
    after.into_iter().filter(move |command| !before.contains(command))
}
