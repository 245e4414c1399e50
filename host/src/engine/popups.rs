//! Which tab a new tab came from, when the browser does not say.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Button, Input, TabId};

const OPENS_WITHIN: Duration = Duration::from_secs(2);

/// A middle or modified click opens a link in a tab that has no opener on either engine.
#[derive(Default)]
pub struct DetachedOpener(Mutex<Option<(TabId, Instant)>>);

impl DetachedOpener {
    pub fn note(&self, tab: &TabId, steps: &[Input]) {
        let modified = matches!(steps.first(), Some(Input::KeyDown(_)));
        if steps.iter().any(|step| matches!(step, Input::Down { button, .. } if modified || *button == Button::Middle))
        {
            *self.0.lock() = Some((tab.clone(), Instant::now()));
        }
    }

    pub fn take(&self) -> Option<TabId> {
        self.0.lock().take().filter(|(_, at)| at.elapsed() < OPENS_WITHIN).map(|(tab, _)| tab)
    }
}
