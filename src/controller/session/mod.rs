//! One session as a pure state machine.
//!
//! Each topic has a folder with its state and its logic. The state is a few structs with private fields, which `Parts`
//! holds side by side. The logic is functions over `Parts`. `commands/` runs the host's requests in order, and the files
//! beside this one are `Session` itself, which the controller feeds.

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
mod recent;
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
