//! One session as a pure state machine, in four layers. Each uses only those listed before it.
//!
//! 1. `parts/` holds the state. Each part keeps its own fields private, and none changes another.
//! 2. `flows/` holds what takes several parts, such as ending a turn, as functions over `Parts`.
//! 3. `commands/` runs the host's requests in order, and `ops/` has one handler for each.
//! 4. The files beside this one are `Session` itself, which the controller feeds.

mod admission;
mod cli;
mod closing;
pub mod commands;
mod core;
mod files;
mod lifecycle;
mod parts;
mod recent;
mod reports;
mod settle;
mod startup;
mod tasks;
mod timers;
mod tools;
mod turn;
mod usage;

pub use self::core::Session;
