//! What the client asks: its methods, and the slash commands that the agent runs itself.

pub mod account;
pub mod changes;
pub mod commands;
pub mod config;
pub mod handshake;
pub mod mcp;
pub mod opening;
pub mod preparing;
pub mod prompt;
pub mod providers;
pub mod replay;
pub mod rewind;
pub mod shared_threads;
pub mod stored;
pub mod titles;
pub mod trust;
