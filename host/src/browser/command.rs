//! One protocol command on a connection of its own, for what comes before or after a session.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::http::{HeaderName, HeaderValue};

use crate::error::{Kind, Result};

const PATIENCE: Duration = Duration::from_secs(10);

/// The whole reply, an error reply too.
pub(super) async fn send(url: &str, headers: &[(String, String)], method: &str, params: Value) -> Result<Value> {
    let exchange = async {
        let mut request = url.into_client_request()?;
        for (name, value) in headers {
            request.headers_mut().append(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
        }
        let (mut socket, _) = tokio_tungstenite::connect_async(request).await?;
        socket.send(json!({"id": 1, "method": method, "params": params}).to_string().into()).await?;
        while let Some(message) = socket.next().await {
            match serde_json::from_slice::<Value>(&message?.into_data()) {
                Ok(reply) if reply["id"] == 1 => return Ok(reply),
                _ => {}
            }
        }
        Err::<_, Box<dyn std::error::Error + Send + Sync>>("it closed the connection".into())
    };
    let outcome = tokio::time::timeout(PATIENCE, exchange).await.unwrap_or_else(|_| Err("it does not answer".into()));
    outcome.map_err(|cause| Kind::BrowserGone.error(format!("cannot reach the browser: {cause}")))
}
