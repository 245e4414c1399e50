//! An MCP client that, like a model, knows only the refs that replies have shown it.

use std::path::PathBuf;

use browser_control_tests::{Engine, Mcp, Response, Site, Value, World, json};
use regex_lite::Regex;

/// Makes a test for each engine of each `fn NAME(agent: &mut Agent)`.
macro_rules! with_an_agent {
    ($($name:ident),+ $(,)?) => {
        mod on_both {
            $(fn $name(engine: browser_control_tests::Engine) {
                super::$name(&mut super::Agent::new(engine));
            })+
            browser_control_tests::on_both_engines!($($name),+);
        }
    };
}
pub(super) use with_an_agent;

pub struct Agent {
    mcp: Mcp,
    world: World,
    site: Site,
    /// The replies since the last `open`.
    shown: String,
    page: String,
}

impl Agent {
    pub fn new(engine: Engine) -> Self {
        let (world, site) = (World::new(engine), Site::new());
        for status in [201, 202, 204, 400, 404, 500] {
            let body = if status == 204 { String::new() } else { format!("status {status}") };
            site.route(&format!("/status/{status}"), move |_| Response::text(body.clone()).status(status));
        }
        Self { mcp: world.mcp(&["--tools", "all"]), world, site, shown: String::new(), page: String::new() }
    }

    /// Opens a page with this content. All have one URL, so the reply shows each whole.
    #[track_caller]
    pub fn open(&mut self, html: &str) -> String {
        let url = self.site.page_at("/page", html);
        (self.shown, self.page) = (String::new(), html.into());
        self.ok("navigate", json!({"url": url}))
    }

    pub fn serve(&self, html: &str) -> String {
        self.site.page(html)
    }

    /// Serves a page from the other site.
    pub fn serve_elsewhere(&self, html: &str) -> String {
        self.serve(html).replace(&self.site.origin, &self.site.other_origin)
    }

    pub fn serve_script(&self, path: &str) -> String {
        self.site.route(path, |_| Response::new("text/javascript", "0"))
    }

    pub fn url(&self, path: &str) -> String {
        self.site.url(path)
    }

    pub fn url_elsewhere(&self, path: &str) -> String {
        self.site.other_url(path)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.world.work.join(name)
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> String {
        self.says(tool, arguments, "")
    }

    /// A call that must succeed with a reply that matches.
    #[track_caller]
    pub fn says(&mut self, tool: &str, arguments: Value, pattern: &str) -> String {
        self.expect(true, tool, arguments, pattern)
    }

    /// A call that must fail with an error that matches.
    #[track_caller]
    pub fn refuses(&mut self, tool: &str, arguments: Value, pattern: &str) -> String {
        self.expect(false, tool, arguments, pattern)
    }

    /// Calls a tool on the ref that was shown with this name.
    #[track_caller]
    pub fn on(&mut self, name: &str, tool: &str, mut arguments: Value) -> String {
        arguments["ref"] = self.reference(name).into();
        self.ok(tool, arguments)
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        serde_json::from_str(&self.ok("eval", json!({"expression": expression}))).unwrap()
    }

    /// The ref last shown with a name that starts so.
    #[track_caller]
    pub fn reference(&self, name: &str) -> String {
        self.references(name)
            .pop()
            .unwrap_or_else(|| panic!("no ref for {name:?} in:\n{}\non: {}", self.shown, self.page))
    }

    pub fn references(&self, name: &str) -> Vec<String> {
        let named = Regex::new(&format!(r#""{}[^"]*" \[ref=(e\d+)\]"#, regex_lite::escape(name))).unwrap();
        named.captures_iter(&self.shown).map(|found| found[1].into()).collect()
    }

    #[track_caller]
    fn expect(&mut self, success: bool, tool: &str, arguments: Value, pattern: &str) -> String {
        let outcome = self.mcp.call(tool, arguments.clone());
        let text = if outcome.status == 0 { outcome.ok().0 } else { outcome.error.0 };
        let as_expected = (outcome.status == 0) == success && Regex::new(pattern).unwrap().is_match(&text);
        assert!(
            as_expected,
            "{tool} {arguments}\nwanted /{pattern}/, success: {success}; got:\n{text:.3000}\non: {}",
            self.page
        );
        self.shown += &text;
        text
    }
}
