//! A browser with a window, beside a person. Xvfb is the screen, and xdotool the person.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use browser_control_tests::*;

on_both_engines!(a_person_keeps_their_focus_tabs_dialogs_and_downloads);

/// A screen with a window manager and one window of the person's own.
struct Desktop(Vec<Child>);

impl Desktop {
    fn new(world: &mut World) -> Self {
        let mut server = world.program("Xvfb");
        server.args(["-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp"]).stderr(Stdio::null());
        let mut desktop = Self(vec![server.spawn().unwrap()]);
        let number = BufReader::new(desktop.0[0].stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        world.env.insert("DISPLAY".into(), format!(":{number}"));
        let start = |program| world.program(program).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        desktop.0.push(start("openbox"));
        until("the window manager runs", || xdotool(world, &["get_num_desktops"]).status == 0);
        desktop.0.push(start("xedit"));
        turn_to_editor(world);
        desktop
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        for process in self.0.iter_mut().rev() {
            signal(process.id().into(), "TERM");
            process.wait().unwrap();
        }
    }
}

fn xdotool(world: &World, words: &[&str]) -> Outcome {
    world.program("xdotool").args(words).output().unwrap().into()
}

fn active_window(world: &World) -> String {
    String::from_utf8_lossy(&xdotool(world, &["getactivewindow", "getwindowname"]).output).trim().into()
}

fn turn_to_editor(world: &World) {
    until("the editor has the focus", || {
        xdotool(world, &["search", "--name", "xedit", "windowactivate"]);
        active_window(world) == "xedit"
    });
}

/// Clicks the middle of the active window.
fn click_middle(world: &World) {
    let geometry = xdotool(world, &["getactivewindow", "getwindowgeometry", "--shell"]).ok();
    let half = |side: &str| (geometry.capture(&format!(r"{side}=(\d+)")).parse::<u32>().unwrap() / 2).to_string();
    xdotool(
        world,
        &[
            "getactivewindow",
            "mousemove",
            "--window",
            "%1",
            &half("WIDTH"),
            &half("HEIGHT"),
            "click",
            "1",
            "sleep",
            "1",
        ],
    )
    .ok();
}

fn a_person_keeps_their_focus_tabs_dialogs_and_downloads(engine: Engine) {
    let (mut world, site) = (World::new(engine), Site::new());
    let _desktop = Desktop::new(&mut world);
    std::fs::create_dir(world.home.join("Downloads")).unwrap();
    let theirs = site.page(
        "<title>Theirs</title><body style=height:99vh onclick=\"onclick = null; fetch('/asked'); fetch('/answer?' + confirm('Sure?'))
         .then(() => location = '/_download?name=theirs.zip&body=theirs')\">",
    );
    let ours = site.page(
        "<title>Ours</title><input aria-label=Name><a href='/_download?name=ours.zip&body=ours'>Get</a>
         <button id=big style='display:block;width:95vw;height:85vh'>Big</button>",
    );
    let mcp = world.mcp(&[]);
    if engine == Engine::Firefox {
        // It cannot start without a window, and asks for the focus for its first.
        mcp.ok("start", json!({"wait_timeout_seconds": 100}));
        until("Firefox has its window", || active_window(&world).contains("Firefox"));
        turn_to_editor(&world);
    }
    mcp.open(&ours);
    mcp.ok("type", json!({"selector": "input", "text": "Ada", "press_sequentially": true})).has("typed into");
    assert_eq!(active_window(&world), "xedit");
    mcp.ok("click", json!({"selector": "a", "timeout_ms": 30_000}));
    until("our download is in the artifact folder", || {
        mcp.ok("downloads", json!({})).contains(world.data.to_str().unwrap())
    });
    // Chromium activates its window at a mouse press.
    assert!(engine == Engine::Chromium || active_window(&world) == "xedit");
    turn_to_editor(&world);

    mcp.ok("show", json!({}));
    until("our tab is in front", || active_window(&world).starts_with("Ours"));
    let picking = mcp.begin("select_element", json!({}));
    let picked = std::thread::spawn(|| picking.outcome());
    until("the person has picked", || {
        click_middle(&world);
        picked.is_finished()
    });
    picked.join().unwrap().ok().has("#big");

    xdotool(&world, &["key", "ctrl+t"]).ok();
    until("their tab is open", || !active_window(&world).starts_with("Ours"));
    // Keys that come before the address bar is ready are lost.
    until("their page has loaded", || {
        xdotool(
            &world,
            &[
                "key", "ctrl+l", "sleep", "0.3", "type", "--args", "1", &theirs, "sleep", "0.3", "key", "Return",
                "sleep", "1",
            ],
        )
        .ok();
        active_window(&world).starts_with("Theirs")
    });
    until("their page asks", || {
        click_middle(&world);
        !site.requests_to("/asked").is_empty()
    });
    mcp.ok("type", json!({"selector": "input", "text": "Grace"})).lacks("dialog");
    assert!(site.requests_to("/answer").is_empty());
    until("they have answered", || {
        xdotool(&world, &["key", "Return"]).ok();
        !site.requests_to("/answer").is_empty()
    });
    assert!(site.wait_for("/answer").query.contains_key("true"));
    until("their download is in their folder", || {
        std::fs::read(world.home.join("Downloads/theirs.zip")).is_ok_and(|file| file == b"theirs")
    });
    mcp.ok("downloads", json!({})).lacks("theirs");
    mcp.ok("network_requests", json!({})).lacks("/answer");
}
