//! A narrow, engine-neutral interface to a browser, with one implementation for each protocol.

mod types;

pub use types::*;

#[derive(Debug, Clone, PartialEq)]
pub struct Key;
