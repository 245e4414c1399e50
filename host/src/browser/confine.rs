//! What keeps a browser behind a proxy. WebRTC and WebTransport use UDP, which no HTTP proxy carries, so they are off.

use std::path::Path;

use serde_json::{Value, json};

pub(super) fn chromium_flags(proxy_port: u16, scratch: &Path) -> Vec<String> {
    let fixed = [
        // Loopback would otherwise go direct.
        "--proxy-bypass-list=<-loopback>",
        // Even a name that is only looked up can carry data out.
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--disable-quic",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    ];
    // A page from outside that an earlier run cached would open without a request.
    let cache = format!("--disk-cache-dir={}", scratch.join("cache").display());
    [format!("--proxy-server=http://127.0.0.1:{proxy_port}"), cache]
        .into_iter()
        .chain(fixed.map(String::from))
        .collect()
}

pub(super) fn firefox_preferences(proxy_port: u16) -> Vec<(&'static str, Value)> {
    const MANUAL: u8 = 1;
    const OFF_BY_CHOICE: u8 = 5;
    vec![
        ("network.proxy.type", json!(MANUAL)),
        ("network.proxy.http", json!("127.0.0.1")),
        ("network.proxy.http_port", json!(proxy_port)),
        ("network.proxy.ssl", json!("127.0.0.1")),
        ("network.proxy.ssl_port", json!(proxy_port)),
        // WebSockets would prefer it.
        ("network.proxy.socks", json!("")),
        ("network.proxy.no_proxies_on", json!("")),
        ("network.proxy.allow_hijacking_localhost", json!(true)),
        ("network.proxy.testing_localhost_is_secure_when_hijacked", json!(true)),
        // Without the proxy there is no network.
        ("network.proxy.allow_bypass", json!(false)),
        ("network.proxy.failover_direct", json!(false)),
        // After one socket has failed, the next to that host would be held back, and refused too late for its reply.
        ("network.websocket.delay-failed-reconnects", json!(false)),
        ("network.dns.disablePrefetch", json!(true)),
        ("network.dns.prefetch_via_proxy", json!(false)),
        ("network.trr.mode", json!(OFF_BY_CHOICE)),
        ("network.http.http3.enable", json!(false)),
        ("network.webtransport.enabled", json!(false)),
        ("media.peerconnection.enabled", json!(false)),
        ("browser.cache.disk.enable", json!(false)),
    ]
}
