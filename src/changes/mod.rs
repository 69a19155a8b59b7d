//! What an agent changes in files, and how that is taken back. It knows nothing of Claude.
//!
//! A [`Tracker`] looks at the files before and after each call that can write, and keeps both versions of what differs.
//! It reads git's index and objects with the `gix` crates and never runs git, whose configuration can run anything.

mod arrivals;
mod attribution;
mod baseline;
mod diff;
mod fork;
#[cfg(any(test, fuzzing))]
#[path = "../../tests/fuzz/changes.rs"]
pub mod fuzz;
mod gap;
mod git;
mod journal;
mod looking;
mod outside;
mod pack;
mod parallel;
mod plan;
mod report;
mod revert;
mod rules;
mod scan;
mod snapshot;
mod stamp;
mod store;
mod target;
#[cfg(test)]
mod tests;
mod tracker;
mod version;
mod workspace;
mod writers;
mod writing;

pub use self::diff::{Diff, hunk_header};
pub use self::fork::copy_store;
pub use self::journal::Selection;
pub use self::plan::Revert;
pub use self::store::{ChangeStore, LOCAL_FOLDER, Untracked, UntrackedEdit};
pub use self::target::{ExpectedWrites, WriteTarget};
pub use self::tracker::{CallEnding, Reach, Tracker};
pub use self::workspace::Workspace;
