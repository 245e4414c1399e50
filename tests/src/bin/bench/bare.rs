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
    /// The CDP session, or the BiDi context, of its tab.
    tab: Value,
}

/// Has the world write down how it starts its browser, so that [`Bare::start`] can do the same.
pub fn note_launches(world: &mut World) {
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
        let mut bare = Self { engine: world.engine, process, socket, tab: Value::Null };
        bare.tab = bare.first_tab();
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

    fn first_tab(&mut self) -> Value {
        if self.engine == Engine::Firefox {
            self.send("session.new", json!({"capabilities": {}}));
            return self.send("browsingContext.getTree", json!({}))["contexts"][0]["context"].take();
        }
        loop {
            let targets = self.send("Target.getTargets", json!({"filter": [{"type": "page"}]}));
            if let Some(id) = targets["targetInfos"][0].get("targetId") {
                return self.send("Target.attachToTarget", json!({"targetId": id, "flatten": true}))["sessionId"]
                    .take();
            }
        }
    }

    fn post(&mut self, method: &str, params: Value) {
        let mut command = json!({"id": 1, "method": method, "params": params});
        if self.engine == Engine::Chromium && !self.tab.is_null() {
            command["sessionId"] = self.tab.clone();
        }
        self.socket.send(command.to_string().into()).unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> Value {
        self.post(method, params);
        loop {
            // Firefox holds a message back for 40 ms until the last one is acknowledged.
            if self.engine == Engine::Firefox {
                self.socket.send(Message::Pong(Default::default())).unwrap();
            }
            let mut message: Value = self.socket.read().unwrap().to_text().unwrap().parse().unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        self.post(if self.engine == Engine::Chromium { "Browser.close" } else { "browser.close" }, json!({}));
        let _ = self.process.wait();
    }
}
