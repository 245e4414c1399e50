//! A mock browser that answers at random and sends events in any order. The daemon may refuse, but never panics.

use std::net::TcpListener;

use browser_control_tests::*;
use fastrand::Rng;
use regex_lite::Regex;
use serde_json::Map;
use tungstenite::Message;

on_both_engines!(nonsense_from_a_browser_never_panics);

const IDS: [&str; 4] = ["A", "A", "B", "C"];

fn nonsense_from_a_browser_never_panics(engine: Engine) {
    let world = World::new(engine);
    for seed in 0..2 {
        let mcp = world.mcp(&["-b", &serve(Babbler::new(engine, seed)), "--tools", "all"]);
        let quick = |mut arguments: Value| {
            arguments["timeout_ms"] = 50.into();
            arguments
        };
        let mut answered = 0;
        for _ in 0..4 {
            for (tool, arguments) in [
                ("tab_select", json!({"target_id": "A"})),
                ("eval", quick(json!({"expression": "1"}))),
                ("console_messages", json!({})),
                ("network_requests", json!({"format": "json"})),
                ("handle_dialog", quick(json!({"accept": true}))),
                ("downloads", json!({})),
                ("cookies", json!({})),
                ("tab_list", json!({})),
            ] {
                let outcome = mcp.call(tool, arguments);
                outcome.error.lacks("the daemon");
                answered += usize::from(outcome.status == 0);
            }
        }
        assert!(answered >= 8, "seed {seed}: only {answered} calls got far enough to test anything");
    }
    Text(std::fs::read_to_string(world.data.join("daemon.log")).unwrap()).lacks("panicked").has("malformed");
}

fn serve(mut babbler: Babbler) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("ws://{}/mock", listener.local_addr().unwrap());
    // One connection asks which protocol this is, and the next uses it.
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten().take(2) {
            stream.set_nodelay(true).unwrap();
            let mut socket = tungstenite::accept(stream).unwrap();
            while let Ok(Message::Text(command)) = socket.read() {
                let command: Value = serde_json::from_str(&command).unwrap();
                for message in [babbler.event(), babbler.answer(&command), babbler.event(), babbler.noise()] {
                    let _ = socket.send(message.into());
                }
            }
        }
    });
    address
}

/// Speaks in the words of the engine's own source, so that it keeps up with whatever the engine reads.
struct Babbler {
    engine: Engine,
    random: Rng,
    words: Vec<String>,
}

impl Babbler {
    fn new(engine: Engine, seed: u64) -> Self {
        let folder = repository().join("host/src/engine").join(if engine == Engine::Firefox { "bidi" } else { "cdp" });
        let source: String =
            folder.read_dir().unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        let quoted = Regex::new(r#""(?:\w+\.)?(\w+)""#).unwrap();
        let mut words: Vec<_> = quoted.captures_iter(&source).map(|found| found[1].to_owned()).collect();
        words.sort();
        words.dedup();
        Self { engine, random: Rng::with_seed(seed), words }
    }

    fn answer(&mut self, command: &Value) -> String {
        let mut result = self.object(2);
        // Enough truth to get as far as a watched tab.
        result["targetInfos"] = json!([{"targetId": "A", "type": "page", "url": "about:blank"}]);
        result["contexts"] = json!([{"context": "A", "url": "about:blank", "children": [self.object(1)]}]);
        result["sessionId"] = "A".into();
        let mut answer = json!({"id": command["id"], "result": result});
        if self.engine == Engine::Firefox {
            answer["type"] = "success".into();
        }
        answer.to_string()
    }

    fn event(&mut self) -> String {
        let domains = match self.engine {
            Engine::Chromium => {
                &["Page", "Page", "Network", "Network", "Target", "Runtime", "Browser", "Fetch", "Log"][..]
            }
            Engine::Firefox => &["browsingContext", "browsingContext", "network", "log", "input"],
        };
        // The names of events are among the long words.
        let names = self.words.iter().filter(|word| word.len() > 9 && word.contains(char::is_uppercase));
        let name = self.random.choice(names.collect::<Vec<_>>()).unwrap().clone();
        let method = format!("{}.{name}", self.random.choice(domains).unwrap());
        json!({"method": method, "sessionId": self.random.choice(IDS), "params": self.object(2)}).to_string()
    }

    fn noise(&mut self) -> String {
        let noises = [
            "",
            "{",
            "null",
            "[]",
            r#"{"id":-1}"#,
            r#"{"id":99999999,"result":1}"#,
            r#"{"method":"a","params":"\ud800"}"#,
        ];
        if self.random.u8(..) < 8 { self.random.choice(noises).unwrap().into() } else { self.event() }
    }

    fn object(&mut self, depth: u8) -> Value {
        let mut fields = Map::new();
        for word in self.words.clone() {
            let is_id = word.ends_with("Id") || ["context", "id", "parent", "navigation"].contains(&&*word);
            let is_nested =
                ["request", "response", "frame", "result", "source", "entry", "targetInfo"].contains(&&*word);
            let value = match self.random.u8(..10) {
                0..8 if is_nested && depth > 0 => self.object(depth - 1),
                0..8 if is_id || word == "request" => json!(self.random.choice(IDS)),
                0 => json!(self.random.choice(&self.words)),
                1 => json!(self.random.choice([-1.0, 0.0, 302.0, 1e300])),
                2 => json!(self.random.choice(["", "é\n", "http://mock.test/é?#", "[[1]]", "{}"])),
                3 if depth == 2 => json!([null, [], {"name": 1}, self.random.u64(..), self.random.bool()]),
                _ => continue,
            };
            fields.insert(word, value);
        }
        fields.into()
    }
}
