//! MCP beyond plain calls on standard input: HTTP, the sessionless protocol version, progress and roots.

use std::io::{BufRead, BufReader};
use std::process::Child;

use browser_control_tests::*;

struct HttpServer<'a> {
    world: &'a World,
    process: Child,
    url: String,
}

impl HttpServer<'_> {
    /// The response's head and body.
    fn send(&self, method: &str, headers: &[&str], message: Value) -> Text {
        let mut curl = self.world.program("curl");
        curl.args(["-si", "-X", method, &self.url, "-d", &message.to_string()]);
        for header in
            [&["Content-Type: application/json", "Accept: application/json, text/event-stream"], headers].concat()
        {
            curl.args(["-H", header]);
        }
        Outcome::from(curl.output().unwrap()).ok()
    }
}

impl Drop for HttpServer<'_> {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

#[test]
fn http_is_for_local_clients_with_the_token() {
    let world = World::new(Engine::Chromium);
    world.run(&["mcp", "--http", "0.0.0.0:0"]).fails("PolicyDenied");
    let mut process = world.spawn(&["mcp", "--http", "127.0.0.1:0"]);
    let mut lines = BufReader::new(process.stderr.as_mut().unwrap()).lines().map(|line| Text(line.unwrap()));
    let (url, token) =
        (lines.next().unwrap().capture(r"http://\S+"), lines.next().unwrap().capture(r"Authorization: Bearer \w{48}"));
    let server = HttpServer { world: &world, process, url };

    let client = json!({"name": "tests", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    for (headers, status) in [
        (&[][..], "401"),
        (&["Authorization: Bearer guess"], "401"),
        (&[&token, "Host: rebound.test"], "403"),
        (&[&token, "Origin: http://page.test"], "403"),
    ] {
        assert_eq!(server.send("POST", headers, hello.clone()).capture(r"^HTTP/1.1 (\d+)"), status, "{headers:?}");
    }

    // Each client that initializes is a session, until it says that it has left.
    let list = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "browser_list"}});
    let sessions = [(); 2].map(|()| {
        let session = server.send("POST", &[&token], hello.clone()).capture(r"mcp-session-id: \S+");
        server.send("POST", &[&token, &session], json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        server.send("POST", &[&token, &session], list.clone()).has(r#""text":"[]""#);
        session
    });
    server.send("POST", &[&sessions[0]], list.clone()).has(" 401 ");
    let clients = || world.json(&["status"])["clients"].as_array().unwrap().len();
    assert_eq!(clients(), 2);
    server.send("DELETE", &[&token, &sessions[0]], json!({}));
    until("one session is left", || clients() == 1);

    // Clients of the version without sessions share one.
    let mut sessionless = list;
    sessionless["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let headers = [&token, "MCP-Protocol-Version: 2026-07-28", "Mcp-Method: tools/call", "Mcp-Name: browser_list"];
    for _ in 0..2 {
        server.send("POST", &headers, sessionless.clone()).has(r#""text":"[]""#);
    }
    assert_eq!(clients(), 2);
}

#[test]
fn a_clients_roots_replace_the_working_folder_and_long_work_reports_progress() {
    let world = World::new(Engine::Chromium);
    let root = world.home.join("project");
    std::fs::create_dir(&root).unwrap();
    let mcp = Mcp::start(world.command(&["mcp"]), &[format!("file://{}", root.display())]);
    let call =
        json!({"name": "browser_take_screenshot", "arguments": {"save_to": "shot.png"}, "_meta": {"progressToken": 7}});
    mcp.request("tools/call", call).outcome().ok();
    assert!(root.join("shot.png").exists());
    mcp.fails("PolicyDenied", "take_screenshot", json!({"save_to": world.work.join("shot.png")}));
    let progress = &mcp.notifications("notifications/progress")[0]["params"];
    assert_eq!((&progress["progressToken"], &progress["message"]), (&json!(7), &json!("starting chromium")));
}

#[test]
fn the_official_sdks_client_drives_the_server_over_both_transports() {
    let (mut world, site) = (World::new(Engine::Chromium), Site::new());
    world.env.insert("BROWSER_CONTROL_TOKEN".into(), "a-token-for-this-test-alone-0123456789".into());
    let page = site.page("<button onclick=\"this.after('Pressed')\">Go</button>");
    let mut process = world.spawn(&["mcp", "--http", "127.0.0.1:0"]);
    let greeting = BufReader::new(process.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let server = HttpServer { world: &world, process, url: Text(greeting).capture(r"http://\S+") };

    for (transport, address) in [("stdio", binary().to_str().unwrap()), ("http", &server.url)] {
        let mut node = world.program("node");
        node.arg(repository().join("tests/clients/sdk.mjs")).args([&page, transport, address]);
        let seen = Outcome::from(node.output().unwrap()).ok().json();
        let text = |call: &str| Text(seen[call]["content"][0]["text"].as_str().unwrap().into());
        assert!(seen["tools"].as_u64() > Some(30), "{seen}");
        text("opened").has("button \"Go\"");
        text("clicked").has("Pressed");
        text("refused").has("RefUnknown");
        assert_eq!((&seen["refused"]["isError"], &seen["picture"]), (&json!(true), &json!("image/png")));
    }
}
