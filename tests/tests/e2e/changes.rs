//! The last snapshot, plus the changes that replies report, equals a fresh snapshot.

use browser_control_tests::{Engine, Mcp, Response, Site, World, json, on_both_engines, repository};
use regex_lite::Regex;

use crate::snapshots::{fixtures, unnumbered};

/// More than the fixture has kinds of change.
const STEPS: usize = 32;

/// What an agent believes the page to hold, from the lines that it was shown.
struct Belief(Vec<String>);

impl Belief {
    fn of(snapshot: &str) -> Self {
        let mut lines: Vec<_> = unnumbered(snapshot).lines().map(|line| line.trim_start()[2..].to_owned()).collect();
        lines.sort();
        Self(lines)
    }

    /// Gives how many changes the reply had.
    fn apply(&mut self, reply: &str) -> usize {
        let noise = Regex::new(r"=e\d+| \[in [^\]]*\]").unwrap();
        let changes: Vec<_> = reply.lines().filter(|line| line.starts_with(['+', '-', '~'])).collect();
        for change in &changes {
            let line = noise.replace_all(change[1..].trim(), "");
            if !change.starts_with('+') {
                let known = self.0.iter().position(|known| subject(known) == subject(&line));
                self.0.remove(known.unwrap_or_else(|| panic!("{change:?} is about no known line, in:\n{reply}")));
            }
            if !change.starts_with('-') {
                self.0.push(line.into());
            }
        }
        self.0.sort();
        changes.len()
    }
}

/// A line without its ref, its states, and the text after a name.
fn subject(line: &str) -> &str {
    line.split(" [").next().unwrap().split_inclusive("\":").next().unwrap().trim_end_matches(':')
}

fn play(mcp: &Mcp, url: &str, seed: usize) {
    mcp.open(&format!("{url}?seed={seed}"));
    let mut belief = Belief::of(&mcp.ok("snapshot", json!({})));
    let mut reported = 0;
    for step in 0..STEPS {
        let mut replies = vec![mcp.ok("click", json!({"selector": "#step"}))];
        replies.extend(match (step + seed) % 10 {
            0 => Some(mcp.ok("hover", json!({"selector": "#menu button"}))),
            2 => Some(mcp.ok("hover", json!({"selector": "#tip"}))),
            4 => Some(mcp.ok("type", json!({"selector": "#name", "text": "x".repeat(step + 1)}))),
            6 => Some(mcp.ok("click", json!({"selector": "#box"}))),
            8 => Some(mcp.ok("click", json!({"selector": "[popovertarget]"}))),
            _ => None,
        });
        reported += replies.iter().map(|reply| belief.apply(reply)).sum::<usize>();
        // A scoped snapshot reads the page from nothing, and leaves the tracking of changes as it is.
        let mut fresh = Belief::of(&mcp.ok("snapshot", json!({"selector": "body:has(#step)"})));
        fresh.0.retain(|line| line != "generic");
        assert_eq!(belief.0, fresh.0, "seed {seed}, step {step}: {replies:#?}");
    }
    assert!(reported > STEPS, "only {reported} changes");
    assert_eq!(belief.0, Belief::of(&mcp.ok("snapshot", json!({}))).0);
}

fn reported_changes_add_up(engine: Engine) {
    let (world, site) = (World::new(engine), fixtures());
    let mcp = world.mcp(&[]);
    let slow_start = "<script async src='/_delay?ms=2000' onload=\"document.body.append('Started')\"></script><body>";
    mcp.open(&site.page(slow_start)).has("Started");
    play(&mcp, &site.url("changes.html"), 7919);
    play(&mcp, &with_foreign_styles(&site), 104_728);
}

/// The same page with its rules in another origin's sheet, where no script can read them.
fn with_foreign_styles(site: &Site) -> String {
    let page = std::fs::read_to_string(repository().join("fixtures/snapshots/changes.html")).unwrap();
    let (start, rest) = page.split_once("<style>").unwrap();
    let (rules, end) = rest.split_once("</style>").unwrap();
    let sheet = Response::new("text/css", rules);
    site.route("/foreign.css", move |_| sheet.clone());
    let link = format!("<style></style><link rel=stylesheet href='{}'>", site.other_url("foreign.css"));
    site.page_at("/foreign.html", &format!("{start}{link}{end}"))
}

/// Each rule has a page of its own, since one that reaches far would cover for the others.
fn a_large_page_shows_what_the_pointer_and_the_focus_reveal(engine: Engine) {
    let (world, site) = (World::new(engine), Site::new());
    let mcp = world.mcp(&[]);
    let (button, hidden) = ("<button id=it>Here</button>", "<b class=x>Revealed</b>");
    let far = format!("{button}<div><div><div>{hidden}</div></div></div>");
    let near = format!("{button}{hidden}");
    let shadow = |content: &str| format!("<template shadowrootmode=open>{content}</template>");
    let slotted = shadow(&far.replace(hidden, "<slot></slot>")) + hidden;
    let shadowed = shadow(&format!("<style>:host(:not(:hover)) b {{display:none}}</style>{far}"));
    let cases = [
        ("*:hover > .x {display:block}", &near),
        ("#it:hover + .x {display:block}", &near),
        (".card:hover > .x {display:block}", &slotted),
        ("", &shadowed),
        (".card:hover .x {display:block}", &far),
        (".card:focus-within .x {display:block}", &far),
        (":hover > div > div > div > .x {display:block}", &far),
        ("#it:hover + div .x {display:block}", &far),
        (".x:is(.card:hover *) {display:block}", &far),
        (".x {display:block} .card:not(:hover) .x {display:none}", &far),
        (".card {&:hover {.x {& i {color:red} display:block}}}", &far),
        ("@media (min-width:1px) {@supports (color:red) {.card:hover .x {color:red;display:block}}}", &far),
        (".card:hover {--shown:block} .x {display:var(--shown,none)}", &far),
        ("#it:hover + div {--shown:block} .x {display:var(--shown,none)}", &far),
    ];
    for (rule, card) in cases {
        let (style, bulk) = (format!("<style>.x {{display:none}} {rule}</style>"), "<b></b>".repeat(2000));
        mcp.open(
            &site.page(&format!("{style}<p><button id=away>Away</button></p><div class=card>{card}</div><p>{bulk}")),
        );
        mcp.ok("click", json!({"selector": "#away"}));
        for (selector, sign) in [("#it", '+'), ("#away", '-')] {
            let reply = mcp.ok("click", json!({"selector": selector}));
            assert!(reply.lines().any(|line| line.starts_with(sign) && line.contains("Revealed")), "{rule}: {reply}");
        }
    }
}

on_both_engines!(reported_changes_add_up, a_large_page_shows_what_the_pointer_and_the_focus_reveal);
