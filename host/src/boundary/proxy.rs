//! The HTTP proxy that a bounded browser sends everything through.
//!
//! It refuses by hanging up. An answer of its own would become a document on the forbidden origin, where a script
//! could read that origin's cookies and storage.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{Either, Empty};
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HeaderMap, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, client, server};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};
use url::{Host, Url};

use super::{Address, Boundary, Gate, is_loopback};

const CONNECT_PATIENCE: Duration = Duration::from_secs(30);
/// No event tells when file descriptors are free again.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// The first byte that a TLS client sends.
const TLS_HANDSHAKE: u8 = 0x16;
const PROBE_PATH: &str = "/probe";
const HOP_BY_HOP: [&str; 6] = ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"];

type Answer = Response<Either<Incoming, Empty<Bytes>>>;

/// Dropping it cuts every connection, which leaves the browser with no network at all.
pub struct Proxy {
    relay: Arc<Relay>,
    _running: DropGuard,
}

struct Relay {
    gate: Arc<Gate>,
    port: u16,
    is_private: Box<dyn Fn(u16) -> bool + Send + Sync>,
    /// Whether the probe came by way of the proxy, once it has come.
    probed: watch::Sender<Option<bool>>,
    stopped: CancellationToken,
}

impl Proxy {
    /// Port 0 takes a free one. `is_private` names loopback ports that no boundary takes in: those that control a browser.
    pub fn start(
        boundary: Boundary,
        port: u16,
        is_private: impl Fn(u16) -> bool + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let relay = Arc::new(Relay {
            gate: Arc::new(Gate::new(boundary)),
            port: listener.local_addr()?.port(),
            is_private: Box::new(is_private),
            probed: watch::Sender::new(None),
            stopped: CancellationToken::new(),
        });
        relay.spawn(relay.clone().accept(listener));
        Ok(Self { _running: relay.stopped.clone().drop_guard(), relay })
    }

    pub fn gate(&self) -> &Arc<Gate> {
        &self.relay.gate
    }

    pub fn port(&self) -> u16 {
        self.relay.port
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port())
    }

    /// For a client other than the browser. The login only marks its requests, each of which is news when it is refused.
    pub fn url_for_tools(&self) -> String {
        format!("http://tool:tool@127.0.0.1:{}", self.port())
    }

    /// A URL for the browser to go to, and then whether it went by way of the proxy rather than directly.
    pub fn probe(&self) -> (String, impl Future<Output = bool> + use<>) {
        self.relay.probed.send_replace(None);
        let mut probed = self.relay.probed.subscribe();
        (
            self.url() + PROBE_PATH,
            async move { probed.wait_for(Option::is_some).await.is_ok_and(|way| *way == Some(true)) },
        )
    }
}

impl Relay {
    fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(work));
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let relay = self.clone();
            let service = service_fn(move |request| relay.clone().answer(request));
            let mut builder = server::conn::http1::Builder::new();
            builder.preserve_header_case(true).auto_date_header(false);
            self.spawn(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> io::Result<Answer> {
        let is_direct = request.uri().authority().is_none();
        if request.uri().path() == PROBE_PATH
            && (is_direct || *request.uri() == *format!("http://127.0.0.1:{}{PROBE_PATH}", self.port))
        {
            self.probed.send_replace(Some(!is_direct));
            return Ok(empty(StatusCode::NO_CONTENT));
        }
        let is_tunnel = request.method() == Method::CONNECT;
        let target = format!("{}{}", if is_tunnel { "http://" } else { "" }, request.uri());
        let url = Url::parse(&target).ok().filter(|url| url.scheme() == "http");
        let address = url.as_ref().and_then(Address::of).ok_or(ErrorKind::InvalidInput)?;
        if is_tunnel {
            return Ok(empty(self.tunnel(address, request).await));
        }

        if !self.admits(&address) {
            self.gate.note_refusal(&address, Some(&target), is_from_tool(&request));
            return Err(ErrorKind::PermissionDenied.into());
        }
        let server = self.connect(&address).await?;
        self.forward(server, request).await.map_err(io::Error::other)
    }

    fn admits(&self, address: &Address) -> bool {
        self.gate.boundary.admits(address) && !(is_loopback(&address.host) && (self.is_private)(address.port))
    }

    async fn forward(&self, server: TcpStream, mut request: Request<Incoming>) -> hyper::Result<Answer> {
        let mut builder = client::conn::http1::Builder::new();
        builder.preserve_header_case(true).allow_obsolete_multiline_headers_in_responses(true);
        builder
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(1000);
        let (mut sender, connection) = builder.handshake(TokioIo::new(server)).await?;
        self.spawn(connection);
        *request.uri_mut() = request.uri().path_and_query().cloned().map(Into::into).unwrap_or_default();
        drop_hop_by_hop(request.headers_mut());
        let mut response = sender.send_request(request).await?;
        drop_hop_by_hop(response.headers_mut());
        Ok(response.map(Either::Left))
    }

    /// Both TLS and plain WebSockets come as tunnels, so the scheme is known only from the first byte.
    async fn tunnel(self: Arc<Self>, plain: Address, request: Request<Incoming>) -> StatusCode {
        let (secure, from_tool) = (Address { secure: true, ..plain.clone() }, is_from_tool(&request));
        if !self.admits(&plain) && !self.admits(&secure) {
            self.gate.note_refusal(&plain, None, from_tool);
            return StatusCode::FORBIDDEN;
        }
        let Ok(mut server) = self.connect(&plain).await else { return StatusCode::BAD_GATEWAY };
        self.clone().spawn(async move {
            let mut browser = BufReader::new(TokioIo::new(hyper::upgrade::on(request).await.ok()?));
            let address = if *browser.fill_buf().await.ok()?.first()? == TLS_HANDSHAKE { secure } else { plain };
            if !self.gate.boundary.admits(&address) {
                self.gate.note_refusal(&address, None, from_tool);
                return None;
            }
            tokio::io::copy_bidirectional(&mut browser, &mut server).await.ok()
        });
        StatusCode::OK
    }

    async fn connect(&self, address: &Address) -> io::Result<TcpStream> {
        let connecting = async {
            let port = address.port;
            let sockets: Vec<SocketAddr> = match &address.host {
                Host::Domain(_) if is_loopback(&address.host) => {
                    vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
                }
                _ => tokio::net::lookup_host(address.authority()).await.map_err(|_| "host not found")?.collect(),
            };
            TcpStream::connect(&sockets[..]).await.map_err(|cause| match cause.kind() {
                ErrorKind::ConnectionRefused => "connection refused",
                _ if is_loopback(&address.host) => "connection refused",
                _ => "address unreachable",
            })
        };
        let outcome = tokio::time::timeout(CONNECT_PATIENCE, connecting).await.unwrap_or(Err("connection timed out"));
        self.gate.note_attempt(address, outcome.as_ref().err().copied());
        let server = outcome.map_err(io::Error::other)?;
        server.set_nodelay(true).map(|()| server)
    }
}

fn is_from_tool(request: &Request<Incoming>) -> bool {
    request.headers().contains_key(PROXY_AUTHORIZATION)
}

fn empty(status: StatusCode) -> Answer {
    let mut response = Response::new(Either::Right(Empty::new()));
    *response.status_mut() = status;
    response
}

fn drop_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers.get_all(CONNECTION).iter().filter_map(|names| names.to_str().ok());
    let listed: Vec<_> = listed.flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect();
    for name in listed.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}
