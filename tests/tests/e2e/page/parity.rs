//! `parity`, and the page of the manual that it generates.

use browser_control_tests::{Engine, World, assert_generated};

#[test]
fn the_generated_table_has_the_verdicts_of_the_browsers() {
    let world = World::new(Engine::Chromium);
    let table = world.ok(&["parity", "--markdown"]);
    assert_generated("docs/engine-parity.md", &format!("\n{table}\n\n"));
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
