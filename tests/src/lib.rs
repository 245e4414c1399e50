//! What the end-to-end tests work with: the real binary in a [`World`] of its own, an [`Mcp`] client, and a [`Site`].
//!
//! ```text
//! fn a_click_is_reported(engine: Engine) {
//!     let (world, site) = (World::new(engine), Site::new());
//!     let mcp = world.mcp(&[]);
//!     let page = mcp.ok("navigate", json!({"url": site.page("<button onclick='this.remove()'>Go</button>")}));
//!     mcp.ok("click", json!({"ref": page.ref_of("button \"Go\"")})).has("clicked");
//!     world.run(&["click", "e999"]).fails("RefUnknown");
//! }
//! on_both_engines!(a_click_is_reported);
//! ```

pub mod apps;
mod guests;
mod mcp;
mod relay;
mod site;
mod text;
mod world;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use serde_json::{Value, json};

pub use self::guests::{guest, succeed, tool_command};
pub use self::mcp::{Mcp, Pending};
pub use self::relay::Relay;
pub use self::site::{Request, Response, Site};
pub use self::text::{Outcome, Text};
pub use self::world::{World, binary, installed, is_alive, signal};

/// How long anything may take before a test gives up on it. Far more than it needs, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Chromium,
    Firefox,
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chromium => "chromium",
            Self::Firefox => "firefox",
        }
    }
}

/// Makes two tests, `NAME::chromium` and `NAME::firefox`, of each `fn NAME(engine: Engine)`.
#[macro_export]
macro_rules! on_both_engines {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn chromium() {
                super::$name($crate::Engine::Chromium);
            }

            #[test]
            fn firefox() {
                super::$name($crate::Engine::Firefox);
            }
        }
    )+};
}

/// Waits until `probe` gives something, and panics with `what` if it never does.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// Waits until `holds`.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the tests are in a workspace")
}

/// Cargo's target folder.
pub fn target_folder() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| repository().join("target"), |folder| repository().join(folder))
}

/// Checks the part of a page between its `<!-- generated -->` marks. With `UPDATE_DOCS` set, rewrites it.
#[track_caller]
pub fn assert_generated(page: &str, wanted: &str) {
    const MARK: &str = "<!-- generated -->\n";
    let path = repository().join(page);
    let text = std::fs::read_to_string(&path).unwrap();
    let [before, actual, after] = text.split(MARK).collect::<Vec<_>>()[..] else { panic!("{page} needs two marks") };
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, [before, wanted, after].join(MARK)).unwrap();
    }
    let new: Vec<_> = wanted.lines().filter(|line| !actual.lines().any(|known| known == *line)).collect();
    assert!(actual == wanted, "{page} is out of date; UPDATE_DOCS=1 rewrites it. It lacks:\n{}", new.join("\n"));
}
