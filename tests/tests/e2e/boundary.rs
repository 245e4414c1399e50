//! `--allow-origin`. What is outside is a second loopback server of the test's own.

use std::net::{TcpListener, UdpSocket};

use browser_control_tests::*;

const BLOCKED: &str = "blocked by --allow-origin";
const ROUTES: &str = "beacon events fetch form frame image popup redirect script service-worker service-worker-socket \
    shared-worker shared-worker-socket socket style worker worker-socket";

on_both_engines!(
    no_route_leads_outside,
    a_bounded_session_is_kept_from_other_browsers,
    a_named_profile_is_bounded_only_while_it_is_asked_to_be,
    a_browser_that_ignores_its_proxy_is_refused,
);

/// Notices even a connection that sends nothing.
struct Outside {
    origin: String,
    tcp: TcpListener,
    udp: UdpSocket,
}

impl Outside {
    fn new() -> Self {
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
        Self { origin: format!("http://{}", tcp.local_addr().unwrap()), tcp, udp }
    }

    fn page(&self, site: &Site, server: &str) -> String {
        site.url(&format!("boundary/?server={server}&udp={}", self.udp.local_addr().unwrap().port()))
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert!(self.tcp.accept().is_err(), "a connection came");
        assert!(self.udp.recv(&mut [0; 2048]).is_err(), "a datagram came");
    }
}

fn no_route_leads_outside(engine: Engine) {
    let (world, site, second, outside) = (World::new(engine), Site::new(), Site::new(), Outside::new());
    let mcp = world.mcp(&["--tools=all", "--allow-origin", &site.origin, "--allow-origin", &second.origin]);
    let script = |expression| mcp.ok("eval", json!({"expression": expression, "timeout_ms": 100_000}));
    let out = |path: &str| format!("{}/{path}", outside.origin);

    // Each route does reach a server that is allowed, so silence outside is the boundary's doing.
    mcp.open(&outside.page(&site, &second.origin));
    script("tryEveryRoute()").lacks(BLOCKED);
    ROUTES.split(' ').for_each(|route| drop(second.wait_for(&format!("/{route}"))));
    let echo = mcp.ok("fetch", json!({"url": site.url("_echo?a=1"), "body": "sent"})).json();
    let echo: Value = echo["body"].as_str().unwrap().parse().unwrap();
    assert_eq!(
        (&echo["body"], &echo["query"]["a"], echo["headers"].get("proxy-connection")),
        (&json!("sent"), &json!("1"), None)
    );

    mcp.open(&outside.page(&site, &outside.origin));
    let refused = |path| format!("GET {} failed: {BLOCKED}", out(path));
    // Firefox would put off each socket for longer than the one that failed before it.
    let sockets = [("text=Socket", "clicked"); 3];
    for (button, path) in [&[("text=Fetch", "clicked")], &sockets[..], &[("text=Popup", "popup")]].concat() {
        let reply = mcp.ok("click", json!({"selector": button}));
        assert_eq!(reply.has(&refused(path)).lines().count(), 2, "{reply}");
    }
    script("Promise.all([tryEveryRoute(), tryDatagrams()])").has(&format!("more {BLOCKED}"));
    mcp.ok("snapshot", json!({})).lacks("heading");
    mcp.ok("network_requests", json!({"status": "failed"})).has(&out("fetch")).has(BLOCKED);
    mcp.ok("click", json!({"selector": "text=Link"})).has(&refused("link")).lacks("still loading");

    let redirect = site.url(&format!("_redirect?to={}", out("hop")));
    mcp.fails("PolicyDenied", "navigate", json!({"url": redirect})).has(&out("hop"));
    mcp.open(&site.page("<title>Inside</title>")).has("Inside");
    mcp.fails("RequestFailed", "fetch", json!({"url": redirect})).has(BLOCKED);
    mcp.fails("RequestFailed", "curl", json!({"args": ["-L", redirect]})).has(BLOCKED);
    mcp.ok("curl", json!({"args": [site.url("_echo")]})).has("user-agent").lacks("proxy-");
    mcp.fails("PolicyDenied", "curl", json!({"args": ["--noproxy", "*", "-L", redirect]}));
    let local = format!("file://{}", world.file("page.html", "local"));
    let source = format!("view-source:{}", out(""));
    for url in [&*out(""), &site.other_url(""), &local, &source, "about:config", "chrome://version", "javascript:1"] {
        for tool in ["navigate", "tab_new"] {
            mcp.fails("PolicyDenied", tool, json!({"url": url}));
        }
    }
    mcp.fails("PolicyDenied", "fetch", json!({"url": out("")}));
    mcp.fails("PolicyDenied", "curl", json!({"args": [out("")]}));
    mcp.fails("PolicyDenied", "batch", json!({"steps": [{"tool": "navigate", "arguments": {"url": out("")}}]}));
    mcp.fails("InvalidArgument", "navigate", json!({"url": out(""), "allow_origin": outside.origin}));

    // Neither a mock nor a saved login brings another origin in.
    mcp.fails("PolicyDenied", "route", json!({"pattern": out("*"), "body": "mock"}));
    mcp.ok("route", json!({"pattern": "*/mocked", "body": "mock"}));
    let read = |url: String| format!("fetch({url:?}).then((response) => response.text(), () => 'refused')");
    mcp.ok("eval", json!({"expression": read(site.url("mocked"))})).has("mock");
    mcp.ok("eval", json!({"expression": read(out("mocked"))})).has("refused").has(BLOCKED);
    mcp.fails("PolicyDenied", "cookie_set", json!({"name": "a", "value": "b", "domain": "shop.example"}));
    let state = json!({"cookies": [], "origins": [{"origin": outside.origin, "localStorage": []}]});
    mcp.fails("PolicyDenied", "state", json!({"action": "load", "file": world.file("state.json", state.to_string())}));
    outside.assert_untouched();
}

fn a_bounded_session_is_kept_from_other_browsers(engine: Engine) {
    let (world, site, outside) = (World::new(engine), Site::new(), Outside::new());
    let private =
        world.ok(&["--session=free", "open", &outside.page(&site, &outside.origin)]).ref_of("button \"Fetch\"");
    world.ok(&["--session=free", "eval", "document.cookie = 'login=1'"]);
    // Without a boundary the datagrams do come.
    world.ok(&["--session=free", "eval", "void tryDatagrams()"]);
    until("a datagram comes", || outside.udp.recv(&mut [0; 2048]).is_ok());
    let free = world.json(&["list-running"])[0].clone();

    let mcp = world.mcp(&["--allow-origin=loopback"]);
    mcp.open(&site.url(""));
    assert_eq!(mcp.eval("document.cookie"), "");
    mcp.fails("PolicyDenied", "click", json!({"ref": private}));
    mcp.fails("PolicyDenied", "snapshot", json!({"ref": private})).lacks("Fetch");
    mcp.fails("PolicyDenied", "select", json!({"name": free["name"]}));
    mcp.fails("PolicyDenied", "select", json!({"name": free["endpoint"]}));
    mcp.ok("list", json!({})).lacks(free["name"].as_str().unwrap());
    let debugging = format!("http://127.0.0.1:{}/json/version", free["port"]);
    mcp.fails("RequestFailed", "curl", json!({"args": [debugging]})).has(BLOCKED);
    let closed = Outside::new().origin;
    mcp.fails("NavigationFailed", "navigate", json!({"url": closed})).has("connection refused");
    let bounded = mcp.ok("list", json!({})).json()[0]["name"].clone();
    world.mcp(&[]).fails("PolicyDenied", "select", json!({"name": bounded}));
    world.run(&["--allow-origin=loopback", "-b", free["endpoint"].as_str().unwrap(), "snapshot"]).fails("PolicyDenied");
}

fn a_named_profile_is_bounded_only_while_it_is_asked_to_be(engine: Engine) {
    let (world, site, outside) = (World::new(engine), Site::new(), Outside::new());
    let lasting = site.url("_cookie?set=kept=1;max-age=999");
    world.ok(&["--profile=work", "--allow-origin", &site.origin, "open", &lasting]);

    // The session keeps its boundary without the flag, and through the death of the daemon.
    signal(world.daemon_pid().unwrap(), "KILL");
    world.run(&["open", &outside.origin]).fails("PolicyDenied");
    world.ok(&["open", &outside.page(&site, &outside.origin)]);
    world.ok(&["click", "text=Fetch"]).has(BLOCKED);
    world.ok(&["curl", "-s", &site.url("_echo")]).has("kept=1");
    world
        .run(&["curl", "-L", &site.url(&format!("_redirect?to={}", outside.origin))])
        .fails("RequestFailed")
        .has(BLOCKED);
    assert_eq!(
        world.json(&["snapshot", "--explain"])["origins"],
        json!({"value": [site.origin], "provenance": "session"})
    );
    assert_eq!(world.browser_pids().len(), 1);
    outside.assert_untouched();

    world.ok(&["stop"]).has("stopped");
    world.ok(&["--profile=work", "open", &site.other_url("")]).has("Home");
    world.ok(&["--profile=work", "cookies"]).has("kept");
}

fn a_browser_that_ignores_its_proxy_is_refused(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let script = format!(
        "#!/bin/sh\nfor word; do\n  case $last in -profile) sed -i.old /proxy/d \"$word/user.js\";; esac\n  last=$word\ndone\n\
         exec '{}' \"$@\" {}\n",
        world.browser_executable().display(),
        if engine == Engine::Chromium { "--no-proxy-server" } else { "" },
    );
    let draft = world.file("draft", script);
    let wrapper = format!("{}/{}", world.work.display(), engine.name());
    // Another process writes it: a file that this one had open could not be run meanwhile.
    assert!(world.program("install").args([&draft, &wrapper]).status().unwrap().success());
    world
        .run(&["-b", &wrapper, "--allow-origin", &site.origin, "open", &site.url("")])
        .fails("PolicyDenied")
        .has("proxy");
    assert!(site.requests().is_empty());
    until("it has ended", || world.browser_pids().is_empty());
}
