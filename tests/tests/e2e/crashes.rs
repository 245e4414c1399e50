//! Whatever dies or hangs, the call gets a typed error and the next one has a way forward.

use std::sync::{Arc, Barrier};

use browser_control_tests::*;

on_both_engines!(
    a_killed_daemon_loses_no_browser_tab_or_cookie,
    hung_and_crashed_pages_and_browsers_are_told_apart,
    cancelling_stops_the_work_and_lets_go_of_keys_and_buttons,
);

fn a_killed_daemon_loses_no_browser_tab_or_cookie(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let url = site.page("<button onclick='fetch(`/clicked`)'>Pay</button><script>fetch('/loaded')</script>");
    let place = |name: &str| format!("{}/{name}", engine.name());
    let mcp = world.mcp(&[]);
    mcp.open(&site.url("/_cookie?set=sid=1"));
    let old_ref = mcp.open(&url).ref_of("button \"Pay\"");
    mcp.eval("window.who = 'mcp'");
    for name in ["one", "two", "reloaded"] {
        world.ok(&["tab", "open", &place(name), &url]);
        world.ok(&["eval", &format!("window.who = '{name}'")]);
    }
    let browsers = world.browser_pids();

    // While no daemon is there to see it, one tab loads the same URL anew. The paused client starts no daemon.
    let outage = Arc::new(Barrier::new(2));
    let gate = outage.clone();
    site.route("/outage", move |_| {
        gate.wait();
        Response::text("")
    });
    world.ok(&["eval", "void fetch('/outage').then(() => location.reload())"]);
    let (daemon, loads) = (world.daemon_pid().unwrap(), site.requests_to("/loaded").len());
    signal(mcp.pid(), "STOP");
    signal(daemon, "KILL");
    outage.wait();
    until("the tab has reloaded", || site.requests_to("/loaded").len() > loads);
    signal(mcp.pid(), "CONT");
    for name in ["two", "one"] {
        assert_eq!(world.ok(&["eval", "-b", &place(name), "who"]), name);
    }
    assert_eq!(mcp.eval("[who, document.cookie]"), json!(["mcp", "sid=1"]));
    assert_eq!(world.browser_pids(), browsers);
    // Chromium's ids still tell that tab from its twins. Firefox has nothing certain to go by.
    let reloaded = world.run(&["eval", "-b", &place("reloaded"), "typeof who"]);
    match engine {
        Engine::Chromium => assert_eq!(reloaded.ok(), "undefined"),
        Engine::Firefox => drop(reloaded.fails("TabNotFound")),
    }

    // Old refs are refused, also once new ones have been given out.
    mcp.fails("StaleRef", "click", json!({"ref": old_ref}));
    let new_ref = mcp.ok("snapshot", json!({})).ref_of("button \"Pay\"");
    world.run(&["click", &old_ref]).fails("StaleRef");
    assert!(site.requests_to("/clicked").is_empty());
    mcp.ok("click", json!({"ref": new_ref}));
    site.wait_for("/clicked");

    // In mid-call the outcome is unknown, and the request is not sent again.
    let pending = mcp.begin(
        "eval",
        json!({"expression": "fetch('/once').then(() => new Promise(() => {}))", "timeout_ms": 100_000}),
    );
    site.wait_for("/once");
    signal(world.daemon_pid().unwrap(), "KILL");
    pending.outcome().fails("Unconfirmed");
    assert_eq!(mcp.eval("who"), "mcp");
    assert_eq!(site.requests_to("/once").len(), 1);
    assert_eq!(world.browser_pids(), browsers);
}

fn hung_and_crashed_pages_and_browsers_are_told_apart(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let url = site.page("<title>Alive</title>");
    let (mcp, bystander) = (world.mcp(&[]), world.mcp(&[]));
    mcp.open(&url);
    bystander.open(&url);
    let browser = world.browser_pids()[0];

    // An endless loop. The process that it keeps busy is the one to kill next.
    let spin = json!({"expression": "for (;;);", "timeout_ms": 500});
    mcp.fails("TabHung", "eval", spin.clone());
    mcp.fails("TabHung", "click", json!({"selector": "body", "timeout_ms": 200}));
    assert_eq!(bystander.eval("document.title"), "Alive");
    assert_eq!(bystander.ok("tab_list", json!({})).json().as_array().unwrap().len(), 2);
    let pending = mcp.begin("eval", json!({"expression": "1", "timeout_ms": 40_000}));
    signal(busiest_descendant(browser), "KILL");
    pending.outcome().fails("TabCrashed");
    mcp.fails("TabCrashed", "snapshot", json!({}));
    assert_eq!(bystander.eval("document.title"), "Alive");
    mcp.open(&url).has("Alive");

    // A script whose page goes away is not run again in the next one.
    mcp.fails(
        "NodeGone",
        "eval",
        json!({"expression": "fetch('/once').then(() => new Promise(() => location.reload()))"}),
    );
    mcp.ok("wait_for", json!({"load_state": "networkidle", "timeout_ms": 30_000}));
    assert_eq!(site.requests_to("/once").len(), 1);

    // A hung tab can be closed.
    mcp.fails("TabHung", "eval", spin);
    mcp.ok("tab_close", json!({}));
    mcp.open(&url).has("Alive");

    // A stopped browser.
    signal(browser, "STOP");
    let listing = bystander.begin("tab_list", json!({}));
    mcp.fails("TabHung", "eval", json!({"expression": "1", "timeout_ms": 200}));
    listing.outcome().fails("BrowserHung").has("stop");
    signal(browser, "CONT");
    assert_eq!(mcp.eval("document.title"), "Alive");

    // A killed one. Nobody mistakes the next browser's blank page for theirs.
    let pending = mcp.begin(
        "eval",
        json!({"expression": "fetch('/waiting').then(() => new Promise(() => {}))", "timeout_ms": 100_000}),
    );
    site.wait_for("/waiting");
    signal(browser, "KILL");
    pending.outcome().fails("BrowserGone");
    until("the browser is gone", || !is_alive(browser));
    mcp.open(&url).has("Alive");
    bystander.fails("BrowserGone", "snapshot", json!({}));
    bystander.open(&url).has("Alive");
    assert_eq!(world.browser_pids().len(), 1);
}

/// The descendant whose main thread alone has kept running over several looks.
fn busiest_descendant(browser: u64) -> u64 {
    let running = || -> Vec<u64> {
        let listing = std::process::Command::new("ps").args(["-A", "-o", "pid=,pgid=,stat="]).output().unwrap().stdout;
        let rows = String::from_utf8(listing).unwrap();
        let fields = rows.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
        let busy = fields.filter(|fields| fields[1] == browser.to_string() && fields[2].starts_with('R'));
        busy.map(|fields| fields[0].parse().unwrap()).filter(|&pid| pid != browser).collect()
    };
    eventually("only the looping process is busy", || {
        let looks: Vec<_> = (0..5).map(|_| running()).collect();
        (looks[0].len() == 1 && looks.iter().all(|look| *look == looks[0])).then(|| looks[0][0])
    })
}

fn cancelling_stops_the_work_and_lets_go_of_keys_and_buttons(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let url = site.url("held-input.html");
    let mcp = world.mcp(&[]);
    mcp.ok("tab_new", json!({"name": "shared", "url": url}));
    let released = || until("nothing is held", || mcp.eval("held.size") == 0);

    let typing = mcp.begin(
        "type",
        json!({"selector": "textarea", "text": "Ab".repeat(5000), "press_sequentially": true, "timeout_ms": 100_000}),
    );
    site.wait_for("/keydown");
    mcp.cancel(typing);
    // Actions on a tab take turns, so this one shows that the typing has ended.
    mcp.ok("hover", json!({"selector": "textarea", "timeout_ms": 30_000}));
    released();
    let typed = mcp.eval("document.querySelector('textarea').value.length");
    assert!((1..5000).contains(&typed.as_u64().unwrap()), "{typed}");

    // Once the button is down the page covers the target, so the drag is still under way at Ctrl-C.
    let mut dragging = world.spawn(&["drag", "#from", "#onto", "--tab", "shared", "--timeout-ms", "100000"]);
    site.wait_for("/mousedown");
    signal(dragging.id().into(), "INT");
    dragging.wait().unwrap();
    released();
    assert_eq!(mcp.eval("document.querySelector('textarea').value.length"), typed);
}
