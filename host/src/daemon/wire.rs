//! What goes over the socket: lines of JSON. A client writes a [`Build`] and a [`Request`], then reads [`Frame`]s.

use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};

use crate::error::Error;
use crate::session::Settings;
use crate::tools::definition::{Arguments, Effect, Reply, Tool};

/// Read at start-up, since an upgrade replaces the file.
pub static EXECUTABLE: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_exe().unwrap_or_default());

/// A daemon gives way to a client of a later build. Every release must be able to read this line.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Build {
    version: Vec<u64>,
    modified: u64,
}

impl Build {
    pub fn current() -> Self {
        let modified = EXECUTABLE.metadata().and_then(|file| file.modified()).ok();
        Self {
            version: env!("CARGO_PKG_VERSION").split('.').map_while(|part| part.parse().ok()).collect(),
            modified: modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(0, |since| since.as_secs()),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Request<S = Settings, O = Operation> {
    pub settings: S,
    pub operation: O,
}

#[derive(Serialize, Deserialize)]
pub enum Operation {
    Call(ToolCall),
    ListTools,
    /// Stays open for as long as an MCP client does.
    Attend,
    /// The connection closes when the daemon has exited.
    Quit,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    pub arguments: Arguments,
    /// The text to type came by `--stdin`.
    pub secret: bool,
    /// Send the reply's data in place of its text, where it has any.
    pub wants_data: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Frame {
    /// Comes before any work starts. A request that never got it can safely be sent again.
    Accepted,
    Progress(String),
    Replied(Outcome),
    Failed(Error),
    Tools(Vec<Listing>),
    ToolsChanged,
    /// The daemon was told to end, so nobody should start another unasked.
    Goodbye,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub text: String,
    pub note: Option<String>,
    /// JSON, as text, since a page's data may nest deeper than the parser of frames allows.
    pub data: Option<String>,
    pub attachment: Option<Attachment>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub media_type: String,
    pub base64: String,
}

impl Outcome {
    pub fn new(reply: Reply, wants_data: bool) -> Self {
        let data = reply.data.filter(|_| wants_data).map(|data| format!("{data:#}"));
        let attachment = reply.image.map(|image| Attachment {
            media_type: image.media_type.into(),
            base64: BASE64_STANDARD.encode(image.bytes),
        });
        Self { text: if data.is_some() { String::new() } else { reply.text }, note: reply.note, data, attachment }
    }
}

/// A tool without its code.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub description: String,
    pub schema: Map<String, Value>,
    pub effect: Effect,
}

impl From<Tool> for Listing {
    fn from(Tool { name, description, schema, effect, .. }: Tool) -> Self {
        Self { name, description, schema, effect }
    }
}

pub fn line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub async fn write(writer: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    writer.write_all(&line(message)?).await
}

pub async fn read<T: DeserializeOwned>(reader: &mut (impl AsyncBufRead + Unpin)) -> io::Result<T> {
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line).await?;
    if line.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(serde_json::from_slice(&line)?)
}
