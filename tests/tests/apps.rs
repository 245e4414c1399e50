//! What the eight tasks cost an agent, at default settings.
//!
//! `./dev apps` runs them. `TRANSCRIPT=1` prints every call and reply.

use browser_control_tests::apps::{Agent, Applications, Reading, TASKS};
use browser_control_tests::{Engine, World, on_both_engines};

const MAX_CALLS: usize = 30;

fn with_searches(engine: Engine) {
    eight_tasks(engine, Reading::Searches, 20_000);
}

fn with_whole_pages(engine: Engine) {
    eight_tasks(engine, Reading::WholePages, 32_000);
}

on_both_engines!(with_searches, with_whole_pages);

fn eight_tasks(engine: Engine, reading: Reading, max_bytes: usize) {
    let (applications, world) = (Applications::start(), World::new(engine));
    let mut agent = Agent::new(world.mcp(&[]), reading);
    println!("\n| Task ({}, {reading:?}) | Calls | Bytes |\n|---|--:|--:|", engine.name());
    for (name, task) in TASKS {
        let (calls, bytes) = (agent.calls, agent.bytes());
        task(&mut agent, &applications);
        println!("| {name} | {} | {} |", agent.calls - calls, agent.bytes() - bytes);
    }
    println!("| Total | {} | {} |", agent.calls, agent.bytes());
    assert!(agent.calls <= MAX_CALLS && agent.bytes() <= max_bytes);
}
