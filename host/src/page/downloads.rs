//! Downloads of watched tabs. A finished file is moved to the artifact folder when a session is told of it.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use super::text::{clip, inert, quote};
use super::{Page, Tab};
use crate::error::{Kind, Result};

const MAX_REMEMBERED: usize = 200;
/// Leaves room for a number and an extension within a file name's 255 bytes.
const MAX_STEM_CHARS: usize = 50;

#[derive(Default)]
pub(super) struct Downloads(VecDeque<Download>);

#[derive(Clone)]
pub struct Download {
    pub name: String,
    pub url: String,
    pub state: DownloadState,
    id: String,
    tab: Weak<Tab>,
    is_unwanted: bool,
    started: u64,
    pub(super) changed: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DownloadState {
    InProgress,
    /// Complete, and still where the browser put it.
    Staged(PathBuf),
    Saved {
        path: PathBuf,
        bytes: u64,
    },
    Failed(String),
}

impl Downloads {
    pub fn start(&mut self, id: String, tab: &Arc<Tab>, url: String, name: String, time: u64) {
        if self.0.len() == MAX_REMEMBERED {
            self.0.pop_front();
        }
        let is_unwanted = tab.discards_downloads.load(Ordering::Relaxed);
        let (tab, state) = (Arc::downgrade(tab), DownloadState::InProgress);
        self.0.push_back(Download {
            name,
            url: clip(&url, 500).into(),
            state,
            id,
            tab,
            is_unwanted,
            started: time,
            changed: time,
        });
    }

    /// Gives the tab that the download belongs to.
    pub fn end(&mut self, id: &str, file: Option<PathBuf>, time: u64) -> Option<Arc<Tab>> {
        let download =
            self.0.iter_mut().find(|download| download.id == id && download.state == DownloadState::InProgress)?;
        download.state = match file {
            Some(file) if download.is_unwanted => {
                let _ = fs::remove_file(file);
                DownloadState::Failed("discarded, since the session runs with --artifacts none".into())
            }
            Some(file) => DownloadState::Staged(file),
            None => DownloadState::Failed("cancelled or interrupted".into()),
        };
        download.changed = time;
        download.tab.upgrade()
    }

    pub fn any_running(&self, tab: &Arc<Tab>, since: u64) -> bool {
        self.0.iter().any(|download| {
            download.is_of(tab) && download.started > since && download.state == DownloadState::InProgress
        })
    }

    pub fn any_started(&self, tab: &Arc<Tab>, since: u64) -> bool {
        self.0.iter().any(|download| download.is_of(tab) && download.started > since)
    }
}

impl Download {
    pub fn line(&self) -> String {
        let name = quote(&self.name);
        match &self.state {
            DownloadState::InProgress | DownloadState::Staged(_) => format!("download {name} in progress"),
            DownloadState::Saved { path, bytes } => {
                format!("download {name} complete, {bytes} bytes: {}", inert(&path.to_string_lossy()))
            }
            DownloadState::Failed(reason) => format!("download {name} failed: {reason}"),
        }
    }

    fn is_of(&self, tab: &Arc<Tab>) -> bool {
        std::ptr::eq(self.tab.as_ptr(), Arc::as_ptr(tab))
    }
}

impl Page {
    /// The downloads of this tab and of the others that the session has looked at, oldest first.
    pub fn downloads(&self) -> Vec<Download> {
        self.collect(|download| download.is_of(&self.tab) || self.viewer.has_seen(&download.tab))
    }

    pub(super) fn downloads_between(&self, since: u64, until: u64) -> Vec<Download> {
        self.collect(|download| download.is_of(&self.tab) && since < download.changed && download.changed <= until)
    }

    fn collect(&self, wanted: impl Fn(&Download) -> bool) -> Vec<Download> {
        let mut downloads = self.tab.browser().downloads.lock();
        let delivered = downloads.0.iter_mut().filter(|download| wanted(download)).map(|download| {
            if let DownloadState::Staged(file) = &download.state {
                download.state =
                    self.deliver(file, download).unwrap_or_else(|error| DownloadState::Failed(error.message));
            }
            download.clone()
        });
        delivered.collect()
    }

    fn deliver(&self, file: &Path, Download { name, url, .. }: &Download) -> Result<DownloadState> {
        let folder = self
            .check_source(url)
            .and_then(|()| self.files.artifact_folder())
            .inspect_err(|_| drop(fs::remove_file(file)))?;
        move_into(file, &folder, name)
            .map_err(|cause| Kind::FileError.error(format!("cannot move {}: {cause}", file.display())))
    }
}

fn move_into(file: &Path, folder: &Path, name: &str) -> io::Result<DownloadState> {
    let safe = name.replace(|c: char| !c.is_alphanumeric() && !"._-+".contains(c), "_");
    let safe = Some(safe.trim_start_matches('.')).filter(|safe| !safe.is_empty()).unwrap_or("download");
    let (stem, extension) = safe.split_at(safe.rfind('.').filter(|dot| safe.len() - dot < 12).unwrap_or(safe.len()));
    let stem: String = stem.chars().take(MAX_STEM_CHARS).collect();
    let mut copy = 1;
    let path = loop {
        let path =
            folder.join(if copy == 1 { format!("{stem}{extension}") } else { format!("{stem}-{copy}{extension}") });
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => copy += 1,
            reserved => break reserved.map(|_| path)?,
        }
    };
    match fs::rename(file, &path) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            fs::copy(file, &path).and_then(|_| fs::remove_file(file))?
        }
        moved => moved?,
    }
    Ok(DownloadState::Saved { bytes: fs::metadata(&path)?.len(), path })
}
