//! The host's requests to one session, from their arrival to their response.

mod command;
pub mod ops;
mod runner;

pub use self::command::{Access, Command, Needs, Next, Progress, QueuedCommand};
pub use self::runner::Commands;
