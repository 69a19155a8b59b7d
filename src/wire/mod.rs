//! The host protocol as types. No IO, and no word of the CLI.

pub mod content;
pub mod error;
pub mod events;
pub mod frame;
pub mod input;
pub mod ops;
pub mod options;
pub mod params;
pub mod peers;
pub mod process;
pub mod requests;
mod row;
pub mod schema;
pub mod session;
pub mod state;
pub mod stored;
pub mod turn;
