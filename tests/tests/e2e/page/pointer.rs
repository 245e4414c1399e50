//! Clicks, hovers, drags and scrolls do what a person could, and refuse what a person could not.

use serde_json::json;

use super::agent::{Agent, with_an_agent};

with_an_agent!(clicks_find_a_point_that_hits, obstacles_are_named, kinds_of_click, drags, scrolling);

fn clicks_find_a_point_that_hits(agent: &mut Agent) {
    let layouts = [
        // Covered but for its right edge.
        "<button style='width:300px;height:60px' onclick=hit()>Go</button><div style='position:fixed;inset:0;width:280px' onclick=miss()></div>",
        // Under a sticky header, on a page that scrolls smoothly.
        "<style>html{scroll-behavior:smooth}</style><div style='position:sticky;top:0;height:420px;background:white' onclick=miss()></div>
         <div style=height:1500px></div><button onclick=hit()>Go</button><div style=height:3000px></div><script>scrollTo({top:1850,behavior:'instant'})</script>",
        // Wrapped, so that the centre of its bounding box is not on it.
        "<p style='width:400px;text-indent:375px;font:16px/3 monospace' onclick='event.target==this&&miss()'><a href=# onclick='hit();return false'>Go on</a>",
        // Never at rest.
        "<style>@keyframes m{to{translate:200px}}</style><button style='padding:30px;animation:m 2s linear infinite alternate' onclick=hit()>Go</button>",
        // Pushed away as the pointer arrives.
        "<div style=margin:200px><button id=ad hidden style=width:200px;height:60px onclick=miss()>Advert</button><br><button style=width:200px onpointermove=ad.hidden=false onclick=hit()>Go</button></div>",
        // Pushed away by the press itself.
        "<p id=warning hidden style=height:99px onclick=miss()>Required</p><button onmousedown=warning.hidden=false onclick=hit()>Go</button>",
        // A card with another control at its centre.
        "<div role=button aria-label=Go style='width:300px;padding:40px 0;text-align:center' onclick=hit()><button onclick='miss();event.stopPropagation()'>Delete</button></div>",
        // An input without size, behind a label that holds a link.
        "<label><input type=checkbox aria-label=Go style='position:absolute;width:0;height:0;opacity:0' onchange=hit()>I <a href=# onclick=miss()>agree to all the terms</a></label>",
        // Slotted into a closed shadow root.
        "<x-b><template shadowrootmode=closed><button onclick=hit()><slot></slot></button></template>Go</x-b>",
        // An area of an image map.
        "<img usemap=#m width=90 height=90 alt=Plan src='data:image/svg+xml,<svg xmlns=\"http://www.w3.org/2000/svg\"/>' onclick='event.target == this && miss()'>
         <map name=m><area alt=Go shape=circle coords=70,70,10 href=# onclick='hit(); return false'></map>",
        // Deep in a scrolling pane.
        "<div style='height:100px;width:200px;overflow:auto'><div style='margin:900px'><button onclick=hit()>Go</button></div></div>",
        // The page stops every event at the window.
        "<button>Go</button><script>for (const type of ['pointerdown','mousedown','pointerup','mouseup','click']) addEventListener(type, (e) => { e.stopImmediatePropagation(); if (type == 'click') hit() }, true)</script>",
        // Fading in from under a veil that goes.
        "<button onclick=hit()>Go</button><div id=v style='position:fixed;inset:0' onclick=miss()></div><script>setTimeout(() => v.remove(), 400)</script>",
    ];
    for layout in layouts {
        agent.open(&format!(
            "<script>log = []; hit = () => log.push('hit'); miss = () => log.push('miss')</script>{layout}"
        ));
        agent.on("Go", "click", json!({}));
        assert_eq!(agent.eval("log"), json!(["hit"]), "{layout}");
    }
}

fn obstacles_are_named(agent: &mut Agent) {
    for (change, refusal) in [
        ("veil.hidden = false", r#"^Covered: button "Pay" \[ref=e\d+\] is under dialog "Cookies" \[ref=e\d+\]"#),
        ("modal.showModal()", r#"^Covered: .* is under dialog "Sure\?""#),
        ("pay.disabled = true", r#"^Disabled: button "Pay""#),
        ("group.disabled = true", "^Disabled"),
        ("pay.ariaDisabled = 'true'", "^Disabled"),
        ("group.inert = true", "^Disabled: .* is inert"),
        ("pay.style.pointerEvents = 'none'", "^Disabled: .*pointer-events"),
        ("group.hidden = true", "^NotVisible"),
        ("pay.style = 'position:fixed;left:-999px'", "^NotVisible"),
        ("pay.remove()", r#"^NodeGone: e\d+ was button "Pay""#),
    ] {
        agent.open(
            "<fieldset id=group><button id=pay onclick='paid = true'>Pay</button></fieldset><dialog id=modal aria-label=Sure?>Yes</dialog>
             <div id=veil hidden style=position:fixed;inset:0><div role=dialog aria-label=Cookies style=margin:300px>Agree</div></div><script>paid = false</script>",
        );
        let pay = agent.reference("Pay");
        agent.eval(change);
        agent.refuses("click", json!({"ref": pay, "timeout_ms": 100}), refusal);
        assert_eq!(agent.eval("paid"), json!(false), "{change}");
    }

    agent.open("<ul><li>Apples <button>Add</button><li>Pears <button>Add</button></ul><button hidden class=only>No</button><button class=only>Yes</button>");
    agent.refuses(
        "click",
        json!({"selector": "text=Add"}),
        r#"(?s)^Ambiguous.*"Apples" \[ref=e\d+\].*"Pears" \[ref=e\d+\]"#,
    );
    agent.refuses("click", json!({"selector": "#none", "timeout_ms": 0}), "^NotFound");
    agent.refuses("click", json!({"selector": "a[["}), "^InvalidArgument: .*not a CSS selector");
    agent.refuses("click", json!({"ref": "e99999999"}), "^RefUnknown");
    agent.says("click", json!({"selector": ".only"}), r#"^clicked button "Yes" \[ref=e\d+\]\nnothing changed$"#);
}

fn kinds_of_click(agent: &mut Agent) {
    agent.open(
        "<style>nav div{display:none} nav:hover div{display:block}</style><body style=margin:0>
         <canvas role=img aria-label=Map width=200 height=100 style=display:block;margin-left:50px onclick='log.push([event.offsetX, event.offsetY] + ``)'></canvas>
         <button id=b data-testid=go>Go</button><label><input type=checkbox checked>Keep</label><label><input type=checkbox onclick='return false'>Stuck</label>
         <nav><button>Account</button><div><button onclick='log.push(`out`)'>Sign out</button></div></nav><input aria-label=After>
         <script>log = []; for (const type of ['click', 'dblclick', 'auxclick', 'contextmenu']) b.addEventListener(type, (e) => log.push(type + e.button + (e.shiftKey ? 's' : '')))</script>",
    );
    let take = |agent: &mut Agent| agent.eval("log.splice(0).join(' ')");
    for selector in ["testid=go", "role=button[name=\"Go\"]", "text=Go"] {
        agent.ok("click", json!({"selector": selector}));
    }
    assert_eq!(take(agent), "click0 click0 click0");
    agent.eval("document.body.insertAdjacentHTML('beforeend', `<table onclick='log.push(event.target.closest(\"tr\").rowIndex)'><tr><td>Ada<td>12 items<tr><td>Ada<td><b>3</b> items</table>`)");
    for selector in ["role=row[name=\"Ada 3\"]", "role=row[name=\"12 items\"]"] {
        agent.ok("click", json!({"selector": selector}));
    }
    assert_eq!(take(agent), "1 0");
    agent.on("Go", "click", json!({"count": 2}));
    agent.on("Go", "click", json!({"modifiers": ["shift"]}));
    assert_eq!(take(agent), "click0 click0 dblclick0 click0s");
    agent.on("Go", "click", json!({"button": "right"}));
    assert!(take(agent).as_str().unwrap().contains("contextmenu2"));
    agent.on("After", "type", json!({"text": "no menu took these", "press_sequentially": true}));

    agent.ok("click", json!({"x": 60, "y": 20}));
    agent.ok("click", json!({"selector": "canvas", "x": 150, "y": 70}));
    assert_eq!(take(agent), "10,20 150,70");

    agent.says("click", json!({"selector": "label=Keep", "checked": true}), "was already checked");
    agent.says("click", json!({"selector": "label=Keep", "checked": false}), "^clicked checkbox");
    assert_eq!(agent.eval("document.querySelector(':checked')"), json!(null));
    agent.refuses("click", json!({"selector": "label=Stuck", "checked": true}), "^ValueMismatch");

    agent.says("hover", json!({"selector": "text=Account"}), r#"\+ .*button "Sign out""#);
    agent.on("Sign out", "click", json!({}));
    assert_eq!(take(agent), "out");
}

fn drags(agent: &mut Agent) {
    let card = "<p id=card draggable=true ondragstart='event.dataTransfer.setData(`text/plain`, `card-7`)'>Card</p>";
    let column = "<p id=column style=height:80px ondragover='return false' ondrop='this.append(event.dataTransfer.getData(`text/plain`)); return false'>Column </p>";
    for gap in [100, 3000] {
        agent.open(&format!("{card}<p id=wall>Wall</p><div style=height:{gap}px></div>{column}"));
        agent.refuses(
            "drag",
            json!({"source_selector": "#card", "target_selector": "#wall"}),
            "^Unconfirmed: .*did not accept the drop",
        );
        agent.says("drag", json!({"source_selector": "#card", "target_selector": "#column"}), "card-7");
    }

    agent.open(
        "<p id=knob style=width:40px>Knob</p><p id=end style='margin:0 0 0 400px;width:40px'>End</p><script>moves = 0;
         knob.onpointerdown = (e) => { e.preventDefault(); knob.setPointerCapture(e.pointerId) };
         knob.onpointermove = (e) => moves += e.buttons; knob.onpointerup = (e) => ended = e.clientX</script>",
    );
    agent.ok("drag", json!({"source_selector": "#knob", "target_selector": "#end"}));
    assert_eq!(agent.eval("[moves > 3, ended]"), json!([true, 428]));
}

fn scrolling(agent: &mut Agent) {
    agent.open(
        "<div id=view role=listbox aria-label=Tracks style=height:90px;overflow:auto><div id=rows style=position:relative;height:30000px></div></div>
         <div role=application aria-label=Map style=height:50px;overflow:hidden onwheel='this.textContent = `Panned ` + Math.sign(event.deltaY); return false'>Still</div>
         <div style=height:3000px></div><button>Bottom</button>
         <script>(view.onscroll = () => { const first = Math.floor(view.scrollTop / 30);
           rows.innerHTML = [0, 1, 2].map((i) => `<div role=option style='position:absolute;top:${(first + i) * 30}px'>Track ${first + i}</div>`).join('') })()</script>",
    );
    agent.says("scroll", json!({"selector": "#view", "dy": 3000}), r#"(?s)to y=3000 of 29910.*"Track 101""#);
    agent.says(
        "scroll",
        json!({"selector": "[role=application]", "dy": 100, "expect": "text=Panned 1"}),
        "turned the wheel",
    );
    agent.says("scroll", json!({"dy": -10}), "^the page cannot scroll further");
    agent.on("Bottom", "scroll", json!({}));
    assert_eq!(agent.eval("scrollY > 2000"), json!(true));
}
