//! The manual against the binary: its generated page, its commands and its examples.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;

use browser_control_tests::{
    Engine, Outcome, Site, Text, Value, World, assert_generated, binary, on_both_engines, repository,
};
use regex_lite::Regex;

on_both_engines!(the_readmes_exchange_is_real);

const SHARED_FLAGS: &str = "Options for every command:";

#[test]
fn the_reference_is_generated_from_the_definitions() {
    let world = World::new(Engine::Chromium);
    let [core, default, all] = ["core", "default", "all"].map(|set| world.mcp(&["--tools", set]).tools());
    for (tools, most) in [(&core, 8000), (&default, 20_000)] {
        let bytes = Value::from(tools.clone()).to_string().len();
        assert!(bytes <= most, "{bytes} bytes");
    }
    let mut page = String::from("\n## Tools\n");
    for tool in &all {
        let set = [("core", &core), ("default", &default)]
            .into_iter()
            .find(|(_, tools)| tools.contains(tool))
            .map_or("all", |set| set.0);
        page += &tool_entry(tool, set);
    }
    let help = world.ok(&["--help"]);
    let shared = help.split_once(SHARED_FLAGS).unwrap().1.split("\nExamples:").next().unwrap();
    write!(page, "\n## {}\n\n```text{}\n```\n\n## Commands\n", SHARED_FLAGS.trim_end_matches(':'), trimmed(shared))
        .unwrap();
    page += &command_entries(&world, &[], &help);
    assert_generated("docs/reference.md", &page);
}

fn tool_entry(tool: &Value, set: &str) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().replace('|', "\\|");
    let mut entry = format!("\n### {}\n\n{} Set: `{set}`.\n", text(&tool["name"]), text(&tool["description"]));
    let schema = &tool["inputSchema"];
    for (index, (name, property)) in schema["properties"].as_object().into_iter().flatten().enumerate() {
        if index == 0 {
            entry += "\n| Argument | Type | Default | |\n|---|---|---|---|\n";
        }
        let choices =
            property["enum"].as_array().map(|choices| choices.iter().map(text).collect::<Vec<_>>().join(", "));
        let is_required =
            schema["required"].as_array().is_some_and(|required| required.contains(&name.as_str().into()));
        let default = if is_required {
            "required".into()
        } else {
            property.get("default").map(Value::to_string).unwrap_or_default()
        };
        writeln!(
            entry,
            "| `{name}` | {} | {default} | {} |",
            choices.unwrap_or(text(&property["type"])),
            text(&property["description"])
        )
        .unwrap();
    }
    entry
}

/// The help of each subcommand that `help` lists, without the flags that all share.
fn command_entries(world: &World, parents: &[&str], help: &str) -> String {
    let listed = help.split_once("Commands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
    let names = listed
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let entry = |name| {
        let path = [parents, &[name]].concat();
        let help = world.ok(&[&["help"], &path[..]].concat());
        match command_entries(world, &path, &help) {
            nested if nested.is_empty() => {
                let own = help.split(SHARED_FLAGS).next().unwrap();
                format!("\n### {}\n\n```text\n{}\n```\n", path.join(" "), trimmed(own))
            }
            nested => nested,
        }
    };
    names.map(entry).collect()
}

fn trimmed(text: &str) -> String {
    text.trim_end().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

#[test]
fn every_command_line_and_link_in_the_manual_holds() {
    let world = World::new(Engine::Chromium);
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (command, link) = (
        Regex::new(r"(?m)^(?:\$ )?(?:\w+=.* )?(browser-control .*)").unwrap(),
        Regex::new(r"\]\(([\w./-]+\.md)").unwrap(),
    );
    let mut checked = 0;
    for page in docs.chain([repository().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", "");
        for found in link.captures_iter(&text) {
            assert!(page.with_file_name("").join(&found[1]).exists(), "{} links to {}", page.display(), &found[1]);
        }
        let code = text
            .split("```")
            .skip(1)
            .step_by(2)
            .filter(|block| block.starts_with("sh") || block.starts_with("console"));
        // The plugin guide's own tests run the commands that its plugins add.
        let is_built_in = |found: &regex_lite::Captures| !page.ends_with("plugins.md") || found[1].contains(" plugin ");
        for found in code.flat_map(|block| command.captures_iter(block)).filter(is_built_in) {
            // Words are checked from the left, so help comes only if all before it are known.
            let script = format!(
                "browser-control() {{ \"$0\" \"$@\" --help || echo unknown >&3; }}; exec 3>&1 >/dev/null; {}",
                &found[1]
            );
            let output = world.program("bash").args(["-c", &script]).arg(binary()).output().unwrap();
            assert!(
                output.stdout.is_empty(),
                "{}: {}\n{}",
                page.display(),
                &found[1],
                String::from_utf8_lossy(&output.stderr)
            );
            checked += 1;
        }
    }
    assert!(checked > 40, "{checked}");
}

fn the_readmes_exchange_is_real(engine: Engine) {
    let world = World::new(engine);
    let fixture = "fixtures/pages/sign-in.html";
    world.file(fixture, fs::read(repository().join(fixture)).unwrap());
    let readme = fs::read_to_string(repository().join("README.md")).unwrap();
    let exchange = readme.split_once("```console").unwrap().1.split("\n```").next().unwrap();
    for turn in exchange.split("\n$ ").skip(1) {
        let (command, reply) = turn.split_once('\n').unwrap_or((turn, ""));
        assert_eq!(in_shell(&world, command).replace(world.work.to_str().unwrap(), "/…"), reply);
    }
}

#[test]
fn the_examples_for_developers_run() {
    let (world, site) = (World::new(Engine::Chromium), Site::new());
    world.ok(&["open", &site.url("sign-in.html")]);
    let page = fs::read_to_string(repository().join("docs/developing.md")).unwrap();
    let replies: Vec<_> =
        page.lines().filter(|line| line.starts_with("browser-control ")).map(|line| in_shell(&world, line)).collect();
    assert!(replies.len() > 15);
    for file in ["traffic.har", "login.json", "marked.png", "diff.png"] {
        assert!(world.work.join(file).exists(), "{file}");
    }
}

#[track_caller]
fn in_shell(world: &World, command: &str) -> Text {
    let _ = symlink(binary(), world.home.join("browser-control"));
    let path = format!("{}:{}", world.home.display(), world.env["PATH"]);
    Outcome::from(world.program("sh").env("PATH", path).args(["-c", command]).output().unwrap()).ok()
}
