//! Standard output.

use std::io::{ErrorKind, Write, stdout};
use std::process::ExitCode;

use serde_json::Value;

use crate::error::{Kind, Result};

/// A reader that has left, as `head` does, is no failure.
pub fn bytes(bytes: &[u8]) -> Result<ExitCode> {
    let mut stdout = stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Kind::FileError.error(format!("cannot print: {cause}")))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

pub fn line(text: &str) -> Result<ExitCode> {
    bytes(format!("{text}\n").as_bytes())
}

pub fn json(data: &Value) -> Result<ExitCode> {
    line(&format!("{data:#}"))
}

/// A value on one line. Text that could break a row is a JSON string.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) if !text.contains(char::is_control) => text.clone(),
        other => other.to_string(),
    }
}

pub fn rows(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A list of objects in aligned columns, each given as its heading and its key.
pub fn table(list: &Value, columns: &[(&str, &str)]) -> String {
    let column = |&(heading, key): &(&str, &str)| {
        let cells: Vec<_> = rows(list).iter().map(|row| cell(&row[key])).collect();
        let width = cells.iter().map(|cell| cell.chars().count()).fold(heading.len(), usize::max);
        let cells = [heading.to_owned(), "-".repeat(width)].into_iter().chain(cells);
        cells.map(|cell| format!("{cell}{}", " ".repeat(width - cell.chars().count()))).collect::<Vec<_>>()
    };
    let columns: Vec<_> = columns.iter().map(column).collect();
    let line =
        |at: usize| columns.iter().map(|cells| cells[at].as_str()).collect::<Vec<_>>().join("  ").trim_end().to_owned();
    (0..rows(list).len() + 2).map(line).collect::<Vec<_>>().join("\n")
}
