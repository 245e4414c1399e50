//! The benchmark: `./dev bench [steps|features|footprint]...`. It checks every answer, and prints Markdown tables.
//!
//! Peers take part if `PEERS` names the folder that they are installed in; `docs/performance.md` says how.

mod features;
mod footprint;
mod products;
mod steps;

use std::time::Instant;

/// Timed turns for each figure, after one that warms up.
const TURNS: usize = 9;

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).collect();
    let parts: [(&str, fn()); 3] = [("steps", steps::run), ("features", features::run), ("footprint", footprint::run)];
    if let Some(unknown) = asked.iter().find(|word| parts.iter().all(|(name, _)| name != word)) {
        eprintln!("there is no part {unknown:?}; the parts are steps, features and footprint");
        std::process::exit(2);
    }
    for (name, run) in parts {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            run();
            println!();
        }
    }
}

#[derive(Default)]
struct Samples(Vec<f64>);

impl Samples {
    fn time<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.0.push(start.elapsed().as_secs_f64() * 1000.0);
        result
    }

    /// In milliseconds, by nearest rank, without the first turn.
    fn percentile(&self, share: f64) -> f64 {
        let mut sorted = self.0[1..].to_vec();
        sorted.sort_by(f64::total_cmp);
        sorted[(share * sorted.len() as f64).ceil() as usize - 1]
    }

    fn median(&self) -> f64 {
        self.percentile(0.5)
    }

    fn cell(&self) -> String {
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
