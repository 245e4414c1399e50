//! The tools that built-in plugins provide.

use browser_control_tests::*;

on_both_engines!(content_storage_picker_and_vitals_work);

fn content_storage_picker_and_vitals_work(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let mcp = world.mcp(&["--tools", "all"]);
    mcp.fails("ScriptError", "storage_get", json!({"key": "a"})).has("has no web storage");
    text(&mcp, &site);
    html(&world, &mcp, &site);
    storage(&world, &mcp, &site);
    picker(&mcp, &site);
    vitals(engine, &mcp, &site);
}

fn text(mcp: &Mcp, site: &Site) {
    site.page_at("/framed", "<p>In a frame</p>");
    let url = site.page(&format!(
        "<title>Tea</title><nav><a href=/>Home</a> <a href=/shop>Shop</a></nav>
         <main><h1>Green <em>tea</em></h1><p>Steep   it<br>gently. 🍵<span hidden>No</span></p>
         <ol start=3><li>Boil<ul><li><p>Wait</p></ul><li>Pour</ol><pre>a\n  b</pre>
         <table><tr><th>Cup<th>Time<tr><td>Small<td><div>2</div> min</table>
         <details><summary>More</summary>Folded</details><p style=visibility:hidden>Unseen</p>
         <div><template shadowrootmode=open><b>Shadow</b> <slot></slot></template>slotted</div>
         <form><input name=childNodes><input name=localName><input type=password value=hunter2>Form text</form>
         <iframe src={}></iframe><script>let code</script></main><footer>Footer</footer>",
        site.other_url("/framed")
    ));
    let page = mcp.open(&url);
    let expected = format!(
        "Tea ({url})\n\n# Green tea\n\nSteep it\ngently. 🍵\n\n3. Boil\n  - Wait\n4. Pour\n\na\n  b\n\n\
         Cup | Time\nSmall | 2 min\n\nMore\n\nShadow slotted\nForm text\nIn a frame\nHome Shop\nFooter"
    );
    assert_eq!(mcp.ok("get_page_text", json!({})), expected);
    assert_eq!(mcp.ok("get_page_text", json!({"selector": "ol"})), "3. Boil\n  - Wait\n4. Pour");
    assert_eq!(mcp.ok("get_page_text", json!({"selector": page.ref_of("Shop")})), "Shop");
    mcp.ok("get_page_text", json!({"selector": "ol", "max_chars": 9})).has("3. Boil\n… 18 more characters");
    mcp.fails("NotFound", "get_page_text", json!({"selector": "#absent"}));
}

fn html(world: &World, mcp: &Mcp, site: &Site) {
    let url = site.page(
        "<p id=host><template shadowrootmode=open><input type=password value='in &amp; shadow'></template>🍵🍵</p>\
         <input type=PASSWORD value=hunter2><input value=plain aria-label=Token oninput='this.title=this.value'>",
    );
    let page = mcp.open(&url);
    mcp.ok("get_html", json!({}))
        .has("<!DOCTYPE html>\n<html>")
        .has(r#"value="plain""#)
        .lacks("hunter2")
        .lacks("&amp;");
    let host = r#"<template shadowrootmode="open"><input type="password" value="hidden"></template>🍵🍵"#;
    assert_eq!(mcp.ok("get_html", json!({"selector": "#host"})), host);
    mcp.ok("get_html", json!({"selector": "#host", "max_chars": 82})).has("</template>🍵\n… 1 more characters");
    // The shell's session is in another tab, but a ref names its own.
    let token = page.ref_of("plain");
    world.run_with_input(&["type", &token, "--stdin"], "s3cret-token").ok();
    world.ok(&["get-html", &token]).has("title=").lacks("s3cret");
}

fn storage(world: &World, mcp: &Mcp, site: &Site) {
    mcp.open(&site.page_at("/stores", "<script>sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1</script>"));
    let (key, value) = ("a\"'); throw 1 //", "two\nlines ${x} 🍵");
    mcp.ok("storage_set", json!({"key": key, "value": value}));
    mcp.ok("storage_set", json!({"key": "getItem", "value": ""}));
    assert_eq!(mcp.eval(&format!("localStorage[{}]", json!(key))), value);
    assert_eq!(mcp.ok("storage_get", json!({"key": key})).json(), value);
    assert_eq!(mcp.ok("storage_get", json!({"key": "getItem"})).json(), "");
    assert_eq!(mcp.ok("storage_get", json!({"key": key, "namespace": "session"})), "null");
    let loads = |max_age| mcp.ok("storage_get", json!({"key": "loads", "namespace": "session", "max_age": max_age}));
    assert_eq!([loads("1h").json(), loads("0s").json()], ["1", "2"]);
    mcp.fails("TooLarge", "storage_set", json!({"key": key, "value": "x".repeat(6 << 20)}));
    mcp.fails("InvalidArgument", "storage_get", json!({"key": "a", "namespace": "cloud"})).has("namespace: ");
    assert_eq!(mcp.ok("storage_list", json!({"key_regex": "^a"})), format!("{key}\t{}", json!(value)));
    assert_eq!(world.ok(&["storage", "get", key, "--target", "/stores"]).json(), value);
}

fn picker(mcp: &Mcp, site: &Site) {
    let page = mcp.open(&site.page(
        "<style>button { position: fixed; top: 100px; width: 100px; height: 50px }</style>\
         <div id=bar onclick='document.title=`clicked`'><button style=left:0>One</button><button style=left:200px>Two</button></div>",
    ));
    let is_covered = || mcp.eval("document.querySelector(':popover-open') !== null") == true;
    let pick = || {
        let pending = mcp.begin("select_element", json!({}));
        until("the overlay is up", is_covered);
        pending
    };
    let picking = pick();
    mcp.ok("click", json!({"x": 250, "y": 125}));
    assert_eq!(
        picking.outcome().ok(),
        format!("#bar > button:nth-of-type(2)\n[ref={}]", page.ref_of("button \"Two\""))
    );
    assert!(mcp.eval("document.title") == "" && !is_covered());

    let picking = pick();
    mcp.ok("press_key", json!({"key": "Escape"}));
    picking.outcome().fails("Cancelled");
    mcp.cancel(pick());
    until("an abandoned overlay goes", || !is_covered());
    assert_eq!(
        mcp.ok("selector_for", json!({"selector": page.ref_of("button \"Two\"")})),
        r#"role=button[name="Two"]"#
    );
}

fn vitals(engine: Engine, mcp: &Mcp, site: &Site) {
    let slow = site.route("/slow.js", |_| {
        std::thread::sleep(std::time::Duration::from_millis(300));
        Response::new("text/javascript", "document.querySelector('h1').style.marginTop = '300px'")
    });
    mcp.open(
        &site.page(&format!("<h1>A heading that is the largest thing here</h1><script async src={slow}></script>")),
    );
    mcp.ok("wait_for", json!({"load_state": "load"}));
    let report =
        eventually("the page has painted", || Some(mcp.ok("vitals", json!({}))).filter(|it| !it.contains("not yet")));
    report.has("(<h1>)").capture(r"TTFB \d+ ms, DOMContentLoaded \d+ ms, load \d+ ms\nFCP \d+ ms, LCP \d+ ms");
    assert!(report.capture(r"(\d+) ms script http\S+/slow.js").parse::<u32>().unwrap() >= 300);
    if engine == Engine::Firefox {
        report.has("CLS is not measured");
    } else {
        mcp.eval("document.querySelector('h1').style.marginTop = '600px'");
        until("the shift counts", || !mcp.ok("vitals", json!({})).contains("CLS 0.000"));
    }
}
