//! Browsers that someone else runs: their own endpoints, and WebDriver servers.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::Child;

use browser_control_tests::*;

on_both_engines!(an_attached_browser_is_used_and_never_stopped, a_webdriver_session_is_opened_and_ended);

fn an_attached_browser_is_used_and_never_stopped(engine: Engine) {
    let (owner, mut world, site) = (World::new(engine), World::new(engine), Site::new());
    let url = site.page("<title>Remote</title><button onclick='this.append(`!`)'>Go</button>");
    let started = owner.json(&["start"]);
    let (socket, port) = (started["endpoint"].as_str().unwrap(), started["port"].as_u64().unwrap());
    let certificate = world.home.join("relay.pem");
    world.env.insert("SSL_CERT_FILE".into(), certificate.to_str().unwrap().into());

    for endpoint in [socket, &format!("http://127.0.0.1:{port}")] {
        assert_eq!(world.ok(&["wait", "-b", endpoint]), "ready");
        world.ok(&["-b", endpoint, "open", &url]).has("Remote");
        if engine == Engine::Firefox && endpoint == socket {
            // To the browser's own daemon we are another program, which it waits for and does not evict.
            fs::write(owner.config.join("config.toml"), "bidi_wait = \"0s\"").unwrap();
            owner.run(&["snapshot"]).fails("BidiLockBusy");
            assert_eq!(world.ok(&["-b", endpoint, "eval", "document.title"]), "Remote");
        }
        world.ok(&["stop", endpoint]).has("detached");
    }

    // Over TLS, behind a gateway that asks for credentials.
    let relay = Relay::new(port as u16, "Basic YWRhOnBAc3M=");
    fs::write(&certificate, &relay.certificate).unwrap();
    let (https, wss) =
        (format!("https://localhost:{}", relay.port), format!("wss://ada:p%40ss@localhost:{}", relay.port));
    world.run(&["-b", &https, "snapshot"]).fails("BrowserNotFound").has("401");
    world.run(&["-b", &https, "--profile", "isolated", "snapshot"]).fails("PolicyDenied");
    world.ok(&["-b", &https, "--endpoint-header", "Authorization: Basic YWRhOnBAc3M=", "open", &url]).has("Remote");
    world.ok(&["stop", "--all"]);
    let mcp = world.mcp(&["-b", &wss]);
    let button = mcp.open(&url).ref_of("button");
    mcp.ok("click", json!({"ref": button})).has("Go!");
    world.ok(&["status", "--json"]).has("localhost").lacks("p%40ss");

    // A cut socket.
    let pending = mcp.begin("eval", json!({"expression": "fetch('/_hang')", "timeout_ms": 100_000}));
    site.wait_for("/_hang");
    relay.cut();
    pending.outcome().fails("BrowserGone");
    match engine {
        Engine::Chromium => assert_eq!(mcp.eval("document.body.innerText"), "Go!"),
        // Only whoever launched it has the means to free the session.
        Engine::Firefox => drop(mcp.fails("BrowserGone", "snapshot", json!({})).has("restart that Firefox")),
    }
    world.ok(&["stop", "--all"]);
    assert_eq!(owner.browser_pids(), [started["pid"].as_u64().unwrap()]);
}

fn a_webdriver_session_is_opened_and_ended(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let (driver, browser) = (Driver::start(&world), world.browser_executable());
    let is_root = fs::metadata(&world.home).unwrap().uid() == 0;
    let flags = if is_root { &["--headless", "--no-sandbox"][..] } else { &["--headless"] };
    let capabilities = match engine {
        Engine::Chromium => json!({"goog:chromeOptions": {"binary": browser, "args": flags}}),
        Engine::Firefox => json!({"moz:firefoxOptions": {
            "binary": fs::canonicalize(&world.env["TEST_FIREFOX"]).unwrap(),
            "args": ["-headless"],
            "prefs": {"network.dns.disabled": true},
        }}),
    };
    let mcp = world.mcp(&["-b", &driver.address, "--capabilities", &capabilities.to_string()]);
    let page = mcp
        .open(&site.page("<input aria-label=Name><button onclick='this.append(`!`); console.log(`sent`)'>Go</button>"));
    mcp.ok("type", json!({"ref": page.ref_of("textbox"), "text": "Ada"}));
    mcp.ok("click", json!({"ref": page.ref_of("button")})).has("Go!");
    mcp.ok("console_messages", json!({})).has("sent");
    assert_eq!(mcp.eval("document.querySelector('input').value"), "Ada");
    assert_eq!(driver.browsers(), 1);
    drop(mcp);
    until("the session has ended", || driver.browsers() == 0);
}

/// chromedriver or geckodriver, on a port of its own choice.
struct Driver {
    process: Child,
    address: String,
}

impl Driver {
    fn start(world: &World) -> Self {
        let (name, flags) = match world.engine {
            Engine::Chromium => ("chromedriver", &["--port=0"][..]),
            Engine::Firefox => ("geckodriver", &["--port=0", "--websocket-port=0"][..]),
        };
        let mut command = world.program(installed(&[name]));
        let mut process = command
            .args(flags)
            .env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map_while(Result::ok);
        let announcement = lines.find(|line| line.contains("Listening on") || line.contains("successfully")).unwrap();
        std::thread::spawn(move || lines.count());
        Self { process, address: format!("http://127.0.0.1:{}", Text(announcement).capture(r"(\d+)\.?$")) }
    }

    fn browsers(&self) -> usize {
        let children =
            std::process::Command::new("pgrep").args(["-P", &self.process.id().to_string()]).output().unwrap().stdout;
        String::from_utf8(children).unwrap().lines().filter(|pid| is_alive(pid.parse().unwrap())).count()
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let children =
            std::process::Command::new("pgrep").args(["-P", &self.process.id().to_string()]).output().unwrap().stdout;
        String::from_utf8(children).unwrap().lines().for_each(|pid| signal(pid.parse().unwrap(), "KILL"));
        let _ = (self.process.kill(), self.process.wait());
    }
}
