//! Start-up, memory, idle time and growth. It reads `/proc`, so it needs Linux.

use std::fs;
use std::time::Duration;

use browser_control_tests::{Engine, Site, World, binary, guest, is_alive, json, signal, until};

use crate::bare::{self, Bare};
use crate::{Samples, TURNS, drop_from_page_cache, print_header, print_row};

/// A browser's start varies by more than we add to it.
const START_TURNS: usize = 25;
const IDLE: Duration = Duration::from_secs(3);
const ROWS: [usize; 2] = [1000, 10_000];

pub fn run() {
    let site = Site::rust_documentation();
    let table =
        |rows| site.page(&(0..rows).map(|n| format!("<p>Order {n} <a href=#{n}>Open {n}</a>")).collect::<String>());
    let (ordinary, tables) = (site.url(crate::steps::MEDIUM), ROWS.map(table));
    let [chromium, firefox] = [Engine::Chromium, Engine::Firefox].map(|engine| measure(engine, &ordinary, &tables));
    print_header("", &["Chromium".into(), "Firefox".into()]);
    chromium.into_iter().zip(firefox).for_each(|((name, left), (_, right))| print_row(name, &[left, right]));
}

fn measure(engine: Engine, ordinary: &str, tables: &[String; 2]) -> Vec<(&'static str, String)> {
    drop_from_page_cache(binary());
    let world = World::new(engine);
    // Its daemon has the plugins to compile, which is the worst case for memory.
    world.own_plugin_cache();
    let mut listing = Samples::after_warming_up();
    for _ in 0..=TURNS {
        let (_client, tools) = listing.time(|| {
            let client = world.mcp(&[]);
            let tools = client.tools();
            (client, tools)
        });
        assert!(tools.len() > 30);
    }
    let [bare, reporting, launching, compiling] = starts(engine);

    let mcp = world.mcp(&[]);
    mcp.open(ordinary).has("Traits");
    let processes = [world.daemon_pid().unwrap(), mcp.pid()];
    let total = |read: fn(u64) -> u64| processes.map(read).iter().sum::<u64>();
    let megabytes = |read| format!("{:.1}", total(read) as f64 / 1024.0);
    let (resident, proportional) = (megabytes(|pid| kilobytes(pid, "Rss:")), megabytes(|pid| kilobytes(pid, "Pss:")));
    std::thread::sleep(IDLE);
    let before = total(cpu_ticks);
    std::thread::sleep(IDLE);
    let idle_ticks = total(cpu_ticks) - before;

    let plugin_cost = plugin_overhead(&world);

    let [small, large] = tables.each_ref().map(|url| {
        let mut samples = Samples::after_warming_up();
        mcp.open(url);
        for _ in 0..=TURNS {
            samples.time(|| mcp.ok("snapshot", json!({"max_chars": 5_000_000}))).has("Open 999");
        }
        (samples.median(), kilobytes(processes[0], "Rss:") as f64)
    });
    vec![
        ("`mcp`: start, `initialize` and `tools/list`, ms", listing.cell()),
        ("The bare browser, from its start to a script's answer, ms", bare.cell()),
        ("The same with Firefox's events", reporting.cell()),
        ("First `eval`, starting daemon and browser, ms", launching.cell()),
        ("The same with an empty plugin cache, ms", compiling.cell()),
        ("A command after the daemon was killed, ms", recovery(engine, ordinary).cell()),
        ("Daemon and client resident, one tab, MB", resident),
        ("The same with shared pages counted once, MB", proportional),
        ("What a call through a plugin adds to a native one, ms", format!("{plugin_cost:.2}")),
        ("CPU ticks in 3 idle seconds", idle_ticks.to_string()),
        ("Snapshot time, page ten times larger", format!("{:.1}x", large.0 / small.0)),
        ("Daemon memory, page ten times larger", format!("{:.1}x", large.1 / small.1)),
    ]
}

/// The bare browser, the same with Firefox's events, and then ours with a full and with an empty plugin cache.
fn starts(engine: Engine) -> [Samples; 4] {
    let world = bare::world(engine);
    let cache = world.own_plugin_cache();
    let [mut bare, mut reporting, mut warm, mut cold] = std::array::from_fn(|_| Samples::after_warming_up());
    let start_ours = |samples: &mut Samples| {
        assert_eq!(samples.time(|| world.ok(&["eval", "1 + 1"])), "2");
        world.ok(&["snapshot"]);
        world.ok(&["stop", "--all"]);
    };
    let start_bare = |samples: &mut Samples, with_events: bool| {
        let (answer, _browser) = samples.time(|| {
            let mut browser = Bare::start(&world);
            if with_events {
                browser.subscribe();
            }
            (browser.eval("1 + 1"), browser)
        });
        assert_eq!(answer, 2);
    };
    for _ in 0..=TURNS {
        if cache.exists() {
            fs::remove_dir_all(&cache).unwrap();
        }
        start_ours(&mut cold);
    }
    for _ in 0..=START_TURNS {
        start_ours(&mut warm);
        start_bare(&mut bare, false);
        if engine == Engine::Firefox {
            start_bare(&mut reporting, true);
        }
    }
    [bare, reporting, warm, cold]
}

fn recovery(engine: Engine, url: &str) -> Samples {
    let world = World::new(engine);
    world.ok(&["open", url]);
    let mut samples = Samples::after_warming_up();
    for _ in 0..=TURNS {
        let daemon = world.daemon_pid().unwrap();
        signal(daemon, "KILL");
        until("the daemon has gone", || !is_alive(daemon));
        assert_eq!(samples.time(|| world.ok(&["eval", "location.href"])), url);
    }
    samples
}

/// Both tools find the tab and answer without asking the browser.
fn plugin_overhead(world: &World) -> f64 {
    world.file("plugins/misfit.wasm", fs::read(guest("misfit")).unwrap());
    let mcp = world.mcp(&["--plugin-dir", "plugins"]);
    let (mut native, mut plugin) = (Samples::after_warming_up(), Samples::after_warming_up());
    for _ in 0..300 {
        native.time(|| mcp.ok("downloads", json!({}))).has("no downloads");
        plugin.time(|| mcp.ok("misbehave", json!({"how": "look around"}))).has("0 variables");
    }
    plugin.median() - native.median()
}

fn kilobytes(pid: u64, field: &str) -> u64 {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    rollup.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok()).unwrap()
}

/// User and system time.
fn cpu_ticks(pid: u64) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}
