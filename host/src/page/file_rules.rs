//! What the session's policy forbids on a page that went somewhere by itself.

use std::path::PathBuf;

use url::Url;

use super::Page;
use crate::error::Result;

/// The session's file rules, as far as a page needs them.
pub trait FileRules: Send + Sync {
    /// The folder for downloads, created on first use.
    fn artifact_folder(&self) -> Result<PathBuf>;
    /// Fails if the session writes no files at all.
    fn check_writing(&self) -> Result<()>;
    /// Fails if this URL shows a file that the session may not read.
    fn check_source(&self, url: &Url) -> Result<()>;
}

/// Whether a URL can show a file of this machine.
pub(super) fn is_local(url: &str) -> bool {
    ["file:", "view-source:", "jar:"].iter().any(|scheme| url.starts_with(scheme))
}

impl Page {
    pub fn file_rules(&self) -> &dyn FileRules {
        &*self.files
    }

    /// A local page can link to or embed any file, and no browser asks us first. So a tab that shows a forbidden file
    /// answers nothing until it has gone elsewhere.
    pub(super) fn check_documents(&self) -> Result<()> {
        let local: Vec<_> = {
            let state = self.tab.state();
            let frames = state.frames.values().filter_map(|frame| frame.local_url.as_ref());
            frames.chain([&state.url]).filter(|url| is_local(url)).cloned().collect()
        };
        local.iter().try_for_each(|url| self.check_source(url))
    }

    pub(super) fn check_source(&self, url: &str) -> Result<()> {
        Url::parse(url).map_or(Ok(()), |url| self.files.check_source(&url))
    }
}
