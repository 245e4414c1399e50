//! What a snapshot shows, and that both engines show the same.

use browser_control_tests::{Engine, Mcp, Site, Text, World, json, on_both_engines, repository};
use regex_lite::Regex;

const WHOLE_PAGE: u32 = 5_000_000;
const VEC_PAGE: &str = "std/vec/struct.Vec.html";
const DOCUMENTATION_PAGES: [&str; 10] = [
    "index.html",
    "book/ch08-01-vectors.html",
    "book/appendix-02-operators.html",
    "cargo/reference/profiles.html",
    "reference/expressions/if-expr.html",
    "std/index.html",
    "std/keyword.match.html",
    "std/cmp/enum.Ordering.html",
    "std/fmt/trait.Display.html",
    VEC_PAGE,
];

pub fn fixtures() -> Site {
    Site::serving(repository().join("fixtures/snapshots"))
}

fn whole(mcp: &Mcp) -> Text {
    mcp.ok("snapshot", json!({"max_chars": WHOLE_PAGE}))
}

/// The lines after the title, without the numbers of refs.
pub fn unnumbered(snapshot: &str) -> String {
    let lines: Vec<_> = snapshot.lines().skip_while(|line| !line.starts_with("# ")).skip(1).collect();
    Regex::new(r"\[ref=e\d+\]").unwrap().replace_all(&lines.join("\n"), "[ref]").into()
}

#[track_caller]
fn assert_same_lines(actual: &str, expected: &str, what: &str) {
    for (number, (actual, expected)) in actual.lines().zip(expected.lines()).enumerate() {
        assert_eq!(actual, expected, "{what}, line {}", number + 1);
    }
    assert_eq!(actual.lines().count(), expected.lines().count(), "{what}");
}

fn content_names_and_roles(engine: Engine) {
    let (world, site) = (World::new(engine), fixtures());
    let mcp = world.mcp(&[]);
    mcp.open(&site.url("content.html"));
    let expected = include_str!("../../../fixtures/snapshots/content.txt");
    assert_same_lines(&unnumbered(&whole(&mcp)), expected, "content.html");
    mcp.ok("snapshot", json!({"interactive_only": true})).has("Remind").has("Grace").lacks("second line");
    mcp.ok("snapshot", json!({"depth": 1})).has("- table\n  - folded 4 lines").lacks("Remind");

    mcp.open(&site.url("names.html"));
    let cases =
        mcp.eval("[...document.querySelectorAll('[data-is]')].map((el, n) => (el.dataset.n = n, el.dataset.is))");
    let start = Regex::new(r#"(?m)^- ([\w-]+(?: "[^"]*")?)"#).unwrap();
    let mistake = |(number, wanted): (usize, &serde_json::Value)| {
        let scoped = mcp.ok("snapshot", json!({"selector": format!("[data-n='{number}']")}));
        let found = start.captures(&scoped).unwrap()[1].to_owned();
        (*wanted != found).then(|| format!("wanted {wanted}, got {found}"))
    };
    let cases = cases.as_array().unwrap();
    assert!(cases.len() > 60);
    assert_eq!(cases.iter().enumerate().filter_map(mistake).collect::<Vec<_>>(), [""; 0]);

    mcp.open(&site.url("passwords.html")).lacks("tulip").has("[value=hidden]");
    mcp.ok("click", json!({"selector": "#show"})).has("Shown").lacks("tulip");
    assert_eq!(whole(&mcp).lacks("tulip").matches("[value=hidden]").count(), 3);
    mcp.ok("snapshot", json!({"selector": "#swapped"})).lacks("tulip");
    mcp.ok("find", json!({"query": "tulip", "interactive_only": false})).has("Nothing matches");
}

fn large_pages(engine: Engine) {
    let (world, site, documentation) = (World::new(engine), fixtures(), Site::rust_documentation());
    let mcp = world.mcp(&[]);

    // Any order is two calls away: the page, and then the fold that says it has it.
    let page = mcp.open(&site.url("orders.html"));
    let fold = Regex::new(r#"folded .*\[ref=(e\d+)\]: "Customer (\d+) .* to "Customer (\d+) "#).unwrap();
    let number = |digits: &str| digits.parse::<u32>().unwrap();
    let mut next = page.matches("Open order").count() as u32;
    for found in fold.captures_iter(&page) {
        assert_eq!(number(&found[2]), next, "the folds leave no gap");
        let opened = mcp.ok("snapshot", json!({"ref": &found[1]}));
        next += opened.lacks("folded").matches("Open order").count() as u32;
        assert_eq!(number(&found[3]) + 1, next);
    }
    assert_eq!(next, 2000);
    let button = mcp.ok("find", json!({"query": "order 1987"})).ref_of("Open order 1987");
    mcp.ok("click", json!({"ref": button})).has("+ text: Done: Open order 1987");
    mcp.ok("snapshot", json!({})).has("\"Open order 1986\"").lacks("\"Open order 5\"");

    mcp.open(&documentation.url(VEC_PAGE));
    let snapshot = whole(&mcp);
    assert!(snapshot.len() <= 797_000 / 2, "{} bytes", snapshot.len());
    let text = mcp.eval(
        "[...document.querySelectorAll('body *')].filter((element) => element.checkVisibility({ visibilityProperty: true }))
            .flatMap((element) => [...element.childNodes].map((node) => (node instanceof Text ? node.data : ''))).join(' ')",
    );
    let word = Regex::new(r"[A-Za-z_]{4,}").unwrap();
    let words: std::collections::HashSet<_> =
        word.find_iter(text.as_str().unwrap()).map(|word| word.as_str()).collect();
    assert_eq!(words.into_iter().filter(|word| !snapshot.contains(word)).collect::<Vec<_>>(), [""; 0]);
    mcp.eval(
        "document.querySelector('main').prepend(Object.assign(document.createElement('button'), {
            id: 'probe', textContent: 'Record it', onclick() { this.after('Recorded') } }))",
    );
    let button = mcp.ok("snapshot", json!({})).ref_of("Record it");
    let reply = mcp.ok("click", json!({"ref": button}));
    assert!(reply.has("Recorded").len() < 400, "{reply}");

    // Built from the inside out and never laid out as boxes, or the browser itself would give up.
    let deep = "<style>span { display: contents }</style><p>Shallow</p><script>
        let inner = Object.assign(document.createElement('button'), { textContent: 'Deep' });
        for (let n = 0; n < 1000; n++) { const outer = document.createElement('span'); outer.append(inner); inner = outer }
        document.body.append(inner)</script>";
    mcp.open(&site.page(deep)).has("Shallow").has("button \"Deep\"");

    let wide =
        "<p>First</p><div id=many></div><p id=last>Last</p><script>many.innerHTML = '<b></b>'.repeat(200000)</script>";
    mcp.open(&site.page(wide)).has("First").has("only the first 100000 elements were read");
    mcp.ok("snapshot", json!({"selector": "#last"})).has("Last");
}

on_both_engines!(content_names_and_roles, large_pages);

#[test]
fn both_engines_show_the_same() {
    let (site, documentation) = (fixtures(), Site::rust_documentation());
    let fixtures = ["names.html", "passwords.html", "orders.html", "changes.html?seed=1"].map(|page| site.url(page));
    let urls: Vec<_> = fixtures.into_iter().chain(DOCUMENTATION_PAGES.map(|page| documentation.url(page))).collect();
    let [chromium, firefox] = [Engine::Chromium, Engine::Firefox].map(|engine| {
        let world = World::new(engine);
        let mcp = world.mcp(&[]);
        let snapshot = |url: &String| {
            mcp.open(url).has(" 200");
            unnumbered(&whole(&mcp))
        };
        urls.iter().map(snapshot).collect::<Vec<_>>()
    });
    for (url, (chromium, firefox)) in urls.iter().zip(chromium.iter().zip(&firefox)) {
        assert!(chromium.lines().count() >= 5, "{url}:\n{chromium}");
        assert_same_lines(firefox, chromium, url);
    }
}

#[test]
fn chromiums_own_tree_has_working_refs() {
    let (world, site) = (World::new(Engine::Chromium), fixtures());
    world.ok(&["plugin", "use", "snapshot-source", "chromium-ax", "--engine", "chromium"]);
    let mcp = world.mcp(&[]);
    let page = mcp.open(&site.url("content.html"));
    page.has("heading \"All kinds of content\" [level=1]")
        .has("button \"In a frame\"")
        .has("button \"In a closed root\"");
    page.lacks("Seen but not read").lacks("Not shown");
    let field = page.ref_of("textbox \"Name\"");
    mcp.ok("type", json!({"ref": field, "text": "Grace"})).has("[value=\"Grace\"]");
    mcp.ok("click", json!({"ref": page.ref_of("button \"Closed\"")})).has("+ text: either");
    mcp.ok("snapshot", json!({"ref": field})).has("- textbox \"Name\"").lacks("Mail");

    let page = mcp.open(&site.url("passwords.html"));
    mcp.ok("click", json!({"ref": page.lacks("tulip").ref_of("Show")})).has("Shown").lacks("tulip");
    assert_eq!(whole(&mcp).lacks("tulip").matches("[value=hidden]").count(), 3);
}
