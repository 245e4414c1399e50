//! Where a data folder's daemon listens: a Unix socket that only its user can reach, or a named pipe.

use std::io;
use std::path::{Path, PathBuf};

use interprocess::local_socket::tokio::{Listener, Stream, prelude::*};
use interprocess::local_socket::{GenericFilePath, ListenerOptions};
use sha2::{Digest, Sha256};

use crate::disk::{self, failed};
use crate::error::Result;

/// Systems allow a socket's path 104 to 108 bytes.
#[cfg(unix)]
const MAX_PATH_BYTES: usize = 100;

#[derive(Clone)]
pub struct Socket {
    path: PathBuf,
}

impl Socket {
    #[cfg(unix)]
    pub fn of(data_folder: &Path) -> Result<Self> {
        use std::os::unix::fs::MetadataExt;

        let user = rustix::process::geteuid().as_raw();
        let own = data_folder.join("run");
        disk::create_private_folder(&own)?;
        let own = own.canonicalize().map_err(failed("find", &own))?;
        let (mut folder, mut name) = (own.clone(), "daemon.sock".to_owned());
        if folder.join(&name).as_os_str().len() > MAX_PATH_BYTES {
            // Not TMPDIR, on which two clients may differ.
            (folder, name) = (format!("/tmp/browser-control-{user}").into(), digest(&own));
            disk::create_private_folder(&folder)?;
        }
        let metadata = folder.symlink_metadata().map_err(failed("inspect", &folder))?;
        if metadata.uid() != user || metadata.mode() & 0o077 != 0 {
            crate::error::fail!(FileError, "other users can reach {}; delete it", folder.display());
        }
        Ok(Self { path: folder.join(name) })
    }

    #[cfg(windows)]
    pub fn of(data_folder: &Path) -> Result<Self> {
        let own = data_folder.join("run");
        disk::create_private_folder(&own)?;
        let own = own.canonicalize().map_err(failed("find", &own))?;
        Ok(Self { path: format!(r"\\.\pipe\browser-control-{}", digest(&own)).into() })
    }

    pub async fn connect(&self) -> io::Result<Stream> {
        Stream::connect(self.path.as_path().to_fs_name::<GenericFilePath>()?).await
    }

    /// Replaces a socket that a dead daemon left. Dropping the listener removes it.
    pub fn listen(&self) -> Result<Listener> {
        let name = self.path.as_path().to_fs_name::<GenericFilePath>();
        let listener = name.and_then(|name| ListenerOptions::new().name(name).try_overwrite(true).create_tokio());
        listener.map_err(failed("listen at", &self.path))
    }
}

fn digest(path: &Path) -> String {
    disk::hex(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..12])
}
