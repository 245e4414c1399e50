//! The end-to-end suite: the real binary on real browsers, with a module for each area.

mod boundary;
mod changes;
mod contracts;
mod layout;
mod page;
mod policy;
mod sessions;
mod snapshots;
