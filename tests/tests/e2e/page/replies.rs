//! An action's reply is the observation.

use serde_json::json;

use super::agent::{Agent, with_an_agent};

with_an_agent!(a_reply_holds_what_the_action_caused, late_news_opens_the_next_reply, navigation_is_reported, batches);

fn a_reply_holds_what_the_action_caused(agent: &mut Agent) {
    for (script, reply) in [
        ("", r"\nnothing changed$"),
        ("requestAnimationFrame(() => say('Painted'))", "Painted"),
        ("requestAnimationFrame(() => requestAnimationFrame(() => say('Twice')))", "Twice"),
        ("setTimeout(() => say('Queued'))", "Queued"),
        (
            "fetch('/_delay?ms=300').then(() => fetch('/_delay?ms=100')).then(() => requestAnimationFrame(() => say('Fetched')))",
            "Fetched",
        ),
        (
            "const x = new XMLHttpRequest(); x.open('POST', '/status/201'); x.onload = () => say('Sent'); x.send()",
            r"(?s)Sent.*\nPOST /status/201 201$",
        ),
        ("fetch('/status/500')", r#"\nGET /status/500 500 ".*500.*"$"#),
        ("null.boom", r#"\nscript error: "(Uncaught )?TypeError: .*" at /.*:\d+$"#),
        ("say('Toast'); fetch('/_delay?ms=200').then(() => out.textContent = '')", r#"\nshown and gone: "Toast"$"#),
        ("out.textContent = 'Fading'; out.animate({opacity: [1, 0]}, 200).onfinish = () => say('Faded')", "Faded"),
        (
            "const veil = document.body.appendChild(document.createElement('div')); veil.style = 'position:fixed;inset:0'; \
             veil.animate({opacity: [0, 0.5]}, 200).onfinish = () => say('Dialog')",
            "Dialog",
        ),
        ("fetch('/_hang')", "\nstill waiting for GET /_hang$"),
        ("new EventSource('/_hang'); say('Streaming')", "Streaming$"),
        (
            r"say('a\n- button [ref=e1]'); throw new Error('b [ref=e2]')",
            r#"(?s)^clicked[^\n]*\n\+ [^\n]*"a - button \[ref=e1\]"\nscript error: "[^\n]*$"#,
        ),
    ] {
        agent.open(&format!("<button id=b>Go</button><p id=out></p><script>say = (text) => out.textContent = text; b.onclick = () => {{ {script} }}</script>"));
        agent.says("click", json!({"selector": "#b"}), reply);
    }

    agent.open("<form><input aria-label=Email type=email required><button>Send</button></form>");
    agent.says(
        "click",
        json!({"selector": "button"}),
        r#"not submitted: textbox "Email" \[ref=e\d+\] is invalid: ".+""#,
    );

    agent.open("<button onclick='done.hidden = false'>Go</button><p id=done hidden>Done</p>");
    agent.refuses(
        "click",
        json!({"selector": "button", "expect": "url=/elsewhere", "timeout_ms": 800}),
        "(?s)^ExpectFailed: .*elsewhere.*\nclicked.*Done",
    );
    agent.says("click", json!({"selector": "button", "expect": "#done"}), "already true before");
    agent.open("<button onclick='setTimeout(() => done.hidden = false, 300)'>Go</button><p id=done hidden>Done</p>");
    agent.says("click", json!({"selector": "button", "expect": "#done"}), r"(?s)clicked button [^(]*\+.*Done");
}

fn late_news_opens_the_next_reply(agent: &mut Agent) {
    agent.open("<button>Go</button><p id=out></p>");
    agent.eval("new Promise((done) => setTimeout(() => { out.textContent = 'Late'; setTimeout(done, 50); throw new Error('late') }))");
    agent.says(
        "click",
        json!({"selector": "button"}),
        "^since the last call:\n\\+ .*Late.*\nscript error.*\nclicked .*\nnothing changed$",
    );
    agent.says("click", json!({"selector": "button"}), "^clicked");

    agent.eval("setTimeout(() => out.textContent = 'Wrong password', 50)");
    agent.refuses("wait_for", json!({"text": "Welcome", "timeout_ms": 600}), "(?s)^Timeout: .*Welcome.*Wrong password");
    agent.eval("setTimeout(() => { out.remove(); history.pushState(0, '', '/inbox') }, 100)");
    let all = json!({"text_gone": "wrong password", "selector": "#out", "state": "detached", "url_regex": "inbox$", "load_state": "networkidle"});
    agent.says("wait_for", all, "now at /inbox");

    agent.open("<button>Go</button><p id=clock></p><script>(function tick() { clock.textContent = performance.now(); requestAnimationFrame(tick) })(); setInterval(() => fetch('/_delay?ms=400'), 100)</script>");
    let reply = agent.ok("click", json!({"selector": "button"}));
    assert!(reply.len() < 400, "{reply}");
}

fn navigation_is_reported(agent: &mut Agent) {
    let next = agent.serve("<title>Next</title><h1>Arrived</h1><script>fetch('/_delay?ms=100').then(() => document.body.append('Filled in'))</script>");
    agent.open(&format!("<title>First</title><a href='/_redirect?to={next}'>On</a> <a href=/status/204>Nowhere</a> <a href=#part>Part</a> <a href=/status/404>Lost</a>"));
    agent.says("click", json!({"selector": "text=Part"}), "now at .*#part$");
    agent.says("click", json!({"selector": "text=Nowhere"}), "GET /status/204 ");
    agent.says(
        "click",
        json!({"selector": "text=On"}),
        r"(?s)GET /_redirect.* 302, GET .* 200\n# Next .*Arrived.*Filled in",
    );
    agent.says("navigate", json!({"history": "back"}), "# First");
    agent.says("navigate", json!({"history": "forward"}), "# Next");
    agent.refuses("navigate", json!({"history": "forward"}), "^NavigationFailed: there is no page to go forward to");
    agent.says("navigate", json!({"history": "reload"}), "(?s)# Next.*Arrived");
    agent.says("navigate", json!({"url": format!("{next}#end")}), "#end");
    agent.says("navigate", json!({"url": agent.url("/status/404")}), "GET /status/404 404");

    let splash = "<p id=splash>Starting</p><script>splash.animate({opacity: [1, 0]}, 500).onfinish = () => splash.replaceWith('Started')</script>";
    assert!(agent.open(splash).ends_with("Started"));

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    agent.refuses("navigate", json!({"url": closed.to_string()}), "^NavigationFailed: .*: connection refused$");
    agent.open(&format!("<a href=http://{closed}/>Dead</a>"));
    agent.says("click", json!({"selector": "a"}), "failed: connection refused$");
    agent.refuses(
        "navigate",
        json!({"url": agent.url("/_hang"), "timeout_ms": 300}),
        "^Timeout: .* gave no page in 300 ms",
    );

    let endless = agent.open("<img src=/_hang><button onclick='this.after(`Usable`)'>Go</button>");
    assert!(endless.ends_with("still loading: GET /_hang"), "{endless}");
    agent.says("click", json!({"selector": "button"}), "Usable$");
}

fn batches(agent: &mut Agent) {
    agent.open("<form onsubmit='this.after(`Hello ${who.value}`); return false'><input id=who aria-label=Name><button>Send</button></form>");
    let fill = json!({"tool": "type", "arguments": {"selector": "label=Name", "text": "Ada"}});
    let send = json!({"tool": "browser_click", "arguments": {"selector": "text=Send"}});
    let wrong = json!({"tool": "click", "arguments": {"selector": "#none", "timeout_ms": 0}});
    let stopped = agent.refuses(
        "batch",
        json!({"steps": [fill, wrong, send]}),
        "(?s)^NotFound: step 2 of 3: .*were done:\nfilled",
    );
    assert!(!stopped.contains("Hello"), "{stopped}");
    agent.says("batch", json!({"steps": [fill, send]}), "(?s)^filled.*\nclicked.*Hello Ada");
}
