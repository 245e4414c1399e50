//! The file rules, `--artifacts` and `--profile isolated`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use browser_control_tests::*;

on_both_engines!(files_stay_within_the_sessions_folders, an_isolated_session_without_artifacts_leaves_nothing);

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .flat_map(
            |entry| if entry.file_type().unwrap().is_dir() { files_under(&entry.path()) } else { vec![entry.path()] },
        )
        .collect()
}

fn files_stay_within_the_sessions_folders(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let elsewhere = world.work.with_file_name("elsewhere");
    let secret =
        world.file("../elsewhere/secret.html", "<title>Hidden</title><p>the secret</p><a href=next.html>Next</a>");
    world.file("../elsewhere/next.html", "<p>the next page</p>");
    symlink(&elsewhere, world.work.join("link")).unwrap();
    symlink(elsewhere.join("planted.png"), world.work.join("dangling.png")).unwrap();
    let mcp = world.mcp(&["--tools=all", "--artifacts=out"]);
    mcp.open(&site.page("<input type=file><a href='/_download?name=a.txt&body=hi'>Get</a>"));

    let config = world.config.join("config.toml");
    for path in [&*secret, "link/secret.html", "../elsewhere/new.png", "link/new.png", config.to_str().unwrap()] {
        mcp.fails("PolicyDenied", "take_screenshot", json!({"save_to": path}));
        mcp.fails("PolicyDenied", "file_upload", json!({"selector": "input", "paths": [path]}));
        mcp.fails("PolicyDenied", "state", json!({"action": "save", "file": path}));
        mcp.fails("PolicyDenied", "curl", json!({"args": ["-d", format!("@{path}"), site.url("_echo")]}));
    }
    mcp.ok("take_screenshot", json!({"save_to": "dangling.png"}));
    assert_eq!(files_under(&elsewhere).len(), 2);
    mcp.ok("click", json!({"selector": "text=Get"}));
    until("the download is complete", || mcp.ok("downloads", json!({})).contains("complete"));
    assert_eq!(fs::read_to_string(world.work.join("out/a.txt")).unwrap(), "hi");

    // A local page is no way round: not by a link, a frame or a popup.
    let url = format!("file://{secret}");
    mcp.fails("PolicyDenied", "navigate", json!({"url": url}));
    mcp.fails("PolicyDenied", "navigate", json!({"url": format!("view-source:{url}")}));
    let links = world.file("links.html", format!("<a href='{url}'>Here</a><a href='{url}' target=_blank>Apart</a>"));
    mcp.open(&format!("file://{links}"));
    mcp.ok("click", json!({"selector": "text=Apart"})).lacks("the secret");
    mcp.fails("PolicyDenied", "click", json!({"selector": "text=Here"})).lacks("the secret");
    for tool in ["snapshot", "get_html", "get_page_text", "take_screenshot", "pdf_save"] {
        mcp.fails("PolicyDenied", tool, json!({}));
    }
    mcp.fails("PolicyDenied", "eval", json!({"expression": "document.body.innerText"}));
    let framed = world.file("framed.html", "<iframe src='link/secret.html'></iframe>");
    mcp.fails("PolicyDenied", "navigate", json!({"url": format!("file://{framed}")})).lacks("the secret");
    mcp.open(&site.url("")).has("Home");

    // What the user types allows itself, and a page its neighbours.
    world.ok(&["open", &url]).has("the secret");
    world.ok(&["click", "text=Next"]).has("the next page");
    world.ok(&["screenshot", "../elsewhere/typed.png"]);
    world.mcp(&["--allow-path", elsewhere.to_str().unwrap()]).open(&url).has("the secret");
}

fn an_isolated_session_without_artifacts_leaves_nothing(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let page = site.page("<a href='/_download?name=a.txt&body=downloaded-bytes'>Get</a>");
    let flags = ["--tools=all", "--profile=isolated", "--artifacts=none"];
    let (mcp, other) = (world.mcp(&flags), world.mcp(&flags));
    let link = mcp.open(&page).ref_of("link");
    mcp.eval("document.cookie = 'a=1; max-age=999'; localStorage.a = 1");
    other.open(&page);
    assert_eq!(other.eval("[document.cookie, localStorage.length]"), json!(["", 0]));
    other.fails("PolicyDenied", "click", json!({"ref": link}));
    drop(other);

    mcp.ok("click", json!({"ref": link}));
    until("the download is over", || mcp.ok("downloads", json!({})).contains("--artifacts none"));
    let is_download = |file: &PathBuf| fs::read(file).is_ok_and(|bytes| bytes == b"downloaded-bytes");
    assert_eq!(files_under(&world.data).into_iter().find(is_download), None);
    for tool in ["take_screenshot", "pdf_save", "har"] {
        mcp.fails("PolicyDenied", tool, json!({"save_to": "file"})).has("--artifacts none");
    }
    mcp.fails("PolicyDenied", "state", json!({"action": "save", "file": "file"}));
    mcp.fails("PolicyDenied", "curl", json!({"args": ["-o", "file", page]}));
    assert_eq!(mcp.call("take_screenshot", json!({})).content[0]["type"], "image");
    world.run(&["--artifacts=none", "fetch", &page, "-o", "file"]).fails("PolicyDenied");
    world.run(&["--artifacts=none", "curl", &page, "-o", "file"]).fails("PolicyDenied");

    drop(mcp);
    until("both browsers are gone", || files_under(&world.data.join("browsers")).is_empty());
    let temp = PathBuf::from(&world.env["TMPDIR"]);
    let folders = [&world.work, &world.config, &world.home, &temp, &world.data.join("artifacts")];
    assert_eq!(folders.into_iter().flat_map(|folder| files_under(folder)).collect::<Vec<_>>(), [] as [PathBuf; 0]);
}
