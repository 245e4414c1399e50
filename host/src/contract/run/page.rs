//! A case's page: a loopback URL, or a file whose folder is served for as long as the case runs.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use cap_std::fs::Dir;
use http_body_util::Full;
use hyper::header::{CONTENT_TYPE, HOST, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use url::{Host, Url};

use crate::boundary::Allowed;
use crate::contract::Case;
use crate::disk::failed;
use crate::error::{Kind, Result, fail};

pub(super) struct Stage {
    pub url: Url,
    _server: JoinSet<()>,
}

enum Place {
    Url(Url),
    File(PathBuf),
}

impl Stage {
    pub fn check(case: &Case, folder: &Path) -> Result<()> {
        place(case, folder).map(drop)
    }

    /// A file is served on the origin that the left side declares, if that has a port, so that requests can name it.
    pub async fn open(case: &Case, folder: &Path) -> Result<Self> {
        let mut server = JoinSet::new();
        let file = match place(case, folder)? {
            Place::Url(url) => return Ok(Self { url, _server: server }),
            Place::File(file) => file,
        };
        let declared = super::side::boundary(&case.left).origins().find_map(|allowed| match allowed {
            Allowed::Origin { secure: false, host, port } => Some((host.clone(), port.unwrap_or(0))),
            _ => None,
        });
        let (host, port) = declared.unwrap_or((Host::Ipv4(Ipv4Addr::LOCALHOST), 0));
        let socket =
            if matches!(host, Host::Domain(_)) { format!("127.0.0.1:{port}") } else { format!("{host}:{port}") };
        let unservable =
            |cause| Kind::RequestFailed.error(format!("cannot serve {} on {socket}: {cause}", file.display()));
        let listener = TcpListener::bind(&socket).await.map_err(unservable)?;
        let authority = format!("{host}:{}", listener.local_addr().map_err(unservable)?.port());
        let mut url = Url::parse(&format!("http://{authority}/")).expect("a host and a port make a URL");
        url.path_segments_mut()
            .expect("it has a path")
            .pop()
            .push(&file.file_name().unwrap_or_default().to_string_lossy());
        let root = Dir::open_ambient_dir(file.with_file_name(""), cap_std::ambient_authority())
            .map_err(failed("read", &file))?;
        server.spawn(serve(listener, Arc::new((root, authority))));
        Ok(Self { url, _server: server })
    }
}

fn place(case: &Case, folder: &Path) -> Result<Place> {
    let page = case.page.as_deref().unwrap_or_default();
    if page.contains("://") {
        return Url::parse(page)
            .map(Place::Url)
            .map_err(|cause| Kind::InvalidArgument.error(format!("{page:.100?} is not a URL: {cause}")));
    }
    let file = folder.join(page);
    if !file.is_file() {
        fail!(InvalidArgument, "there is no file {}; give a file beside the cases, or a loopback URL", file.display());
    }
    Ok(Place::File(file))
}

async fn serve(listener: TcpListener, site: Arc<(Dir, String)>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let site = site.clone();
        let service =
            service_fn(move |request| std::future::ready(Ok::<_, Infallible>(answer(&site.0, &site.1, &request))));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

fn answer<B>(root: &Dir, authority: &str, request: &Request<B>) -> Response<Full<Bytes>> {
    let path = percent_encoding::percent_decode_str(request.uri().path().trim_start_matches('/')).decode_utf8_lossy();
    // A page elsewhere must not read the folder by pointing its own name here.
    let is_for_us = request.headers().get(HOST).is_some_and(|host| host == authority.trim_end_matches(":80"));
    let Some(bytes) = root.read(&*path).ok().filter(|_| is_for_us) else {
        let mut response = Response::default();
        *response.status_mut() = StatusCode::NOT_FOUND;
        return response;
    };
    let media_type = format!("{}; charset=utf-8", mime_guess::from_path(&*path).first_or_octet_stream());
    let mut response = Response::new(Full::from(bytes));
    response.headers_mut().extend(HeaderValue::try_from(media_type).map(|value| (CONTENT_TYPE, value)));
    response
}
