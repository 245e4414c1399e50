//! A page's tables as CSV or JSON. The tree tells where they are, and a script reads their cells and spans, so
//! this plugin needs the grant `script`.

use browser_control_plugin::{Effect, Failure, NodeId, Reply, Result, Tool, export_tools, page, script};
use schemars::JsonSchema;
use serde::Deserialize;

export_tools!(Table);

/// Get a table as CSV, or as JSON rows. A cell that spans rows or columns is repeated in each.
#[derive(Deserialize, JsonSchema)]
struct Table {
    /// A selector or ref; needed if the page has several tables
    selector: Option<String>,
    #[serde(default)]
    format: Format,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Csv,
    Json,
}

impl Tool for Table {
    const NAME: &str = "table";
    const EFFECT: Effect = Effect::ReadOnly;
    const POSITIONALS: &[&str] = &["selector"];

    fn run(self) -> Result<Reply> {
        let table = self.selector.map_or_else(only_table, |selector| page::locate(&selector))?;
        let rows: Vec<Vec<String>> = script::call_json(table, include_str!("grid.js"), "read", [table])?;
        match self.format {
            Format::Json => Reply::json(&rows),
            Format::Csv => {
                Reply::text(to_csv(&rows).map_err(|error| Failure::new("PluginFailed", error))?).with_data(&rows)
            }
        }
    }
}

fn only_table() -> Result<NodeId> {
    let mut tables = page::tree()?;
    tables.retain(|node| ["table", "grid", "treegrid"].contains(&&*node.role));
    match &tables[..] {
        [] => Err(Failure::new("NotFound", "the page shows no table")),
        [table] => Ok(table.id),
        _ => {
            let named =
                tables.iter().take(20).map(|table| Ok(format!("e{} {:?}", page::reference(table.id)?, table.name)));
            let named = named.collect::<Result<Vec<_>>>()?.join(", ");
            Err(Failure::new(
                "Ambiguous",
                format_args!("there are {} tables; give one as selector: {named}", tables.len()),
            ))
        }
    }
}

fn to_csv(rows: &[Vec<String>]) -> csv::Result<String> {
    let mut bytes = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    rows.iter().try_for_each(|row| writer.write_record(row.iter().map(|cell| as_text(cell))))?;
    drop(writer);
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Signed numbers are safe.
fn as_text(cell: &str) -> String {
    let is_number = cell.ends_with(|last: char| last.is_ascii_digit()) && cell.parse::<f64>().is_ok();
    if cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_number { format!("'{cell}") } else { cell.into() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn cells_stay_text() {
        let row = ["=1+1", "-2+3", "@A1", "-2.5", "a,\"b\"\nc"].map(String::from).to_vec();
        assert_eq!(super::to_csv(&[row]).unwrap(), "'=1+1,'-2+3,'@A1,-2.5,\"a,\"\"b\"\"\nc\"\n");
    }
}
