//! A browser with nothing but a WebSocket in front of it: the floor under any tool.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use browser_control_tests::{Engine, Value, World, json};
use tungstenite::stream::MaybeTlsStream;
use tungstenite::{Message, WebSocket};

const ARGUMENTS_FILE: &str = "browser-arguments";

/// Dropping it closes the browser.
pub struct Bare {
    engine: Engine,
    process: Child,
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
    last_id: u64,
    /// The CDP session, or the BiDi context, of its tab.
    tab: Value,
    /// Whether Chromium has told of a navigation, and not yet of its end.
    pub is_loading: bool,
}

/// A world whose browser has run once and stopped, for [`Bare::start`].
pub fn world(engine: Engine) -> World {
    let mut world = World::new(engine);
    note_launches(&mut world);
    world.ok(&["eval", "1"]);
    world.ok(&["stop", "--all"]);
    world
}

/// Has the world write down how it starts its browser, so that [`Bare::start`] can do the same.
fn note_launches(world: &mut World) {
    let variable = format!("TEST_{}", world.engine.name().to_uppercase());
    let script = "#!/bin/sh\nprintf '%s\\n' \"$@\" > \"$NOTED_ARGUMENTS\"\nexec \"$NOTED_BROWSER\" \"$@\"\n";
    let wrapper = world.file("noting-browser", script);
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o700)).unwrap();
    let browser = world.env.insert(variable, wrapper).unwrap();
    let arguments = world.file(ARGUMENTS_FILE, "");
    world.env.extend([("NOTED_BROWSER".into(), browser), ("NOTED_ARGUMENTS".into(), arguments)]);
}

impl Bare {
    /// With the flags and the profile of the world's last browser, which has to have stopped.
    pub fn start(world: &World) -> Self {
        let arguments = fs::read_to_string(world.work.join(ARGUMENTS_FILE)).unwrap();
        let mut command = world.program(world.browser_executable());
        let mut process = command.args(arguments.lines()).stdout(Stdio::null()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = log.find_map(|line| Some(line[line.find("ws://")?..].to_owned())).expect("the browser listens");
        std::thread::spawn(|| log.for_each(drop));
        let url = if world.engine == Engine::Firefox { url + "/session" } else { url };
        let socket = tungstenite::connect(url).unwrap().0;
        let mut bare = Self { engine: world.engine, process, socket, last_id: 0, tab: Value::Null, is_loading: false };
        bare.take_first_tab();
        bare
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        let mut params = json!({"expression": expression, "awaitPromise": true});
        let method = match self.engine {
            Engine::Chromium => "Runtime.evaluate",
            Engine::Firefox => {
                params["target"] = json!({"context": self.tab});
                "script.evaluate"
            }
        };
        self.send(method, params)["result"]["value"].take()
    }

    /// Has Firefox report what a reply needs to know: loads, requests and errors.
    pub fn subscribe(&mut self) {
        self.send("session.subscribe", json!({"events": ["browsingContext", "log", "network"]}));
    }

    /// The text of a page in Firefox, once it has loaded and drawn.
    pub fn visit(&mut self, url: &str) -> Value {
        self.send("browsingContext.navigate", json!({"context": self.tab, "url": url, "wait": "complete"}));
        self.eval("new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(document.body.innerText))))")
    }

    fn take_first_tab(&mut self) {
        if self.engine == Engine::Chromium {
            return self.take_tab(|_| true);
        }
        self.send("session.new", json!({"capabilities": {}}));
        self.tab = self.send("browsingContext.getTree", json!({}))["contexts"][0]["context"].take();
    }

    /// Goes over to a tab of Chromium's, as soon as one is wanted.
    pub fn take_tab(&mut self, is_wanted: impl Fn(&Value) -> bool) {
        (self.tab, self.is_loading) = (Value::Null, false);
        while self.tab.is_null() {
            let targets = self.send("Target.getTargets", json!({"filter": [{"type": "page"}]}));
            if let Some(target) = targets["targetInfos"].as_array().unwrap().iter().find(|target| is_wanted(target)) {
                let params = json!({"targetId": target["targetId"], "flatten": true});
                self.tab = self.send("Target.attachToTarget", params)["sessionId"].take();
            }
        }
    }

    fn post(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if self.engine == Engine::Chromium && !self.tab.is_null() {
            command["sessionId"] = self.tab.clone();
        }
        self.socket.send(command.to_string().into()).unwrap();
    }

    pub fn send(&mut self, method: &str, params: Value) -> Value {
        self.try_send(method, params).unwrap_or_else(|message| panic!("{method}: {message}"))
    }

    /// Fails if the command does, or if its tab closes.
    pub fn try_send(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        self.post(method, params);
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id && message["error"].is_null() {
                return Ok(message["result"].take());
            }
            if message["id"] == self.last_id || message["method"] == "Target.detachedFromTarget" {
                return Err(message);
            }
        }
    }

    pub fn receive(&mut self) -> Value {
        // Firefox holds a message back for 40 ms until the last one is acknowledged.
        if self.engine == Engine::Firefox {
            self.socket.send(Message::Pong(Default::default())).unwrap();
        }
        let message: Value = self.socket.read().unwrap().to_text().unwrap().parse().unwrap();
        match message["method"].as_str() {
            Some("Page.frameRequestedNavigation") => self.is_loading = message["params"]["disposition"] == "currentTab",
            Some("Page.loadEventFired" | "Target.detachedFromTarget") => self.is_loading = false,
            _ => {}
        }
        message
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        self.post(if self.engine == Engine::Chromium { "Browser.close" } else { "browser.close" }, json!({}));
        let _ = self.process.wait();
    }
}
