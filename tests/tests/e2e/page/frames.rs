//! Frames and shadow roots take every action, and odd pages break nothing.

use serde_json::json;

use super::agent::{Agent, with_an_agent};

with_an_agent!(frames_and_shadow_roots_take_every_action, hostile_pages_work);

const FORM: &str = "<input aria-label=Code><select aria-label=Size><option>S<option>L</select><input type=file aria-label=Scan>
    <button onclick='const [code, size, file] = parentNode.querySelectorAll(`input,select`); this.after(`Got ${code.value} ${size.value} ${file.files[0].name}`)'>Send</button>";

fn frames_and_shadow_roots_take_every_action(agent: &mut Agent) {
    std::fs::write(agent.path("scan.txt"), "scan").unwrap();
    let (near, far) = (agent.serve(FORM), agent.serve_elsewhere(FORM));
    let nested = agent.serve_elsewhere(&format!(
        "<div style=height:400px></div><iframe src={near} style='border:9px solid;padding:7px'></iframe>"
    ));
    for page in [
        format!("<iframe src={near}></iframe>"),
        format!("<div style=height:2000px></div><iframe src={far} style=margin-left:200px></iframe>"),
        format!("<iframe src={nested} width=500></iframe>"),
        format!("<iframe src={far} style='transform:scale(0.6);margin:90px'></iframe>"),
        format!("<div id=host><template shadowrootmode=open><iframe src={far}></iframe></template></div>"),
        format!(
            "<div><template shadowrootmode=closed><x-in><template shadowrootmode=closed>{FORM}</template></x-in><slot></slot></template>Light</div>"
        ),
    ] {
        agent.open(&page);
        agent.on("Code", "type", json!({"text": "fill"}));
        agent.ok("type", json!({"selector": "label=Code", "text": "key", "press_sequentially": true}));
        agent.ok("press_key", json!({"key": "s"}));
        agent.ok("select_option", json!({"selector": "select", "values": ["L"]}));
        agent.on("Scan", "file_upload", json!({"paths": ["scan.txt"]}));
        agent.says("click", json!({"selector": "text=Send"}), "Got keys L scan.txt");
        agent.says("eval", json!({"selector": "button", "expression": "el.textContent"}), "Send");
    }

    agent.open(&format!(
        "<iframe id=f src={far}></iframe><p id=veil hidden style=position:fixed;inset:0;margin:0>Loading</p>"
    ));
    let send = agent.reference("Send");
    agent.eval("veil.hidden = false");
    agent.refuses(
        "click",
        json!({"ref": send, "timeout_ms": 100}),
        r#"^Covered: button "Send" .* is under .*"Loading""#,
    );
    agent.eval("setTimeout(() => f.remove(), 150)");
    agent.refuses("click", json!({"ref": send}), "^(StaleRef|NodeGone)");

    let leaves = agent.serve_elsewhere("<button onclick='parent.postMessage(0, `*`)'>Close</button>");
    agent.open(&format!(
        "<iframe id=f src={leaves}></iframe><script>onmessage = () => f.replaceWith('Closed')</script>"
    ));
    agent.says("click", json!({"selector": "text=Close", "expect": "text=Closed"}), "^clicked");
}

fn hostile_pages_work(agent: &mut Agent) {
    // The browser puts shadow roots of its own into such a page.
    agent.says("navigate", json!({"url": agent.url("/_echo")}), "/_echo");
    let form = "<input aria-label=Street id=street><label><input type=checkbox>Agree</label><button type=button>Locate</button>";
    let clobbers = [
        "parentNode",
        "children",
        "matches",
        "localName",
        "getAttribute",
        "isConnected",
        "nodeType",
        "querySelectorAll",
        "shadowRoot",
        "textContent",
    ];
    let clobbers: String = clobbers.iter().map(|name| format!("<input type=hidden name={name}>")).collect();
    let images: String = [
        "activeElement",
        "documentElement",
        "elementFromPoint",
        "querySelectorAll",
        "readyState",
        "addEventListener",
        "createElement",
    ]
    .iter()
    .map(|name| format!("<img name={name} hidden>"))
    .collect();
    for page in [
        format!("<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; require-trusted-types-for 'script'\">{form}"),
        format!("<form>{clobbers}{form}</form>{images}<div id=Symbol></div><div id=runtime></div>"),
        format!(
            "{form}<script>eval = Map = Promise = MutationObserver = requestAnimationFrame = setTimeout = Array.from = JSON.stringify = undefined;
             Function.prototype.apply = Element.prototype.getBoundingClientRect = Document.prototype.elementFromPoint = () => {{ throw 1 }}</script>"
        ),
        format!("{form}<script>document.title = document.querySelector('button').title = '\\ud83c'; console.log('\\udf89')</script>"),
        format!("<iframe sandbox srcdoc='{form}'></iframe>"),
    ] {
        agent.open(&page);
        agent.on("Street", "type", json!({"text": "Mill Lane"}));
        agent.ok("click", json!({"selector": "label=Agree", "checked": true}));
        agent.says("click", json!({"selector": "text=Locate"}), r#"^clicked button "Locate""#);
        agent.says("snapshot", json!({}), r#"(?s)Mill Lane.*\[checked\]"#);
        assert_eq!(agent.eval("({n: [1, 'a\\ud83c']})"), json!({"n": [1, "a\u{fffd}"]}), "{page}");
    }
}
