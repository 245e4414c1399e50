//! Browsers as processes and endpoints: finding, launching, reaching and recording them. Nothing here knows a page.

mod chromium;
mod command;
mod confine;
mod detect;
pub mod firefox;
pub mod launch;
mod profile;
pub mod registry;
pub mod remote;
mod selector;

pub use detect::{BrowserKind, Environment, Installed};
pub use profile::Profile;
pub use selector::{Choice, Selector, check_name};
