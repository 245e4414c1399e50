//! Streamable HTTP, for clients on this machine that know the token.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;

use super::{Link, Server};
use crate::daemon::Client;
use crate::disk;
use crate::error::{Kind, Result, fail};
use crate::session::Settings;

const TOKEN_VARIABLE: &str = "BROWSER_CONTROL_TOKEN";
/// A client that neither calls nor listens for this long has left.
const SESSION_IDLE_TIMEOUT: Duration = Duration::from_secs(3600);

/// `address` is a port, or a loopback host and a port.
pub async fn serve_http(client: Client, mut settings: Settings, address: &str) -> Result<()> {
    let unusable = |cause| Kind::InvalidArgument.error(format!("cannot listen on {address}: {cause}"));
    let listener = TcpListener::bind(loopback(address)?).await.map_err(unusable)?;
    let bound = listener.local_addr().map_err(unusable)?;
    eprintln!("listening on http://{bound}/mcp");
    let token = settings.environment.0.remove(TOKEN_VARIABLE).filter(|token| !token.is_empty()).unwrap_or_else(|| {
        let token = disk::random_hex::<24>();
        eprintln!("Authorization: Bearer {token}\n(set {TOKEN_VARIABLE} to choose the token)");
        token
    });
    // Comparing hashes takes the same time wherever a guess goes wrong.
    let expected = Sha256::digest(token);

    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_IDLE_TIMEOUT);
    let hosts: [String; 4] = ["localhost".into(), "127.0.0.1".into(), "::1".into(), bound.ip().to_string()];
    let config = StreamableHttpServerConfig::default().with_allowed_hosts(hosts).enforce_origin_validation();
    let shared = Link::new(client, settings);
    let service =
        StreamableHttpService::new(move || Ok(Server::among_others(shared.clone())), Arc::new(sessions), config);
    let guarded = hyper::service::service_fn(move |request: Request<Incoming>| {
        let service = service.clone();
        async move {
            let credentials =
                request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
            if credentials.is_some_and(|(scheme, token)| {
                scheme.eq_ignore_ascii_case("bearer") && Sha256::digest(token) == expected
            }) {
                return Ok::<_, Infallible>(service.handle(request).await);
            }
            let refusal = Response::builder().status(StatusCode::UNAUTHORIZED).header(WWW_AUTHENTICATE, "Bearer");
            Ok(refusal.body(Full::from("a bearer token is required\n").boxed()).expect("a valid response"))
        }
    });
    loop {
        let (stream, _) = listener.accept().await.map_err(unusable)?;
        let _ = stream.set_nodelay(true);
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), guarded.clone()));
    }
}

fn loopback(address: &str) -> Result<SocketAddr> {
    if let Ok(port) = address.trim_start_matches(':').parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let literal = address.parse().ok();
    let named = || address.starts_with("localhost:").then(|| address.to_socket_addrs().ok()?.min()).flatten();
    match literal.or_else(named) {
        Some(address) if SocketAddr::ip(&address).is_loopback() => Ok(address),
        Some(_) => {
            fail!(PolicyDenied, "--http listens on loopback only; reach it from elsewhere through an SSH tunnel")
        }
        None => fail!(InvalidArgument, "--http takes a port, or an address such as 127.0.0.1:8931"),
    }
}
