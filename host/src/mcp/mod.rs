//! The MCP server: a thin client of the daemon, over standard input and output or HTTP.

mod http;
mod link;
mod server;

use rmcp::ServiceExt;

pub use self::http::serve_http;
use self::link::Link;
use self::server::Server;
use crate::daemon::Client;
use crate::error::{Kind, Result};
use crate::session::Settings;

pub async fn serve_stdio(client: Client, settings: Settings) -> Result<()> {
    let link = Link::new(client, settings);
    // The daemon starts while the client is still saying hello.
    tokio::spawn(link.clone().attended());
    let service = Server::sole(link).serve(rmcp::transport::io::stdio_pipes()).await;
    match service {
        Ok(service) => service.waiting().await.map(drop).map_err(|cause| Kind::ProtocolError.error(cause)),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(Kind::ProtocolError.error(cause)),
    }
}
