//! Writes a new plugin project. It holds a copy of the SDK, so it builds with nothing of ours published.

use std::fs;
use std::path::Path;

use crate::disk::failed;
use crate::error::{Result, fail};

macro_rules! copies {
    ($($to:literal <- $from:literal),+ $(,)?) => {
        &[$(($to, include_str!(concat!("../../", $from)))),+]
    };
}

const FILES: &[(&str, &str)] = copies![
    "src/lib.rs" <- "template/lib.rs",
    "sdk/src/bindings.rs" <- "template/sdk/bindings.rs",
    "sdk/src/export.rs" <- "template/sdk/export.rs",
    "sdk/src/lib.rs" <- "template/sdk/lib.rs",
    "sdk/src/testing.rs" <- "template/sdk/testing.rs",
    "sdk/src/tool.rs" <- "template/sdk/tool.rs",
    "sdk/wit/capabilities.wit" <- "wit/capabilities.wit",
    "sdk/wit/script.d.ts" <- "wit/script.d.ts",
    "sdk/wit/slots.wit" <- "wit/slots.wit",
    "sdk/wit/types.wit" <- "wit/types.wit",
    "sdk/wit/worlds.wit" <- "wit/worlds.wit",
];

/// Fills a folder that is missing or empty. Gives the name of the `.wasm` file that the project builds.
pub fn write(folder: &Path) -> Result<String> {
    let occupied = fs::read_dir(folder).is_ok_and(|entries| entries.flatten().any(|entry| entry.file_name() != ".git"));
    if occupied || folder.is_file() {
        fail!(InvalidArgument, "{} already has something in it; name a new or empty folder", folder.display());
    }
    let name = package_name(&std::path::absolute(folder).map_err(failed("find", folder))?);
    let manifest = include_str!("../../template/plugin.toml").replace("{name}", &name);
    let sdk = include_str!("../../template/sdk.toml").replace("{version}", env!("CARGO_PKG_VERSION"));
    let made = [("Cargo.toml", &*manifest), ("sdk/Cargo.toml", &*sdk), (".gitignore", "/target\n")];
    for (path, content) in made.iter().chain(FILES) {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(failed("create", folder))?;
        fs::write(&path, content).map_err(failed("write", &path))?;
    }
    Ok(format!("{}.wasm", name.replace('-', "_")))
}

/// The folder's name, made into one that cargo takes and that no built-in has.
fn package_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("-");
    let usable = name.starts_with(|first: char| first.is_ascii_alphabetic()) && !super::library::is_reserved(&name);
    if usable && name != "browser-control-plugin" { name } else { format!("my-{name}").trim_end_matches('-').into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_usable_name() {
        for (folder, name) in
            [("/a/My Tool", "my-tool"), ("/2fa", "my-2fa"), ("/storage", "my-storage"), ("/日本", "my")]
        {
            assert_eq!(package_name(Path::new(folder)), name);
        }
    }
}
