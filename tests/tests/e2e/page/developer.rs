//! Emulation, routes, HAR files and saved logins.

use std::fs;

use browser_control_tests::Engine;
use serde_json::{Value, json};

use super::agent::{Agent, with_an_agent};

with_an_agent!(emulation_adds_up_and_resets, routes_and_har);

fn emulation_adds_up_and_resets(agent: &mut Agent) {
    agent.open("<meta name=viewport content=width=device-width><button onclick='this.after(`Tapped`)'>Tap</button>");
    let traits = "[innerWidth, devicePixelRatio, navigator.userAgent.includes('iPhone'), new Date(0).getTimezoneOffset() == -540]";
    agent.ok("emulate", json!({"device": "iphone"}));
    agent.says("emulate", json!({"timezone": "Asia/Tokyo"}), "(?s)viewport.*Asia/Tokyo");
    agent.refuses("emulate", json!({"viewport": "300x300", "timezone": "Mars/Olympus"}), "^InvalidArgument");
    agent.ok("navigate", json!({"history": "reload"}));
    assert_eq!(agent.eval(traits), json!([393, 3, true, true]));
    agent.says("click", json!({"selector": "button"}), "Tapped");

    let notifications =
        "navigator.permissions.query({name: 'notifications'}).then((status) => status.state == 'granted')";
    let summary = agent.ok("emulate", json!({"permissions": ["notifications"], "headers": {"X-Team": "blue-9"}}));
    assert!(!summary.contains("blue-9"), "{summary}");
    assert_eq!(agent.eval(notifications), true);
    // A third party gets no header that was meant for the page's own site.
    let elsewhere = agent.url_elsewhere("/_echo");
    agent.ok("navigate", json!({"url": agent.url("/_echo")}));
    assert_eq!(agent.eval("document.body.textContent.includes('blue-9')"), true);
    assert!(!agent.ok("navigate", json!({"url": elsewhere})).contains("blue-9"));

    agent.says("emulate", json!({"reset": true}), "^nothing is emulated$");
    agent.open("<p>Plain");
    assert_eq!((agent.eval(traits), agent.eval(notifications)), (json!([1280, 1, false, false]), json!(false)));
}

fn routes_and_har(agent: &mut Agent) {
    agent.open("<script>document.cookie = 'sid=s3cret'; ask = (url, init) => fetch(url, init).then(async (r) => [r.status, await r.text()], () => 'failed')</script>");
    agent.ok("route", json!({"pattern": "**/api/*", "status": 418, "body": "{\"tea\":true}"}));
    agent.ok("route", json!({"pattern": "/status/201", "delay_ms": 300}));
    let put = format!(
        "ask({}, {{method: 'PUT', headers: {{'X-Needs': 'preflight'}}}})",
        json!(agent.url_elsewhere("/api/pot?size=2"))
    );
    assert_eq!(agent.eval(&put), json!([418, "{\"tea\":true}"]));
    assert_eq!(
        agent.eval("Promise.race([ask('/status/201'), new Promise((done) => setTimeout(done, 100, 'held'))])"),
        "held"
    );
    agent.says(
        "route",
        json!({}),
        r#""\*\*/api/\*" mocked with 418 and 12 bytes; 1 hits\n"/status/201" sent after 300 ms; 1 hits"#,
    );
    agent.says("route", json!({"remove": true, "pattern": "**/api/*"}), "^\"/status/201\"");
    assert_eq!(agent.eval("ask('/api/pot').then(([status]) => status)"), 404);
    agent.says("route", json!({"remove": true}), "^no routes$");
    agent.refuses("route", json!({"pattern": "*", "headers": {"X": "a\r\nSet-Cookie: b"}}), "^InvalidArgument");

    agent.eval("ask('/status/202?q=a%20b', {method: 'POST', body: 'sent'})");
    agent.ok("wait_for", json!({"load_state": "networkidle"}));
    agent.ok("har", json!({"save_to": "traffic.har"}));
    let text = fs::read_to_string(agent.path("traffic.har")).unwrap();
    let har: Value = serde_json::from_str(&text).unwrap();
    let post = har["log"]["entries"].as_array().unwrap().last().unwrap();
    assert_eq!(har["log"]["version"], "1.2");
    assert_eq!((&post["request"]["postData"]["text"], &post["response"]["status"]), (&json!("sent"), &json!(202)));
    assert_eq!(post["request"]["queryString"], json!([{"name": "q", "value": "a b"}]));
    assert!(
        post["request"]["headers"].as_array().unwrap().contains(&json!({"name": "cookie", "value": "[redacted]"})),
        "{post}"
    );
}

#[test]
fn a_login_moves_from_one_engine_to_the_other_and_back() {
    let (mut first, mut second) = (Agent::new(Engine::Chromium), Agent::new(Engine::Firefox));
    let page = first.serve("<p>Account");
    let login = "[document.cookie, localStorage.getItem('user \"name\"')]";
    first.ok("navigate", json!({"url": page}));
    first.ok("cookie_set", json!({"name": "seen", "value": "1", "expires": 4_000_000_000_u64}));
    first.ok("cookie_set", json!({"name": "sid", "value": "s3cret", "http_only": true}));
    first.eval("localStorage.setItem('user \"name\"', 'Ada ✓')");
    first.ok("navigate", json!({"url": "about:blank"}));
    first.says(
        "state",
        json!({"action": "save", "file": "login.json"}),
        "^saved 2 cookies and the local storage of 1 origins",
    );

    // As an editor on Windows saves it.
    let saved = fs::read_to_string(first.path("login.json")).unwrap();
    fs::write(second.path("login.json"), format!("\u{feff}{}", saved.replace('\n', "\r\n"))).unwrap();
    second.ok("state", json!({"action": "load", "file": "login.json"}));
    second.ok("navigate", json!({"url": page}));
    assert_eq!(second.eval(login), json!(["seen=1", "Ada ✓"]));
    second.says("cookies", json!({"name": "sid"}), "s3cret");

    for agent in [&mut first, &mut second] {
        agent.ok("navigate", json!({"url": page}));
        agent.ok("cookie_set", json!({"name": "seen", "delete": true}));
        agent.refuses("cookie_set", json!({"name": "seen", "delete": true}), "^NotFound");
        assert_eq!(agent.eval("document.cookie"), "");
    }
    second.ok("cookie_set", json!({"name": "back", "value": "2"}));
    second.ok("state", json!({"action": "save", "file": "back.json"}));
    fs::copy(second.path("back.json"), first.path("back.json")).unwrap();
    first.ok("state", json!({"action": "load", "file": "back.json"}));
    assert_eq!(first.eval(login), json!(["back=2", "Ada ✓"]));

    fs::write(first.path("bad.json"), r#"{"cookies": [{"name": 1}]}"#).unwrap();
    first.refuses("state", json!({"action": "load", "file": "bad.json"}), r"^InvalidArgument: .*cookies\[0\]\.name");
}
