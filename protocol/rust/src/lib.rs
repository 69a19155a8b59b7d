//! The protocol of `claude-sidecar` as types, for the sidecar itself and for hosts in Rust.
//!
//! Three tables define it: the host's requests in [`ops`], the sidecar's [`events`], and the sidecar's [`requests`].
//! Every type can be both read and written. The variant `Unknown` stands for a name that a later sidecar added.

pub mod account;
pub mod changes;
pub mod cli_types;
pub mod configure;
pub mod content;
pub mod daemon;
pub mod error;
pub mod events;
pub mod frame;
pub mod input;
pub mod json;
pub mod mcp;
pub mod meters;
pub mod ops;
pub mod options;
pub mod params;
pub mod peers;
pub mod process;
pub mod requests;
mod row;
pub mod schema;
mod scoped;
pub mod session;
pub mod state;
pub mod stored;
pub mod timeline;
pub mod turn;
