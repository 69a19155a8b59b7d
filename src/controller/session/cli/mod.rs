//! The session's CLI: its process, what it has told of itself, and its replacement.

pub mod cli_end;
pub mod cli_info;
pub mod lookups;
pub mod observed;
pub mod offers;
pub mod process;
pub mod renewal;
pub mod safeguards;
pub mod settings;
pub mod warnings;
