//! Every write is read back.

use serde_json::json;

use super::agent::{Agent, with_an_agent};

with_an_agent!(
    fields_hold_what_was_typed,
    a_write_that_does_not_take_is_reported,
    options_are_chosen,
    secrets_stay_hidden
);

fn fields_hold_what_was_typed(agent: &mut Agent) {
    let awkward = "São \"Paulo\" </script> ${x} \\ 東京 مرحبا 👩‍👩‍👧";
    let model_editor = "<div id=f contenteditable style=white-space:pre-wrap>old</div><script>model = 'old';
        f.onbeforeinput = (e) => { e.preventDefault(); const chosen = getSelection() + '';
          model = (chosen ? model.replace(chosen, '') : model) + (e.data ?? ''); f.textContent = model; getSelection().collapse(f, f.childNodes.length) }</script>";
    let controlled = "<input id=f><script>model = 'old'; f.value = model; f.oninput = () => { model = f.value; setTimeout(() => f.value = model) }</script>";
    for (field, text, holds, by_keys) in [
        ("<input id=f value=old>", awkward, "f.value", true),
        ("<input id=f value=old>", "", "f.value", true),
        ("<textarea id=f>old</textarea>", "def f():\n    return 1\n\nf()", "f.value", true),
        ("<input id=f type=email value=a@b.test>", "ada@example.test", "f.value", true),
        ("<input id=f type=number value=3>", "-12.5", "f.value", true),
        ("<input id=f type=date>", "2031-04-09", "f.value", false),
        ("<input id=f type=datetime-local>", "2031-04-09T14:30", "f.value", false),
        ("<input id=f type=color>", "#1a2b3c", "f.value", false),
        ("<input id=f type=range>", "70", "f.value", false),
        ("<label id=f>Wrapped <input value=old></label>", "new", "f.control.value", false),
        (
            "<div><input id=f><span style='position:absolute;inset:0;height:60px'>Floating label</span></div>",
            "new",
            "f.value",
            false,
        ),
        ("<div id=f contenteditable><p>old</p><p>lines</p></div>", awkward, "f.innerText.trim()", false),
        ("<div id=f contenteditable>old</div>", "one\ntwo", "f.innerText", true),
        (model_editor, "Final words", "model", true),
        (controlled, "new", "model", true),
    ] {
        for keys in [false, true].into_iter().take(1 + usize::from(by_keys)) {
            agent.open(field);
            let reply = agent.ok("type", json!({"selector": "#f", "text": text, "press_sequentially": keys}));
            assert!(!reply.contains("wanted"), "{field}: {reply}");
            assert_eq!(agent.eval(holds), text, "{field}, by keys: {keys}");
        }
    }

    agent.open("<form onsubmit='sent = q.value; return false'><input id=q autofocus value=old></form>");
    agent.ok("click", json!({"selector": "#q"}));
    agent.says("type", json!({"text": "at the focus", "submit": true}), "then pressed Enter");
    agent.ok("press_key", json!({"key": "ctrl+a"}));
    agent.ok("press_key", json!({"key": "Shift+x"}));
    assert_eq!(agent.eval("[sent, q.value]"), json!(["at the focus", "X"]));
}

fn a_write_that_does_not_take_is_reported(agent: &mut Agent) {
    for (field, text, refusal) in [
        (
            "<input id=f maxlength=3>",
            "abcdef",
            r#"^ValueMismatch: wanted "abcdef", and it holds "abc"; Enter was not pressed"#,
        ),
        (
            "<input id=f oninput='setTimeout(() => value = `fixed`)'>",
            "new",
            r#"^ValueMismatch: wanted "new", and it holds "fixed""#,
        ),
        ("<input id=f oninput='value = (value / 100).toFixed(2)'>", "1234", r#"^ValueMismatch: .* holds "12.34""#),
        ("<input id=f type=range max=10>", "99", r#"^ValueMismatch: .* holds "10""#),
        ("<input id=f readonly>", "new", "^NotEditable: .* is read-only"),
        ("<input id=f disabled>", "new", "^Disabled"),
        ("<input id=f type=date>", "9 April", "^InvalidArgument: .* such as 2031-04-09"),
        ("<input id=f type=number>", "many", "^InvalidArgument"),
        ("<input id=f type=checkbox>", "yes", "^NotEditable: .* use click"),
        ("<p id=f>Text</p>", "new", "^NotEditable"),
        ("<input id=f onfocus=g.focus()><input id=g>", "new", "^NotEditable: .* does not keep the focus"),
        ("<input id=f><div style=position:fixed;inset:0>Wait</div>", "new", "^Covered"),
    ] {
        agent.open(&format!("<form onsubmit='sent = true; return false'>{field}</form><script>sent = false</script>"));
        agent.refuses("type", json!({"selector": "#f", "text": text, "submit": true, "timeout_ms": 200}), refusal);
        assert_eq!(agent.eval("sent"), json!(false), "{field}");
    }

    agent.open(r"<input id=f oninput='value = value.replace(/^(\d{3})(\d{4})$/, `($1) $2`)'>");
    agent.says(
        "type",
        json!({"selector": "#f", "text": "5551234"}),
        r#"wanted "5551234", and it holds "\(555\) 1234""#,
    );
    agent.open("<p>No field");
    agent.refuses("type", json!({"text": "lost"}), "^NotEditable: no field has the focus");
}

fn options_are_chosen(agent: &mut Agent) {
    agent.open(
        "<select id=one aria-label=Country onchange='log.push(value)'><option value=no>Norway<option value=pt>Portugal<option disabled>Mu</select>
         <select id=many multiple aria-label=Tags><option>a<option selected>b<option>c</select>
         <select id=stubborn aria-label=Plan onchange='selectedIndex = 0'><option>Free<option>Paid</select>
         <button id=drawn role=combobox aria-label=Size aria-expanded=false onclick='list.hidden = false'>None</button>
         <ul id=list role=listbox hidden onclick='drawn.textContent = event.target.textContent; hidden = true'><li role=option>Small<li role=option>Large</ul>
         <script>log = []</script>",
    );
    agent.says(
        "select_option",
        json!({"selector": "#one", "values": ["Portugal"]}),
        r#"^selected "Portugal" in combobox "Country""#,
    );
    agent.ok("select_option", json!({"selector": "label=Country", "values": ["no"]}));
    agent.ok("click", json!({"selector": "role=option[name=Portugal]"}));
    agent.ok("select_option", json!({"selector": "#many", "values": ["c", "a"]}));
    agent.ok("select_option", json!({"selector": "#drawn", "values": ["Large"]}));
    for (selector, values, refusal) in [
        ("#one", json!(["Atlantis"]), r#"^NotFound: .* has no option "Atlantis"; it has \["Norway","Portugal","Mu"\]"#),
        ("#one", json!(["Mu"]), "^Disabled"),
        ("#one", json!(["no", "pt"]), "^InvalidArgument"),
        ("#stubborn", json!(["Paid"]), r#"^ValueMismatch: wanted \["Paid"\], and it holds \["Free"\]"#),
    ] {
        agent.refuses("select_option", json!({"selector": selector, "values": values, "timeout_ms": 100}), refusal);
    }
    let chosen = agent.eval("[log, [...many.selectedOptions].map((option) => option.value), drawn.textContent]");
    assert_eq!(chosen, json!([["pt", "no", "pt"], ["a", "c"], "Large"]));
}

fn secrets_stay_hidden(agent: &mut Agent) {
    agent.open(
        "<form onsubmit='console.log(p.value); fetch(`/status/400?p=` + encodeURIComponent(p.value), {method: `POST`, body: new URLSearchParams(new FormData(this))}); return false'>
         <input id=p name=p type=password maxlength=12 aria-label=Password></form>",
    );
    let mut shown = agent.refuses(
        "type",
        json!({"selector": "#p", "text": "tulip & more than fits"}),
        "^ValueMismatch: wanted 22 characters",
    );
    shown += &agent.says(
        "type",
        json!({"selector": "#p", "text": "tulip & rose", "submit": true}),
        r"POST /status/400\?p=\[hidden\] 400",
    );
    let request = agent.ok("network_requests", json!({"method": "POST"}));
    shown += &agent.says(
        "network_body",
        json!({"request_id": request.split(' ').next(), "part": "request"}),
        r"^p=\[hidden\]$",
    );
    shown += &(request + &agent.ok("console_messages", json!({})) + &agent.ok("snapshot", json!({})));
    agent.ok("har", json!({"save_to": "traffic.har"}));
    shown += &std::fs::read_to_string(agent.path("traffic.har")).unwrap();
    assert!(!shown.contains("tulip"), "{shown}");
    assert_eq!(agent.eval("p.value"), "tulip & rose");
}
