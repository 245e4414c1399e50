//! Every other tool, through MCP and the shell, on a small page and a large one.

use browser_control_tests::{Engine, Site, Value, World, json};

use crate::{Samples, TURNS, is_wanted, print_header, print_row};

const LARGE_ROWS: usize = 3000;

const CONTROLS: &str = "<title>Bench</title><p id=said></p><script>n = 0; say = (what) => said.textContent = `${what} ${++n}`;
    document.cookie = 'flavour=plum'; localStorage.colour = 'teal'; console.log('logged'); fetch('/_echo').then((r) => r.text())</script>
    <button id=a onmousemove=say('Hovered')>Over</button> <select id=s onchange=say('Chose')><option>One<option>Two</select>
    <input id=i onkeyup=say('Keyed')> <input id=f type=file onchange='say(`Uploaded`); value = ``'>
    <button id=d onclick='alert(1); say(`Answered`)'>Ask</button> <a id=g href='/_download?name=a.txt&body=abc'>Get</a>
    <p id=from draggable=true ondragstart='event.dataTransfer.setData(`text/plain`, 1)'>Card</p><p id=to ondragover='return false' ondrop='say(`Dropped`); return false'>Bin</p>
    <div id=pane style=height:40px;overflow:auto><div style=height:9000px>Pane</div></div>";

pub fn run() {
    let site = Site::new();
    let large: String =
        (0..LARGE_ROWS).map(|n| format!("<tr><td>Order {n}<td>{} items<td><a href=#{n}>Open {n}</a>", n % 7)).collect();
    let pages = [site.page(CONTROLS), site.page(&format!("{CONTROLS}<table>{large}</table>"))];
    let features = features(&site);
    let (mut columns, mut cells) = (Vec::new(), vec![Vec::new(); features.len()]);
    for engine in [Engine::Chromium, Engine::Firefox] {
        let world = World::new(engine);
        world.file("note.txt", "note");
        let mcp = world.mcp(&["--tools", "all"]);
        let by_mcp = |tool: &str, arguments: &Value| mcp.ok(tool, arguments.clone());
        let by_shell = |tool: &str, arguments: &Value| world.ok(&["call", tool, &arguments.to_string()]);
        for (front, call) in [("MCP", &by_mcp as &dyn Fn(&str, &Value) -> _), ("CLI", &by_shell)] {
            for (size, url) in ["small", "large"].iter().zip(&pages) {
                columns.push(format!("{engine:?} {front} {size}"));
                call("navigate", &json!({"url": url}));
                for (row, (name, tool, arguments, proof)) in cells.iter_mut().zip(&features) {
                    // Printing a hundred pages measures the browser alone.
                    if *tool == "pdf_save" && *size == "large" || !is_wanted(&format!("{engine:?} {name}")) {
                        row.push("-".into());
                        continue;
                    }
                    let mut samples = Samples::after_warming_up();
                    for _ in 0..=TURNS {
                        samples.time(|| call(tool, arguments)).has(proof);
                    }
                    row.push(samples.cell());
                }
            }
        }
    }
    print_header("Median ms (95th percentile)", &columns);
    features.iter().zip(&cells).for_each(|((name, ..), row)| print_row(name, row));
}

/// The name of each row, its call, and what the reply has to hold.
fn features(site: &Site) -> Vec<(&'static str, &'static str, Value, &'static str)> {
    let steps = |steps: &[(&str, Value)]| json!({"steps": steps.iter().map(|(tool, arguments)| json!({"tool": tool, "arguments": arguments})).collect::<Value>()});
    let choose = |value| ("select_option", json!({"selector": "#s", "values": [value]}));
    let dialog = steps(&[("click", json!({"selector": "#d"})), ("handle_dialog", json!({"accept": true}))]);
    vec![
        ("snapshot, default size", "snapshot", json!({}), "Over"),
        ("find", "find", json!({"query": "over"}), "button \"Over\""),
        ("hover", "hover", json!({"selector": "#a"}), "Hovered"),
        ("type 10 keys", "type", json!({"selector": "#i", "text": "abcdefghij", "press_sequentially": true}), "Keyed"),
        ("press_key", "press_key", json!({"key": "End"}), "Keyed"),
        ("select_option twice, in a batch", "batch", steps(&[choose("Two"), choose("One")]), "Chose"),
        ("scroll", "scroll", json!({"selector": "#pane", "dy": 10}), "scrolled"),
        ("drag", "drag", json!({"source_selector": "#from", "target_selector": "#to"}), "Dropped"),
        ("file_upload", "file_upload", json!({"selector": "#f", "paths": ["note.txt"]}), "Uploaded"),
        ("click and handle_dialog", "batch", dialog, "Answered"),
        ("click on a download", "click", json!({"selector": "#g"}), "complete"),
        ("wait_for", "wait_for", json!({"text": "Card"}), "is shown"),
        ("get_page_text", "get_page_text", json!({}), "Card"),
        ("get_html", "get_html", json!({}), "<title>"),
        ("storage_get", "storage_get", json!({"key": "colour"}), "teal"),
        ("cookies", "cookies", json!({"name": "flavour"}), "plum"),
        ("fetch", "fetch", json!({"url": site.url("/_echo")}), "flavour=plum"),
        ("curl", "curl", json!({"args": ["-s", site.url("/_echo")]}), "flavour=plum"),
        ("console_messages", "console_messages", json!({}), "logged"),
        ("network_requests", "network_requests", json!({}), "/_echo"),
        ("har", "har", json!({"save_to": "traffic.har"}), "saved"),
        ("annotated screenshot", "take_screenshot", json!({"annotate": true, "save_to": "shot.png"}), "1280x720"),
        ("pdf_save", "pdf_save", json!({"save_to": "page.pdf"}), "saved"),
        ("vitals", "vitals", json!({}), "ms"),
        ("emulate", "emulate", json!({"timezone": "UTC"}), "UTC"),
        (
            "route, add and remove",
            "batch",
            steps(&[("route", json!({"pattern": "/x", "block": true})), ("route", json!({"remove": true}))]),
            "no routes",
        ),
        ("tab_list", "tab_list", json!({}), "Bench"),
        ("state save", "state", json!({"action": "save", "file": "login.json"}), "1 origins"),
    ]
}
