//! This product and its peers, each through its own tools.

use std::path::{Path, PathBuf};

use browser_control_tests::{Engine, Mcp, Outcome, Value, World, eventually, json};

const WHOLE_PAGE: u32 = 5_000_000;

#[derive(Clone, Copy)]
pub enum Request<'a> {
    Open(&'a str),
    /// Of the whole page.
    Snapshot,
    Click(&'a str),
    Fill(&'a str, &'a str),
    Eval(&'a str),
    Screenshot,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Ours,
    OursInShell,
    Playwright,
    DevTools,
    AgentBrowser,
    /// browser-control 1.3.0, the only peer on stock Firefox with refs.
    Predecessor,
}

pub struct Product {
    pub name: &'static str,
    kind: Kind,
    program: PathBuf,
    mcp: Option<Mcp>,
    world: World,
}

type Peer = (&'static str, Kind, &'static str);

const PLAYWRIGHT: Peer = ("Playwright MCP", Kind::Playwright, "node_modules/.bin/playwright-mcp");
const CHROMIUM_PEERS: &[Peer] = &[
    PLAYWRIGHT,
    ("chrome-devtools-mcp", Kind::DevTools, "node_modules/.bin/chrome-devtools-mcp"),
    ("agent-browser", Kind::AgentBrowser, "node_modules/agent-browser/bin/agent-browser-linux-x64"),
];
const FIREFOX_PEERS: &[Peer] = &[("browser-control 1.3.0", Kind::Predecessor, "bc/bin/browser-control")];

impl Product {
    /// Ours over MCP, ours in the shell, and then the peers that are installed.
    pub fn all(engine: Engine) -> Vec<Self> {
        let ours = [("MCP", Kind::Ours), ("CLI", Kind::OursInShell)];
        let ours = ours.map(|(name, kind)| Self::start(engine, name, kind, browser_control_tests::binary().into()));
        let peers = if engine == Engine::Chromium { CHROMIUM_PEERS } else { FIREFOX_PEERS };
        ours.into_iter().chain(peers.iter().filter_map(|&peer| Self::if_installed(engine, peer))).collect()
    }

    pub fn playwright() -> Option<Self> {
        Self::if_installed(Engine::Chromium, PLAYWRIGHT)
    }

    fn if_installed(engine: Engine, (name, kind, path): Peer) -> Option<Self> {
        let program = PathBuf::from(std::env::var_os("PEERS")?).join(path);
        program.exists().then(|| Self::start(engine, name, kind, program))
    }

    pub fn mcp(&self) -> &Mcp {
        self.mcp.as_ref().expect("it is an MCP server")
    }

    pub fn is_peer(&self) -> bool {
        !matches!(self.kind, Kind::Ours | Kind::OursInShell)
    }

    fn start(engine: Engine, name: &'static str, kind: Kind, program: PathBuf) -> Self {
        crate::drop_from_page_cache(&program);
        let mut world = World::new(engine);
        let browser = world.browser_executable().display().to_string();
        let quiet = [
            "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS",
            "CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS",
            "AGENT_BROWSER_NO_VERSION_CHECK",
        ];
        world.env.extend(quiet.map(|name| (name.into(), "1".into())));
        if kind == Kind::Predecessor {
            world.env.insert("BROWSER_CONTROL_LOG".into(), "error".into());
        }
        world.env.insert("AGENT_BROWSER_EXECUTABLE_PATH".into(), browser.clone());
        let flags: &[&str] = match kind {
            Kind::Ours => &["mcp"],
            Kind::Playwright => &["--headless", "--isolated", "--no-sandbox", "--executable-path", &browser],
            Kind::DevTools => &[
                "--headless",
                "--isolated",
                "--no-performance-crux",
                "--chromeArg=--no-sandbox",
                "--executablePath",
                &browser,
            ],
            Kind::Predecessor => {
                world.program(&program).args(["start", "firefox", "--headless", "--no-wait"]).output().unwrap();
                &["mcp"]
            }
            Kind::OursInShell | Kind::AgentBrowser => &[],
        };
        let mut command = world.program(&program);
        command.args(flags);
        let mcp = (!flags.is_empty()).then(|| Mcp::start(command, &[]));
        // Left alone it works in a hidden tab, which Firefox does not draw.
        if let (Kind::Predecessor, Some(mcp)) = (kind, &mcp) {
            let tab =
                eventually("it lists a tab", || mcp.ok("tab_list", json!({})).json()[0].get("target_id").cloned());
            mcp.ok("tab_select", json!({"target_id": tab}));
        }
        Self { name, kind, program, mcp, world }
    }

    /// The reply's text, with a word for an image; or the error's.
    pub fn ask(&self, request: Request<'_>) -> Result<String, String> {
        let outcome = match &self.mcp {
            Some(mcp) => {
                let (name, arguments) = self.tool(request);
                let outcome = mcp.request("tools/call", json!({"name": name, "arguments": arguments})).outcome();
                // It replies before the page is parsed.
                if let (Kind::Predecessor, Request::Open(_)) = (self.kind, request) {
                    while self.ask(Request::Eval("document.readyState"))?.contains("loading") {}
                }
                outcome
            }
            None => self.run(&self.words(request)),
        };
        let has_image = outcome.content.iter().any(|block| block["type"] == "image");
        if outcome.status == 0 {
            Ok(outcome.ok().0 + if has_image { " .png" } else { "" })
        } else {
            Err(outcome.error.0)
        }
    }

    fn run(&self, words: &[String]) -> Outcome {
        self.world.program(&self.program).args(words).output().unwrap().into()
    }

    fn tool(&self, request: Request<'_>) -> (&'static str, Value) {
        use Request::*;
        let function = |expression| format!("() => {expression}");
        match (self.kind, request) {
            (Kind::DevTools, Open(url)) => ("navigate_page", json!({"pageId": 1, "type": "url", "url": url})),
            (Kind::DevTools, Snapshot) => ("take_snapshot", json!({"pageId": 1})),
            (Kind::DevTools, Click(uid)) => ("click", json!({"pageId": 1, "uid": uid})),
            (Kind::DevTools, Fill(uid, text)) => ("fill", json!({"pageId": 1, "uid": uid, "value": text})),
            (Kind::DevTools, Eval(source)) => ("evaluate_script", json!({"pageId": 1, "function": function(source)})),
            (Kind::DevTools, Screenshot) => ("take_screenshot", json!({"pageId": 1})),
            (Kind::Playwright, Snapshot) => ("browser_snapshot", json!({})),
            (Kind::Playwright, Click(target)) => ("browser_click", json!({"target": target})),
            (Kind::Playwright, Fill(target, text)) => ("browser_type", json!({"target": target, "text": text})),
            (Kind::Playwright, Eval(source)) => ("browser_evaluate", json!({"function": function(source)})),
            (_, Open(url)) => ("browser_navigate", json!({"url": url})),
            (_, Snapshot) => ("browser_snapshot", json!({"max_chars": WHOLE_PAGE})),
            (_, Click(reference)) => ("browser_click", json!({"ref": reference})),
            (_, Fill(reference, text)) => ("browser_type", json!({"ref": reference, "text": text})),
            (_, Eval(source)) => ("browser_eval", json!({"expression": source})),
            (_, Screenshot) => ("browser_take_screenshot", json!({})),
        }
    }

    fn words(&self, request: Request<'_>) -> Vec<String> {
        let is_ours = self.kind == Kind::OursInShell;
        match request {
            Request::Open(url) => vec!["open".into(), url.into()],
            Request::Snapshot if is_ours => vec!["snapshot".into(), format!("--max-chars={WHOLE_PAGE}")],
            Request::Snapshot => vec!["snapshot".into()],
            Request::Click(reference) => vec!["click".into(), format!("@{reference}")],
            Request::Fill(reference, text) => {
                vec![if is_ours { "type" } else { "fill" }.into(), format!("@{reference}"), text.into()]
            }
            Request::Eval(source) => vec!["eval".into(), source.into()],
            Request::Screenshot => {
                vec!["screenshot".into(), Path::new(&self.world.work).join("shot.png").display().to_string()]
            }
        }
    }
}

impl Drop for Product {
    fn drop(&mut self) {
        self.mcp.take();
        match self.kind {
            Kind::AgentBrowser => drop(self.run(&["close".into()])),
            // It has no command that stops its browser.
            Kind::Predecessor => {
                let running = self.run(&["list-running".into(), "--json".into()]).ok().json();
                let pids = running.as_array().into_iter().flatten().filter_map(|browser| browser["pid"].as_u64());
                pids.for_each(|pid| browser_control_tests::signal(pid, "TERM"));
            }
            _ => {}
        }
    }
}
