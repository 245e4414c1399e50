//! Eight everyday tasks on real applications, at default settings, and what they cost an agent.
//!
//! `./dev apps` runs them. `TRANSCRIPT=1` prints every call and reply.

mod agent;
mod servers;

use std::time::Instant;

use browser_control_tests::{Engine, Site, Value, World, json, on_both_engines};

use crate::agent::{Agent, Reading};
use crate::servers::{ADMIN_PASSWORD, API_FAILURE, Server};

const MAX_CALLS: usize = 30;

fn with_searches(engine: Engine) {
    eight_tasks(engine, Reading::Searches, 20_000);
}

fn with_whole_pages(engine: Engine) {
    eight_tasks(engine, Reading::WholePages, 32_000);
}

on_both_engines!(with_searches, with_whole_pages);

fn eight_tasks(engine: Engine, reading: Reading, max_bytes: usize) {
    let (django, jupyter, swagger) = (Server::django(), Server::jupyter(), servers::swagger());
    let world = World::new(engine);
    world.ok(&["start", "--headless"]);
    let mut agent = Agent::new(world.mcp(&[]), reading);
    type Task<'a> = &'a dyn Fn(&mut Agent);
    let tasks: [(&str, Task); 8] = [
        ("log in, wrong password first", &|agent| log_in(agent, &django)),
        ("create a user, weak password first", &create_user),
        ("staff, a permission, a new group", &|agent| grant_rights(agent, &django)),
        ("filter, select and delete a user", &|agent| delete_user(agent, &django)),
        ("send a POST, explain its 500", &|agent| explain_failure(agent, &swagger)),
        ("make a notebook", &|agent| make_notebook(agent, &jupyter)),
        ("run code, then read a traceback", &run_code),
        ("rename the notebook", &|agent| rename_notebook(agent, &jupyter)),
    ];
    println!("\n| Task ({}, {reading:?}) | Calls | Bytes | Seconds |\n|---|--:|--:|--:|", engine.name());
    for (name, task) in tasks {
        let (calls, bytes, start) = (agent.calls, agent.bytes(), Instant::now());
        task(&mut agent);
        let seconds = start.elapsed().as_secs_f32();
        println!("| {name} | {} | {} | {seconds:.1} |", agent.calls - calls, agent.bytes() - bytes);
    }
    println!("| Total | {} | {} | |", agent.calls, agent.bytes());
    assert!(agent.calls <= MAX_CALLS && agent.bytes() <= max_bytes);
}

fn log_in(agent: &mut Agent, django: &Server) {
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

fn create_user(agent: &mut Agent) {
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

fn grant_rights(agent: &mut Agent, django: &Server) {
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

fn delete_user(agent: &mut Agent, django: &Server) {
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

fn explain_failure(agent: &mut Agent, swagger: &Site) {
    agent.call("navigate", json!({"url": swagger.origin}));
    // The operation's content comes after a timer.
    agent.call("click", json!({"ref": agent.ref_of("button \"post"), "expect": "role=tab"}));
    agent.call("click", json!({"ref": agent.ref_of("button \"Try it out\"")}));
    agent.call("click", json!({"ref": agent.ref_of("button \"Execute\"")})).has("POST /orders 500").has(API_FAILURE);
    assert_eq!(swagger.requests_to("/orders").len(), 1);
}

fn make_notebook(agent: &mut Agent, jupyter: &Server) {
    let url = format!("{}/lab?token=study", jupyter.origin);
    agent.call("navigate", json!({"url": url, "expect": "role=heading[name=\"Notebook\"]"}));
    let kernel = agent.ref_after("heading \"Notebook\"", "button \"Python 3");
    agent.call("click", json!({"ref": kernel, "expect": "text=Idle", "timeout_ms": 30_000})).has("Untitled.ipynb");
}

fn run_code(agent: &mut Agent) {
    let code = "def total(prices):\n    return sum(prices)\n\norder = [3, 4, 5]\nprint('sum is', total(order))";
    for (code, outcome) in [(code, "sum is 12"), ("total(None)", "'NoneType' object is not iterable")] {
        let steps = [
            ("type", json!({"ref": agent.ref_of(" textbox ["), "text": code})),
            ("press_key", json!({"key": "Control+Enter", "expect": format!("text={outcome}"), "timeout_ms": 30_000})),
        ];
        agent.batch(&steps).has(outcome);
    }
}

fn rename_notebook(agent: &mut Agent, jupyter: &Server) {
    agent.call("click", json!({"ref": agent.ref_of("tab \"Untitled.ipynb"), "button": "right"}));
    agent.call("click", json!({"ref": agent.ref_of("menuitem \"Rename")}));
    agent.call(
        "type",
        json!({"ref": agent.ref_of("[value=\"Untitled.ipynb\"]"), "text": "orders.ipynb", "submit": true}),
    );
    let notebooks = jupyter.folder.path().join("notebooks");
    assert!(notebooks.join("orders.ipynb").exists() && !notebooks.join("Untitled.ipynb").exists());
}
