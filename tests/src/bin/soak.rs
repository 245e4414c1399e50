//! Many mixed calls on each browser. Fails if the daemon's memory grows, or the browser keeps what we touched.
//!
//! `soak [CALLS [ENGINE]]`

use std::process::{Command, ExitCode};

use browser_control_tests::*;

/// Every button and every result is one that nothing in the page keeps. Only a handle of ours could.
const PAGE: &str = r#"<title>Soak</title><input aria-label=Note><p></p><script>
  const touched = [];
  const track = (object) => (touched.push(new WeakRef(object)), object);
  let count = 0;
  function renew() {
    const button = track(document.createElement("button"));
    button.textContent = `Next ${++count}`;
    button.onclick = () => { console.log(`click ${count}`); fetch(`/_echo?${count}`).then((r) => r.text()); renew(); };
    document.querySelector("p").replaceChildren(button);
  }
  renew();
  // No page can ask for a collection, but garbage brings one on.
  async function survivors(few) {
    const alive = () => touched.filter((reference) => reference.deref()).length;
    for (let round = 0; round < 150 && alive() > few; round++) {
      await new Promise((done) => setTimeout(done, 200));
      for (let i = 0; i < 20; i++) new ArrayBuffer(16 << 20);
      await new Promise((done) => setTimeout(done, 200));
    }
    return [alive(), touched.length];
  }
</script>"#;

const CALLS_PER_ROUND: usize = 10;
/// Of the memory at the halfway point, by when the console and network buffers are full.
const MAX_GROWTH: f64 = 0.1;
const FEW_SURVIVORS: u64 = 20;

fn main() -> ExitCode {
    let calls = std::env::args().nth(1).map_or(10_000, |calls| calls.parse().expect("a number of calls"));
    let only = std::env::args().nth(2);
    let engines = [Engine::Chromium, Engine::Firefox]
        .into_iter()
        .filter(|engine| only.as_ref().is_none_or(|only| only == engine.name()));
    let failures = engines.filter(|&engine| !soak(engine, calls / CALLS_PER_ROUND)).count();
    ExitCode::from(failures as u8)
}

fn soak(engine: Engine, rounds: usize) -> bool {
    let (world, site) = (World::new(engine), Site::new());
    let (url, elsewhere) = (site.page(PAGE), site.page("<h1>Elsewhere</h1><a href=/>Home</a>"));
    let (mcp, wanderer) = (world.mcp(&[]), world.mcp(&[]));
    mcp.open(&url);
    let daemon = world.daemon_pid().unwrap();
    let mut memory = Vec::new();
    for round in 1..=rounds {
        let button = mcp.ok("snapshot", json!({})).ref_of(&format!("\"Next {round}\""));
        mcp.ok("eval", json!({"expression": "el.textContent", "ref": button})).has("Next");
        mcp.ok("click", json!({"ref": button})).has(&format!("Next {}", round + 1));
        mcp.ok("type", json!({"selector": "input", "text": format!("note {round}")}));
        assert_eq!(mcp.eval("track({count})")["count"], round + 1);
        mcp.ok("find", json!({"query": "next"})).has("Next");
        mcp.ok("console_messages", json!({"limit": 1})).has(&format!("click {round}"));
        mcp.ok("network_requests", json!({"limit": 1})).has("_echo");
        world.ok(&["eval", "document.title", "--target", "page-0"]);
        match round % 20 {
            0 => wanderer.ok("tab_close", json!({})),
            10 => mcp.ok("take_screenshot", json!({})),
            _ => wanderer.open(&format!("{elsewhere}?{round}")),
        };
        if round % (rounds / 10).max(1) == 0 {
            memory.push(resident_kib(daemon));
        }
    }
    let counts =
        mcp.ok("eval", json!({"expression": format!("survivors({FEW_SURVIVORS})"), "timeout_ms": 110_000})).json();
    let growth = memory[memory.len() - 1] as f64 / memory[memory.len() / 2] as f64 - 1.0;
    let passed = growth <= MAX_GROWTH && counts[0].as_u64().unwrap() <= FEW_SURVIVORS;
    println!("{}, {} calls: {}", engine.name(), rounds * CALLS_PER_ROUND, if passed { "ok" } else { "FAILED" });
    println!("  daemon, KiB resident at each tenth: {memory:?}; {:+.1}% over the second half", growth * 100.0);
    println!("  page objects still alive: {} of {}", counts[0], counts[1]);
    passed
}

fn resident_kib(pid: u64) -> u64 {
    let output = Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()
}
