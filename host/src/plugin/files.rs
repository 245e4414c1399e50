//! The `files` capability: one folder for each plugin, which no path or link leads out of.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use crate::error::{Kind, Result, fail};

/// The most that a file may hold to be read, and that one call may write in all.
const MAX_BYTES: usize = 32 << 20;
/// What each write counts for at least, which bounds the number of files too.
const BLOCK_BYTES: usize = 4096;

pub struct Files {
    folder: PathBuf,
    written: usize,
}

impl Files {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, written: 0 }
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let mut contents = Vec::new();
        self.within(path, |folder| folder.open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut contents))?;
        if contents.len() > MAX_BYTES {
            fail!(TooLarge, "cannot read {path:?}, which is over {} MiB", MAX_BYTES >> 20);
        }
        Ok(contents)
    }

    pub fn write(&mut self, path: &str, contents: &[u8]) -> Result<String> {
        self.written += contents.len().max(BLOCK_BYTES);
        if self.written > MAX_BYTES {
            fail!(TooLarge, "cannot write more than {} MiB in one call", MAX_BYTES >> 20);
        }
        self.within(path, |folder| match (folder.write(path, contents), Path::new(path).parent()) {
            (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
                folder.create_dir_all(parent).and_then(|()| folder.write(path, contents))
            }
            (outcome, _) => outcome,
        })?;
        Ok(self.folder.join(path).display().to_string())
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        self.within(path, |folder| folder.remove_file(path))
    }

    pub fn entries(&self, path: &str) -> Result<Vec<String>> {
        let mut names: Vec<String> = self.within(path, |folder| {
            folder.read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        })?;
        names.sort();
        Ok(names)
    }

    fn within<T>(&self, path: &str, work: impl FnOnce(&Dir) -> io::Result<T>) -> Result<T> {
        crate::disk::create_private_folder(&self.folder)?;
        Dir::open_ambient_dir(&self.folder, cap_std::ambient_authority()).and_then(|folder| work(&folder)).map_err(
            |error| match error.kind() {
                io::ErrorKind::PermissionDenied => {
                    Kind::PolicyDenied.error(format!("cannot reach {path:?}, which is outside its own folder"))
                }
                io::ErrorKind::NotFound => Kind::NotFound.error(format!("has no file {path:?}")),
                _ => Kind::FileError.error(format!("cannot use {path:?}: {error}")),
            },
        )
    }
}
