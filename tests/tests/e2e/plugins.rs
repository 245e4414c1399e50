//! Third-party plugins: loading them live, granting them, swapping arms, and containing them.

use std::fs;
use std::os::unix::fs::symlink;

use browser_control_tests::*;

const EVERYTHING: &str = "script,input,capture,files,protocol";
const FORM: &str = "<title>Form</title><script>console.log('from the page')</script><p>Some text</p>\
    <input aria-label=Name><input type=password aria-label=Password><button onclick='this.textContent=`Sent`'>Send</button>";

on_both_engines!(a_misbehaving_plugin_harms_only_its_own_call, the_first_interface_still_works_and_grants_bound_it);

fn bytes_of(package: &str) -> Vec<u8> {
    fs::read(guest(package)).unwrap()
}

fn patched(mut bytes: Vec<u8>, from: &str, to: &str) -> Vec<u8> {
    let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(from.as_bytes())).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| bytes[at..at + from.len()].copy_from_slice(to.as_bytes()));
    bytes
}

fn a_misbehaving_plugin_harms_only_its_own_call(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let file = world.file("plugins/misfit.wasm", bytes_of("misfit"));
    let (mcp, other) = (world.mcp(&["--plugin-dir", "plugins"]), world.mcp(&[]));
    mcp.open(&site.page(FORM));
    other.open(&site.page("<title>Other</title>"));
    assert!(!other.tool_names().contains(&"browser_misbehave".into()), "a --plugin-dir is its session's alone");

    for (how, cause) in [
        ("hog", "more than its 256 MiB of memory"),
        ("panic", "the wheel fell off"),
        ("recurse", "overflowed its stack"),
        ("flood", "more than 8 MiB of output"),
        ("deluge", "more than 64 MiB of output"),
        ("rant", "failed: xxx"),
    ] {
        let error = mcp.fails("PluginFailed", "misbehave", json!({"how": how}));
        assert!(error.has("plugin misfit ").has(cause).len() < 2100);
    }
    // More busy guests than the daemon has workers on a small machine.
    let stalls = [false, false, false, true].map(|asleep| mcp.begin("stall", json!({"asleep": asleep})));
    assert_eq!(other.eval("document.title"), "Other");
    for stall in stalls {
        stall.outcome().fails("PluginFailed").has("plugin misfit did not finish");
    }
    mcp.fails("InvalidArgument", "misbehave", json!({"how": 1})).has("how: ");
    assert_eq!(mcp.ok("misbehave", json!({"how": "look around"})), "0 variables, files: false");

    mcp.ok("type", json!({"selector": "label=Password", "text": "hunter2"}));
    mcp.ok("misbehave", json!({"how": "read"})).has("Some text").lacks("hunter2");

    // Its `click` and `status` take nothing over, and neither does a later file with the same tools.
    mcp.ok("click", json!({"selector": "button"})).has("Sent");
    world.ok(&["status", "--plugin-dir", "plugins"]).has("daemon");
    world.file("plugins/a-later-copy.wasm", patched(fs::read(file).unwrap(), "wheel", "other"));
    mcp.fails("PluginFailed", "misbehave", json!({"how": "panic"})).has("plugin misfit").has("wheel");
    assert_eq!(mcp.tool_names().iter().filter(|name| *name == "browser_misbehave").count(), 1);
    world
        .ok(&["plugin", "list", "--plugin-dir", "plugins"])
        .has("plugin misfit has its tool click left out")
        .has("plugin misfit has its tool status left out")
        .has("plugin a-later-copy has its tool misbehave left out, because plugin misfit already has that name");
}

/// `stand-in` is built against a kept copy of the interface.
fn the_first_interface_still_works_and_grants_bound_it(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let built = world.file("stand-in.wasm", bytes_of("stand-in"));
    let (mcp, url) = (world.mcp(&["--tools", "all"]), site.page(FORM));
    let page = mcp.open(&url);
    let probe = |import: &str, with: &str| mcp.call("probe", json!({"import": import, "with": with}));
    assert!(mcp.tool_names().iter().all(|name| !name.contains("plugin") && !name.contains("grant")));

    world.ok(&["plugin", "install", &built]).has("has not been granted");
    probe("place", "").fails("PolicyDenied").has("plugin stand-in needs script,input,capture,files,protocol");
    world.ok(&["plugin", "install", &built, "--grant", "script,input"]);
    probe("place", "").fails("PolicyDenied");
    world.run(&["plugin", "use", "snapshot-source", "stand-in"]).fails("PolicyDenied");
    let (method, answer) = match engine {
        Engine::Chromium => ("Page.getLayoutMetrics", "cssLayoutViewport"),
        Engine::Firefox => ("browsingContext.locateNodes", "body"),
    };
    world.ok(&[
        "plugin",
        "install",
        &built,
        "--grant",
        EVERYTHING,
        "--method",
        method,
        "--method",
        "Target.getTargets",
    ]);

    probe("place", "").ok().has(&url);
    probe("reference", "button").ok().has(&format!("({}, ", &page.ref_of("Send")[1..]));
    probe("reference", "#absent").fails("NotFound");
    probe("document-in", "button").fails("NodeGone");
    probe("on-screen", "button").ok().has("[true]");
    for (import, with) in [("click", "label=Name"), ("type-keys", "abc"), ("press", "Backspace")] {
        probe(import, with).ok();
    }
    assert_eq!(mcp.eval("document.querySelector('input').value"), "ab");
    match engine {
        Engine::Chromium => drop(probe("insert-text", "!").ok()),
        Engine::Firefox => drop(probe("insert-text", "!").fails("EngineUnsupported")),
    }
    probe("send", method).ok().has(answer);
    probe("send", "Runtime.evaluate").fails("PolicyDenied").has("has not been granted the method Runtime.evaluate");
    probe("send", "Target.getTargets").fails("PolicyDenied").has("reaches past the tab");
    mcp.ok("tab_list", json!({})).has(&probe("frame-id", "").ok());
    probe("adopt", "").ok().has("[]");
    probe("screenshot", "").ok().has("PNG");
    probe("console", "").ok().has("from the page");
    probe("requests", "").ok().has(&url).has("status: 200");

    let own = world.data.join("plugin-files/stand-in");
    assert_eq!(fs::read(&*probe("write", "notes/a.txt").ok()).unwrap(), b"written");
    probe("write", "top.txt").ok().has(own.to_str().unwrap());
    probe("read", "notes/a.txt").ok().has("written");
    probe("remove", "top.txt").ok();
    assert_eq!(probe("entries", ".").ok(), r#"["notes"]"#);
    let outside = world.file("private.txt", "private");
    symlink(&outside, own.join("link")).unwrap();
    symlink("..", own.join("up")).unwrap();
    for path in ["../stolen", "notes/../../stolen", "link", "up/stolen", &outside] {
        probe("read", path).fails("PolicyDenied").has("plugin stand-in cannot reach");
        probe("write", path).fails("PolicyDenied");
    }
    assert_eq!(fs::read(&outside).unwrap(), b"private");
    let writing = json!({"import": "write", "with": "unwanted.txt"});
    world.mcp(&["--tools=all", "--artifacts=none"]).fails("PolicyDenied", "probe", writing).has("--artifacts none");
    assert!(!own.join("unwanted.txt").exists());

    // A call in flight finishes on its own code, and a grant does not pass to the next version.
    let held = mcp.begin("probe", json!({"import": "hold"}));
    until("the call is running", || own.join("holding").exists());
    let installed = world.config.join("plugins/stand-in.wasm");
    fs::write(&installed, patched(bytes_of("stand-in"), "first edition", "other edition")).unwrap();
    probe("edition", "").fails("PolicyDenied").has("since the file changed");
    world.ok(&["plugin", "install", installed.to_str().unwrap(), "--grant", EVERYTHING]);
    assert_eq!(probe("edition", "").ok(), "other edition");
    fs::write(own.join("released"), "").unwrap();
    assert_eq!(held.outcome().ok(), "first edition");
}

#[test]
fn each_slot_is_replaced_on_firefox_alone() {
    let (world, site) = (World::new(Engine::Firefox), Site::new());
    let (firefox, chromium, url) = (world.mcp(&[]), world.mcp(&["-b", "chromium"]), site.page(FORM));
    let opening = [&firefox, &chromium].map(|mcp| mcp.begin("navigate", json!({"url": url})));
    opening.into_iter().for_each(|pending| drop(pending.outcome().ok()));
    world.ok(&["plugin", "install", guest("stand-in").to_str().unwrap(), "--grant", EVERYTHING]);

    let snapshot = |mcp: &Mcp| mcp.call("snapshot", json!({}));
    let console = |mcp: &Mcp| mcp.call("console_messages", json!({}));
    let text = |mcp: &Mcp| mcp.call("get_page_text", json!({}));
    let typed = |mcp: &Mcp| {
        let typing = mcp.call("type", json!({"selector": "label=Name", "text": "ada"}));
        if typing.status == 0 {
            mcp.call("eval", json!({"expression": "document.querySelector('input').value"}))
        } else {
            typing
        }
    };
    type Look<'a> = &'a dyn Fn(&Mcp) -> Outcome;
    let slots: [(&str, Look, &str, &str); 5] = [
        ("snapshot-source", &snapshot, "Some text", "stand-in source: Err("),
        ("snapshot-renderer", &snapshot, "Some text", "stand-in renderer: Form"),
        ("console-formatter", &console, "from the page", "stand-in formatter"),
        ("text-input", &typed, "ada", "ADA"),
        ("get_page_text", &text, "Some text", "stand-in tool"),
    ];
    for (slot, look, built_in, replaced) in slots {
        let choose = |name| world.ok(&["plugin", "use", slot, name, "--engine", "firefox"]);
        look(&firefox).ok().has(built_in).lacks(replaced);
        choose("stand-in");
        look(&firefox).ok().has(replaced).lacks(built_in);
        look(&chromium).ok().has(built_in).lacks(replaced);
        choose("none");
        look(&firefox).fails("PluginFailed").has(&format!("plugin use {slot} default"));
        look(&chromium).ok().has(built_in);
        choose("default");
        look(&firefox).ok().has(built_in);
    }

    world.run(&["plugin", "use", "text-input", "input-cdp", "--engine", "firefox"]).fails("EngineUnsupported");
    world.run(&["plugin", "use", "text-input", "compact"]).fails("PluginFailed").has("does not export text-input");
    world.run(&["plugin", "use", "renderer", "compact"]).fails("InvalidArgument").has("snapshot-renderer");
    world.ok(&["plugin", "use", "snapshot-renderer", "stand_in", "--engine", "firefox"]);
    world.ok(&["plugin", "list"]).capture(r"snapshot-renderer +compact +stand-in");
    world.ok(&["plugin", "remove", "stand-in"]);
    snapshot(&firefox).ok().has("Some text");
    Text(fs::read_to_string(world.config.join("config.toml")).unwrap()).lacks("stand-in");
}

#[test]
fn files_come_and_go_while_a_client_is_connected() {
    let world = World::new(Engine::Chromium);
    // This test damages its cache, so it does not share one.
    let cache = world.own_plugin_cache();
    let (mcp, folder, audit) = (world.mcp(&[]), world.config.join("plugins"), bytes_of("a11y-audit"));
    let offers = |name: &str| mcp.tool_names().contains(&format!("browser_{name}"));
    let announced = |change: &dyn Fn()| {
        let count = || mcp.notifications("notifications/tools/list_changed").len();
        let before = count();
        change();
        until("the client is told", || count() > before);
    };
    assert!(offers("get_page_text") && !offers("vitals"));
    let inspected = world.json(&["plugin", "inspect", &world.file("audit.wasm", &audit)]);
    assert_eq!((&inspected["tools"], &inspected["capabilities"]), (&json!(["a11y_audit"]), &json!([])));
    assert_eq!(world.json(&["plugin", "inspect", "console-cdp"])["engines"], json!(["chromium"]));
    assert!(!cache.exists(), "neither listing the built-ins nor inspecting compiles anything");

    let file = folder.join("audit.wasm");
    announced(&|| fs::create_dir(&folder).and_then(|()| fs::write(&file, &audit)).unwrap());
    assert!(offers("a11y_audit"));
    world.ok(&["a11y-audit", "--help"]).has("How many findings");
    fs::write(&file, &audit[..audit.len() / 2]).unwrap();
    assert!(offers("a11y_audit"), "a half-written replacement leaves the old version");
    announced(&|| fs::write(&file, patched(audit.clone(), "a11y_audit", "a11y_check")).unwrap());
    assert!(offers("a11y_check") && !offers("a11y_audit"));

    for entry in fs::read_dir(&cache).unwrap().flatten() {
        let mut bytes = fs::read(entry.path()).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 0xff;
        fs::write(entry.path(), bytes).unwrap();
    }
    let mut listing = world.command(&["plugin", "list"]);
    let listing = listing.env("BROWSER_CONTROL_LOG", "warn").output().unwrap();
    Outcome::from(listing.clone()).ok().has("a11y_check").lacks("problem");
    Text(String::from_utf8(listing.stderr).unwrap()).has(".cwasm is damaged").has(".json is damaged");

    for (name, bytes, cause) in [
        ("empty", Vec::new(), "is not a WebAssembly component"),
        ("cut", audit[..audit.len() / 2].to_vec(), "is damaged or incomplete"),
        ("newer", patched(audit.clone(), "@0.1.0", "@0.2.0"), "was built for interface version 0.2.0"),
        ("compact", audit.clone(), "has a built-in name"),
    ] {
        let (file, message) = (world.file(&format!("{name}.wasm"), bytes), format!("plugin {name} {cause}"));
        world.run(&["plugin", "install", &file]).fails("PluginFailed").has(&message);
        fs::copy(&file, folder.join(format!("{name}.wasm"))).unwrap();
        world.ok(&["plugin", "list"]).has(&message);
        mcp.fails("InvalidArgument", "its_tool", json!({})).has(&message);
        world.run(&["its-tool"]).fails("InvalidArgument").has(&message);
        assert!(offers("a11y_check"));
        world.ok(&["plugin", "remove", name]);
    }
    announced(&|| fs::remove_dir_all(&folder).unwrap());
    assert!(!offers("a11y_check"));
    announced(&|| drop(world.ok(&["plugin", "install", "audit.wasm"])));
}
