//! What a session has been shown of each tab, so that a reply holds only news.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Tab;
use super::tree::Node;

#[derive(Default)]
pub struct Viewer(Mutex<Vec<(Weak<Tab>, Seen)>>);

#[derive(Clone, Default)]
pub(super) struct Seen {
    pub tree: Option<Arc<Node>>,
    pub url: String,
    /// The browser's clock at the last reply.
    pub time: u64,
}

impl Viewer {
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    pub(super) fn seen(&self, tab: &Arc<Tab>) -> Option<Seen> {
        self.0.lock().iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(tab)).map(|(_, seen)| seen.clone())
    }

    pub(super) fn has_seen(&self, tab: &Weak<Tab>) -> bool {
        self.0.lock().iter().any(|(known, _)| known.ptr_eq(tab))
    }

    pub(super) fn record(&self, tab: &Arc<Tab>, seen: Seen) {
        let mut tabs = self.0.lock();
        tabs.retain(|(known, _)| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(tab));
        tabs.push((Arc::downgrade(tab), seen));
    }
}
