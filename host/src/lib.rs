//! The host of browser-control. `docs/architecture.md` is the map.

pub mod engine;
pub mod error;
pub mod page;
