//! One session as a pure state machine.
//!
//! Each topic has a folder with its state and its logic. `Parts` holds one struct of state for each topic, and the logic
//! is functions over `Parts`. State lies in files named for a thing, and logic in files named for an activity, as with
//! `pause.rs` and `pausing.rs`. `commands/` runs the host's requests in order, and the files beside this one are
//! `Session` itself, which the controller feeds.

mod admission;
mod changes;
mod cli;
mod closing;
pub mod commands;
mod core;
mod files;
mod lifecycle;
mod opening;
mod parts;
mod recalling;
mod recent_ids;
mod reports;
mod settle;
mod startup;
mod tasks;
mod timeline;
mod timers;
mod tools;
mod turn;
mod usage;

pub use self::core::Session;
pub use self::opening::{Opening, OpeningOp};
