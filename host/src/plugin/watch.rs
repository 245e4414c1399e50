//! Notices changes in plugin folders, so that MCP clients can be told to list the tools again.

use std::path::PathBuf;
use std::sync::Arc;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use tokio::sync::broadcast;

/// One watcher for all sessions, since systems allow few. It starts with the first subscriber.
#[derive(Clone)]
pub struct Watcher {
    system: Arc<Mutex<Option<RecommendedWatcher>>>,
    touched: broadcast::Sender<PathBuf>,
}

pub struct Changes {
    watcher: Watcher,
    folders: Arc<[PathBuf]>,
    touched: broadcast::Receiver<PathBuf>,
}

impl Default for Watcher {
    fn default() -> Self {
        Self { system: Arc::default(), touched: broadcast::Sender::new(64) }
    }
}

impl Watcher {
    pub fn subscribe(&self, folders: Arc<[PathBuf]>) -> Changes {
        let changes = Changes { watcher: self.clone(), folders, touched: self.touched.subscribe() };
        changes.watch();
        changes
    }

    /// Watches a folder if it is there, and the nearest one above it, to see it come and go.
    fn watch(&self, folder: &std::path::Path) -> notify::Result<()> {
        let mut system = self.system.lock();
        let system = match &mut *system {
            Some(system) => system,
            None => {
                let touched = self.touched.clone();
                system.insert(notify::recommended_watcher(move |event: notify::Result<Event>| {
                    let changes = event.into_iter().filter(|event| !event.kind.is_access());
                    changes.flat_map(|event| event.paths).for_each(|path| drop(touched.send(path)));
                })?)
            }
        };
        let parent = folder.ancestors().skip(1).find(|above| above.is_dir());
        let mut present = parent.into_iter().chain(folder.is_dir().then_some(folder));
        present.try_for_each(|path| system.watch(path, RecursiveMode::NonRecursive))
    }
}

impl Changes {
    /// Waits until a plugin file or folder changes. The tools may well be the same afterwards. Safe to cancel.
    pub async fn next(&mut self) {
        loop {
            match self.touched.recv().await {
                Ok(file) if self.holds(&file) => return,
                Ok(other) if !self.folders.iter().any(|folder| folder.starts_with(&other)) => {}
                // A folder came or went, or we missed events.
                _ => return self.watch(),
            }
        }
    }

    fn holds(&self, file: &std::path::Path) -> bool {
        file.extension().is_some_and(|extension| extension == "wasm")
            && self.folders.iter().any(|folder| file.parent() == Some(folder))
    }

    fn watch(&self) {
        for folder in self.folders.iter() {
            if let Err(error) = self.watcher.watch(folder) {
                tracing::warn!("cannot watch {}: {error}", folder.display());
            }
        }
    }
}
