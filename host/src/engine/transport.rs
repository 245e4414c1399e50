//! One WebSocket carrying concurrent commands and events. CDP and BiDi frame their messages almost alike.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use futures_util::stream::SplitStream;
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::http::{HeaderName, HeaderValue};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Bytes, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use tokio_util::sync::CancellationToken;

use super::json::{Fields, without_lone_surrogates};
use super::{Endpoint, EngineKind};
use crate::error::{Error, Kind, Result};

const MAX_MESSAGE_BYTES: usize = 1 << 30;

type Socket = WebSocketStream<MaybeTlsStream<QuickAck>>;
type Answer = Result<Value, Fault>;

pub struct Connection {
    outgoing: mpsc::UnboundedSender<Message>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
    next_id: AtomicU64,
    heard: AtomicU64,
    ended: CancellationToken,
    identity: OnceLock<Identity>,
}

/// The browser at the other end.
#[derive(Default)]
pub struct Identity {
    pub version: String,
    pub user_agent: String,
}

/// The receiving half. Nothing is read until it is started.
pub struct Inbox {
    connection: Arc<Connection>,
    stream: SplitStream<Socket>,
    /// Where `TCP_QUICKACK` does not exist, a pong carries the acknowledgement that Firefox waits for.
    acknowledge_with_pong: bool,
}

/// An event as the browser sent it.
pub struct Notice<'a> {
    pub method: &'a str,
    pub session: Option<&'a str>,
    pub params: &'a RawValue,
}

impl Notice<'_> {
    /// A field that nests deeper than the parser allows, as a logged object can, is null.
    pub fn parsed(&self) -> Value {
        serde_json::from_str(self.params.get()).unwrap_or_else(|_| {
            let fields: HashMap<&str, &RawValue> = serde_json::from_str(self.params.get()).unwrap_or_default();
            fields
                .into_iter()
                .map(|(name, raw)| (name, serde_json::from_str(raw.get()).unwrap_or(Value::Null)))
                .collect()
        })
    }

    /// The form in which a plugin gets it.
    pub fn payload(&self) -> String {
        #[derive(Serialize)]
        struct Payload<'a> {
            method: &'a str,
            params: &'a RawValue,
        }
        serde_json::to_string(&Payload { method: self.method, params: self.params }).unwrap_or_default()
    }
}

/// Why a command has no result.
#[derive(Debug, Clone)]
pub enum Fault {
    /// `code` is BiDi's error code, or CDP's number.
    Refused {
        code: String,
        message: String,
    },
    Disconnected,
}

impl Connection {
    pub(super) async fn open(endpoint: &Endpoint) -> Result<(Arc<Self>, Inbox)> {
        let socket = handshake(endpoint)
            .await
            .map_err(|cause| Kind::BrowserGone.error(format!("cannot connect to the browser: {cause}")))?;
        let (mut sink, stream) = socket.split();
        let (outgoing, mut queue) = mpsc::unbounded_channel();
        let ended = CancellationToken::new();
        let write = async move {
            while let Some(message) = queue.recv().await {
                sink.feed(message).await?;
                if queue.is_empty() {
                    sink.flush().await?;
                }
            }
            sink.close().await
        };
        let token = ended.clone();
        tokio::spawn(async move {
            token.run_until_cancelled(write).await;
            token.cancel();
        });
        let connection = Arc::new(Self {
            outgoing,
            waiting: Mutex::default(),
            next_id: AtomicU64::new(1),
            heard: AtomicU64::new(0),
            ended,
            identity: OnceLock::new(),
        });
        let acknowledge_with_pong = endpoint.engine == EngineKind::Firefox && !cfg!(target_os = "linux");
        Ok((connection.clone(), Inbox { connection, stream, acknowledge_with_pong }))
    }

    /// Sends the command now, so commands go out in the order of these calls whether or not they are awaited.
    pub(super) fn send(self: &Arc<Self>, session: Option<&str>, method: &str, params: Value) -> Pending {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Command<'a> {
            id: u64,
            method: &'a str,
            params: Value,
            #[serde(skip_serializing_if = "Option::is_none")]
            session_id: Option<&'a str>,
        }
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = oneshot::channel();
        self.waiting.lock().insert(id, sender);
        tracing::trace!(id, method, session, "send");
        let text = serde_json::to_string(&Command { id, method, params, session_id: session }).unwrap_or_default();
        if self.outgoing.send(Message::text(text)).is_err() || self.ended.is_cancelled() {
            self.waiting.lock().remove(&id);
        }
        Pending { connection: self.clone(), id, answer }
    }

    /// Sends a command whose answer does not matter.
    pub(super) fn tell(self: &Arc<Self>, session: Option<&str>, method: &str, params: Value) {
        drop(self.send(session, method, params));
    }

    pub(super) fn introduce(&self, identity: Identity) {
        self.identity.get_or_init(|| identity);
    }

    pub fn identity(&self) -> &Identity {
        self.identity.get_or_init(Identity::default)
    }

    /// Grows for as long as the browser says anything at all.
    pub fn messages_heard(&self) -> u64 {
        self.heard.load(Ordering::Relaxed)
    }

    pub fn is_open(&self) -> bool {
        !self.ended.is_cancelled()
    }

    pub async fn closed(&self) {
        self.ended.cancelled().await;
    }

    pub(super) fn close(&self) {
        self.ended.cancel();
    }

    fn receive(&self, text: &str, on_event: &impl Fn(Notice<'_>)) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Incoming<'a> {
            id: Option<u64>,
            method: Option<&'a str>,
            session_id: Option<&'a str>,
            #[serde(borrow)]
            params: Option<&'a RawValue>,
            #[serde(borrow)]
            result: Option<&'a RawValue>,
            error: Option<Value>,
            message: Option<String>,
        }
        self.heard.fetch_add(1, Ordering::Relaxed);
        let text = without_lone_surrogates(text);
        match serde_json::from_str(&text) {
            Ok(Incoming { id: Some(id), result, error, message, .. }) => {
                tracing::trace!(id, ?error, message, "answer");
                let Some(waiter) = self.waiting.lock().remove(&id) else { return };
                let answer = match error {
                    None => serde_json::from_str(result.map_or("null", RawValue::get)).map_err(|cause| {
                        Fault::Refused { code: "unreadable result".into(), message: cause.to_string() }
                    }),
                    Some(Value::String(code)) => Err(Fault::Refused { code, message: message.unwrap_or_default() }),
                    Some(error) => {
                        Err(Fault::Refused { code: error["code"].to_string(), message: error.text("message").into() })
                    }
                };
                waiter.send(answer).ok();
            }
            Ok(Incoming { method: Some(method), session_id: session, params: Some(params), .. }) => {
                // Never the params: they hold what pages send, secrets included.
                tracing::trace!(method, session, "event");
                on_event(Notice { method, session, params });
            }
            _ => tracing::warn!(bytes = text.len(), "ignoring a malformed message"),
        }
    }
}

impl Inbox {
    pub fn start(self, on_event: impl Fn(Notice<'_>) + Send + Sync + 'static) {
        let Self { connection, mut stream, acknowledge_with_pong } = self;
        tokio::spawn(async move {
            while let Some(Some(Ok(message))) = connection.ended.run_until_cancelled(stream.next()).await {
                if let Message::Text(text) = message {
                    if acknowledge_with_pong {
                        connection.outgoing.send(Message::Pong(Bytes::new())).ok();
                    }
                    connection.receive(&text, &on_event);
                }
            }
            connection.ended.cancel();
            connection.waiting.lock().clear();
        });
    }
}

/// The answer to a command. Dropping it forgets the command.
pub struct Pending {
    connection: Arc<Connection>,
    id: u64,
    answer: oneshot::Receiver<Answer>,
}

impl Future for Pending {
    type Output = Answer;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Answer> {
        Pin::new(&mut self.answer).poll(context).map(|answer| answer.unwrap_or(Err(Fault::Disconnected)))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        self.connection.waiting.lock().remove(&self.id);
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        const GONE: &[&str] = &[
            "no such frame",
            "no such node",
            "no such handle",
            "Cannot find context",
            "Execution context was destroyed",
            "Inspected target navigated or closed",
            "No frame",
            "No node",
            "Session with given id not found",
            "Not attached to an active page",
            "does not belong to the document",
            "Could not find object",
            "destroyed before query",
            "no longer exists",
        ];
        match fault {
            Fault::Disconnected => Kind::BrowserGone
                .error("the connection to the browser ended; the next call connects again or starts a new one"),
            Fault::Refused { code, message } => {
                if GONE.iter().any(|&sign| code == sign || message.contains(sign)) {
                    Kind::NodeGone.error("the document was replaced or closed during the call; look at the page again")
                } else if ["unknown command", "unsupported operation", "-32601"].contains(&code.as_str()) {
                    Kind::EngineUnsupported.error(format!("this browser version cannot do that ({message:.200})"))
                } else {
                    Kind::ProtocolError.error(format!("{message:.250} ({code})"))
                }
            }
        }
    }
}

async fn handshake(endpoint: &Endpoint) -> Result<Socket, Box<dyn std::error::Error + Send + Sync>> {
    let mut request = endpoint.url.as_str().into_client_request()?;
    for (name, value) in &endpoint.headers {
        request.headers_mut().append(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
    }
    let uri = request.uri();
    let host = uri.host().ok_or("the endpoint has no host")?.trim_matches(['[', ']']);
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("wss") { 443 } else { 80 });
    let tcp = TcpStream::connect((host, port)).await?;
    tcp.set_nodelay(true)?;
    let config =
        WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE_BYTES)).max_frame_size(Some(MAX_MESSAGE_BYTES));
    Ok(tokio_tungstenite::client_async_tls_with_config(request, QuickAck(tcp), Some(config), None).await?.0)
}

/// Acknowledges every read at once. Firefox leaves Nagle's algorithm on, so a delayed
/// acknowledgement stalls the rest of its reply for about 40 ms.
struct QuickAck(TcpStream);

impl AsyncRead for QuickAck {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = std::task::ready!(Pin::new(&mut self.0).poll_read(context, buffer));
        #[cfg(target_os = "linux")]
        self.0.set_quickack(true).ok();
        Poll::Ready(read)
    }
}

impl AsyncWrite for QuickAck {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
