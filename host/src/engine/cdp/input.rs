//! Input steps as `Input.dispatch…` commands.

use serde_json::{Value, json};

use crate::engine::{Button, Input, Key, Modifier, Point};

const SHIFT: u8 = 8;
const META: u8 = 4;

pub fn commands(steps: &[Input]) -> impl Iterator<Item = (&'static str, Value)> {
    let mut modifiers = 0;
    steps.iter().map(move |step| match step {
        &Input::Move { in_tab, dragging, .. } => {
            mouse("mouseMoved", in_tab, dragging.then_some(Button::Left), 0, modifiers)
        }
        &Input::Down { in_tab, button, count } => mouse("mousePressed", in_tab, Some(button), count, modifiers),
        &Input::Up { in_tab, button, count } => mouse("mouseReleased", in_tab, Some(button), count, modifiers),
        &Input::Wheel { in_tab, by, .. } => {
            let (method, mut params) = mouse("mouseWheel", in_tab, None, 0, modifiers);
            (params["deltaX"], params["deltaY"]) = (by.x.into(), by.y.into());
            (method, params)
        }
        Input::KeyDown(key) => {
            modifiers |= bit(key);
            let text = key.text().filter(|_| modifiers & !SHIFT == 0);
            let mut params = keyboard(if text.is_some() { "keyDown" } else { "rawKeyDown" }, key, modifiers);
            params["text"] = text.unwrap_or_default().into();
            params["commands"] = json!(editing_command(key, modifiers).as_slice());
            ("Input.dispatchKeyEvent", params)
        }
        Input::KeyUp(key) => {
            modifiers &= !bit(key);
            ("Input.dispatchKeyEvent", keyboard("keyUp", key, modifiers))
        }
    })
}

fn mouse(kind: &str, at: Point, button: Option<Button>, count: u8, modifiers: u8) -> (&'static str, Value) {
    let held = match button.filter(|_| kind != "mouseReleased") {
        None => 0,
        Some(Button::Left) => 1,
        Some(Button::Right) => 2,
        Some(Button::Middle) => 4,
    };
    let params = json!({
        "type": kind,
        "x": at.x,
        "y": at.y,
        "button": button.map_or("none".into(), |button| json!(button)),
        "buttons": held,
        "force": if held == 0 { 0.0 } else { 0.5 },
        "clickCount": count,
        "modifiers": modifiers,
    });
    ("Input.dispatchMouseEvent", params)
}

fn keyboard(kind: &str, key: &Key, modifiers: u8) -> Value {
    json!({
        "type": kind,
        "key": key.name,
        "code": key.code,
        "windowsVirtualKeyCode": key.number,
        "location": u8::from(key.modifier().is_some()),
        "modifiers": modifiers,
    })
}

fn bit(key: &Key) -> u8 {
    match key.modifier() {
        None => 0,
        Some(Modifier::Alt) => 1,
        Some(Modifier::Control) => 2,
        Some(Modifier::Meta) => META,
        Some(Modifier::Shift) => SHIFT,
    }
}

/// On macOS these shortcuts belong to the menu bar, which dispatched keys never reach.
fn editing_command(key: &Key, modifiers: u8) -> Option<&'static str> {
    if !cfg!(target_os = "macos") || modifiers & !SHIFT != META {
        return None;
    }
    match key.name.as_str() {
        "a" => Some("selectAll"),
        "c" => Some("copy"),
        "x" => Some("cut"),
        "v" => Some("paste"),
        "z" => Some("undo"),
        "Z" => Some("redo"),
        _ => None,
    }
}
