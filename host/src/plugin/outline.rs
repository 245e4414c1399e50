//! The names that a component imports, exports and declares. `build.rs` has this file too, and reads the built-ins
//! with it, so that a process maps none of their bytes to learn what they are.

use wasmparser::{Parser, Payload};

/// A custom section of `key value` lines. Keys that we do not know belong to a later release.
const SECTION: &str = "browser-control-manifest";

#[derive(Default)]
pub struct Outline<'a> {
    pub imports: Vec<&'a str>,
    pub exports: Vec<&'a str>,
    pub declarations: String,
}

impl<'a> Outline<'a> {
    pub fn read(bytes: &'a [u8]) -> wasmparser::Result<Self> {
        let (mut outline, mut depth) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    for import in imports {
                        outline.imports.push(import?.name.name);
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        outline.exports.push(export?.name.name);
                    }
                }
                Payload::CustomSection(section) if section.name() == SECTION => {
                    outline.declarations.push_str(&String::from_utf8_lossy(section.data()));
                }
                _ => {}
            }
        }
        Ok(outline)
    }
}
