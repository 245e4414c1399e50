//! Many clients on one browser, and what is left when they have gone.

use std::fs;

use browser_control_tests::*;

on_both_engines!(sixteen_clients_share_one_browser_from_a_cold_start, nothing_outlives_its_use);

fn sixteen_clients_share_one_browser_from_a_cold_start(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let url = site.page("<input aria-label=Note>");
    let slow = json!({"expression": "fetch('/_hang')", "timeout_ms": 600_000});
    let patient = "100000";
    let client = |number: usize| {
        let (name, own_url) = (format!("client-{number}"), format!("{url}?{number}"));
        let read = "location.search + document.querySelector('input').value";
        let (seen, mcp) = if number.is_multiple_of(2) {
            let mcp = world.mcp(&[]);
            let field = mcp.ok("navigate", json!({"url": own_url, "timeout_ms": 100_000})).ref_of("textbox");
            // This call never ends, and must hold up neither its own client nor any other.
            let _slow = (number == 0).then(|| mcp.begin("eval", slow.clone()));
            mcp.ok("type", json!({"ref": field, "text": name, "press_sequentially": true, "timeout_ms": 100_000}));
            (mcp.ok("eval", json!({"expression": read, "timeout_ms": 100_000})).json(), Some(mcp))
        } else {
            let run =
                |arguments: &[&str]| world.ok(&[&["--session", &name], arguments, &["--timeout-ms", patient]].concat());
            run(&["open", &own_url]);
            run(&["type", "input", &name, "--press-sequentially"]);
            (run(&["eval", "--json", read]).json(), None)
        };
        assert_eq!(seen, format!("?{number}{name}"));
        mcp
    };
    let clients: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..16).map(|number| scope.spawn(move || client(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let status = world.json(&["status"]);
    assert_eq!(
        [&status["browsers"], &status["clients"], &world.json(&["targets"])].map(|list| list.as_array().unwrap().len()),
        [1, 8, 16]
    );
    assert_eq!(site.requests_to("/_hang").len(), 1);
    clients.iter().flatten().for_each(|mcp| signal(mcp.pid(), "KILL"));
    until("the killed clients' tabs close", || world.json(&["targets"]).as_array().unwrap().len() == 8);
}

fn nothing_outlives_its_use(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let all_gone = |pid: u64| {
        until("the browser and its folder are gone", || {
            !is_alive(pid) && fs::read_dir(world.data.join("browsers")).unwrap().count() == 0
        });
    };

    // An isolated browser survives its daemon, but not its client.
    let mcp = world.mcp(&["--profile", "isolated"]);
    mcp.open(&site.url("/_cookie?set=a=1"));
    let isolated = world.browser_pids()[0];
    signal(world.daemon_pid().unwrap(), "KILL");
    until("a new daemon serves the client", || mcp.call("list", json!({})).status == 0);
    assert_eq!(mcp.eval("document.cookie"), "a=1");
    signal(mcp.pid(), "KILL");
    all_gone(isolated);

    // If both die at once, the next daemon clears up.
    let mcp = world.mcp(&["--profile", "isolated"]);
    assert_eq!(mcp.ok("cookies", json!({})), "[]");
    let (isolated, daemon) = (world.browser_pids()[0], world.daemon_pid().unwrap());
    signal(daemon, "STOP");
    signal(mcp.pid(), "KILL");
    drop(mcp);
    signal(daemon, "KILL");
    world.ok(&["call", "list"]);
    all_gone(isolated);

    // The shell's goes at `stop`.
    let isolated = world.json(&["start", "--profile", "isolated"])["pid"].as_u64().unwrap();
    world.ok(&["stop"]);
    all_gone(isolated);
    assert!(!world.config.join("profiles").exists());

    // One that was started on demand closes when idle, and its profile stays.
    fs::write(world.config.join("config.toml"), "idle_timeout = \"100ms\"").unwrap();
    let mcp = world.mcp(&[]);
    mcp.open(&site.url("/_cookie?set=kept=1;Max-Age=999"));
    let on_demand = world.browser_pids()[0];
    mcp.eval("new Promise(done => setTimeout(done, 300))");

    // Meanwhile another daemon finds the profile in use, and leaves that browser alone.
    let mut rival = World::new(engine);
    rival.env.insert("BROWSER_CONTROL_CONFIG_DIR".into(), world.config.to_str().unwrap().into());
    rival.run(&["snapshot"]).fails("ProfileInUse").has(&on_demand.to_string());
    assert_eq!(mcp.eval("document.cookie"), "kept=1");
    drop(mcp);
    all_gone(on_demand);
    rival.ok(&["cookies"]).has("kept");
}
