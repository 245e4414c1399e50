//! The host of browser-control. `docs/architecture.md` is the map.

pub mod boundary;
pub mod browser;
pub mod cli;
pub mod config;
pub mod contract;
pub mod daemon;
pub mod disk;
pub mod engine;
pub mod error;
pub mod mcp;
pub mod page;
pub mod plugin;
pub mod process;
pub mod session;
pub mod tools;
