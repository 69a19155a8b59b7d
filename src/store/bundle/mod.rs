//! A session as one tar file, to move it to another machine. `docs/moving-sessions.md` has the format.

mod conflicts;
mod export;
#[cfg(any(test, fuzzing))]
#[path = "../../../tests/fuzz/bundle.rs"]
pub mod fuzz;
mod import;
mod install;
pub mod journal;
mod manifest;
