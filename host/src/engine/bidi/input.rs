//! Input steps as the action sources of `input.performActions`.

use serde_json::{Value, json};

use crate::engine::{Button, Input};

/// Sources advance in lockstep, so the others pause while one acts.
pub fn sources(steps: &[Input]) -> Vec<Value> {
    let actions: Vec<_> = steps.iter().map(action).collect();
    let source = |kind: &str| {
        let own =
            |(owner, action): &(&str, Value)| if *owner == kind { action.clone() } else { json!({"type": "pause"}) };
        json!({"type": kind, "id": kind, "actions": actions.iter().map(own).collect::<Vec<_>>()})
    };
    ["key", "pointer", "wheel"]
        .into_iter()
        .filter(|kind| actions.iter().any(|(owner, _)| owner == kind))
        .map(source)
        .collect()
}

fn action(step: &Input) -> (&'static str, Value) {
    let number = |button| match button {
        Button::Left => 0,
        Button::Middle => 1,
        Button::Right => 2,
    };
    match step {
        Input::Move { in_frame: at, .. } => {
            ("pointer", json!({"type": "pointerMove", "x": at.x, "y": at.y, "duration": 0}))
        }
        &Input::Down { button, .. } => ("pointer", json!({"type": "pointerDown", "button": number(button)})),
        &Input::Up { button, .. } => ("pointer", json!({"type": "pointerUp", "button": number(button)})),
        Input::Wheel { in_frame: at, by, .. } => {
            let [x, y, delta_x, delta_y] = [at.x, at.y, by.x, by.y].map(|pixels| pixels as i64);
            ("wheel", json!({"type": "scroll", "x": x, "y": y, "deltaX": delta_x, "deltaY": delta_y}))
        }
        Input::KeyDown(key) => ("key", json!({"type": "keyDown", "value": key.webdriver})),
        Input::KeyUp(key) => ("key", json!({"type": "keyUp", "value": key.webdriver})),
    }
}
