//! Too much of everything gives a quick refusal or a marked cut, and the tab goes on working.

use browser_control_tests::*;

on_both_engines!(floods_of_data_are_cut_or_refused, huge_pages_and_many_tabs_stay_usable);

fn floods_of_data_are_cut_or_refused(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let mcp = world.mcp(&[]);
    let eval = |expression: &str| mcp.call("eval", json!({"expression": expression, "timeout_ms": 110_000}));
    mcp.open(&site.page("<title>Floods</title>"));

    eval("for (let i = 0; i < 100000; i++) console.log('line ' + i)").ok();
    let log = eventually("the last message is there", || {
        let log = mcp.ok("console_messages", json!({"format": "json", "limit": 1})).json();
        (log["entries"][0]["text"] == "line 99999").then_some(log)
    });
    assert_eq!((&log["buffered"], &log["evicted"]), (&json!(1000), &json!(99_000)));

    eval("'x'.repeat(1e8)").fails("TooLarge");
    eval("let deep = []; for (let i = 0; i < 10000; i++) deep = [deep]; deep").ok().has("[Too deep]");
    assert_eq!(eval("fetch('/_bytes?count=100000000').then(r => r.blob()).then(b => b.size)").ok(), "100000000");
    let id = mcp.ok("network_requests", json!({"url_pattern": "_bytes"})).capture(r"\br\d+\b");
    mcp.fails("TooLarge", "network_body", json!({"request_id": id}));
    mcp.fails("TooLarge", "fetch", json!({"url": "/_bytes?count=100000000"}));
}

fn huge_pages_and_many_tabs_stay_usable(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let mcp = world.mcp(&[]);
    let eval = |expression: &str| mcp.call("eval", json!({"expression": expression, "timeout_ms": 110_000}));
    let rows = format!("<div>{}</div>", "<p><b>a</b><i>b</i><u>c</u></p>".repeat(500)).repeat(100);
    let huge = site.page(&format!("<style>div {{ content-visibility: auto; height: 900px }}</style><button onclick='this.append(1)'>First</button>{rows}"));
    let page = mcp.ok("navigate", json!({"url": huge, "timeout_ms": 110_000}));
    assert!(page.len() < 13_000, "{}", page.len());
    mcp.ok("click", json!({"ref": page.ref_of("First"), "timeout_ms": 110_000})).has("First1");
    mcp.ok("snapshot", json!({"max_chars": 10_000_000})).has("[cut: only the first 100000 elements");

    // Laying out so many levels would overflow the browser's own stack, so they have no boxes.
    mcp.open(&site.page("<style>nav { display: contents }</style><button>Top</button>"));
    let nest = "let at = 'bottom';
        for (let i = 0; i < 10000; i++) { const outer = document.createElement('nav'); outer.append(at); at = outer }
        document.body.append(at)";
    eval(nest).ok();
    mcp.ok("snapshot", json!({})).has("button \"Top\"").has("\"bottom\"");

    let first = mcp.ok("tab_new", json!({"name": "first", "url": site.page("<title>First</title>")})).json();
    for _ in 2..50 {
        mcp.ok("tab_new", json!({}));
    }
    assert_eq!(mcp.ok("tab_list", json!({})).json().as_array().unwrap().len(), 50);
    mcp.ok("tab_select", json!({"target_id": first["target_id"]}));
    assert_eq!(mcp.eval("document.title"), "First");
}
