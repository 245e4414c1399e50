//! `parity`, and the page of the manual that it generates.

use std::fs;

use browser_control_tests::{Engine, World, repository};

#[test]
fn the_documented_verdicts_are_those_of_the_browsers() {
    let world = World::new(Engine::Chromium);
    let manual = fs::read_to_string(repository().join("docs/engine-parity.md")).unwrap();
    let table = world.ok(&["parity", "--markdown"]);
    let documented: Vec<_> = manual
        .lines()
        .skip_while(|line| !line.starts_with("| Area |"))
        .take_while(|line| line.starts_with('|'))
        .collect();
    let changed: Vec<_> = table.lines().filter(|row| !documented.contains(row)).collect();
    assert!(
        changed.is_empty() && documented.len() == table.lines().count(),
        "not in docs/engine-parity.md:\n{}",
        changed.join("\n")
    );
    for row in table.lines().skip(2).filter(|row| !row.contains("| same |")) {
        assert!(!row.ends_with("|  |"), "a difference needs its reason: {row}");
    }
    assert_eq!(world.browser_pids(), [0; 0]);
}

#[test]
fn every_probe_can_fail() {
    let report = World::new(Engine::Chromium).json(&["parity", "--controls"]);
    let probes = report["probes"].as_array().unwrap();
    let unmoved: Vec<_> = probes.iter().filter(|probe| probe["verdict"] != "fails").collect();
    assert!(probes.len() > 40 && unmoved.is_empty(), "{unmoved:#?}");
}
