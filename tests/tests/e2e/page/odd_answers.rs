//! Servers and pages that answer with something other than a page.

use browser_control_tests::*;

on_both_engines!(an_answer_that_is_no_page_hangs_nothing, what_the_browser_does_not_show_leaves_the_page_usable);

fn an_answer_that_is_no_page_hangs_nothing(engine: Engine) {
    let (world, site, api) = (World::new(engine), Site::new(), Site::new());
    let mcp = world.mcp(&[]);
    let page = site.page(
        "<a href='/_status?code=204'>Ping</a><button onclick='print()'>Print</button>\
         <form><input aria-label=Password name=p type=password></form>",
    );
    mcp.open(&page);
    mcp.ok("click", json!({"selector": "text=Ping"})).has("204").lacks("still loading");
    mcp.open(&site.url("_status?code=204")).has("204");
    mcp.ok("click", json!({"selector": "text=Print"}));
    mcp.fails("InvalidArgument", "take_screenshot", json!({"save_to": "page.webp"}));

    // A form may put a password into the URL, which the page's text starts with.
    mcp.ok("type", json!({"selector": "label=Password", "text": "sw0rdfish", "submit": true}));
    mcp.ok("get_page_text", json!({})).has("?p=[hidden]");

    let locked = site.route("/locked", |_| Response::text("").status(401).header("WWW-Authenticate", "Basic realm=x"));
    let refusal = mcp.call("navigate", json!({"url": locked}));
    Text(refusal.content[0]["text"].to_string()).has("401").lacks("Timeout");

    mcp.fails("NavigationFailed", "navigate", json!({"url": format!("file://{}/none.html", world.work.display())}));
    mcp.ok("take_screenshot", json!({})).has("1280x720");

    for path in ["/", "/robots.txt"] {
        api.route(path, |_| Response::text("").status(404));
    }
    mcp.ok("fetch", json!({"url": api.url("_status?code=200&body=answered")})).has("answered");
    let closed = format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    for _ in 0..2 {
        mcp.fails("NavigationFailed", "fetch", json!({"url": closed})).has("connection refused");
    }

    // Left to itself, Chromium asks again after a second.
    mcp.fails("NavigationFailed", "navigate", json!({"url": format!("{closed}/once")}));
    mcp.eval("new Promise((done) => setTimeout(done, 1500))");
    assert_eq!(mcp.ok("network_requests", json!({"url_pattern": "once"})).lines().count(), 1);
}

fn what_the_browser_does_not_show_leaves_the_page_usable(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let mcp = world.mcp(&[]);
    mcp.open(&site.page(
        "<a href=tel:123>Call</a> <a href=mailto:ada@example.test>Write</a> <b onclick='location = `meeting://7`'>Join</b>\
         <button onclick='out.textContent = `Pressed ${++n}`'>Count</button><p id=out></p><script>n = 0</script>",
    ));
    for (n, (name, url)) in
        (1..).zip([("Call", "tel:123"), ("Write", "mailto:ada@example.test"), ("Join", "meeting://7")])
    {
        let reply = mcp.ok("click", json!({"selector": format!("text={name}")}));
        reply.has(&format!("the page stays: {url} is for another program")).lacks("still loading");
        mcp.ok("click", json!({"selector": "button"})).has(&format!("Pressed {n}")).lacks("another program");
    }
    mcp.fails("InvalidArgument", "navigate", json!({"url": "mailto:ada@example.test"})).has("another program");

    // A passkey needs a host name.
    mcp.open(&site.page(
        "<meta http-equiv=Content-Security-Policy content=\"form-action 'none'\"><form><input type=submit value=Send></form>\
         <a href=data:text/html,other>Data</a><button onclick='out.textContent = `Pressed ${++n}`'>Count</button><p id=out></p>\
         <i onclick='location = `/_hang`; stop()'>Stop</i><a download href=/none>Get</a>\
         <b onclick='navigator.credentials.get({publicKey: {challenge: new Uint8Array(16)}})'>Passkey</b><script>n = 0</script>",
    ).replace(&site.origin, &site.other_origin));
    for (n, selector) in (1..).zip(["b", "[type=submit]", "text=Data", "i", "text=Get"]) {
        mcp.ok("click", json!({"selector": selector, "timeout_ms": 30_000})).lacks("still loading");
        mcp.ok("click", json!({"selector": "button"})).has(&format!("Pressed {n}"));
    }
}
