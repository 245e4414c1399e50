//! Writing into a field. The arms differ only in how they insert a whole text at the selection.

use browser_control_plugin::{NodeId, Result, Strategy, input, script};
use serde::Deserialize;

pub const LIBRARY: &str = include_str!("../js/field.js");

/// What is left to do once the script has checked and focused a field.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Prepared {
    /// A date, colour or range, which takes no text; its value is set.
    Done,
    /// A plain field, with its content selected.
    Field,
    /// It keeps a model of its own, which follows only real keys.
    Editor,
}

pub fn write(field: NodeId, text: &str, how: Strategy, insert: impl Fn() -> Result<()>) -> Result<()> {
    let prepared = script::call_json(field, LIBRARY, "prepare", (field, text, how == Strategy::Keys))?;
    match prepared {
        Prepared::Done => return Ok(()),
        Prepared::Field if !text.is_empty() => {}
        Prepared::Field => input::press(field, "Delete")?,
        Prepared::Editor if read(field)?.is_empty() => {}
        Prepared::Editor => {
            input::press(field, "ControlOrMeta+A")?;
            script::call(field, LIBRARY, "nextFrame", "[]")?;
            input::press(field, "Backspace")?;
            script::call(field, LIBRARY, "nextFrame", "[]")?;
        }
    }
    match how {
        _ if text.is_empty() => Ok(()),
        Strategy::Fill => insert(),
        Strategy::Keys => input::type_keys(field, text),
    }
}

pub fn read(field: NodeId) -> Result<String> {
    script::call(field, LIBRARY, "read", &format!("[{field}]"))
}
