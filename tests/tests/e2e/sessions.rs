//! Sessions and their tabs, through MCP and the shell together.

use browser_control_tests::*;

on_both_engines!(each_session_has_its_own_tab_and_refs_cross_between_them);

fn each_session_has_its_own_tab_and_refs_cross_between_them(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let form = site
        .page("<title>Form</title><input aria-label=Name><button onclick='this.textContent=\"Sent\"'>Send</button>");
    let mcp = world.mcp(&[]);
    assert_eq!(mcp.ok("tab_list", json!({})).json()[0]["url"], "about:blank");
    let page = mcp.open(&form);
    assert_eq!(mcp.eval("document.hasFocus()"), true);
    assert_eq!(mcp.eval("[innerWidth, innerHeight, matchMedia('(hover: hover)').matches]"), json!([1280, 720, true]));
    world.ok(&["open", &site.page("<title>Shell</title>")]);
    world.ok(&["--session", "other", "open", &site.page("<title>Other</title>")]);

    // A ref names its own tab, and using it moves nobody.
    world.ok(&["type", &page.ref_of("textbox \"Name\""), "Ada"]);
    world.ok(&["click", &format!("@{}", page.ref_of("button \"Send\""))]).has("Sent");
    assert_eq!(mcp.eval("document.querySelector('input').value"), "Ada");
    assert_eq!(world.ok(&["eval", "document.title"]), "Shell");
    assert_eq!(world.ok(&["eval", "document.title", "--session", "other"]), "Other");
    assert_eq!(world.ok(&["eval", "document.title", "--target", "page-0$"]), "Form");
    world.run(&["eval", "1", "--target", "nowhere"]).fails("TabNotFound");
    let tabs = mcp.ok("tab_list", json!({})).json();
    let active: Vec<_> = tabs.as_array().unwrap().iter().filter(|tab| tab["active"] == true).collect();
    assert_eq!((tabs.as_array().unwrap().len(), active.len()), (3, 1), "{tabs}");
    assert_eq!((&active[0]["url"], &active[0]["title"]), (&json!(form), &json!("Form")));
    let form_tab = active[0]["target_id"].clone();

    // Named tabs are shared, and a name is opened once.
    let cart = site.page("<title>Cart</title>");
    let place = format!("{}/cart", engine.name());
    let opened = mcp.ok("tab_new", json!({"name": "cart", "url": cart})).json();
    assert_eq!(world.json(&["tab", "open", &place, &cart])["target_id"], opened["target_id"]);
    assert_eq!(site.requests_to("/page-3").len(), 1);
    assert_eq!(world.ok(&["eval", "-b", &place, "--session", "other", "document.title"]), "Cart");
    world.run(&["click", "-b", &place, &page.ref_of("textbox")]).fails("InvalidArgument").has("is in tab");
    mcp.fails("TabNotFound", "snapshot", json!({"tab": "nothing"}));

    // A session learns once that its tab was closed, rather than reading a blank page as if it were its own.
    assert_eq!(mcp.ok("tab_close", json!({})).json()["closed"], opened["target_id"]);
    world.run(&["snapshot"]).fails("TabNotFound");
    assert_eq!(world.ok(&["eval", "location.href"]), "about:blank");
    mcp.ok("tab_select", json!({"target_id": form_tab}));
    assert_eq!(mcp.eval("document.title"), "Form");
    mcp.fails("TabNotFound", "tab_select", json!({"target_id": opened["target_id"]}));

    // A client's own tab goes with it.
    let visitor = world.mcp(&[]);
    visitor.open(&site.page_at("/visit", "<title>Visit</title>"));
    assert_eq!(world.json(&["status"])["clients"].as_array().unwrap().len(), 2);
    drop(visitor);
    until("the visitor's tab closes", || world.json(&["targets", "--url", "visit"]) == json!([]));

    // The browser survives losing every tab.
    for tab in world.json(&["targets"]).as_array().unwrap() {
        mcp.ok("tab_close", json!({"target_id": tab["id"]}));
    }
    let browsers = world.browser_pids();
    mcp.open(&form).has("Send");
    assert_eq!((browsers.len(), world.browser_pids()), (1, browsers));
}
