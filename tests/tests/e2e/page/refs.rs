//! A ref does what the reply that showed it promised, or nothing.

use serde_json::json;

use super::agent::{Agent, with_an_agent};

with_an_agent!(a_ref_follows_its_data, a_ref_belongs_to_its_page);

fn a_ref_follows_its_data(agent: &mut Agent) {
    let rebuilt = "list.innerHTML = numbers.map(row).join('')";
    let reused = "while (list.children.length < numbers.length) list.insertAdjacentHTML('beforeend', row(0));
                  while (list.children.length > numbers.length) list.lastChild.remove();
                  numbers.forEach((n, i) => list.querySelectorAll('span')[i].textContent = n)";
    for (tag, draw) in [("li", rebuilt), ("li", reused), ("div", rebuilt), ("div", reused)] {
        agent.open(&format!(
            "<ul id=list></ul><script>deleted = [];
             row = (n) => `<{tag}>Invoice <span>${{n}}</span> <button onclick='deleted.push(+this.previousElementSibling.textContent)'>Delete</button></{tag}>`;
             (draw = (numbers) => {{ {draw} }})([101, 102, 103])</script>"
        ));
        let second = agent.references("Delete").remove(1);
        agent.eval("draw([100, 101, 102, 103])");
        agent.ok("click", json!({"ref": second}));
        agent.eval("draw([201, 202, 203, 204])");
        agent.refuses(
            "click",
            json!({"ref": second}),
            r#"^(StaleRef|NodeGone): e\d+ was button "Delete" of "Invoice 102""#,
        );
        assert_eq!(agent.eval("deleted"), json!([102]), "{tag} {draw}");
    }

    agent.open("<button onclick='this.textContent = `Count ${++n}`'>Count 0</button><button id=other onclick='n = -1'>Delete draft</button><script>n = 0</script>");
    let (counter, other) = (agent.reference("Count 0"), agent.reference("Delete draft"));
    for _ in 0..3 {
        agent.ok("click", json!({"ref": counter}));
    }
    agent.eval("other.textContent = 'Delete account'");
    agent.refuses(
        "click",
        json!({"ref": other}),
        r#"^StaleRef: .*"Delete draft".*now shows button "Delete account" \[ref="#,
    );
    assert_eq!(agent.eval("n"), json!(3));

    let page = agent.open("<p id=clock>1 s</p><input name=city><input name=street>");
    let city = browser_control_tests::Text(page).ref_of("city");
    agent.eval("clock.textContent = '2 s'");
    agent.ok("type", json!({"ref": city, "text": "Oslo"}));
}

fn a_ref_belongs_to_its_page(agent: &mut Agent) {
    agent.open("<input aria-label=Name><button onclick='location.reload()'>Again</button><a href='?other'>Other</a>");
    let name = agent.reference("Name");
    agent.says("click", json!({"selector": "button"}), "200, same page$");
    agent.ok("type", json!({"ref": name, "text": "still works"}));

    let first_tab = agent.eval("location.href");
    agent.ok("tab_new", json!({"name": "second"}));
    agent.ok("type", json!({"ref": format!("@{name}"), "text": "from another tab"}));
    agent.refuses("type", json!({"ref": name, "text": "x", "tab": "second"}), "^InvalidArgument: .* is in tab");
    assert_eq!(agent.eval("location.href"), "about:blank");

    let link = agent.reference("Other");
    agent.says("eval", json!({"ref": link, "expression": "el.baseURI"}), first_tab.as_str().unwrap());
    agent.ok("click", json!({"ref": link}));
    agent.refuses("type", json!({"ref": name, "text": "x"}), "^StaleRef");
}
