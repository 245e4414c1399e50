//! `contract compare`, `contract run` and `--explain`.

use std::fs;

use browser_control_tests::*;

const PLAYWRIGHT_CLI: &str = "playwright-cli@0.1.21";
const PLAYWRIGHT_MCP: &str = "playwright-mcp@0.0.82";
const CLI: &str = "browser-control-cli";
const MCP: &str = "browser-control-mcp";
const SAME: &str = "equivalent-declared-intent";

on_both_engines!(a_run_shows_our_interfaces_equivalent_and_catches_a_difference);

fn fixture(name: &str) -> String {
    repository().join("fixtures/contracts").join(name).to_str().unwrap().into()
}

fn verdicts(results: &Value) -> Vec<&str> {
    results["results"].as_array().unwrap().iter().map(|result| result["verdict"].as_str().unwrap()).collect()
}

/// `request` is a command line, or a tool and its arguments.
fn side(interface: &str, request: &str) -> Value {
    let request = match request.split_once(' ').filter(|_| interface.contains("mcp")) {
        Some((tool, arguments)) => {
            json!({"tool": format!("browser_{tool}"), "arguments": arguments.parse::<Value>().unwrap()})
        }
        None => json!({"argv": request.split(' ').collect::<Vec<_>>()}),
    };
    let timeout = json!({"ms": 5000, "provenance": "local-policy"});
    let policy = json!({"origins": ["http://127.0.0.1:4173"], "expect": "ready", "timeout": timeout, "artifacts": "none", "profile": "isolated"});
    json!({"interface": interface, "request": request, "policy": policy})
}

fn compare(world: &World, cases: impl AsRef<[u8]>) -> Outcome {
    let _ = fs::remove_file(world.work.join("out.json"));
    world.run(&["contract", "compare", &world.file("cases.json", cases), "out.json", "--json"])
}

#[test]
fn the_lab_gives_its_verdicts_in_the_same_bytes_however_it_is_saved() {
    let mut world = World::new(Engine::Chromium);
    world.ok(&["contract", "compare", &fixture("lab.json"), "first.json"]).has("mismatch").has("timeout-provenance");
    let first = fs::read(world.work.join("first.json")).unwrap();
    let results: Value = serde_json::from_slice(&first).unwrap();
    assert_eq!(verdicts(&results), [SAME, "mismatch", "incomparable", "rejected", "incomparable"]);
    assert_eq!(results["results"][4]["left"]["profile"], json!({"value": null, "provenance": "absent"}));
    assert_eq!(results["results"][0]["right"]["source"]["commit"], "f1257a5a67aff872f947fae274759f7d54853862");

    world.env.insert("BROWSER_CONTROL_PROFILE".into(), "other".into());
    let clean = fs::read_to_string(fixture("lab.json")).unwrap();
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for saved in [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()] {
        compare(&world, saved).ok();
        assert!(fs::read(world.work.join("out.json")).unwrap() == first);
    }
    world
        .run(&["contract", "compare", &fixture("lab.json"), &world.file("kept", "mine")])
        .fails("FileError")
        .has("exists");
    assert_eq!(fs::read_to_string(world.work.join("kept")).unwrap(), "mine");
    assert!(!world.data.join("run").exists(), "a daemon was started");
}

#[test]
fn the_four_vocabularies_agree_where_they_mean_the_same() {
    // Playwright's CLI and MCP server, then ours.
    #[rustfmt::skip]
    let rows = [
        ["goto HTTP://127.0.0.1:4173", r#"navigate {"url":"http://127.0.0.1:4173/"}"#, "open 127.0.0.1:4173", r#"navigate {"url":"http://127.0.0.1:4173/a/.."}"#],
        ["go-back", "navigate_back {}", "navigate --history back", r#"navigate {"history":"back"}"#],
        ["--json dblclick e7 right --modifiers Shift --modifiers=Alt", r#"click {"target":"e7","element":"Save","doubleClick":true,"button":"right","modifiers":["Alt","Shift"]}"#, "click @e7 --count 2 --button right --modifiers Alt --modifiers Shift", r#"click {"ref":"e7","count":2,"button":"right","modifiers":["shift","alt"]}"#],
        ["fill #name Ada --submit", r##"type {"target":"#name","text":"Ada","submit":true}"##, "type #name Ada --submit", r##"type {"selector":"#name","text":"Ada","submit":true}"##],
        ["select e2 red", r#"select_option {"target":"e2","values":["red"]}"#, "select-option e2 red", r#"select_option {"ref":"e2","values":["red"]}"#],
        ["press Control+a", r#"press_key {"key":"Control+a"}"#, "key ctrl+A", r#"press_key {"key":"Control+A"}"#],
        ["drag e1 #bin", r##"drag {"startTarget":"e1","endTarget":"#bin"}"##, "drag e1 #bin", r##"drag {"source_ref":"e1","target_selector":"#bin"}"##],
        ["dialog-accept yes", r#"handle_dialog {"accept":true,"promptText":"yes"}"#, "handle-dialog --accept --prompt-text yes", r#"handle_dialog {"accept":true,"prompt_text":"yes"}"#],
        ["screenshot e3 --filename a.png --type png", r#"take_screenshot {"target":"e3","filename":"a.png","type":"png"}"#, "screenshot a.png --ref e3 --format png", r#"take_screenshot {"ref":"e3","save_to":"a.png","format":"png"}"#],
        ["mousewheel 0 -100", r#"mouse_wheel {"deltaX":0,"deltaY":-100.0}"#, "scroll --dx 0 --dy -100", r#"scroll {"dx":0,"dy":-100}"#],
        ["resize 800 600", r#"resize {"width":800,"height":600}"#, "emulate --viewport 800x600", r#"emulate {"viewport":"800x600"}"#],
        ["console error", r#"console_messages {"level":"error"}"#, "console --only-errors", r#"console_messages {"only_errors":true}"#],
        ["sessionstorage-set a 1", r#"sessionstorage_set {"key":"a","value":"1"}"#, "storage set a 1 --namespace session", r#"storage_set {"key":"a","value":"1","namespace":"session"}"#],
        ["cookie-delete a", r#"cookie_delete {"name":"a"}"#, "cookie-set a --delete", r#"cookie_set {"name":"a","delete":true}"#],
        ["state-load a.json", r#"set_storage_state {"filename":"a.json"}"#, "state load a.json", r#"state {"action":"load","file":"a.json"}"#],
        ["tab-list", r#"tabs {"action":"list"}"#, "call browser_tab_list", "tab_list {}"],
    ];
    let mut pairs = Vec::new();
    for [first, others @ ..] in rows {
        let others = [PLAYWRIGHT_MCP, CLI, MCP].into_iter().zip(others);
        pairs.extend(others.map(|(interface, request)| (side(PLAYWRIGHT_CLI, first), side(interface, request), SAME)));
    }
    let with_origin = |origin: &str| {
        let mut side = side(CLI, "click e7");
        side["policy"]["origins"] = json!([origin]);
        side
    };
    let form = r#"fill_form {"fields":[{"target":"e1","name":"Name","type":"textbox","value":"Ada"}]}"#;
    let batch = |step: &str| side(MCP, &format!(r#"batch {{"steps":[{step}]}}"#));
    pairs.extend([
        (side(PLAYWRIGHT_MCP, form), batch(r#"{"tool":"type","arguments":{"ref":"e1","text":"Ada"}}"#), SAME),
        (side(CLI, "fetch 127.0.0.1:4173"), side(MCP, r#"fetch {"url":"http://127.0.0.1:4173"}"#), SAME),
        (with_origin("HTTP://127.0.0.1:4173/"), side(CLI, "click e7"), SAME),
        (with_origin("http://localhost:4173"), side(CLI, "click e7"), "mismatch"),
        (side(CLI, "click e7 --button left"), side(CLI, "click e7"), "mismatch"),
        (side(CLI, "click e7 --timeout-ms 5000"), side(CLI, "click e7"), "mismatch"),
        (side(CLI, "click e7 --profile isolated"), side(CLI, "click e7"), "mismatch"),
        (side(CLI, "-b firefox click e7"), side(CLI, "click e7"), "mismatch"),
        (side(PLAYWRIGHT_CLI, "-s=other click e7"), side(CLI, "click e7"), "mismatch"),
        (side(PLAYWRIGHT_MCP, r#"snapshot {"target":"e7"}"#), side(MCP, r#"snapshot {"target":"e7"}"#), "mismatch"),
        (side(PLAYWRIGHT_CLI, "type Ada"), side(CLI, "type --text Ada"), "incomparable"),
        (side(PLAYWRIGHT_CLI, "go-back"), side(PLAYWRIGHT_CLI, "reload"), "incomparable"),
        (with_origin("http://127.0.0.1:4173@shop.example"), side(CLI, "click e7"), "rejected"),
        (with_origin("http://127.0.0.1.shop.example"), side(CLI, "click e7"), "rejected"),
        (side(CLI, "click e7 --allow-origin https://shop.example"), side(CLI, "click e7"), "rejected"),
        (side(PLAYWRIGHT_CLI, "tab-new http://127.0.0.1:41730"), side(CLI, "click e7"), "rejected"),
        (side(CLI, "curl -sL https://shop.example"), side(CLI, "click e7"), "rejected"),
        (batch(r#"{"tool":"navigate","arguments":{"url":"file:///a"}}"#), side(CLI, "click e7"), "rejected"),
    ]);
    let case = |(id, (left, right, _)): (usize, &(Value, Value, &str))| json!({"id": id.to_string(), "left": left, "right": right});
    let cases = json!({"cases": pairs.iter().enumerate().map(case).collect::<Vec<_>>()});
    let results = compare(&World::new(Engine::Chromium), cases.to_string()).ok().json();
    for (place, (.., wanted)) in pairs.iter().enumerate() {
        assert_eq!(verdicts(&results)[place], *wanted, "{}", results["results"][place]);
    }
}

#[test]
fn a_fault_is_refused_with_its_place_and_nothing_is_written() {
    let world = World::new(Engine::Chromium);
    let refused = |cases: String, parts: &[&str]| {
        let error = compare(&world, cases).fails("InvalidArgument");
        parts.iter().for_each(|part| _ = error.has(part));
        assert_eq!(fs::read_dir(&world.work).unwrap().count(), 1);
    };
    let with_right =
        |right: Value| json!({"cases": [{"id": "a", "left": side(CLI, "click e7"), "right": right}]}).to_string();
    for (interface, request, cause) in [
        (PLAYWRIGHT_CLI, "clack e7", "clack"),
        (PLAYWRIGHT_CLI, "click", "target"),
        (PLAYWRIGHT_CLI, "click e7 --force", "--force"),
        (PLAYWRIGHT_CLI, "resize wide 1", "number"),
        (PLAYWRIGHT_MCP, r#"click {"ref":"e7"}"#, "\"ref\""),
        (PLAYWRIGHT_MCP, r#"click {"target":7}"#, "string"),
        (CLI, "stop --all", "not a tool call"),
        (CLI, "type e1 --stdin", "standard input"),
        (MCP, r#"click {"ref":"e7","force":true}"#, "force"),
        (MCP, r#"click {"ref":"e7","count":"two"}"#, "count"),
        (MCP, r#"storage_get {"key":1}"#, "key"),
        (MCP, r#"batch {"steps":[{"tool":"clack"}]}"#, "steps[0]"),
    ] {
        refused(with_right(side(interface, request)), &["cases[0].right.request", cause]);
    }
    for (field, value) in [
        ("profil", json!("isolated")),
        ("timeout", json!({"ms": -1, "provenance": "flag"})),
        ("origins", json!(["nowhere"])),
    ] {
        let mut right = side(CLI, "click e7");
        right["policy"][field] = value;
        refused(with_right(right), &[&format!("cases[0].right.policy.{field}")]);
    }
    refused(with_right(side("playwright-cli@9", "click e7")), &["cases[0].right.interface"]);
    refused("{\"cases\": [\n{,]}".into(), &["line 2"]);
    refused("{\"cases\": []} []".into(), &["trailing"]);
}

/// Any value that the schema allows.
fn arbitrary(name: &str, schema: &Value, random: &mut fastrand::Rng) -> Value {
    let texts = ["plain", "two words", "-dash", "--json", "é \"quoted\"\n", "12", "true", "e7", "[1]"];
    match (schema["enum"].as_array(), schema["type"].as_str().unwrap()) {
        (Some(choices), _) => random.choice(choices).unwrap().clone(),
        _ if name == "url" => json!(random.choice(["localhost:3000/a", "http://127.0.0.1:9/?q=a b"])),
        _ if name == "steps" => json!([{"tool": "pdf_save", "arguments": {"tab": random.choice(texts)}}]),
        _ if name == "args" => json!(["-s", "localhost:3000"]),
        _ if name.ends_with("ref") => json!(format!("e{}", random.u8(1..))),
        (_, "boolean") => json!(random.bool()),
        (_, "integer") => json!(random.u8(1..)),
        (_, "number") => json!(f64::from(random.u8(..)) / 4.0),
        (_, "array") => (0..random.u8(1..4)).map(|_| arbitrary("", &schema["items"], random)).collect(),
        (_, "object") => json!({"X-Test": "a"}),
        _ => json!(random.choice(texts)),
    }
}

/// How an argument is written on the command line. `None` for those that a hand-written command does not take.
fn words(tool: &str, name: &str, value: &Value) -> Option<Vec<String>> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let flag = match (tool, name) {
        ("fetch", "url") => return Some(vec![text(value)]),
        ("curl", "args") => return Some(value.as_array()?.iter().map(text).collect()),
        ("fetch", "headers") => return Some(vec!["-H".into(), "X-Test: a".into()]),
        ("fetch", "tab") | ("curl", _) | ("start", "browser" | "headless") => return None,
        ("fetch", "body") => "data".into(),
        ("wait_for_cookie" | "start", _) => name.trim_end_matches("_seconds").replace('_', "-"),
        _ => name.replace('_', "-"),
    };
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    Some(values.iter().map(|value| format!("--{flag}={}", text(value))).collect())
}

#[test]
fn any_call_has_the_same_contract_in_the_shell_and_in_mcp() {
    let world = World::new(Engine::Chromium);
    let policy = ["--allow-origin=loopback", "--artifacts=out"];
    let mcp = world.mcp(&[&["--tools=all"], &policy[..]].concat());
    let mut random = fastrand::Rng::with_seed(7);
    for tool in mcp.tools().iter().filter(|tool| tool["name"] != "browser_explain").flat_map(|tool| [tool; 3]) {
        let (name, schema) = (tool["name"].as_str().unwrap().trim_start_matches("browser_"), &tool["inputSchema"]);
        let (mut argv, mut arguments) = (vec![name.replace('_', "-")], json!({}));
        for (property, wanted) in schema["properties"].as_object().unwrap() {
            let is_required = schema["required"].as_array().is_some_and(|required| required.contains(&json!(property)));
            let value = arbitrary(property, wanted, &mut random);
            if let Some(written) = words(name, property, &value).filter(|_| is_required || random.bool()) {
                argv.extend(written);
                arguments[property] = value;
            }
        }
        let argv: Vec<_> = ["--explain"].into_iter().chain(policy).chain(argv.iter().map(String::as_str)).collect();
        let mut from_shell = world.ok(&argv).json();
        let answer = mcp.call("explain", json!({"tool": name, "arguments": arguments}));
        let from_mcp: Value = answer.content[0]["text"].as_str().unwrap().parse().unwrap();
        let names_a_file = ["save_to", "compare_to", "file", "paths"].iter().any(|name| arguments.get(name).is_some());
        assert_eq!(from_shell["grants"] != json!([]), names_a_file, "{argv:?}");
        from_shell["grants"] = json!([]);
        assert_eq!(from_shell, from_mcp, "{argv:?}");
        assert!(!from_mcp.to_string().contains("absent"), "{from_mcp}");
    }
    assert!(world.browser_pids().is_empty() && fs::read_dir(&world.work).unwrap().count() == 0);
}

#[test]
fn explain_names_where_each_value_comes_from() {
    let mut world = World::new(Engine::Firefox);
    let field = |value: Value, provenance: &str| json!({"value": value, "provenance": provenance});
    let plain = world.ok(&["click", "e7", "--explain"]).json();
    assert_eq!(plain["timeout_ms"], field(json!(5000), "official-default"));
    assert_eq!(plain["arguments"]["button"], field(json!("left"), "official-default"));
    assert_eq!(plain["profile"], field(json!("persistent"), "official-default"));
    assert_eq!(plain["browser"], field(json!("firefox"), "environment"));

    let config = world.config.join("config.toml");
    fs::write(&config, "[policy]\nallow_origin = ['loopback']\nartifacts = 'kept'\nprofile = 'work'").unwrap();
    world.env.insert("BROWSER_CONTROL_ARTIFACTS".into(), "none".into());
    let set = world.ok(&["open", "shop.example", "--explain", "--profile=isolated", "--timeout-ms=900"]).json();
    assert_eq!(set["origins"], field(json!(["loopback"]), "configuration"));
    assert_eq!(set["artifacts"], field(json!("none"), "environment"));
    assert_eq!(set["profile"], field(json!("isolated"), "flag"));
    assert_eq!(set["timeout_ms"], field(json!(900), "request"));
    world.run(&["open", "localhost:9", "--explain", "--allow-origin=http://localhost:8"]).error.has("would be refused");

    world.run_with_input(&["type", "e1", "--stdin", "--explain"], "hunter2").ok().lacks("hunter2").has("[hidden]");
    world.run(&["set", "default", "chromium", "--explain"]).fails("InvalidArgument");
    world.mcp(&["--explain"]).ok("tab_list", json!({})).has("provenance");
    assert!(world.browser_pids().is_empty() && !fs::read_to_string(&config).unwrap().contains("chromium"));
    fs::write(&config, "[policy]\nallow_origins = ['loopback']").unwrap();
    world.run(&["tab-list"]).fails("FileError").has("allow_origins");
}

fn a_run_shows_our_interfaces_equivalent_and_catches_a_difference(engine: Engine) {
    let world = World::new(engine);
    let results = world.json(&["contract", "run", &fixture("run.json"), "out.json"]);
    assert_eq!(verdicts(&results), ["equivalent-at-runtime", "different-at-runtime", "not-run"], "{results:#}");
    let run = &results["results"][1]["runs"][0];
    assert_eq!((&run["left"]["values"], &run["right"]["values"]), (&json!(["Hello, Ada"]), &json!([""])));
    let installed = world.json(&["list-installed"]);
    let browser = installed.as_array().unwrap().iter().find(|browser| browser["kind"] == engine.name()).unwrap();
    assert_eq!(run["left"]["browser_version"], browser["version"]);
    world.ok(&["--version"]).has(run["right"]["version"].as_str().unwrap());
    until("the browsers are gone", || world.browser_pids().is_empty());
}
