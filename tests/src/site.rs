//! A web site on loopback, with two origins and a record of every request.
//!
//! It serves `fixtures/pages`, whatever a test adds, and these:
//!
//! | Path | Response |
//! |---|---|
//! | `/_delay?ms=` | `done`, late |
//! | `/_redirect?to=` | 302 |
//! | `/_status?code=&body=` | that status |
//! | `/_download?name=&body=` | an attachment |
//! | `/_echo` | the request as JSON: `method`, `path`, `query`, `headers`, `body` |
//! | `/_cookie?set=` | that `Set-Cookie` header |
//! | `/_bytes?count=` | that many bytes of text |
//! | `/_stream` | the start of a page, and never its end |
//! | `/_hang` | nothing, ever |
//!
//! In an HTML page, `{{OTHER_ORIGIN}}` becomes the other origin. A fixture's `FILE.headers` holds its headers.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use crate::{eventually, repository};

type Handler = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

pub struct Site {
    /// `http://127.0.0.1:PORT`
    pub origin: String,
    /// `http://localhost:PORT`: another site, so its frames get another process.
    pub other_origin: String,
    shared: Arc<Shared>,
}

struct Shared {
    port: u16,
    folder: PathBuf,
    routes: Mutex<BTreeMap<String, Handler>>,
    log: Mutex<Vec<Request>>,
    closed: AtomicBool,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn new(media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: vec![("Content-Type".into(), media_type.into())], body: body.into() }
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::new("text/html; charset=utf-8", body)
    }

    pub fn text(body: impl Into<Vec<u8>>) -> Self {
        Self::new("text/plain; charset=utf-8", body)
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

impl Default for Site {
    fn default() -> Self {
        Self::new()
    }
}

impl Site {
    pub fn new() -> Self {
        Self::serving(repository().join("fixtures/pages"))
    }

    /// The documentation that ships with the toolchain.
    pub fn rust_documentation() -> Self {
        let sysroot = std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
        Self::serving(Path::new(str::from_utf8(&sysroot).unwrap().trim()).join("share/doc/rust/html"))
    }

    /// A site on another folder.
    pub fn serving(folder: impl Into<PathBuf>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let (routes, log, closed) = Default::default();
        let shared = Arc::new(Shared { port, folder: folder.into(), routes, log, closed });
        let server = shared.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !server.closed.load(Ordering::Relaxed)) {
                let server = server.clone();
                std::thread::spawn(move || server.converse(&stream));
            }
        });
        Self { origin: format!("http://127.0.0.1:{port}"), other_origin: format!("http://localhost:{port}"), shared }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}/{}", self.origin, path.trim_start_matches('/'))
    }

    pub fn other_url(&self, path: &str) -> String {
        format!("{}/{}", self.other_origin, path.trim_start_matches('/'))
    }

    /// Serves a page, with a doctype, at a new path. Gives its URL.
    pub fn page(&self, html: &str) -> String {
        let path = format!("/page-{}", self.shared.routes.lock().unwrap().len());
        self.page_at(&path, html)
    }

    pub fn page_at(&self, path: &str, html: &str) -> String {
        let page = Response::html(format!("<!doctype html>{html}"));
        self.route(path, move |_| page.clone())
    }

    /// Answers a path on both origins. Gives its URL.
    pub fn route(&self, path: &str, handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> String {
        self.shared.routes.lock().unwrap().insert(path.into(), Arc::new(handler));
        self.url(path)
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.log.lock().unwrap().clone()
    }

    pub fn requests_to(&self, path: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.path == path).collect()
    }

    /// The latest request to a path, once there is one.
    #[track_caller]
    pub fn wait_for(&self, path: &str) -> Request {
        eventually(&format!("{path} is requested"), || self.requests_to(path).pop())
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect(("127.0.0.1", self.shared.port));
    }
}

impl Shared {
    fn converse(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        while !self.closed.load(Ordering::Relaxed) {
            let request = read_request(&mut reader)?;
            self.log.lock().unwrap().push(request.clone());
            if request.path == "/_stream" {
                let start = format!("<!doctype html><title>Endless</title><p>The start</p>{:2048}", "");
                write!(stream, "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n\r\n{start}")?;
            }
            if matches!(&*request.path, "/_stream" | "/_hang") {
                return io::copy(&mut reader, &mut io::sink()).map(drop);
            }
            let Response { status, headers, mut body } = self.respond(&request);
            if headers.iter().any(|(_, value)| value.starts_with("text/html")) {
                let is_other = request.headers.get("host").is_some_and(|host| host.starts_with("localhost"));
                let other = format!("http://{}:{}", if is_other { "127.0.0.1" } else { "localhost" }, self.port);
                body = String::from_utf8(body)
                    .map_or_else(|raw| raw.into_bytes(), |page| page.replace("{{OTHER_ORIGIN}}", &other).into());
            }
            let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            let reason = if status == 200 { "OK" } else { "Other" };
            let head = format!("HTTP/1.1 {status} {reason}\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
            stream.write_all(&[head.as_bytes(), if request.method == "HEAD" { &[] } else { &body }].concat())?;
        }
        Ok(())
    }

    fn respond(&self, request: &Request) -> Response {
        let handler = self.routes.lock().unwrap().get(&request.path).cloned();
        if let Some(handler) = handler {
            return handler(request);
        }
        let given = |name: &str| request.query.get(name).map_or("", String::as_str);
        match &*request.path {
            "/" if !self.folder.join("index.html").exists() => Response::html("<!doctype html><title>Home</title>"),
            "/favicon.ico" => Response::text("").status(204),
            "/_delay" => {
                std::thread::sleep(Duration::from_millis(given("ms").parse().unwrap()));
                Response::text("done")
            }
            "/_redirect" => Response::text("").status(302).header("Location", given("to")),
            "/_status" => Response::text(given("body")).status(given("code").parse().unwrap()),
            "/_download" => Response::new("application/octet-stream", given("body"))
                .header("Content-Disposition", &format!("attachment; filename=\"{}\"", given("name"))),
            "/_cookie" => Response::html("<!doctype html><title>Cookie</title>").header("Set-Cookie", given("set")),
            "/_bytes" => Response::text(vec![b'x'; given("count").parse().unwrap()]),
            "/_echo" => {
                let Request { method, path, query, headers, body } = request;
                let body = String::from_utf8_lossy(body);
                let echo = json!({"method": method, "path": path, "query": query, "headers": headers, "body": body});
                Response::new("application/json", echo.to_string())
            }
            path => file(&self.folder, path).unwrap_or_else(|| Response::text("not found").status(404)),
        }
    }
}

fn file(folder: &Path, path: &str) -> Option<Response> {
    let mut file = folder.join(Some(path.trim_start_matches('/')).filter(|path| !path.contains(".."))?);
    if file.is_dir() {
        file.push("index.html");
    }
    let media_type = match file.extension()?.to_str()? {
        "html" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css",
        "json" => "application/json",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "txt" => "text/plain; charset=utf-8",
        _ => "application/octet-stream",
    };
    let headers = std::fs::read_to_string(file.with_added_extension("headers")).unwrap_or_default();
    let response = Response::new(media_type, std::fs::read(file).ok()?);
    Some(
        headers
            .lines()
            .filter_map(|line| line.split_once(':'))
            .fold(response, |response, (name, value)| response.header(name, value.trim())),
    )
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut fields = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut fields);
    parsed.parse(&head).map_err(io::Error::other)?;
    let field =
        |field: &httparse::Header<'_>| (field.name.to_lowercase(), String::from_utf8_lossy(field.value).into_owned());
    let headers: BTreeMap<_, _> = parsed.headers.iter().map(field).collect();
    let mut body = Vec::new();
    reader
        .take(headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0))
        .read_to_end(&mut body)?;
    let target = parsed.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let query = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    Ok(Request { method: parsed.method.unwrap_or_default().into(), path: path.into(), query, headers, body })
}
