//! The session's CLI: its process, what it has told of itself, and its replacement.

pub mod cli_end;
pub mod cli_info;
pub mod observed;
pub mod process;
pub mod renewal;
pub mod safeguards;
pub mod settings;
pub mod waiting_hooks;
pub mod warnings;
