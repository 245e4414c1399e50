//! One page gives one console log, whichever formatter reads it.

use browser_control_tests::*;

on_both_engines!(values_and_errors_read_the_same);

/// A line of script, then the level and the text that it logs.
const CASES: &[(&str, &str, &str)] = &[
    (
        "console.log('a', 1.5, -0, NaN, 1e21, 10n, null, undefined, true)",
        "log",
        "a 1.5 -0 NaN 1e+21 10n null undefined true",
    ),
    (
        "console.info({a: 1, b: 'x', c: [1, 2], d: {e: 1}, f() {}, g: 2})",
        "info",
        r#"{a: 1, b: "x", c: Array(2), d: {…}, f: [function], …}"#,
    ),
    ("console.debug([1, 'a', , null], [], {})", "debug", r#"[1, "a", undefined, null] [] {}"#),
    (
        "console.warn(new Map([['k', {a: 1}], [2, 'v']]), new Set([1, [2]]))",
        "warn",
        r#"Map(2) {"k" => {…}, 2 => "v"} Set(2) {1, Array(1)}"#,
    ),
    (
        "console.error('failed:', new TypeError('bad {x}'), {a: 1}, 'end')",
        "error",
        "failed: TypeError: bad {x} {a: 1} end",
    ),
    (
        "console.error(new Error('one 1'), 1, new RangeError('two'), new Error('three'))",
        "error",
        "Error: one 1 1 RangeError: two Error: three",
    ),
    (
        "console.log({e: new Error('in'), r: /a/g, s: Symbol(), d: new Date(0)})",
        "log",
        "{e: [error], r: /a/g, s: [symbol], d: [date]}",
    ),
    ("{ const loop = {n: 1}; loop.self = loop; console.log(loop) }", "log", "{n: 1, self: {…}}"),
    ("{ let deep = {}; for (let i = 0; i < 100; i++) deep = {deep}; console.log(deep) }", "log", "{deep: {…}}"),
    (
        "console.log(document.body, document, Promise.resolve(), () => {})",
        "log",
        "<body#top.a.b> <#document> [promise] [function]",
    ),
    (
        "console.log('%s has %d, %.1f %o %cstyled 100%%', 'Ada', 3.7, 1.25001, [1], 'color: red', 'rest')",
        "log",
        "Ada has 3, 1.3 [1] styled 100% rest",
    ),
    ("console.log('50%% %s')", "log", "50%% %s"),
    ("console.log('half \\ud83d pair')", "log", "half \u{fffd} pair"),
    ("console.assert(false, 'sum', 3)", "error", "Assertion failed: sum 3"),
    ("console.count()", "log", "default: 1"),
    ("console.group('Section'); console.groupEnd(); console.clear()", "log", "Section"),
    ("throw 'plain'", "error", "Uncaught plain"),
];

fn values_and_errors_read_the_same(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let mcp = world.mcp(&[]);
    let log = |page: &str, count: usize| {
        let url = site.page(page);
        mcp.ok("console_messages", json!({"clear": true}));
        mcp.open(&url);
        let entries = || {
            let listed = mcp.ok("console_messages", json!({"format": "json"})).json();
            let is_own = |entry: &&Value| entry["source"] != "network" && !entry.to_string().contains("favicon");
            Some(listed["entries"].as_array()?.iter().filter(is_own).cloned().collect::<Vec<_>>())
                .filter(|own| own.len() >= count)
        };
        (eventually("all is logged", entries), url)
    };

    let script: String = CASES.iter().map(|(code, ..)| format!("{code};\n")).collect();
    let (entries, url) = log(&format!("<body id=top class='a b'><script>\n{script}</script>"), CASES.len());
    let first_line = entries[0]["line"].as_u64().unwrap();
    for ((line, (code, level, text)), entry) in (first_line..).zip(CASES).zip(&entries) {
        let facts = ["level", "text", "url", "line"].map(|key| entry[key].clone());
        assert_eq!(facts, [json!(level), json!(text), json!(url), json!(line)], "{code}");
    }
    assert_eq!((&entries[0]["column"], &entries[3]["source"]), (&json!(9), &json!("console.warning")));

    let (entries, url) = log("<script>\nfunction inner() { throw new Error('two\\nlines') }\ninner()</script>", 1);
    let stack = format!("at inner ({url}:{first_line}:26)\n    at {url}:{}:1", first_line + 1);
    assert_eq!(entries[0]["text"], format!("Uncaught Error: two\nlines\n    {stack}"));
    let (entries, _) = log("<script>Promise.reject(new RangeError('late'))</script>", 1);
    assert_eq!(
        (&entries[0]["text"], &entries[0]["source"]),
        (&json!("Uncaught RangeError: late"), &json!("exception"))
    );

    let policy = r#"<meta http-equiv=Content-Security-Policy content="img-src 'none'; script-src 'self'">"#;
    let (entries, _) = log(&format!("{policy}<script>1</script><img src=/x.png>"), 2);
    for text in [
        r#"Content Security Policy "script-src 'self'" blocked inline code"#.to_owned(),
        format!(r#"Content Security Policy "img-src 'none'" blocked {}"#, site.url("/x.png")),
    ] {
        assert!(
            entries.iter().any(|entry| entry["text"] == text && entry["source"] == "security"),
            "{text}: {entries:#?}"
        );
    }
}
