//! The guide's tutorial and the example plugins.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::LazyLock;

use browser_control_tests::*;

on_both_engines!(the_examples_work);

#[test]
fn the_tutorial_works_as_written() {
    let guide = fs::read_to_string(repository().join("docs/plugins.md")).unwrap();
    let tutorial = guide.split("\n## ").find(|section| section.starts_with("Write one")).unwrap();
    let mut world = World::new(Engine::Chromium);
    let path = format!("{}:{}", binary().parent().unwrap().display(), world.env["PATH"]);
    world.env.insert("PATH".into(), path);
    let clients = [world.mcp(&[]), world.mcp(&["-b", "firefox"])];
    // The project is outside the repository, but its dependencies stay built between runs.
    let target = target_folder().join("e2e/tutorial");
    fs::create_dir_all(&target).unwrap();

    let (mut folder, mut printed, mut outputs) = (world.work.clone(), Text(String::new()), 0);
    for (language, block) in tutorial.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match language {
            "rust" => {
                for mcp in &clients {
                    until("the client is told", || !mcp.notifications("notifications/tools/list_changed").is_empty());
                    mcp.open("data:text/html,<title>Shop</title>");
                    mcp.ok("hello", json!({"name": "Ada"})).has(r#"Hello, Ada, from "Shop""#);
                }
                world.ok(&["hello", "-b", "firefox", "--session", "other"]).has("Hello, world");
                world.ok(&["hello", "--help"]).has("Greet someone").has("Who to greet");
                world.run(&["plugin", "new", "greeter"]).fails("InvalidArgument");
                fs::write(folder.join("src/lib.rs"), block).unwrap();
            }
            "text" => {
                let without_refs = |text: &str| text.trim().split("[ref=").next().unwrap().to_owned();
                assert_eq!(without_refs(&printed), without_refs(block));
                outputs += 1;
            }
            _ => {
                for line in block.lines() {
                    if let Some(name) = line.strip_prefix("cd ") {
                        folder.push(name);
                        symlink(&target, folder.join("target")).unwrap();
                        continue;
                    }
                    let mut shell = if line.starts_with("cargo ") { tool_command("sh") } else { world.program("sh") };
                    printed = succeed(shell.args(["-c", line]).current_dir(&folder).env_remove("CARGO_TARGET_DIR"));
                }
            }
        }
    }
    assert_eq!(outputs, 2);
}

/// Built by the example's own script, with the repository's copy of its one tool.
static WORD_COUNT: LazyLock<String> = LazyLock::new(|| {
    let example = repository().join("plugins/examples/word-count");
    let package: Value = serde_json::from_slice(&fs::read(example.join("package.json")).unwrap()).unwrap();
    let component = target_folder().join("e2e/word-count.wasm").display().to_string();
    let script = package["scripts"]["build"].as_str().unwrap().replace("word-count.wasm", "\"$0\"");
    let path = format!("{}:{}", repository().join("node_modules/.bin").display(), std::env::var("PATH").unwrap());
    succeed(tool_command("sh").args(["-c", &script, &component]).current_dir(example).env("PATH", path));
    component
});

fn the_examples_work(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let mcp = world.mcp(&[]);
    let install =
        |package, flags: &[&str]| world.ok(&[&["plugin", "install", guest(package).to_str().unwrap()], flags].concat());

    install("a11y-audit", &[]);
    mcp.open(&site.page(
        "<h1>Shop</h1><h3>Deals</h3><img src=/a.png width=20 height=20><input>\
         <button style='width:40px;height:20px' onclick='document.title=`Shop`'></button><a href=/more>Read more</a>",
    ));
    let audit = mcp.ok("a11y_audit", json!({}));
    audit.has("findings: 6").has("no title").has("jumps from level 1 to 3").has("no text alternative");
    audit.has("a textbox has no label").has(r#"the link "Read more""#);
    mcp.ok("click", json!({"ref": audit.ref_of("a button has no name")}));
    mcp.ok("a11y_audit", json!({})).has("findings: 5").lacks("no title");
    mcp.open(&site.page("<title>Fine</title><h1>Shop</h1><label>Name <input></label><button>Pay</button>"));
    assert_eq!(mcp.ok("a11y_audit", json!({})), "findings: 0");

    install("tables", &["--grant", "script"]);
    mcp.open(&site.page(
        "<table id=orders><tr><th rowspan=2>Item<th colspan=2>Price<tr><th>Net<th>Note<tr hidden><td>Gone\
         <tr><td>Tea, \"green\"<td>-2.50<td>=1+1</table><table><tr><th>Other<tr><td>x</table>",
    ));
    mcp.fails("Ambiguous", "table", json!({})).has("there are 2 tables");
    let csv = "Item,Price,Price\nItem,Net,Note\n\"Tea, \"\"green\"\"\",-2.50,'=1+1";
    assert_eq!(mcp.ok("table", json!({"selector": "#orders"})), csv);
    let rows = mcp.ok("table", json!({"selector": "#orders", "format": "json"})).json();
    assert_eq!(rows[2], json!(["Tea, \"green\"", "-2.50", "=1+1"]));

    world.ok(&["plugin", "install", &WORD_COUNT]);
    let article = "<title>Tea</title><h2>Green tea</h2><p>Steep [briefly], then <a href=#pour>pour</a> slowly.</p>\
        <ul><li>Cup</ul><button onclick='this.before(`Ready`)'>Brew</button>";
    mcp.open(&site.page(article));
    assert_eq!(mcp.ok("word_count", json!({})), "9 words, 1 min to read");

    install("markdown", &[]);
    world.ok(&["plugin", "use", "snapshot-renderer", "markdown"]);
    let page = mcp.ok("snapshot", json!({}));
    page.has("\n## Green tea\n")
        .has("\n- Cup\n")
        .capture(r"\nSteep \\\[briefly\\\], then \[pour\]\(link:e\d+\) slowly\.\n");
    mcp.ok("click", json!({"ref": page.capture(r"\[Brew\]\(button:(e\d+)\)")})).has("new: Ready");
    mcp.ok("find", json!({"query": "pour"})).has("[pour](link:e").lacks("Brew");
}
