//! Recording a session, replaying it in both browsers and under Playwright, and comparing browsers.

use std::fs;
use std::os::unix::fs::symlink;

use browser_control_tests::*;

const PASSWORD: &str = "pa55 \"word\"";
const NAME: &str = "Ada `${x}` \"L\"\\";

/// An order that takes a login, a frame, a dialog, an upload and a popup. The server hears each part of it.
fn shop(site: &Site) -> String {
    site.route("/note", |_| Response::text("ok"));
    let note = "<script>const note = (body) => fetch('/note', { method: 'POST', body })</script>";
    site.page_at("/card", &format!("{note}<button onclick='note(`paid`)'>Pay</button>"));
    site.page_at(
        "/terms",
        &format!("{note}<button onclick='note(`agreed`).then(() => this.after(`Thanks`))'>Agree</button>"),
    );
    site.page_at(
        "/order",
        &format!(
            "{note}<title>Order</title><h1>Welcome</h1><iframe id=card src={}></iframe>
             <label>Size <select onchange='note(this.value)'><option>Small<option value=l>Large</select></label>
             <label><input type=checkbox onchange='note(`gift ` + this.checked)'> Gift</label>
             <input type=file aria-label=Logo onchange='note(this.files[0].name)'>
             <p><button onclick='note(`first`)'>Add</button><button onclick='note(`second`)'>Add</button></p>
             <button data-testid=name onclick='note(prompt(`Name?`))'>Rename</button><a href=/terms target=_blank>Terms</a>",
            site.other_url("/card")
        ),
    );
    site.page(&format!(
        "{note}<title>Login</title><form onsubmit='note(user.value + pass.value).then(() => location = `/order`); return false'>
         <label>User <input id=user></label><label>Password <input id=pass type=password></label><button>Sign in</button></form>"
    ))
}

#[test]
fn a_recording_runs_in_both_browsers_and_under_playwright() {
    let (mut world, site) = (World::new(Engine::Chromium), Site::new());
    let notes =
        || site.requests_to("/note").into_iter().map(|note| String::from_utf8(note.body).unwrap()).collect::<Vec<_>>();
    let mut expected = ["paid", "l", "gift true", "logo.txt", "second", "Box", "agreed", &format!("{NAME}{PASSWORD}")]
        .map(String::from);
    expected.sort();
    let mut heard = 0;
    let mut check_notes = |who: &str| {
        let mut new = notes().split_off(heard);
        heard += new.len();
        new.sort();
        assert_eq!(new, expected, "{who}");
    };
    world.file("logo.txt", "logo");

    let mcp = world.mcp(&["--tools", "all"]);
    let login = mcp.open(&shop(&site));
    mcp.fails("InvalidArgument", "record", json!({"action": "stop"}));
    mcp.ok("record", json!({"action": "start"}));
    let typing = [("User", NAME), ("Password", PASSWORD)]
        .map(|(field, text)| json!({"tool": "type", "arguments": {"ref": login.ref_of(field), "text": text}}));
    mcp.ok("batch", json!({"steps": typing}));
    mcp.fails("NotFound", "click", json!({"selector": "#absent", "timeout_ms": 0}));
    mcp.ok("press_key", json!({"key": "return", "expect": "url=/order$"}));
    mcp.ok("wait_for", json!({"text": "Welcome", "load_state": "load"}));
    let order = mcp.ok("snapshot", json!({}));
    mcp.ok("click", json!({"ref": order.ref_of("button \"Pay\"")}));
    mcp.ok("select_option", json!({"ref": order.ref_of("combobox"), "values": ["Large"]}));
    mcp.ok("click", json!({"selector": "label=gift", "checked": true}));
    mcp.ok("file_upload", json!({"ref": order.ref_of("Logo"), "paths": ["logo.txt"]}));
    mcp.ok("click", json!({"ref": Text(order.rsplit("\"Add\"").next().unwrap().into()).ref_of("")}));
    mcp.ok("click", json!({"ref": order.ref_of("Rename")}));
    mcp.ok("handle_dialog", json!({"accept": true, "prompt_text": "Box"}));
    mcp.ok("eval", json!({"expression": format!("{} && 1", json!(PASSWORD))}));
    mcp.ok("click", json!({"ref": order.ref_of("Terms")}));
    until("the popup is there", || mcp.ok("tab_list", json!({})).contains("/terms"));
    mcp.ok("click", json!({"selector": "text=Agree", "target": "/terms", "expect": "text=Thanks"}));
    let saved = mcp.ok("record", json!({"action": "stop", "save_to": "order.json"}));
    saved.has("saved 14 steps").has("set BROWSER_CONTROL_SECRET_1").has("not recorded: eval after step 12");
    check_notes("the recorded session");
    let script = Text(fs::read_to_string(world.work.join("order.json")).unwrap());
    script
        .lacks("pa55")
        .lacks("\"ref\"")
        .lacks("#absent")
        .has(r#"testid=\"name\""#)
        .has(r#"role=button[name=\"Pay\"]"#);

    world.run(&["replay", "order.json"]).fails("InvalidArgument").has("set BROWSER_CONTROL_SECRET_1");
    world.env.insert("BROWSER_CONTROL_SECRET_1".into(), PASSWORD.into());
    world.file("order.json", format!("\u{feff}{}", script.replace('\n', "\r\n")));
    for engine in ["chromium", "firefox"] {
        world.ok(&["replay", "order.json", "-b", engine]).has("replayed 14 steps").lacks("pa55");
        check_notes(engine);
    }

    world.ok(&["replay", "order.json", "--export", "order.spec.mjs"]);
    let launch = json!({"use": {"launchOptions": {"executablePath": world.browser_executable()}}, "timeout": 120_000, "expect": {"timeout": 60_000}});
    world.file("playwright.config.mjs", format!("export default {launch}"));
    symlink(repository().join("node_modules"), world.work.join("node_modules")).unwrap();
    succeed(world.program(world.work.join("node_modules/.bin/playwright")).arg("test")).has("1 passed");
    check_notes("Playwright");
}

#[test]
fn a_comparison_stops_at_the_first_difference() {
    let (world, site) = (World::new(Engine::Chromium), Site::new());
    let url = site.page(
        "<title>Prices</title><h1>Prices</h1><button onclick='out.textContent = `10 €`'>Net</button>
         <button onclick='out.textContent = window.chrome ? `12 €` : `<img src=x>`'>Gross</button><p id=out></p>",
    );
    let script = |steps: &[Value]| world.file("script.json", json!({"version": 1, "steps": steps}).to_string());
    let open = json!({"tool": "navigate", "arguments": {"url": url}});

    // From the shell, and with no browser yet.
    world.ok(&["record", "start"]);
    world.ok(&["open", &url]);
    for name in ["Net", "Gross", "Net"] {
        world.ok(&["click", &format!("text={name}")]);
    }
    world.ok(&["record", "stop", "prices.json"]).has("saved 4 steps");
    let (file, browsers) = ("prices.json", world.browser_pids());
    let compared = world.run(&["replay", file, "--engines", "chromium,firefox", "--report", "report.html"]);
    assert_eq!(compared.status, 1, "{}", compared.error);
    let printed = Text(String::from_utf8(compared.output).unwrap());
    printed.has("chromium and firefox differ after step 3").capture("\n-.*12 €\n\\+.*<img src=x>");
    let report = Text(fs::read_to_string(world.work.join("report.html")).unwrap());
    report.has("&lt;img src=x&gt;").lacks("<img src=x>");
    assert_eq!((report.matches("<b>same</b>").count(), report.matches("src=\"data:image/jpeg").count()), (2, 6));
    assert_eq!(world.browser_pids(), browsers);

    // A recording is checked whole before it runs, and what it names was not typed by the user.
    let outside = world.home.join("private.txt");
    fs::write(&outside, "private").unwrap();
    for (step, kind, cause) in [
        (json!({"tool": "cookies"}), "InvalidArgument", "step 1 calls \"cookies\""),
        (json!({"tool": "type", "secret": "HOME"}), "InvalidArgument", "BROWSER_CONTROL_SECRET_"),
        (json!({"tool": "click", "tab": 2}), "InvalidArgument", "step 1 is in tab 2"),
        (json!({"tool": "file_upload", "arguments": {"paths": [outside]}}), "PolicyDenied", "step 1 of 1"),
    ] {
        world.run(&["replay", &script(&[step])]).fails(kind).has(cause);
    }
    world.run(&["replay", &world.file("newer.json", r#"{"version": 2}"#)]).fails("InvalidArgument").has("newer");
    world.run(&["replay", &script(&[open]), "--export", "script.json"]).fails("InvalidArgument").has("overwrite");
}
