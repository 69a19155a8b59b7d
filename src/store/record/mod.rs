//! The session record: one append-only file that holds what a transcript can't. `docs/stored-sessions.md` has its format.

mod contents;
mod entry;
mod folder;
pub mod index;
pub mod layouts;
pub mod marks;
pub mod memory;
pub mod migration;
pub mod portable;
#[cfg(test)]
mod tests;

pub use self::contents::{Depth, SessionRecord, TurnRecord};
pub use self::entry::{Accepted, Move, RecordEntry, TurnEnd};
pub use self::folder::{Note, RECORD_FILE, RecordFolder};
