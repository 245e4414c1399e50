//! The end-to-end suite: the real binary on real browsers, with a module for each area.

mod boundary;
mod changes;
mod command_line;
mod console_formats;
mod contracts;
mod crashes;
mod crowds;
mod floods;
mod headed;
mod layout;
mod logins;
mod malformed_protocol;
mod manual;
mod mcp_transports;
mod page;
mod plugin_examples;
mod plugin_tools;
mod plugins;
mod policy;
mod recording;
mod remote;
mod sessions;
mod snapshots;
