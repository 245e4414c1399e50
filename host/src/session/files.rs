//! Which files a call may read and write.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use parking_lot::Mutex;
use url::Url;

use super::{Artifacts, Settings};
use crate::disk::{self, failed};
use crate::error::{Kind, Result, fail};
use crate::page::FileRules;

pub struct Files {
    settings: Arc<Settings>,
    data_folder: PathBuf,
    /// The words typed on the command line. One that is a path allows itself.
    typed: Vec<String>,
    /// A local page whose URL was typed may go on to the pages in its folder, in later calls too.
    opened_folders: Arc<Mutex<Vec<PathBuf>>>,
}

/// A path without links or `..`, inside a folder that it must not leave.
struct Permit {
    root: PathBuf,
    path: PathBuf,
}

impl Files {
    pub fn new(settings: Arc<Settings>, data_folder: &Path, typed: Vec<String>) -> Self {
        Self { settings, data_folder: data_folder.into(), typed, opened_folders: Arc::default() }
    }

    pub(super) fn remembering(self, opened_folders: Arc<Mutex<Vec<PathBuf>>>) -> Self {
        Self { opened_folders, ..self }
    }

    /// The folders that are open without anyone having named them.
    pub fn workspaces(&self) -> Vec<PathBuf> {
        let Settings { working_folder, roots, .. } = &*self.settings;
        let workspaces = if roots.is_empty() { std::slice::from_ref(working_folder) } else { roots };
        workspaces.iter().map(|folder| resolved(folder)).filter(|folder| !self.is_too_wide(folder)).collect()
    }

    fn is_too_wide(&self, folder: &Path) -> bool {
        folder.parent().is_none() || self.home().is_some_and(|home| home == folder)
    }

    fn home(&self) -> Option<PathBuf> {
        let environment = &self.settings.environment;
        let named = environment.get("HOME").or(environment.get("USERPROFILE")).map(PathBuf::from);
        named.or_else(std::env::home_dir).map(|home| resolved(&home))
    }

    /// The checked absolute path of an existing file.
    pub fn readable(&self, path: &str) -> Result<PathBuf> {
        let permit = self.permit(path.as_ref())?;
        let metadata = permit.open_root().and_then(|(root, rest)| root.metadata(rest));
        if !metadata.map_err(failed("read", &permit.path))?.is_file() {
            fail!(FileError, "{} is not a file", permit.path.display());
        }
        Ok(permit.path)
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let permit = self.permit(&self.readable(path)?)?;
        permit.open_root().and_then(|(root, rest)| root.read(rest)).map_err(failed("read", &permit.path))
    }

    /// Refuses a URL that a tool may not go to: one outside the boundary, or a file that may not be read.
    pub fn check_url(&self, url: &Url) -> Result<()> {
        if url.scheme() == "javascript" {
            fail!(PolicyDenied, "a javascript: URL is a script, not a page; use eval");
        }
        self.settings.boundary.iter().try_for_each(|boundary| boundary.check(url))?;
        let Some(path) = file_shown_by(url)? else { return Ok(()) };
        let Permit { root, path } = self.permit(&path)?;
        if root == path && !self.typed.is_empty() {
            let folder = path.parent().filter(|folder| path.is_file() && !self.is_too_wide(folder)).unwrap_or(&path);
            let mut opened = self.opened_folders.lock();
            opened.retain(|known| known != folder);
            opened.extend((!self.is_too_wide(folder)).then(|| folder.into()));
        }
        Ok(())
    }

    /// Writes a whole file in one step, creating its folder. A `private` one has mode 0600.
    pub fn write(&self, path: &str, bytes: &[u8], private: bool) -> Result<PathBuf> {
        let permit = self.writable(path)?;
        permit.write(bytes, private).map_err(failed("write", &permit.path))?;
        Ok(permit.path)
    }

    /// Fails if [`Self::write`] would be refused, for work that should not start then.
    pub fn check_writable(&self, path: &str) -> Result<()> {
        self.writable(path).map(drop)
    }

    pub fn artifact_folder(&self) -> Result<PathBuf> {
        let folder = self.artifacts()?;
        disk::create_private_folder(&folder)?;
        Ok(resolved(&folder))
    }

    fn artifacts(&self) -> Result<PathBuf> {
        match &self.settings.artifacts {
            Artifacts::Default => Ok(self.data_folder.join("artifacts")),
            Artifacts::Folder(folder) => Ok(folder.clone()),
            Artifacts::None => fail!(PolicyDenied, "this session runs with --artifacts none, so it writes no files"),
        }
    }

    fn writable(&self, path: &str) -> Result<Permit> {
        self.artifacts()?;
        let permit = self.permit(path.as_ref())?;
        if permit.path.metadata().is_ok_and(|existing| !existing.is_file()) {
            fail!(FileError, "{} is not a regular file; give a file's name", permit.path.display());
        }
        Ok(permit)
    }

    fn permit(&self, given: &Path) -> Result<Permit> {
        self.permit_with(given, &[])
    }

    fn permit_with(&self, given: &Path, more_folders: &[PathBuf]) -> Result<Permit> {
        let Settings { config_folder, working_folder, roots, plugin_folders, allowed_paths, .. } = &*self.settings;
        let absolute = |path: &Path| resolved(&roots.first().unwrap_or(working_folder).join(path));
        let path = absolute(given);
        let holding = |folder: &PathBuf| Some(resolved(folder)).filter(|folder| path.starts_with(folder));
        if path.components().any(|part| part == Component::ParentDir) {
            fail!(FileError, "{} goes through a folder that does not exist", path.display());
        }

        let artifacts = self.artifacts().ok();
        let in_artifacts = artifacts.as_ref().and_then(holding);
        let mut own = [config_folder, &self.data_folder].into_iter().chain(plugin_folders).filter_map(holding);
        if own.any(|own| in_artifacts.as_ref().is_none_or(|artifacts| own.starts_with(artifacts))) {
            fail!(PolicyDenied, "{} is in one of browser-control's own folders, which no tool reaches", path.display());
        }

        let typed = self.typed.iter().map(|word| match Url::parse(word).ok().filter(|url| url.scheme() == "file") {
            Some(url) => resolved(&url.to_file_path().unwrap_or_default()),
            None => absolute(word.as_ref()),
        });
        // A folder above the home folder does not open that too.
        let home = self.home().filter(|home| path.starts_with(home));
        let is_near = |folder: &PathBuf| home.as_ref().is_none_or(|home| folder.starts_with(home));
        let root = in_artifacts
            .or_else(|| self.workspaces().iter().chain(more_folders).filter_map(holding).find(is_near))
            .or_else(|| allowed_paths.iter().find_map(holding))
            .or_else(|| typed.into_iter().find(|typed| *typed == path));
        let Some(root) = root else {
            let elsewhere = artifacts.map(|folder| format!("use {}, or ", folder.display())).unwrap_or_default();
            let path = path.display();
            fail!(PolicyDenied, "{path} is outside this session's folders; {elsewhere}have the user add --allow-path");
        };
        Ok(Permit { root, path })
    }
}

impl FileRules for Files {
    fn artifact_folder(&self) -> Result<PathBuf> {
        Self::artifact_folder(self)
    }

    fn check_writing(&self) -> Result<()> {
        self.artifacts().map(drop)
    }

    fn check_source(&self, url: &Url) -> Result<()> {
        let Some(path) = file_shown_by(url)? else { return Ok(()) };
        self.permit_with(&path, &self.opened_folders.lock().clone()).map(drop)
    }
}

fn file_shown_by(url: &Url) -> Result<Option<PathBuf>> {
    match url.scheme() {
        "file" => match url.to_file_path() {
            Ok(path) => Ok(Some(path)),
            Err(()) => fail!(PolicyDenied, "{url} is not a file on this machine"),
        },
        "view-source" | "jar" => file_shown_by(
            &Url::parse(url.path()).map_err(|cause| Kind::InvalidArgument.error(format!("{url}: {cause}")))?,
        ),
        _ => Ok(None),
    }
}

impl Permit {
    /// The root as a capability, and the rest of the path. A link made after the check cannot lead out of it.
    fn open_root(&self) -> io::Result<(Dir, &Path)> {
        let mut folders = self.root.ancestors().filter(|folder| *folder != self.path && folder.is_dir());
        let folder = folders.next().ok_or(io::ErrorKind::IsADirectory)?;
        Ok((Dir::open_ambient_dir(folder, ambient_authority())?, self.path.strip_prefix(folder).unwrap_or(&self.path)))
    }

    fn write(&self, bytes: &[u8], private: bool) -> io::Result<()> {
        let (root, rest) = self.open_root()?;
        root.create_dir_all(rest.parent().unwrap_or(Path::new("")))?;
        let draft = rest.with_file_name(format!(".{}.part", disk::random_hex::<6>()));
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, if private { 0o600 } else { 0o666 });
        let mut file = root.open_with(&draft, options.write(true).create_new(true))?;
        if let Some(replaced) = root.metadata(rest).ok().filter(|_| !private) {
            let _ = file.set_permissions(replaced.permissions());
        }
        file.write_all(bytes)
            .and_then(|()| root.rename(&draft, &root, rest))
            .inspect_err(|_| drop(root.remove_file(&draft)))
    }
}

/// Follows links and `..` as far as the path exists.
fn resolved(path: &Path) -> PathBuf {
    let real = |existing: &Path| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(dunce::canonicalize(existing).ok()?.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.into())
}
