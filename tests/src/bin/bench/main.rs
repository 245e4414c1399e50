//! The benchmark: `./dev bench [PART]...`. It checks every answer, and prints Markdown tables.
//!
//! Peers take part if `PEERS` names the folder that they are installed in; `docs/performance.md` says how.
//! `ONLY=REGEX` leaves out the rows of `steps` and `features`, such as "Firefox click, form", that do not match.

mod apps;
mod bare;
mod bare_steps;
mod features;
mod floor;
mod footprint;
mod products;
mod steps;

use std::fs;
use std::path::Path;
use std::time::Instant;

use regex_lite::Regex;

/// Timed turns for each figure, after one that warms up.
const TURNS: usize = 9;

const PARTS: [(&str, fn()); 5] = [
    ("steps", steps::run),
    ("floor", floor::run),
    ("features", features::run),
    ("apps", apps::run),
    ("footprint", footprint::run),
];

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).collect();
    if let Some(unknown) = asked.iter().find(|word| PARTS.iter().all(|(name, _)| name != word)) {
        eprintln!("there is no part {unknown:?}; the parts are {}", PARTS.map(|(name, _)| name).join(", "));
        std::process::exit(2);
    }
    for (name, run) in PARTS {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            run();
            println!();
        }
    }
}

fn is_wanted(row: &str) -> bool {
    Regex::new(&std::env::var("ONLY").unwrap_or_default()).expect("ONLY is a regular expression").is_match(row)
}

/// The kernel maps a cached file in the pieces that it was cached in, and a linker leaves large ones. An installed
/// binary is read from the disk.
fn drop_from_page_cache(file: &Path) {
    let file = fs::File::open(file).unwrap();
    file.sync_all().unwrap();
    #[cfg(target_os = "linux")]
    rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

/// In milliseconds.
#[derive(Default)]
struct Samples {
    taken: Vec<f64>,
    is_cold: bool,
}

impl Samples {
    /// The first one does not count.
    fn after_warming_up() -> Self {
        Self { taken: Vec::new(), is_cold: true }
    }

    fn add(&mut self, ms: f64) {
        if !std::mem::take(&mut self.is_cold) {
            self.taken.push(ms);
        }
    }

    fn time<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(start.elapsed().as_secs_f64() * 1000.0);
        result
    }

    /// By nearest rank.
    fn percentile(&self, share: f64) -> f64 {
        let mut sorted = self.taken.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(share * sorted.len() as f64).ceil() as usize - 1]
    }

    fn median(&self) -> f64 {
        self.percentile(0.5)
    }

    fn cell(&self) -> String {
        if self.taken.is_empty() {
            return "-".into();
        }
        let short = |ms: f64| if ms < 100.0 { format!("{ms:.1}") } else { format!("{ms:.0}") };
        format!("{} ({})", short(self.median()), short(self.percentile(0.95)))
    }
}

fn print_header(first: &str, columns: &[String]) {
    println!("| {first} | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()));
}

fn print_row(name: &str, cells: &[String]) {
    println!("| {name} | {} |", cells.join(" | "));
}
