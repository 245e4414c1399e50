//! The engine-neutral values that commands take and give.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    Chromium,
    Firefox,
}

impl fmt::Display for EngineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Chromium => "chromium",
            Self::Firefox => "firefox",
        })
    }
}

/// Where a browser listens, and how to use the connection.
#[derive(Debug, Clone)]
pub struct Endpoint {
    pub engine: EngineKind,
    /// A `ws` or `wss` URL. A BiDi URL that ends in `/session` gets a new session; any other is joined as it is.
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// Whether to record console messages and requests.
    pub capture: bool,
    /// Where all downloads go. `None` leaves the browser's own behaviour, as a person using it expects.
    pub download_folder: Option<PathBuf>,
}

/// A tab or a frame within one. On both engines a tab has the id of its top frame.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FrameId(Arc<str>);

pub type TabId = FrameId;

impl FrameId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for FrameId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl fmt::Display for FrameId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for FrameId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for FrameId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(String::deserialize(deserializer)?.into()))
    }
}

#[derive(Debug, Clone)]
pub struct TabInfo {
    pub id: TabId,
    pub url: String,
    pub title: String,
}

#[derive(Debug, Clone, Copy)]
pub enum Travel<'a> {
    To(&'a str),
    Back,
    Forward,
    Reload,
}

/// The protocol's own name for a DOM node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NativeNode(pub String);

/// What only the protocol can tell about an element.
#[derive(Debug, Clone)]
pub struct Inspected {
    pub node: NativeNode,
    pub closed_root: Option<NativeNode>,
    pub content_frame: Option<FrameId>,
}

/// A function to call in our isolated world. Data travels as arguments, never inside the source.
#[derive(Debug, Clone, Copy)]
pub struct Invocation<'a> {
    pub function: &'a str,
    pub strings: &'a [&'a str],
    /// Passed after the strings. A node that is gone arrives as `null`.
    pub nodes: &'a [NativeNode],
}

/// A script to run in the page's own world.
#[derive(Debug, Clone, Copy)]
pub enum Script<'a> {
    Expression { source: &'a str, await_promise: bool },
    Function { source: &'a str, arguments: &'a [Argument], await_promise: bool },
}

#[derive(Debug, Clone)]
pub enum Argument {
    Text(String),
    Node(NativeNode),
}

/// CSS pixels from the top left of a viewport.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Button {
    #[default]
    Left,
    Middle,
    Right,
}

/// One step of real input. A list of them is sent without waiting between steps.
#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    /// The same place in the frame that gets the input and in its tab; each protocol wants one of them.
    Move {
        in_frame: Point,
        in_tab: Point,
        dragging: bool,
    },
    /// `count` is 2 for the second press of a double click.
    Down {
        in_tab: Point,
        button: Button,
        count: u8,
    },
    Up {
        in_tab: Point,
        button: Button,
        count: u8,
    },
    Wheel {
        in_frame: Point,
        in_tab: Point,
        by: Point,
    },
    KeyDown(super::Key),
    KeyUp(super::Key),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImageFormat {
    #[default]
    Png,
    Jpeg,
}

#[derive(Debug, Clone, Copy)]
pub struct Shot {
    pub format: ImageFormat,
    pub quality: u8,
    /// In document coordinates; `None` is the viewport.
    pub clip: Option<Rect>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cookie {
    pub name: String,
    pub value: String,
    /// With a leading dot if subdomains get it too.
    pub domain: String,
    pub path: String,
    pub secure: bool,
    pub http_only: bool,
    pub same_site: Option<SameSite>,
    /// Seconds since the epoch; `None` for a session cookie. A time in the past deletes the cookie.
    pub expires: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub enum SameSite {
    #[serde(alias = "strict")]
    Strict,
    #[serde(alias = "lax")]
    Lax,
    #[serde(alias = "none")]
    None,
}

/// Names a request to the engine that reported it.
#[derive(Debug, Clone, Default)]
pub struct RequestKey {
    pub id: String,
    /// The part of the connection that saw it, where the protocol has such parts.
    pub source: Option<Arc<str>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyPart {
    Request,
    Response,
}

/// A JavaScript value as JSON; `None` is `undefined`.
pub type Evaluated = Option<Value>;
