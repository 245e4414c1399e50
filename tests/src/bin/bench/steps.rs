//! What an agent waits for most, beside the peers. Products take turns, so that all meet the same machine.

use std::time::Duration;

use browser_control_tests::{Engine, Site};
use regex_lite::Regex;

use crate::products::{Product, Request};
use crate::{Samples, TURNS, is_wanted, print_header, print_row};

const FORM: &str = "<title>Order</title><h1>New order</h1><label>Customer <input></label><label><input type=checkbox>Gift wrap</label>";
/// About 1,000 and 19,000 elements.
pub const MEDIUM: &str = "book/ch10-02-traits.html";
const LARGE: &str = "std/primitive.slice.html";
pub const MEDIUM_TEXT: &str = "particular type has";

/// Adds a button and a field whose effect a reply has to show.
const CONTROLS: &str = "(() => {
  const [box, button, field, said] = ['div', 'button', 'input', 'p'].map((tag) => document.createElement(tag));
  box.style = 'position:fixed;top:0;right:0;z-index:99999;background:white;color:black';
  button.textContent = 'Count it';
  field.ariaLabel = 'Remark';
  let count = 0;
  button.onclick = () => said.textContent = `Counted ${++count} times`;
  field.oninput = () => said.textContent = `Heard ${field.value}`;
  box.append(button, field, said);
  document.body.prepend(box);
  return 1;
})()";

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Eval,
    Snapshot,
    Click,
    FirstClick,
    Fill,
    Navigate,
    Screenshot,
}

pub fn run() {
    let site = Site::rust_documentation();
    let (form, medium, large) = (site.page(FORM), site.url(MEDIUM), site.url(LARGE));
    let rows = [
        ("eval", Work::Eval, &form),
        ("snapshot, form", Work::Snapshot, &form),
        ("snapshot, medium page", Work::Snapshot, &medium),
        ("snapshot, large page", Work::Snapshot, &large),
        ("click, form", Work::Click, &form),
        ("fill, form", Work::Fill, &form),
        ("click, large page", Work::Click, &large),
        ("first click after navigating, large page", Work::FirstClick, &large),
        ("fill, large page", Work::Fill, &large),
        ("navigate, medium page", Work::Navigate, &medium),
        ("screenshot", Work::Screenshot, &medium),
    ];
    for engine in [Engine::Chromium, Engine::Firefox] {
        let products = Product::all(engine);
        let columns: Vec<_> =
            products.iter().map(|product| product.name).chain(["Fastest peer / MCP"]).map(String::from).collect();
        print_header(&format!("{engine:?}, median ms (95th percentile)"), &columns);
        for (name, work, url) in rows.into_iter().filter(|(name, ..)| is_wanted(&format!("{engine:?} {name}"))) {
            let results = measure(&products, work, url);
            let of_peers = products.iter().zip(&results).filter(|(product, _)| product.is_peer());
            let best = of_peers.filter_map(|(_, samples)| Some(samples.as_ref()?.median())).min_by(f64::total_cmp);
            let ours = results[0].as_ref().expect("our own answers are right").median();
            let cells = results.iter().map(|samples| samples.as_ref().map_or("failed".into(), Samples::cell));
            print_row(
                name,
                &cells.chain([best.map_or("-".into(), |best| format!("{:.1}x", best / ours))]).collect::<Vec<_>>(),
            );
        }
        println!();
    }
}

fn measure(products: &[Product], work: Work, url: &str) -> Vec<Option<Samples>> {
    let mut results: Vec<_> = products.iter().map(|_| Some(Samples::after_warming_up())).collect();
    let mut references = vec![String::new(); products.len()];
    // The peers take seconds for each turn on the large page. The shorter the work, the more turns tell them apart.
    let turns = match work {
        _ if url.ends_with(LARGE) => 5,
        Work::Eval => 11 * TURNS,
        _ => 2 * TURNS + 1,
    };
    for n in 1..=turns + 1 {
        for ((product, result), reference) in products.iter().zip(&mut results).zip(&mut references) {
            if let Some(Err(problem)) = result.as_mut().map(|samples| turn(product, work, url, n, reference, samples)) {
                eprintln!("{} failed: {problem:.200}", product.name);
                *result = None;
            }
        }
    }
    results
}

fn turn(
    product: &Product,
    work: Work,
    url: &str,
    n: usize,
    reference: &mut String,
    samples: &mut Samples,
) -> Result<(), String> {
    let is_action = matches!(work, Work::Click | Work::FirstClick | Work::Fill);
    if n == 1 || work == Work::FirstClick {
        product.ask(Request::Open(&format!("{url}?turn={n}")))?;
        product.ask(Request::Eval(if is_action { CONTROLS } else { "1" }))?;
    }
    // A peer's refs may last only until its next snapshot, which its last step took.
    if is_action && (n == 1 || work == Work::FirstClick || product.is_peer()) {
        let name = if work == Work::Fill { "Remark" } else { "Count it" };
        let snapshot = product.ask(Request::Snapshot)?;
        let line = snapshot.lines().find(|line| line.contains(&format!("\"{name}\""))).unwrap_or_default();
        *reference =
            Regex::new(r"(?:ref|uid)=(\w+)").unwrap().captures(line).ok_or(format!("no ref for {name}"))?[1].into();
    }
    if work == Work::Snapshot {
        // Restyles the whole page, so that nobody can answer from a cache.
        let size = 15 + n % 2;
        product.ask(Request::Eval(&format!(
            "(document.body.style.fontSize = '{size}px', document.body.append('mark{n}x '), document.body.offsetHeight)"
        )))?;
    }
    // An agent thinks between calls. Meanwhile this browser paints, and the last product's comes to rest.
    let follows_much = matches!(work, Work::Snapshot | Work::FirstClick | Work::Navigate);
    std::thread::sleep(Duration::from_millis(if follows_much { 300 } else { 60 }));

    let (sum, note, next) = (format!("{n} + 1000"), format!("note {n}"), format!("{url}?{n}"));
    let (request, proof) = match work {
        Work::Eval => (Request::Eval(&sum), (n + 1000).to_string()),
        Work::Snapshot => (Request::Snapshot, format!("mark{n}x")),
        Work::Click => (Request::Click(reference), format!("Counted {n} times")),
        Work::FirstClick => (Request::Click(reference), "Counted 1 times".into()),
        Work::Fill => (Request::Fill(reference, &note), format!("Heard {note}")),
        Work::Navigate => (Request::Open(&next), MEDIUM_TEXT.into()),
        Work::Screenshot => (Request::Screenshot, ".png".into()),
    };
    // A step is the call and, if its reply does not show the outcome, the snapshot that does.
    let reply = samples.time(|| match product.ask(request)? {
        reply if !reply.contains(&proof) && (is_action || work == Work::Navigate) => product.ask(Request::Snapshot),
        reply => Ok(reply),
    })?;
    if reply.contains(&proof) { Ok(()) } else { Err(format!("expected {proof:?} in {reply}")) }
}
