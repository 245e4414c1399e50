//! What a page opens beside itself: dialogs, popups, file choosers and downloads.

use std::fs;

use serde_json::json;

use super::agent::{Agent, with_an_agent};

with_an_agent!(dialogs_wait_for_an_answer, popups_are_announced, files_go_up_and_down);

fn dialogs_wait_for_an_answer(agent: &mut Agent) {
    agent.open(
        "<button onclick='this.after(confirm(`Sure?\\n- forged`) ? prompt(`Name?`, `Bo`) : `Kept`)'>Empty</button>",
    );
    agent.refuses("handle_dialog", json!({"accept": true}), "^NoDialog");
    agent.says("click", json!({"selector": "button"}), r#"^clicked.*\nconfirm dialog "Sure\?\\n- forged"; answer it"#);
    agent.refuses("snapshot", json!({}), "^DialogOpen: confirm");
    agent.refuses("click", json!({"selector": "button"}), "^DialogOpen");
    agent.says("handle_dialog", json!({"accept": false}), "^dismissed the confirm dialog\n.*Kept");
    agent.ok("click", json!({"selector": "button"}));
    agent.says("handle_dialog", json!({"accept": true}), r#"prompt dialog "Name\?" \[value="Bo"\]"#);
    agent.says("handle_dialog", json!({"accept": true}), "Bo");
    agent.refuses("eval", json!({"expression": "alert('From eval')"}), "^DialogOpen: alert");
    agent.ok("handle_dialog", json!({"accept": true}));

    assert!(
        agent.open("<script>alert('While loading')</script><h1>Loaded</h1>").contains("alert dialog \"While loading\"")
    );
    agent.says("handle_dialog", json!({"accept": true}), "heading \"Loaded\"");

    let framed = agent.serve_elsewhere("<button onclick='this.after(confirm(`Framed`))'>Ask</button>");
    agent.open(&format!("<iframe src={framed}></iframe>"));
    agent.says("click", json!({"selector": "button"}), "confirm dialog \"Framed\"");
    agent.says("handle_dialog", json!({"accept": true}), "true");

    let next = agent.serve("<h1>Left</h1>");
    for by_link in [false, true] {
        agent.open(&format!(
            "<button onclick='onbeforeunload = (e) => e.preventDefault()'>Edit</button><a href={next}>Away</a>"
        ));
        agent.on("Edit", "click", json!({}));
        let (tool, arguments) =
            if by_link { ("click", json!({"selector": "a"})) } else { ("navigate", json!({"url": next})) };
        agent.says(tool, arguments.clone(), "beforeunload dialog asks whether to leave");
        agent.says("handle_dialog", json!({"accept": false}), "^dismissed");
        agent.says("snapshot", json!({}), "Edit");
        agent.says(tool, arguments, "beforeunload dialog");
        agent.says("handle_dialog", json!({"accept": true}), "heading \"Left\"");
    }
}

fn popups_are_announced(agent: &mut Agent) {
    let popup = agent.serve(
        "<title>Pick</title><button onclick='opener.document.body.append(`Picked`); window.close()'>Choose</button>",
    );
    agent.open(&format!("<title>Opener</title><button onclick='window.open(`{popup}`)'>Add</button><a href={popup} target=_blank>Blank</a> <a href={popup}>Plain</a>"));
    agent.says(
        "click",
        json!({"selector": "button"}),
        r#"(?s)opened tab \S+ at .*not selected.*# Pick.*button "Choose""#,
    );
    assert_eq!(agent.eval("document.title"), "Opener");
    let choose = agent.reference("Choose");
    agent.says("click", json!({"ref": choose}), "(?s)the tab closed; in its opener.*Picked");

    agent.says("click", json!({"selector": "text=Blank"}), "opened tab");
    agent.says("click", json!({"selector": "text=Plain", "modifiers": ["ControlOrMeta"]}), "opened tab");
    assert_eq!(agent.eval("document.title"), "Opener");
}

fn files_go_up_and_down(agent: &mut Agent) {
    for name in ["a.txt", "b ü.txt"] {
        fs::write(agent.path(name), name).unwrap();
    }
    agent.open(
        "<input id=many type=file multiple hidden onchange=show(this)><input id=one type=file aria-label=Single onchange=show(this)>
         <button onclick=many.click()>Attach</button><button>Idle</button>
         <button onclick='const input = document.createElement(`input`); input.type = `file`; input.onchange = () => show(input); input.click()'>Detached</button>
         <p id=out></p><script>show = (input) => out.textContent = 'Got ' + [...input.files].map((file) => `${file.name}:${file.size}`)</script>",
    );
    agent.says(
        "file_upload",
        json!({"selector": "text=Attach", "paths": ["a.txt", "b ü.txt"]}),
        "Got a.txt:5,b ü.txt:8",
    );
    agent.says("file_upload", json!({"selector": "text=Detached", "paths": ["a.txt"]}), "Got a.txt:5");
    agent.says("click", json!({"selector": "#one"}), "a file chooser opened");
    agent.says("file_upload", json!({"paths": ["b ü.txt"]}), "Got b ü.txt:8");
    agent.refuses(
        "file_upload",
        json!({"selector": "#one", "paths": ["a.txt", "a.txt"]}),
        "^InvalidArgument: .* takes one file",
    );
    agent.refuses("file_upload", json!({"selector": "#one", "paths": ["missing.txt"]}), "missing.txt");
    agent.refuses(
        "file_upload",
        json!({"selector": "text=Idle", "paths": ["a.txt"], "timeout_ms": 400}),
        "^Unconfirmed: no file chooser opened",
    );

    agent.open(
        "<a href='/_download?name=totals.csv&body=first'>First</a> <a href='/_download?name=totals.csv&body=second' target=_blank>Second</a>
         <a id=blob download='../../up.txt'>Third</a><script>blob.href = URL.createObjectURL(new Blob(['third']))</script>",
    );
    for link in ["First", "Second", "Third"] {
        agent.says("click", json!({"selector": format!("text={link}")}), r#"download ".*" complete, \d bytes: /"#);
    }
    agent.says("navigate", json!({"url": agent.url("/_download?name=totals.csv&body=fourth")}), "complete, 6 bytes");
    let listed = agent.ok("downloads", json!({}));
    let paths: Vec<_> =
        listed.lines().map(|line| std::path::Path::new(line.split_once("bytes: ").unwrap().1)).collect();
    assert_eq!(
        paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect::<Vec<_>>(),
        ["first", "second", "third", "fourth"]
    );
    assert!(paths.iter().all(|path| path.parent() == paths[0].parent()), "{listed}");
}
