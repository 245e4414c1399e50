//! Sessions: who is calling, under which policy, on which browser and tab.
//!
//! A daemon has one [`Hub`], which holds an [`Instance`] for each browser and a [`Session`] for each client or shell
//! session. A [`Call`] joins them for one tool call.

mod bounded;
mod call;
mod choose;
mod connect;
mod files;
mod hub;
mod instance;
mod policy;
pub mod recording;
mod recovery;
mod settings;
mod tabs;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use self::call::Call;
pub use self::choose::Wish;
pub use self::files::Files;
pub use self::hub::{Attendance, Hub};
pub use self::instance::Instance;
pub use self::policy::{Provenance, Sources};
pub use self::settings::{Artifacts, Front, Settings, ToolSet};
pub use self::tabs::Tabs;
use crate::error::{Result, fail};
use crate::page::{Browser, Viewer};

/// For commands that the browser answers without asking a page.
pub const BROWSER_PATIENCE: Duration = Duration::from_secs(10);
const BUSY_BROWSER_PATIENCE: Duration = Duration::from_secs(60);

pub struct Session {
    pub key: String,
    pub viewer: Arc<Viewer>,
    pub recording: Mutex<recording::Recording>,
    place: Mutex<Option<Place>>,
    /// The folders of the local pages that the user has opened by typing their URL.
    opened_folders: Arc<Mutex<Vec<std::path::PathBuf>>>,
    /// Connected MCP clients. A shell session has none.
    attendants: AtomicUsize,
    /// Held while taking a first tab, so that calls which start together share it.
    pub taking_tab: tokio::sync::Mutex<()>,
}

/// The browser that a session used last.
#[derive(Clone)]
struct Place {
    instance: Arc<Instance>,
    selected: bool,
}

impl Session {
    fn new(key: &str, place: Option<Place>) -> Arc<Self> {
        Arc::new(Self {
            key: key.into(),
            viewer: Viewer::new(),
            recording: Mutex::default(),
            place: Mutex::new(place),
            opened_folders: Arc::default(),
            attendants: AtomicUsize::new(0),
            taking_tab: tokio::sync::Mutex::default(),
        })
    }

    fn is_on(&self, instance: &Arc<Instance>) -> bool {
        self.place.lock().as_ref().is_some_and(|place| Arc::ptr_eq(&place.instance, instance))
    }
}

/// Gives up on a browser that has fallen silent. One that is only busy, as with a crowd's tabs, gets longer.
pub async fn answered<T>(browser: &Browser, command: impl Future<Output = Result<T>>) -> Result<T> {
    let (mut command, started) = (std::pin::pin!(command), Instant::now());
    loop {
        let heard = browser.engine().connection().messages_heard();
        if let Ok(outcome) = tokio::time::timeout(BROWSER_PATIENCE, &mut command).await {
            return outcome;
        }
        if browser.engine().connection().messages_heard() == heard || started.elapsed() >= BUSY_BROWSER_PATIENCE {
            let seconds = started.elapsed().as_secs();
            fail!(BrowserHung, "the browser gave no answer in {seconds} s; `browser-control stop` ends it");
        }
    }
}

/// A short word that `taken` does not object to.
fn fresh_word(taken: impl Fn(&str) -> bool) -> String {
    const WORDS: &[&str] = &[
        "alder", "aspen", "birch", "cedar", "elm", "fir", "hazel", "holly", "larch", "lime", "maple", "oak", "olive",
        "pine", "plum", "rowan", "spruce", "teak", "willow", "yew",
    ];
    let first = getrandom::u32().unwrap_or(0) as usize % WORDS.len();
    let candidates = (0..).map(|step| match (WORDS[(first + step) % WORDS.len()], step / WORDS.len()) {
        (word, 0) => word.to_owned(),
        (word, round) => format!("{word}{}", round + 1),
    });
    candidates.into_iter().find(|word| !taken(word)).expect("the candidates never end")
}
