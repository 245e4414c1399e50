//! The background process that owns the browser connections, and the client's way to reach it.
//!
//! Each request has a connection of its own, so replies cannot cross and closing the connection cancels the work.

mod client;
mod election;
mod server;
mod socket;
mod wire;

pub use client::{Client, Event};
pub use server::run;
pub use wire::{Attachment, Listing, Outcome, ToolCall};
