//! The commands and the daemon, as far as they need no browser.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use browser_control_tests::*;

fn world() -> World {
    World::new(Engine::Chromium)
}

#[test]
fn wrong_usage_is_explained_and_starts_nothing() {
    let world = world();
    for (arguments, cause) in [
        (&["clck", "e1"][..], "click"),
        (&["click", "e1", "--bogus"], "--bogus"),
        (&["click", "e1", "--count", "many"], "count"),
        (&["click", "e1", "--button", "fourth"], "middle"),
        (&["click", "e1", "--ref", "e2"], "both by position and by flag"),
        (&["type", "e1"], "needs its text"),
        (&["call", "click", "[1]"], "not a JSON object"),
        (&["-b", "ftp://host", "snapshot"], "ws or wss"),
        (&["--session", "../x", "snapshot"], "session name"),
        (&["--profile", "../x", "snapshot"], "profile name"),
        (&["shell-stop"], "shell-stop"),
    ] {
        let outcome = world.run(arguments);
        outcome.fails("InvalidArgument").has(cause);
        assert_eq!(outcome.status, 2);
    }
    world.run_with_input(&["type", "e1", "--stdin"], "\n").fails("InvalidArgument").has("empty");

    world.ok(&["--help"]).has("select-option").has("get-page-text").has("wait-for-cookie").has("curl").lacks("shell-");
    world.ok(&["open", "--help"]).has("--history").has("--browser");
    world.ok(&["help", "click"]).has("ELEMENT");
    world.ok(&["curl", "--help"]).has("unchanged");
    world.ok(&["completions", "bash"]).has("--full-page");
    world.ok(&["--agent-instructions"]).has("--stdin").lacks("description:");
    assert_eq!(world.json(&["status"]), json!({"daemon_pid": null, "browsers": [], "clients": []}));
    world.ok(&["stop", "--all"]);
    assert_eq!((world.daemon_pid(), fs::read_dir(&world.work).unwrap().count()), (None, 0));
}

#[test]
fn every_command_in_the_skill_parses() {
    let world = world();
    let skill = world.ok(&["--agent-instructions"]);
    let rows = skill.lines().filter(|line| line.starts_with("| ")).flat_map(|line| line.split('`').skip(1).step_by(2));
    let (mut help, mut checked) = (Text(String::new()), 0);
    for words in rows.map(|code| code.rsplit("browser-control ").next().unwrap().split(' ').collect::<Vec<_>>()) {
        if words[0].chars().all(|letter| letter.is_ascii_lowercase() || letter == '-') && !words[0].starts_with('-') {
            (help, checked) = (world.ok(&[words[0], "--help"]), checked + 1);
        }
        for flag in words.iter().filter(|word| word.starts_with('-')) {
            help.has(flag.split('=').next().unwrap());
        }
    }
    assert!(checked > 25, "{checked}");
}

#[test]
fn the_configuration_keeps_what_people_wrote_and_is_never_overwritten_when_unreadable() {
    let mut world = world();
    world.env.remove("BROWSER_CONTROL");
    let file = world.config.join("config.toml");
    assert_eq!(world.ok(&["get", "default"]), "default = <unset>");
    fs::write(&file, "\u{feff}# mine\r\ndefault = \"chromium\"\r\n\r\n[later]\r\nkey = 1\r\n").unwrap();
    assert_eq!(world.json(&["get", "default"]), json!({"key": "default", "value": "chromium"}));
    assert_eq!(
        world.json(&["set", "default", "firefox"]),
        json!({"key": "default", "value": "firefox", "changed": true})
    );
    Text(fs::read_to_string(&file).unwrap())
        .has("# mine")
        .has("default = \"firefox\"")
        .has("key = 1")
        .has("version = 1");
    world.run(&["set", "default", "netscape"]).fails("BrowserNotFound");
    assert_eq!(world.ok(&["unset", "default"]), "unset default");

    // With a file size limit of zero, every write fails as on a full disk.
    let before = fs::read(&file).unwrap();
    let on_full_disk = |arguments: &[&str]| -> Outcome {
        let mut shell = world.program("sh");
        shell
            .args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh"])
            .arg(binary())
            .args(arguments)
            .output()
            .unwrap()
            .into()
    };
    on_full_disk(&["set", "default", "firefox"]).fails("FileError").has("config.toml");
    on_full_disk(&["snapshot"]).fails("FileError");
    assert_eq!(fs::read(&file).unwrap(), before);

    for (text, cause) in [("# a\ndefault = [", "line 2"), ("default = 5", "line 1"), ("version = 2", "newer")] {
        fs::write(&file, text).unwrap();
        for arguments in [&["set", "default", "firefox"][..], &["snapshot"]] {
            world.run(arguments).fails("FileError").has("config.toml").has(cause);
        }
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
    let doctor = world.run(&["doctor"]);
    assert_eq!(doctor.status, 1);
    Text(String::from_utf8(doctor.output).unwrap()).has("FAIL config.toml").has("ok   firefox");
    fs::remove_file(&file).unwrap();
    world.ok(&["doctor"]).lacks("FAIL");
}

#[test]
fn a_damaged_or_newer_registry_is_reported_and_left_alone() {
    let world = world();
    let (file, old) = (world.data.join("browsers.sqlite"), world.data.join("registry.db"));
    fs::write(&old, "the registry of 1.3.0").unwrap();
    world.ok(&["call", "list"]);
    world.ok(&["stop", "--all"]);
    let mut newer = fs::read(&file).unwrap();
    const USER_VERSION_LOW_BYTE: usize = 63;
    assert_eq!(newer[USER_VERSION_LOW_BYTE], 1);
    newer[USER_VERSION_LOW_BYTE] = 2;
    for (bytes, cause) in
        [(newer, "newer"), (b"not a database, but long enough to be read as one".repeat(99), "damaged")]
    {
        fs::write(&file, &bytes).unwrap();
        world.run(&["snapshot"]).fails("FileError").has("browsers.sqlite").has(cause);
        world.run(&["list-running"]).fails("FileError").has(cause);
        let mcp = world.mcp(&[]);
        assert!(mcp.tool_names().contains(&"browser_snapshot".into()));
        mcp.fails("FileError", "snapshot", json!({})).has(cause);
        assert!(fs::read(&file).unwrap() == bytes);
    }
    fs::remove_file(&file).unwrap();
    assert_eq!(world.ok(&["call", "list"]), "[]");
    assert_eq!(fs::read_to_string(&old).unwrap(), "the registry of 1.3.0");
}

#[test]
fn a_browser_that_is_missing_or_dies_while_starting_is_named() {
    let mut world = world();
    let broken = world.file("bin/chromium", "#!/bin/sh\necho 'libnss3.so: cannot open' >&2\nexit 127\n");
    fs::set_permissions(&broken, fs::Permissions::from_mode(0o755)).unwrap();
    for profile in ["persistent", "isolated"] {
        world.run(&["-b", &broken, "--profile", profile, "snapshot"]).fails("LaunchFailed").has("libnss3.so");
    }
    assert_eq!(fs::read_dir(world.data.join("browsers")).unwrap().count(), 0);
    world.run(&["-b", "firefox-nobody", "snapshot"]).fails("BrowserNotFound").has("list-running");
    world.run(&["wait", "--timeout", "0"]).fails("Timeout");
    world.mcp(&[]).fails("PolicyDenied", "start", json!({"browser": broken}));

    // The daemon is already running with the whole PATH. It is the client's that counts.
    let mcp = world.mcp(&[]);
    world.env.insert("PATH".into(), world.home.to_str().unwrap().into());
    world.run(&["-b", "brave", "snapshot"]).fails("BrowserNotFound").has("brave is not installed");
    world.run(&["snapshot"]).fails("BrowserNotFound").has("chromium is not installed");
    drop(mcp);
}

#[test]
fn the_daemon_needs_no_care() {
    let mut world = world();
    let data = world.data.join("a-long-name-".repeat(12));
    world.env.insert("BROWSER_CONTROL_DATA_DIR".into(), data.to_str().unwrap().into());
    let racers: Vec<_> = (0..8).map(|_| world.spawn(&["call", "list"])).collect();
    for racer in racers {
        assert_eq!(Outcome::from(racer.wait_with_output().unwrap()).ok(), "[]");
    }

    // One that was killed leaves a socket and a lock. Its client starts the next.
    let mcp = world.mcp(&[]);
    mcp.ok("list", json!({}));
    let first = world.daemon_pid().unwrap();
    signal(first, "KILL");
    until("the client is back", || world.run(&["status", "--json"]).output.windows(4).any(|word| word == b"mcp:"));
    let second = world.daemon_pid().unwrap();
    assert_ne!(first, second);

    // A newer build takes over.
    let newer = world.home.join("newer");
    assert!(world.program("cp").arg(binary()).arg(&newer).status().unwrap().success());
    fs::File::open(&newer).unwrap().set_modified(std::time::SystemTime::now() + PATIENCE).unwrap();
    Outcome::from(world.program(&newer).args(["call", "list"]).output().unwrap()).ok();
    until("the older daemon exits", || !is_alive(second));
    assert_eq!(mcp.ok("list", json!({})), "[]");

    // After `stop --all` the client starts none until it is called, and with no client the daemon leaves.
    let third = world.daemon_pid().unwrap();
    world.ok(&["stop", "--all"]);
    until("the daemon exits", || !is_alive(third));
    assert_eq!(world.daemon_pid(), None);
    mcp.ok("list", json!({}));
    let fourth = world.daemon_pid().unwrap();
    drop(mcp);
    until("the idle daemon exits", || !is_alive(fourth));
}

#[test]
fn a_daemon_that_lost_its_socket_is_replaced() {
    let world = world();
    let mcp = world.mcp(&[]);
    mcp.ok("list", json!({}));
    let unreachable = world.daemon_pid().unwrap();
    assert_eq!(fs::metadata(world.data.join("run")).unwrap().permissions().mode() & 0o777, 0o700);
    fs::remove_file(world.data.join("run/daemon.sock")).unwrap();
    mcp.ok("list", json!({}));
    assert!(!is_alive(unreachable));
}

#[test]
fn what_is_not_offered_cannot_be_called() {
    let world = world();
    let [core, default, all] = ["core", "default", "all"].map(|set| world.mcp(&["--tools", set]));
    let offers = |mcp: &Mcp, tool: &str| mcp.tool_names().iter().any(|name| name == tool);
    assert!(offers(&core, "browser_click") && !offers(&core, "browser_cookies"));
    assert!(
        offers(&default, "list_targets")
            && offers(&default, "browser_storage_get")
            && !offers(&default, "browser_route")
    );
    assert!(offers(&all, "browser_route") && all.tool_names().iter().all(|name| !name.contains("shell_")));
    core.fails("PolicyDenied", "cookies", json!({})).has("--tools");
    core.fails("PolicyDenied", "batch", json!({"steps": [{"tool": "cookies", "arguments": {}}]}));
    all.fails("InvalidArgument", "shell_stop", json!({"all": true}));
    default.fails("InvalidArgument", "tab_list", json!({"bogus": 1})).has("bogus");
    default.fails("InvalidArgument", "list_targets", json!({"filter": "("})).has("filter");
}
