//! The eight tasks on real applications, beside Playwright MCP and a bare Chromium.
//!
//! Those two are given selectors, so they need none of the snapshots that an agent would take for refs. Playwright takes one
//! only where a task has to read something that the action's reply leaves out.

use browser_control_tests::apps::{ADMIN_PASSWORD, API_FAILURE, Agent, Applications, CELLS, Reading, TASKS};
use browser_control_tests::{Engine, Mcp, Value, World, json};

use crate::bare::{self, Bare};
use crate::products::Product;
use crate::{Samples, print_header, print_row};

/// Each on new applications and a new browser.
const ROUNDS: usize = 3;

/// A tool, its arguments, and what the agent has to see after it.
type Step = (&'static str, Value, &'static str);

/// Gives the milliseconds of each task, if it is installed.
type Player = fn(&Applications) -> Option<[f64; 8]>;

pub fn run() {
    let mut players: Vec<(&str, Player)> = vec![
        ("Chromium", |applications| Some(ours(Engine::Chromium, applications))),
        ("Firefox", |applications| Some(ours(Engine::Firefox, applications))),
        ("Playwright MCP", |applications| Some(playwright(Product::playwright()?.mcp(), applications))),
        ("Bare Chromium", |applications| Some(bare_chromium(applications))),
    ];
    players.retain(|(name, _)| crate::is_wanted(name));
    let mut results: Vec<[Samples; 9]> = players.iter().map(|_| Default::default()).collect();
    for _ in 0..ROUNDS {
        for ((_, play), result) in players.iter().zip(&mut results) {
            let Some(times) = play(&Applications::start()) else { continue };
            let with_total = times.into_iter().chain([times.iter().sum()]);
            result.iter_mut().zip(with_total).for_each(|(samples, ms)| samples.add(ms));
        }
    }
    print_header("Median ms (95th percentile)", &players.iter().map(|(name, _)| (*name).into()).collect::<Vec<_>>());
    for (row, name) in TASKS.iter().map(|(name, _)| *name).chain(["All eight"]).enumerate() {
        print_row(name, &results.iter().map(|result| result[row].cell()).collect::<Vec<_>>());
    }
}

fn ours(engine: Engine, applications: &Applications) -> [f64; 8] {
    let world = World::new(engine);
    let mcp = world.mcp(&[]);
    mcp.open("about:blank");
    let mut agent = Agent::new(mcp, Reading::WholePages);
    TASKS.map(|(_, task)| {
        let before = agent.waited;
        task(&mut agent, applications);
        (agent.waited - before).as_secs_f64() * 1000.0
    })
}

fn playwright(mcp: &Mcp, applications: &Applications) -> [f64; 8] {
    mcp.open("about:blank");
    play(applications, |(tool, arguments, proof)| {
        if !mcp.ok(tool, arguments).contains(proof) {
            mcp.ok("snapshot", json!({})).has(proof);
        }
    })
}

fn bare_chromium(applications: &Applications) -> [f64; 8] {
    let world = bare::world(Engine::Chromium);
    let mut browser = Bare::start(&world);
    browser.send("Page.enable", json!({}));
    play(applications, |(tool, arguments, proof)| browser.perform(tool, &arguments, proof))
}

fn play(applications: &Applications, mut perform: impl FnMut(Step)) -> [f64; 8] {
    let times = steps_by_selector(applications).map(|steps| {
        let mut samples = Samples::default();
        samples.time(|| steps.into_iter().for_each(&mut perform));
        samples.median()
    });
    assert!(applications.jupyter.folder.path().join("notebooks/orders.ipynb").exists());
    times
}

fn steps_by_selector(Applications { django, jupyter, swagger }: &Applications) -> [Vec<Step>; 8] {
    let open = |url: String| ("navigate", json!({"url": url}), "");
    let click = |target: &str, proof| ("click", json!({"target": target}), proof);
    let fill = |target: &str, text: &str| ("type", json!({"target": target, "text": text}), "");
    let submit =
        |target: &str, text: &str, proof| ("type", json!({"target": target, "text": text, "submit": true}), proof);
    let choose = |target: &str, value: &str| ("select_option", json!({"target": target, "values": [value]}), "");
    let tab = |index: u8| ("tabs", json!({"action": "select", "index": index}), "");
    let wait = |text: &str| ("wait_for", json!({"text": text}), "");
    let run_cell = |(code, outcome)| {
        [fill(".jp-Notebook .cm-content", code), ("press_key", json!({"key": "Control+Enter"}), ""), wait(outcome)]
    };
    [
        vec![
            open(format!("{}/admin/", django.origin)),
            fill("#id_username", "admin"),
            submit("#id_password", "guess", "Please enter the correct username and password"),
            submit("#id_password", ADMIN_PASSWORD, "Site administration"),
        ],
        vec![
            click(".model-user .addlink", ""),
            fill("#id_username", "grace"),
            fill("#id_password1", "password"),
            submit("#id_password2", "password", "This password is too common."),
            fill("#id_password1", "tulip-field-77"),
            submit("#id_password2", "tulip-field-77", "was added successfully"),
        ],
        vec![
            click("#id_is_staff", ""),
            choose("#id_user_permissions_from", "Administration | log entry | Can view log entry"),
            click("#id_user_permissions_add", ""),
            click("#add_id_groups", ""),
            tab(1),
            submit("#id_name", "Editors", ""),
            tab(0),
            click("[name=_save]", "was changed successfully"),
        ],
        vec![
            click("a[href='?is_superuser__exact=0']", ""),
            click(".action-select", ""),
            choose("[name=action]", "Delete selected users"),
            click("[name=index]", "Are you sure"),
            click("#content [type=submit]", "Successfully deleted 1 user"),
        ],
        vec![
            open(swagger.origin.clone()),
            wait("/orders"),
            click(".opblock-post .opblock-summary-control", ""),
            click(".try-out__btn", ""),
            click(".execute", API_FAILURE),
        ],
        vec![
            open(format!("{}/lab?token=study", jupyter.origin)),
            wait("Other"),
            click(".jp-LauncherCard[data-category=Notebook]", ""),
            wait("| Idle"),
        ],
        CELLS.into_iter().flat_map(run_cell).collect(),
        vec![
            ("click", json!({"target": ".lm-DockPanel-tabBar .lm-mod-current", "button": "right"}), ""),
            click(".lm-Menu [data-command='docmanager:rename']", ""),
            submit(".jp-Dialog input", "orders.ipynb", "orders.ipynb"),
        ],
    ]
}
