//! Rules about the source itself.

use std::path::{Path, PathBuf};

use browser_control_tests::repository;
use regex_lite::Regex;

/// Each module of the host, with those that it may import. Everything may import the `FOUNDATION`.
const LAYERS: &[(&str, &[&str])] = &[
    ("cli", &["mcp", "daemon", "contract", "tools", "session", "plugin", "page", "browser", "engine"]),
    ("mcp", &["daemon", "contract", "tools", "session"]),
    ("daemon", &["contract", "tools", "session"]),
    ("contract", &["tools", "session", "plugin", "page", "browser", "engine"]),
    ("tools", &["session", "plugin", "page", "browser", "engine"]),
    ("session", &["plugin", "page", "browser", "engine"]),
    ("plugin", &["page", "engine"]),
    ("page", &["engine"]),
    ("browser", &["engine"]),
    ("engine", &[]),
];

/// Each may import those after it.
const FOUNDATION: &[&str] = &["boundary", "config", "process", "disk", "error"];

#[test]
fn imports_run_one_way() {
    let source = repository().join("host/src");
    let files = rust_files(&source);
    assert!(files.len() > 50);
    let mut violations = Vec::new();
    for file in files {
        let module =
            file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let allowed =
            match (LAYERS.iter().find(|layer| layer.0 == module), FOUNDATION.iter().position(|name| *name == module)) {
                (Some((_, lower)), _) => [&[module], *lower, FOUNDATION].concat(),
                (None, Some(place)) => FOUNDATION[place..].to_vec(),
                (None, None) if ["lib", "main"].contains(&module) => continue,
                (None, None) => panic!("give {module} its place in LAYERS"),
            };
        let imported = imports(&std::fs::read_to_string(&file).unwrap());
        let upward = imported.into_iter().filter(|name| !allowed.contains(&name.as_str()));
        violations.extend(upward.map(|name| format!("{} imports {name}", file.display())));
    }
    assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn every_form_of_import_is_seen() {
    let code = "use crate::a::X;\nuse crate::{b, c::{Y, Z}};\n/// [`crate::no`]\nfn f() { crate::d::g() }";
    assert_eq!(imports(code), ["a", "b", "c", "d"]);
}

/// The top-level modules that the code names, outside comments.
fn imports(code: &str) -> Vec<String> {
    let code = Regex::new(r"(?m)^\s*//.*").unwrap().replace_all(code, "");
    let (path, tail) =
        (Regex::new(r"crate::(?:(\w+)|\{([^;]*)\};)").unwrap(), Regex::new(r"::(\{[^}]*\}|[\w:*]+)").unwrap());
    let lists = path.captures_iter(&code).map(|found| found.get(1).or(found.get(2)).unwrap().as_str().to_owned());
    let names = lists
        .flat_map(|list| tail.replace_all(&list, "").split(',').map(|name| name.trim().to_owned()).collect::<Vec<_>>());
    names.filter(|name| !name.is_empty()).collect()
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).collect()
}
