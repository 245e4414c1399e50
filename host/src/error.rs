//! The one error type that reaches users: a kind that programs match on, then the cause and the next step.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{kind}: {message}")]
pub struct Error {
    pub kind: Kind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    // The request.
    InvalidArgument,
    PolicyDenied,
    TooLarge,
    Cancelled,
    Timeout,
    // The browser.
    BrowserNotFound,
    LaunchFailed,
    ProfileInUse,
    BrowserGone,
    BrowserHung,
    BidiLockBusy,
    EngineUnsupported,
    ProtocolError,
    // The tab.
    TabNotFound,
    TabHung,
    TabCrashed,
    DialogOpen,
    NoDialog,
    NavigationFailed,
    ScriptError,
    RequestFailed,
    // The element.
    NotFound,
    Ambiguous,
    RefUnknown,
    StaleRef,
    NodeGone,
    NotVisible,
    Covered,
    Disabled,
    NotEditable,
    // The outcome.
    ValueMismatch,
    Unconfirmed,
    ExpectFailed,
    // Our own parts.
    DaemonFailed,
    PluginFailed,
    FileError,
}

impl Kind {
    pub fn error(self, message: impl fmt::Display) -> Error {
        Error { kind: self, message: message.to_string() }
    }

    /// The kind that prints as `name`.
    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Returns early with an [`Error`] of the given kind and a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::error::Kind::$kind.error(format!($($message)+)))
    };
}
pub(crate) use fail;
