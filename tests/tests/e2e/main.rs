//! The end-to-end suite: the real binary on real browsers, with a module for each area.

mod boundary;
mod changes;
mod command_line;
mod contracts;
mod crashes;
mod crowds;
mod floods;
mod layout;
mod logins;
mod malformed_protocol;
mod mcp_transports;
mod page;
mod policy;
mod remote;
mod sessions;
mod snapshots;
