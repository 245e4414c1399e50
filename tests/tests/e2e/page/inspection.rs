//! Scripts, pictures, and the console and network lists.

use std::fs;

use serde_json::{Value, json};

use super::agent::{Agent, with_an_agent};

with_an_agent!(scripts_give_json, screenshots, a_page_that_is_being_replaced_can_be_read, lists_are_quiet_and_bounded);

fn scripts_give_json(agent: &mut Agent) {
    agent.open("<p id=x style='position:fixed;left:5px;top:6px;margin:0;width:7px;height:8px'>Text</p><script>runs = 0</script>");
    for (expression, wanted) in [
        ("undefined", json!(null)),
        ("[1.5, -0, NaN, 10n, undefined, 'a\"\\n']", json!([1.5, 0, null, "10", null, "a\"\n"])),
        ("{a: 1, b: {}, c: undefined}", json!({"a": 1, "b": {}})),
        ("const shared = [1]; [shared, shared]", json!([[1], [1]])),
        ("await Promise.resolve(++runs)", json!(1)),
        ("const two = await 2; return two * 2", json!(4)),
        ("[1].map((n) => { return n }); 'last value' // await", json!("last value")),
        (
            "[new Error('e'), /a/g, new Uint8Array([1]), new URL('http://a.test'), new Proxy({p: 1}, {})]",
            json!(["Error: e", "/a/g", [1], "http://a.test/", {"p": 1}]),
        ),
        ("document.querySelectorAll('p')", json!(["<p#x>"])),
        (
            "x.getBoundingClientRect()",
            json!({"x": 5, "y": 6, "width": 7, "height": 8, "top": 6, "right": 12, "bottom": 14, "left": 5}),
        ),
        ("[[[[[[[[[1]]]]]]]]]", json!([[[[[[[[[1]]]]]]]]])),
    ] {
        assert_eq!(agent.eval(expression), wanted, "{expression}");
    }
    agent.says("eval", json!({"selector": "p", "expression": "const id = el.id; id + runs"}), "^\"x1\"$");
    agent.refuses("eval", json!({"expression": "1 +"}), "^ScriptError: SyntaxError");
    agent.refuses(
        "eval",
        json!({"expression": "Promise.reject(new RangeError('no'))"}),
        "^ScriptError: RangeError: no$",
    );
    agent.refuses("eval", json!({"expression": "1", "wait": true}), "^InvalidArgument: .*no argument \"wait\"");
    agent.refuses(
        "eval",
        json!({"expression": "'x'.repeat(100e6)", "timeout_ms": 120_000}),
        "^TooLarge: .* 100000002 bytes",
    );
    agent.says("eval", json!({"expression": "runs", "max_age": "1h"}), "^1$");
    agent.says("eval", json!({"expression": "runs", "max_age": "0s"}), "^0$");
    agent.refuses(
        "eval",
        json!({"expression": "location.reload(); new Promise(() => {})"}),
        "^NodeGone: the page navigated",
    );
}

fn screenshots(agent: &mut Agent) {
    let picture = |agent: &Agent, name: &str| image::open(agent.path(name)).unwrap().into_rgb8();
    let framed =
        agent.serve_elsewhere("<body style=margin:20px><div id=red style=width:50px;height:30px;background:red></div>");
    agent.open(&format!(
        "<body style=margin:0><button id=b style='position:absolute;left:100px;top:100px;width:80px;height:40px'>Go</button>
         <div style=height:1500px></div><iframe src={framed}></iframe>"
    ));
    agent.says("take_screenshot", json!({"save_to": "plain.png"}), "^1280x720 px, saved to /.*plain.png$");
    agent.says("take_screenshot", json!({"compare_to": "plain.png"}), "no pixel differs");
    agent.ok("take_screenshot", json!({"annotate": true, "save_to": "marked.png"}));
    assert_eq!(picture(agent, "marked.png").get_pixel(179, 120).0, [214, 0, 92]);
    agent.eval("b.style.background = 'black'; b.style.border = 0");
    agent.says("take_screenshot", json!({"compare_to": "plain.png"}), "pixels differ .* within x=100..179, y=100..139");

    agent.ok("take_screenshot", json!({"selector": "#red", "save_to": "red.png"}));
    let red = picture(agent, "red.png");
    assert_eq!((red.dimensions(), red.pixels().all(|pixel| pixel.0 == [255, 0, 0])), ((50, 30), true));
    let layout_width = agent.eval("document.documentElement.clientWidth");
    agent.says("take_screenshot", json!({"full_page": true}), &format!("^{layout_width}x"));
    agent.ok("take_screenshot", json!({"full_page": true, "max_width": 200, "save_to": "small.jpg"}));
    assert_eq!(picture(agent, "small.jpg").width(), 200);
    assert!(fs::read(agent.path("small.jpg")).unwrap().starts_with(&[0xff, 0xd8]));

    agent.ok("pdf_save", json!({"save_to": "page.pdf"}));
    assert!(fs::read(agent.path("page.pdf")).unwrap().starts_with(b"%PDF"));
    agent.eval("document.body.style.height = '70000px'");
    agent.refuses("take_screenshot", json!({"full_page": true, "format": "jpeg"}), "^TooLarge");
}

fn a_page_that_is_being_replaced_can_be_read(agent: &mut Agent) {
    let reads = [
        ("take_screenshot", json!({}), "^1280x720"),
        ("take_screenshot", json!({"full_page": true, "annotate": true}), "^1280x720"),
        ("get_page_text", json!({}), "Leaving|Arrived"),
        ("get_html", json!({}), "Leaving|Arrived"),
        ("emulate", json!({"locale": "de-DE"}), "de-DE"),
    ];
    for url in [agent.serve("<p>Arrived"), agent.serve_elsewhere("<p>Arrived")] {
        for (tool, arguments, reply) in &reads {
            agent.open("<p>Leaving");
            agent.eval(&format!("location = {url:?}; 0"));
            agent.says(tool, arguments.clone(), reply);
            agent.ok("wait_for", json!({"text": "Arrived"}));
        }
    }
}

fn lists_are_quiet_and_bounded(agent: &mut Agent) {
    let script = agent.serve_script("/app.js");
    agent.open(&format!("<script src={script}></script><img src=/status/404>"));
    agent.eval("fetch('/_echo', {method: 'POST', headers: {Authorization: 'Bearer t0ken'}, body: 'é'.repeat(50000)}).then((r) => r.text()).then(() => 0)");
    let listed =
        agent.says("network_requests", json!({}), r"(?s)404 Image.*POST /_echo 200 Fetch\n\(1 static files loaded");
    assert!(!listed.contains("app.js"), "{listed}");
    agent.says("network_requests", json!({"status": "4xx"}), r"^r\d+ GET /status/404 404 Image$");
    agent.says("network_requests", json!({"resource_type": "script"}), "app.js");
    agent.refuses("network_requests", json!({"status": "bad"}), "^InvalidArgument");

    let posts: Value =
        serde_json::from_str(&agent.ok("network_requests", json!({"method": "post", "format": "json"}))).unwrap();
    let id = &posts["entries"][0]["request_id"];
    agent.says("network_body", json!({"request_id": id, "part": "headers"}), r"authorization: \[redacted\]");
    agent.says("network_body", json!({"request_id": id, "part": "headers", "reveal": true}), "Bearer t0ken");
    agent.says(
        "network_body",
        json!({"request_id": id, "part": "request", "max_bytes": 5}),
        r"^éé\n\(cut at 5 of 100000 bytes",
    );
    agent.says("network_body", json!({"request_id": id}), "éé");
    agent.ok("network_requests", json!({"clear": true}));
    agent.says("network_requests", json!({}), "^no requests$");

    agent.eval("for (let n = 1; n <= 1200; n++) console.log('line', n); console.error('x'.repeat(1e6))");
    agent.says("wait_for", json!({"load_state": "networkidle"}), "networkidle");
    let last = agent.says(
        "console_messages",
        json!({"limit": 2}),
        r"(?s)older messages were not kept.*998 earlier.*\[log\] line 1200.*\[error\] x+…",
    );
    assert!(last.len() < 3000, "{}", last.len());
    agent.says("console_messages", json!({"pattern": "line 777$", "clear": true}), r"\[log\] line 777");
    agent.says("console_messages", json!({}), "^no console messages$");
}
