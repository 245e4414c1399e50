//! Using the browser's logins: cookies, fetch, curl and storage, in the forms that scripts for 1.3.0 expect.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use browser_control_tests::*;

on_both_engines!(scripts_use_the_browsers_login);

fn scripts_use_the_browsers_login(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let started = world.json(&["start", engine.name(), "--headless"]);
    assert_eq!((&started["kind"], &started["reused"]), (&json!(engine.name()), &json!(false)));
    assert_eq!(started["profile"], json!(world.config.join("profiles").join(engine.name()).join("default")));
    world.ok(&["start"]).has("(reused)");
    assert_eq!(world.ok(&["wait", "--ready"]), "ready");
    let key = if engine == Engine::Firefox { "bidi_ws_url" } else { "cdp_ws_url" };
    assert_eq!(world.json(&["list-running"])[0][key], started["endpoint"]);

    let login = site.route("/login", |_| {
        Response::html("<title>In</title>")
            .header("Set-Cookie", "sid=secret; HttpOnly; Path=/")
            .header("Set-Cookie", "theme=dark; Max-Age=3600; SameSite=Lax; Path=/")
    });
    let place = format!("{}/app", engine.name());
    let waiting = world.spawn(&["wait-for-cookie", "--domain", "127", "--name", "^sid$", "--poll-interval", "0.05"]);
    assert_eq!(world.ok(&["tab", "open", &place, &login]), format!("app\t{login}"));
    assert_eq!(Outcome::from(waiting.wait_with_output().unwrap()).ok(), "sid");

    cookies(&world, &site);
    fetch(&world, &site);
    curl_from_the_shell(&world, &site, &place);
    curl_and_fetch_through_mcp(&world, &site);
    tabs_and_storage(&world, &site, &place);

    // A persistent profile is closed cleanly, so a cookie that was set a moment ago is still there.
    world.ok(&["open", &site.url("/_cookie?set=last=1;Max-Age=3600")]);
    assert_eq!(world.ok(&["stop"]), format!("stopped {}", started["name"].as_str().unwrap()));
    assert!(!is_alive(started["pid"].as_u64().unwrap()));
    world.ok(&["cookies", "--format", "header", "--reveal"]).has("last=1");
}

fn cookies(world: &World, site: &Site) {
    let expected = json!([{
        "domain": "127.0.0.1", "name": "sid", "value": "secret", "path": "/",
        "secure": false, "http_only": true, "same_site": null, "expires": null,
    }]);
    assert_eq!(world.ok(&["cookies", "--name", "^s"]).json(), expected);
    assert_eq!(world.ok(&["cookies", "--domain", "example"]), "[]");
    assert_eq!(world.ok(&["cookies", "--format", "header"]), "Cookie: sid=<redacted>; theme=<redacted>");
    world.ok(&["cookies", "--format", "netscape", "-o", "jar.txt"]);
    let jar = world.work.join("jar.txt");
    assert_eq!(fs::metadata(&jar).unwrap().permissions().mode() & 0o777, 0o600);
    Text(fs::read_to_string(&jar).unwrap()).capture(
        r"^# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tsecret\n.*\t\d{10}\ttheme\tdark\n$",
    );
    world.run(&["wait-for-cookie", "--domain", ".", "--name", "never", "--timeout", "0"]).fails("Timeout");
    let validated = |url: &str| {
        world.run(&["wait-for-cookie", "--domain", ".", "--name", "sid", "--timeout", "0", "--validate-url", url])
    };
    validated(&site.url("/_echo")).ok();
    validated(&site.url("/_status?code=401")).fails("Timeout").has("401");
}

fn fetch(world: &World, site: &Site) {
    let awkward = "\"'`${x}\\ </script> é";
    let echo = world.ok(&["fetch", "-X", "put", "-H", "X-A: 1: 2", "-d", awkward, &site.url("/_echo")]).json();
    assert_eq!([&echo["method"], &echo["body"], &echo["headers"]["x-a"]], ["PUT", awkward, "1: 2"]);
    Text(echo["headers"]["cookie"].to_string()).has("sid=secret");
    world.ok(&["fetch", "-i", &site.url("/_status?code=404&body=none")]).has("HTTP/1.1 404 ").has("\r\n\r\nnone");
    let bytes = [0xef, 0xbb, 0xbf, 0xff, 0x00, 0xfe];
    let binary = site.route("/binary", move |_| Response::new("application/octet-stream", bytes));
    assert_eq!(world.run(&["fetch", &binary]).output, bytes);
    assert_eq!(world.ok(&["fetch", &site.url("/_status?code=204")]), "");
    world.run(&["fetch", "--timeout-ms", "200", &site.url("/_hang")]).fails("Timeout");
    world.run(&["fetch", "-H", "Cookie: a=b", &site.url("/_echo")]).fails("InvalidArgument").has("Cookie");

    // Another origin gets a tab of its own, even if its root leads away, and the current tab stays where it is.
    let away = site.url("/login");
    site.route("/", move |_| Response::text("").status(302).header("Location", &away));
    let echo = world.ok(&["fetch", &site.other_url("/_echo")]).json();
    assert_eq!((&echo["headers"]["sec-fetch-site"], &echo["headers"]["cookie"]), (&json!("same-origin"), &Value::Null));
    assert_eq!(world.ok(&["eval", "document.title"]), "In");
}

fn curl_from_the_shell(world: &World, site: &Site, place: &str) {
    let echo = world.ok(&["curl", "--browser", place, "-s", "-b", "extra=1", &site.url("/_echo")]).json();
    Text(echo["headers"]["cookie"].to_string()).has("sid=secret").has("extra=1");
    assert_eq!(echo["headers"]["user-agent"], world.json(&["eval", "navigator.userAgent"]));
    assert_eq!([&echo["headers"]["origin"], &echo["headers"]["referer"]], [&site.origin, &site.url("/login")]);
    assert_eq!(world.ok(&["curl", "-s", &site.other_url("/_echo")]).json()["headers"]["cookie"], Value::Null);
    assert_eq!(world.run(&["curl", "-sf", &site.url("/_status?code=500")]).status, 22);
}

fn curl_and_fetch_through_mcp(world: &World, site: &Site) {
    let (mcp, echo) = (world.mcp(&[]), site.url("/_echo"));
    let curl = |arguments: &[&str]| mcp.call("curl", json!({"args": arguments}));
    fs::write(world.home.join(".curlrc"), "header = \"X-Rc: 1\"").unwrap();
    world.file("a \"b\".txt", "the contents");
    let reply = curl(&["-sSXPOST", "-F", "file=@a \"b\".txt;type=text/x", "-F", "note=a;headers=@x", &echo]);
    Text(reply.content[0]["text"].as_str().unwrap().into())
        .has("sid=secret")
        .has("the contents")
        .has("headers=@x")
        .lacks("x-rc");
    assert_eq!(Text(reply.content[1]["text"].as_str().unwrap().into()).json()["exit_code"], 0);
    curl(&["-d", "@a \"b\".txt", "-o", "out/echo.json", &echo]).ok();
    assert_eq!(Text(fs::read_to_string(world.work.join("out/echo.json")).unwrap()).json()["body"], "the contents");
    assert_eq!(curl(&[&site.url("/binary")]).content[0]["resource"]["blob"], "77u//wD+");
    curl(&["-f", &site.url("/_status?code=500")]).fails("RequestFailed").has("\"exit_code\":22");
    curl(&[&site.url("/_bytes?count=9000000")]).fails("TooLarge");

    let private = world.home.join("private").to_str().unwrap().to_owned();
    fs::write(&private, "private").unwrap();
    let sent = site.requests_to("/_echo").len();
    for (option, value) in [
        ("-d", format!("@{private}")),
        ("--data-urlencode", format!("a@{private}")),
        ("-H", format!("@{private}")),
        ("-F", format!("a=<{private}")),
        ("-T", private.clone()),
        ("-b", private.clone()),
        ("-w", format!("@{private}")),
        ("-K", private.clone()),
        ("-so", private.clone()),
        ("--url", format!("file://{private}")),
    ] {
        curl(&[option, &value, &echo]).fails("PolicyDenied");
    }
    assert_eq!((site.requests_to("/_echo").len(), fs::read_to_string(&private).unwrap()), (sent, "private".into()));
    fs::remove_file(world.home.join(".curlrc")).unwrap();

    let response = mcp.ok("fetch", json!({"url": site.url("/_status?code=201&body=made")})).json();
    assert_eq!((&response["status"], &response["body"]), (&json!(201), &json!("made")));
    assert_eq!(response["headers"]["content-length"], "4");
    mcp.fails("TooLarge", "fetch", json!({"url": site.url("/_bytes?count=9000000")}));
    assert_eq!(mcp.ok("wait_for_cookie", json!({"domain": "127", "name": "the"})), "theme");
}

fn tabs_and_storage(world: &World, site: &Site, place: &str) {
    let engine = world.engine.name();
    assert_eq!(world.ok(&["storage", "set", "token", "a b", "-b", place]), "");
    assert_eq!(world.ok(&["storage", "get", "token", "--target", "/login"]), "\"a b\"");
    assert_eq!(world.ok(&["storage", "get", "--key-regex", "^to"]), "a b");
    assert_eq!(world.ok(&["storage", "get", "token", "--namespace", "session"]), "null");
    assert_eq!(world.json(&["storage", "list"]), json!([{"key": "token", "value": "a b"}]));
    let loads = site.requests_to("/login").len();
    world.ok(&["storage", "list", "--max-age", "1h"]);
    world.ok(&["storage", "list", "--max-age", "1ms"]);
    assert_eq!(site.requests_to("/login").len(), loads + 1);

    let other = world.json(&["tab-new", &site.page("<title>Other</title>")]);
    world.ok(&["tab", "list", engine]).has("NAME\tOWNER\tIDLE_S\tFOREGROUND\tURL\napp\tagent\t").lacks("unnamed");
    world.ok(&["tab", "list", engine, "--all"]).has("\tunnamed\t");
    world.ok(&["tab", "adopt", &format!("{engine}/other"), other["target_id"].as_str().unwrap()]);
    assert_eq!(world.json(&["show"])["target_id"], other["target_id"]);

    // The held tab is behind the other one, where frames would otherwise stop.
    assert_eq!(world.json(&["tab", "foreground", place, "on", "--timeout", "10m"])["expires_in_s"], 600);
    let frames = "new Promise(done => { let n = 0; const next = () => ++n < 20 ? requestAnimationFrame(next) : done(n); next() })";
    assert_eq!(world.ok(&["eval", "-b", place, frames]), "20");
    assert_eq!(world.json(&["tab", "list", engine])[0]["foreground"], true);
    assert_eq!(world.json(&["tab", "foreground", engine, "off"])["stopped"], 1);
}
