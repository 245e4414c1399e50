//! The least that a bare Chromium has to do for a step: a hit test, the input, a frame, and the wait for the outcome.

use browser_control_tests::{Value, json};

use crate::bare::Bare;

const FRAME: &str = "() => new Promise(requestAnimationFrame)";
const AIM: &str = "async (selector) => {
  for (; ; await new Promise(requestAnimationFrame)) {
    const target = document.querySelector(selector);
    if (!target || document.readyState !== 'complete') continue;
    target.scrollIntoViewIfNeeded();
    const box = target.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    if (target.contains(document.elementFromPoint(x, y))) return { x, y };
  }
}";
const CHOOSE: &str = "({ target, values }) => {
  const select = document.querySelector(target);
  [...select.options].find((option) => option.label === values[0]).selected = true;
  select.dispatchEvent(new Event('change', { bubbles: true }));
}";
const AWAIT_TEXT: &str = "async (text) => {
  while (!document.body?.textContent.includes(text)) await new Promise((done) => setTimeout(done, 20));
}";
const CONTROL: u8 = 2;

impl Bare {
    /// Does what this call of Playwright MCP would, and waits until the page holds `proof`.
    pub fn perform(&mut self, tool: &str, arguments: &Value, proof: &str) {
        match tool {
            "navigate" => {
                self.is_loading = true;
                self.send("Page.navigate", arguments.clone());
            }
            "click" => self.click(arguments),
            "type" => {
                self.click(arguments);
                self.send("Input.dispatchKeyEvent", json!({"type": "rawKeyDown", "commands": ["selectAll"]}));
                self.send("Input.insertText", json!({"text": arguments["text"]}));
                if arguments["submit"] == true {
                    self.press_enter(0);
                }
            }
            "press_key" if arguments["key"] == "Control+Enter" => self.press_enter(CONTROL),
            "select_option" => drop(self.call(CHOOSE, arguments).unwrap()),
            "wait_for" => drop(self.call(AWAIT_TEXT, &arguments["text"]).unwrap()),
            "tabs" => self.take_popup_or_opener(arguments["index"] == 1),
            _ => panic!("a bare browser has no step for {tool} {arguments}"),
        }
        // Its document may go meanwhile.
        let _ = self.call(FRAME, &Value::Null);
        while self.is_loading {
            self.receive();
        }
        if !proof.is_empty() {
            self.call(AWAIT_TEXT, &json!(proof)).unwrap();
        }
    }

    fn click(&mut self, arguments: &Value) {
        let Value::Object(point) = self.call(AIM, &arguments["target"]).unwrap() else { panic!("no {arguments}") };
        let button = arguments["button"].as_str().unwrap_or("left");
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": point["x"], "y": point["y"], "button": button, "clickCount": 1});
            self.send("Input.dispatchMouseEvent", event);
        }
    }

    fn press_enter(&mut self, modifiers: u8) {
        let event = json!({"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13, "modifiers": modifiers});
        self.send("Input.dispatchKeyEvent", event);
    }

    /// The popup is left once it has closed.
    fn take_popup_or_opener(&mut self, is_popup: bool) {
        while !is_popup && self.call(FRAME, &Value::Null).is_ok() {}
        self.take_tab(|tab| tab["url"].as_str().unwrap().contains("_popup") == is_popup);
        self.send("Page.enable", json!({}));
    }

    fn call(&mut self, function: &str, argument: &Value) -> Result<Value, Value> {
        let window = self.try_send("Runtime.evaluate", json!({"expression": "window"}))?;
        let params = json!({
            "objectId": window["result"]["objectId"],
            "functionDeclaration": function,
            "arguments": [{"value": argument}],
            "awaitPromise": true,
            "returnByValue": true,
        });
        let mut answer = self.try_send("Runtime.callFunctionOn", params)?;
        if answer["exceptionDetails"].is_null() { Ok(answer["result"]["value"].take()) } else { Err(answer) }
    }
}
