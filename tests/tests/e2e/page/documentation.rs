//! A real site from end to end: the Rust documentation that ships with the toolchain.

use browser_control_tests::{Engine, Site, World, json, on_both_engines};

on_both_engines!(the_rust_documentation_is_searched_and_read);

fn the_rust_documentation_is_searched_and_read(engine: Engine) {
    let (world, site) = (World::new(engine), Site::rust_documentation());
    let start = site.url("std/keyword.fn.html");
    let is_result = |path| format!("role=link[name=\"{path}\"]");

    let mcp = world.mcp(&[]);
    let field = mcp
        .ok("click", json!({"ref": mcp.open(&start).ref_of("link \"Search\""), "expect": "role=searchbox"}))
        .ref_of("searchbox");
    let typing = json!({"ref": field, "text": "mem::swap", "press_sequentially": true, "expect": is_result("std::mem::swap"), "timeout_ms": 60_000});
    let result = mcp.ok("type", typing).ref_of("std::mem::swap");
    mcp.ok("click", json!({"ref": result})).has("# swap in std::mem");
    mcp.ok("get_page_text", json!({})).has("Swaps the values at two mutable locations");

    world.ok(&["click", &world.ok(&["open", &start]).ref_of("link \"Search\""), "--expect", "role=searchbox"]);
    let expect = is_result("std::mem::take");
    let found = world.ok(&["type", "role=searchbox", "mem::take", "--expect", &expect, "--timeout-ms", "60000"]);
    world.ok(&["click", &found.ref_of("std::mem::take")]).has("# take in std::mem");
    world.ok(&["get-page-text"]).has("with the default value");

    // A ref names its tab, so the shell acts in the client's and keeps its own.
    let link = mcp.ok("find", json!({"query": "mem"})).ref_of("link \"mem\"");
    world.ok(&["click", &link]).has("# std::mem");
    assert_eq!(mcp.eval("document.title"), "std::mem - Rust");
    world.ok(&["eval", "document.title"]).has("take in std::mem");
}
