//! The loopback server that the probes run against.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::error::{Kind, Result};

type Files = BTreeMap<String, String>;

pub struct Site {
    pub origin: String,
    /// The same server under another name, which browsers take for another site.
    pub other_origin: String,
    files: Arc<Mutex<Files>>,
    _server: JoinSet<()>,
}

impl Site {
    pub async fn start() -> Result<Self> {
        let failed = |cause| Kind::RequestFailed.error(format!("cannot listen on loopback: {cause}"));
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        let files: Arc<Mutex<Files>> = Arc::default();
        let served = files.clone();
        let mut server = JoinSet::new();
        server.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let files = served.clone();
                let service = service_fn(move |request| answer(request, files.clone()));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        let (origin, other_origin) = (format!("http://127.0.0.1:{port}"), format!("http://localhost:{port}"));
        Ok(Self { origin, other_origin, files, _server: server })
    }

    pub fn serve(&self, files: Files) {
        *self.files.lock() = files;
    }
}

async fn answer(request: Request<Incoming>, files: Arc<Mutex<Files>>) -> Result<Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    let name = head.uri.path().trim_start_matches('/');
    let echo = || {
        let lines =
            head.headers.iter().map(|(name, value)| format!("{name}: {}\n", value.to_str().unwrap_or_default()));
        lines.collect::<String>() + &String::from_utf8_lossy(&body)
    };
    let response = Response::builder().header(CACHE_CONTROL, "no-store");
    let (response, kind, text) = match (name, name.strip_prefix("status/"), files.lock().get(name)) {
        (.., Some(file)) => {
            let kind = [(".js", "javascript"), (".css", "css")]
                .iter()
                .find(|(end, _)| name.ends_with(end))
                .map_or("html", |found| found.1);
            (response, kind, if kind == "html" { format!("<!doctype html>{file}") } else { file.clone() })
        }
        ("redirect", ..) => (response.status(302).header(LOCATION, "/echo"), "plain", String::new()),
        ("echo", ..) => (response, "plain", echo()),
        ("status/401", ..) if head.headers.contains_key(AUTHORIZATION) => (response, "plain", echo()),
        ("status/401", ..) => {
            (response.status(401).header(WWW_AUTHENTICATE, "Basic realm=probe"), "plain", String::new())
        }
        (_, Some(status), _) => (response.status(status), "plain", format!("status {status}")),
        _ => (response.status(404), "plain", String::new()),
    };
    Ok(response.header(CONTENT_TYPE, format!("text/{kind}; charset=utf-8")).body(text.into()).unwrap_or_default())
}
