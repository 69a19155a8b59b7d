//! The host protocol as types. No IO, and no word of the CLI.

pub mod content;
pub mod error;
pub mod peers;
pub mod stored;
