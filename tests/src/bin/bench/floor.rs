//! A navigation on Firefox, where we are not ahead of the peer, beside what the browser takes by itself.

use std::time::Duration;

use browser_control_tests::{Engine, Site, World};

use crate::bare::{self, Bare};
use crate::steps::{MEDIUM, MEDIUM_TEXT};
use crate::{Samples, TURNS, print_header, print_row};

pub fn run() {
    let site = Site::rust_documentation();
    let worlds = [Engine::Firefox; 2].map(bare::world);
    let [mut silent, mut reporting] = worlds.each_ref().map(Bare::start);
    reporting.subscribe();
    let world = World::new(Engine::Firefox);
    let mcp = world.mcp(&[]);

    let mut visitors: [&mut dyn FnMut(&str) -> String; 3] =
        [&mut |url| silent.visit(url).to_string(), &mut |url| reporting.visit(url).to_string(), &mut |url| {
            mcp.open(url).0
        }];
    let mut results = [(); 3].map(|()| Samples::after_warming_up());
    for n in 0..=4 * TURNS {
        for (visit, samples) in visitors.iter_mut().zip(&mut results) {
            // For the last one's browser to come to rest.
            std::thread::sleep(Duration::from_millis(300));
            assert!(samples.time(|| visit(&site.url(&format!("{MEDIUM}?{n}")))).contains(MEDIUM_TEXT));
        }
    }
    let ratio = format!("{:.2}x", results[2].median() / results[1].median());
    let columns = ["Bare", "Bare, with events", "MCP", "MCP / with events"];
    print_header("Firefox, median ms (95th percentile)", &columns.map(String::from));
    print_row("navigate, medium page", &results.iter().map(Samples::cell).chain([ratio]).collect::<Vec<_>>());
}
