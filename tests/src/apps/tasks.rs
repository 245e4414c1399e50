//! The eight tasks, each checked against the application's final state.

use super::servers::{ADMIN_PASSWORD, API_FAILURE};
use super::{Agent, Applications};
use crate::{Value, json};

pub type Task = fn(&mut Agent, &Applications);

/// Each goes on where the last one ended.
pub const TASKS: [(&str, Task); 8] = [
    ("log in, wrong password first", log_in),
    ("create a user, weak password first", create_user),
    ("staff, a permission, a new group", grant_rights),
    ("filter, select and delete a user", delete_user),
    ("send a POST, explain its 500", explain_failure),
    ("make a notebook", make_notebook),
    ("run code, then read a traceback", run_code),
    ("rename the notebook", rename_notebook),
];

/// Code for a notebook's cell, and what it shows.
pub const CELLS: [(&str, &str); 2] = [
    ("def total(prices):\n    return sum(prices)\n\norder = [3, 4, 5]\nprint('sum is', total(order))", "sum is 12"),
    ("total(None)", "'NoneType' object is not iterable"),
];

fn log_in(agent: &mut Agent, Applications { django, .. }: &Applications) {
    agent.call("navigate", json!({"url": format!("{}/admin/", django.origin)}));
    let (user, password) = (agent.ref_of("textbox \"Username"), agent.ref_of("textbox \"Password"));
    let steps = [
        ("type", json!({"ref": user, "text": "admin"})),
        ("type", json!({"ref": password, "text": "guess", "submit": true})),
    ];
    agent.batch(&steps).has("Please enter the correct username and password");
    agent.call("type", json!({"ref": password, "text": ADMIN_PASSWORD, "submit": true})).has("Site administration");
}

fn find(query: &str, limit: u32) -> (&'static str, Value) {
    ("find", json!({"query": query, "limit": limit}))
}

fn create_user(agent: &mut Agent, _: &Applications) {
    agent.batch(&[("click", json!({"ref": agent.ref_after("link \"Users\"", "link \"Add\"")})), find("textbox", 9)]);
    let [user, password, again] =
        ["Username:", "Password:", "Password confirmation:"].map(|name| agent.ref_of(&format!("textbox \"{name}\"")));
    let submit = |secret| {
        vec![
            ("type", json!({"ref": password, "text": secret})),
            ("type", json!({"ref": again, "text": secret, "submit": true})),
        ]
    };
    let name = ("type", json!({"ref": user, "text": "grace"}));
    agent.batch(&[vec![name], submit("password")].concat()).has("This password is too common.");
    let wanted = ["added", "staff status", "view log entry", "choose selected permissions", "add group link", "save"];
    let steps = [submit("tulip-field-77"), wanted.map(|query| find(query, 1)).into()].concat();
    agent.batch(&steps).has("was added successfully");
}

fn grant_rights(agent: &mut Agent, Applications { django, .. }: &Applications) {
    let save = agent.ref_of("button \"Save\"");
    let steps = [
        ("click", json!({"ref": agent.ref_of("checkbox \"Staff status\"")})),
        ("click", json!({"ref": agent.ref_of("Can view log entry")})),
        ("click", json!({"ref": agent.ref_of("button \"Choose selected user permissions\"")})),
        ("click", json!({"ref": agent.ref_of("link \"Add another group\"")})),
    ];
    agent.batch(&steps).has("opened tab");
    let name = agent.ref_of("textbox \"Name:\"");
    agent.call("type", json!({"ref": name, "text": "Editors", "submit": true})).has("option \"Editors\"");
    agent
        .batch(&[("click", json!({"ref": save})), find("changed", 1), find("no superuser", 1)])
        .has("was changed successfully");
    let rights =
        "[(u.is_staff, u.user_permissions.get().codename, u.groups.get().name) for u in User.objects.filter(id=2)]";
    assert_eq!(django.ask_django(rights), "[(True, 'view_logentry', 'Editors')]");
}

fn delete_user(agent: &mut Agent, Applications { django, .. }: &Applications) {
    let filter = ("click", json!({"ref": agent.ref_after("By superuser status", "link \"No\"")}));
    agent
        .batch(&[filter, find("grace checkbox", 1), find("option", 5), find("combobox", 1), find("go button", 1)])
        .has("is_superuser__exact=0");
    let steps = [
        ("click", json!({"ref": agent.ref_of("checkbox \"Select this object for an action - grace\"")})),
        ("select_option", json!({"ref": agent.ref_of("combobox \"Action"), "values": ["Delete selected users"]})),
        ("click", json!({"ref": agent.ref_of("button \"Go\"")})),
    ];
    agent.batch(&steps).has("Are you sure");
    agent
        .batch(&[("click", json!({"ref": agent.ref_of("button \"Yes")})), find("deleted", 1)])
        .has("Successfully deleted 1 user");
    assert_eq!(django.ask_django("[u.username for u in User.objects.all()]"), "['admin']");
}

fn explain_failure(agent: &mut Agent, Applications { swagger, .. }: &Applications) {
    agent.call("navigate", json!({"url": swagger.origin}));
    // The operation's content comes after a timer.
    agent.call("click", json!({"ref": agent.ref_of("button \"post"), "expect": "role=tab"}));
    agent.call("click", json!({"ref": agent.ref_of("button \"Try it out\"")}));
    agent.call("click", json!({"ref": agent.ref_of("button \"Execute\"")})).has("POST /orders 500").has(API_FAILURE);
    assert_eq!(swagger.requests_to("/orders").len(), 1);
}

fn make_notebook(agent: &mut Agent, Applications { jupyter, .. }: &Applications) {
    let url = format!("{}/lab?token=study", jupyter.origin);
    agent.call("navigate", json!({"url": url, "expect": "role=heading[name=\"Notebook\"]"}));
    let kernel = agent.ref_after("heading \"Notebook\"", "button \"Python 3");
    agent.call("click", json!({"ref": kernel, "expect": "text=Idle", "timeout_ms": 30_000})).has("Untitled.ipynb");
}

fn run_code(agent: &mut Agent, _: &Applications) {
    for (code, outcome) in CELLS {
        let steps = [
            ("type", json!({"ref": agent.ref_of(" textbox ["), "text": code})),
            ("press_key", json!({"key": "Control+Enter", "expect": format!("text={outcome}"), "timeout_ms": 30_000})),
        ];
        agent.batch(&steps).has(outcome);
    }
}

fn rename_notebook(agent: &mut Agent, Applications { jupyter, .. }: &Applications) {
    agent.call("click", json!({"ref": agent.ref_of("tab \"Untitled.ipynb"), "button": "right"}));
    agent.call("click", json!({"ref": agent.ref_of("menuitem \"Rename")}));
    agent.call(
        "type",
        json!({"ref": agent.ref_of("[value=\"Untitled.ipynb\"]"), "text": "orders.ipynb", "submit": true}),
    );
    let notebooks = jupyter.folder.path().join("notebooks");
    assert!(notebooks.join("orders.ipynb").exists() && !notebooks.join("Untitled.ipynb").exists());
}
