//! Our own folders, and writes that leave either the old file or the new one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use directories::BaseDirs;

use crate::error::{Error, Kind, Result};

/// Holds `config.toml`, profiles and plugins.
pub fn config_folder() -> Result<PathBuf> {
    own_folder("BROWSER_CONTROL_CONFIG_DIR", BaseDirs::config_dir)
}

/// Holds the registry, the socket, logs, caches and artifacts. There is one daemon for each.
pub fn data_folder() -> Result<PathBuf> {
    own_folder("BROWSER_CONTROL_DATA_DIR", BaseDirs::data_dir)
}

fn own_folder(variable: &str, base: fn(&BaseDirs) -> &Path) -> Result<PathBuf> {
    match std::env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(folder) => std::path::absolute(&folder).map_err(failed("find", Path::new(&folder))),
        None => BaseDirs::new()
            .map(|folders| base(&folders).join("browser-control"))
            .ok_or_else(|| Kind::FileError.error(format!("there is no home folder; set {variable}"))),
    }
}

/// For `map_err`: says what could not be done to which path.
pub fn failed<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Error + 'a {
    move |cause| Kind::FileError.error(format!("cannot {verb} {}: {cause}", path.display()))
}

/// Creates a folder and its missing parents, for this user alone.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(failed("create", folder))
}

/// Opens a file to read and append, creating it for this user alone.
pub fn open_private(path: &Path) -> Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path).map_err(failed("open", path))
}

/// Waits for an exclusive lock, which lasts until the file is dropped or the process ends.
pub fn lock(path: &Path) -> Result<File> {
    let file = open_private(path)?;
    file.lock().map_err(failed("lock", path))?;
    Ok(file)
}

/// A file's text without its byte order mark; empty if there is no such file.
pub fn read_or_empty(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(cause) => Err(failed("read", path)(cause)),
    }
}

/// Replaces one of our own files in one step, with mode 0600. A symbolic link to it stays a link.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(Path::new(".")))?;
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        Ok(())
    };
    write().map_err(failed("write", path))
}

/// Random hexadecimal digits, two for each of `N` bytes.
pub fn random_hex<const N: usize>() -> String {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex(&bytes)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
