//! What an agent changes in files, and how that is taken back. It knows nothing of Claude.
//!
//! A [`Tracker`] looks at the files before and after each call that can write, and keeps both versions of what differs.
//! It reads git's index and objects with the `gix` crates and never runs git, whose configuration can run anything.

mod baseline;
mod diff;
mod gap;
mod git;
mod journal;
mod pack;
mod report;
mod revert;
mod rules;
mod scan;
mod snapshot;
mod stamp;
mod store;
#[cfg(test)]
mod tests;
mod tracker;
mod version;
mod workspace;
mod writers;
mod writing;

pub use self::journal::Selection;
pub use self::revert::Revert;
pub use self::store::{LOCAL_FOLDER, Store, Untracked, UntrackedEdit, copy_store};
pub use self::tracker::{Ending, Reach, Tracker};
pub use self::workspace::Workspace;
