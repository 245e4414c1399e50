//! Keeps compiled code and tool descriptions between runs. Anything missing or damaged is simply made again.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

/// Each rebuild of a plugin adds entries, so the oldest beyond this number go.
const MAX_ENTRIES: usize = 128;

/// Entries are native code, so the folder is its user's alone, and each entry ends in a checksum.
pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let mut entry = fs::read(self.folder.join(key)).ok()?;
        let intact = entry.split_last_chunk().is_some_and(|(content, sum)| *sum == checksum(key, content));
        if !intact {
            tracing::warn!("the plugin cache entry {key} is damaged and will be replaced");
            return None;
        }
        entry.truncate(entry.len() - size_of::<u32>());
        Some(entry)
    }

    pub fn put(&self, key: &str, content: &[u8]) {
        if let Err(error) = self.write(key, content).and_then(|()| self.prune()) {
            tracing::warn!("cannot write to {}: {error}", self.folder.display());
        }
    }

    fn write(&self, key: &str, content: &[u8]) -> io::Result<()> {
        crate::disk::create_private_folder(&self.folder).map_err(io::Error::other)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(content)?;
        file.write_all(&checksum(key, content))?;
        file.persist(self.folder.join(key))?;
        Ok(())
    }

    fn prune(&self) -> io::Result<()> {
        let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(dated).collect();
        entries.sort();
        entries.iter().rev().skip(MAX_ENTRIES).try_for_each(|(_, path)| fs::remove_file(path))
    }
}

/// Covers the key too, so that one entry cannot pass for another.
fn checksum(key: &str, content: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    hasher.update(content);
    hasher.finalize().to_le_bytes()
}
