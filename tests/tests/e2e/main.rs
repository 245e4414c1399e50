//! The end-to-end suite: the real binary on real browsers, with a module for each area.

mod changes;
mod layout;
mod sessions;
mod snapshots;
