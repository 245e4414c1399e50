//! A gateway in front of a browser's port, as a hosted browser has: TLS, credentials, and connections that can break.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

pub struct Relay {
    pub port: u16,
    /// For `localhost`, in PEM.
    pub certificate: String,
    cut: Arc<Notify>,
    _runtime: Runtime,
}

impl Relay {
    /// Passes on the requests that have this `Authorization` value.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds much faster")]
    pub fn new(browser_port: u16, authorization: &'static str) -> Self {
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let config = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key.into());
        let (acceptor, cut) = (TlsAcceptor::from(Arc::new(config.unwrap())), Arc::new(Notify::new()));
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_io().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (port, cutting) = (listener.local_addr().unwrap().port(), cut.clone());
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let passing = tokio::spawn(pass(acceptor.clone(), client, browser_port, authorization));
                let cut = cutting.clone().notified_owned();
                tokio::spawn(async move {
                    cut.await;
                    passing.abort();
                });
            }
        });
        Self { port, certificate: identity.cert.pem(), cut, _runtime: runtime }
    }

    /// Breaks the connections that are open now.
    pub fn cut(&self) {
        self.cut.notify_waiters();
    }
}

async fn pass(acceptor: TlsAcceptor, client: TcpStream, browser_port: u16, authorization: &str) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut client = BufReader::new(acceptor.accept(client).await?);
    let (mut head, mut authorized) = (String::new(), false);
    while !head.ends_with("\r\n\r\n") {
        let mut line = String::new();
        if client.read_line(&mut line).await? == 0 {
            return Ok(());
        }
        match line.trim_end().split_once(": ").map(|(name, value)| (name.to_lowercase(), value)) {
            Some((name, value)) if name == "authorization" => authorized = value == authorization,
            Some((name, _)) if name == "host" => head += &format!("Host: 127.0.0.1:{browser_port}\r\n"),
            _ => head += &line,
        }
    }
    if !authorized {
        client.write_all(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n").await?;
        return client.shutdown().await;
    }
    let mut browser = TcpStream::connect(("127.0.0.1", browser_port)).await?;
    browser.write_all(head.as_bytes()).await?;
    tokio::io::copy_bidirectional(&mut client, &mut browser).await.map(drop)
}
